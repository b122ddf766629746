package encode_test

import (
	"bytes"
	"encoding/json"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/expr/filter"
	"github.com/orcsmith/orcsmith/internal/orc/bloom"
	"github.com/orcsmith/orcsmith/internal/orc/encode"
	"github.com/orcsmith/orcsmith/internal/orc/meta"
	"github.com/orcsmith/orcsmith/internal/orc/stats"
	"github.com/orcsmith/orcsmith/internal/testing/orctest"
)

// wantTrue checks statistics against the rows that they describe. The bounds of
// integers, dates and decimals must be exact.
func wantTrue(s *stripe, got *meta.Statistics, v *column.Vector) {
	s.t.Helper()
	var values []filter.Value
	for i := range v.Len {
		if !v.IsNull(i) {
			values = append(values, filter.At(v, i))
		}
	}
	if got.Values != meta.Some(uint64(len(values))) || got.HasNull != meta.Some(len(values) < v.Len) {
		s.t.Fatalf("got %+v for %d values in %d rows", got, len(values), v.Len)
	}
	if len(values) == 0 {
		return
	}
	b := stats.Column{Layout: s.Layout, Footer: s.Footer, ID: 1}.Group(got, int64(v.Len))
	low, high := slices.MinFunc(values, filter.Value.Compare).Compare(b.Min), slices.MaxFunc(values, filter.Value.Compare).Compare(b.Max)
	exact := v.Type.Layout() == column.LayoutInt || v.Type.Layout() == column.LayoutWide
	if b.HasMin && low < 0 || b.HasMax && high > 0 || exact && (!b.HasMin || !b.HasMax || low != 0 || high != 0) {
		s.t.Fatalf("wrong bounds %+v for %.300q", b, rowsOf(v))
	}
}

func TestStatisticsAreTrueAtEveryLevel(t *testing.T) {
	const groupRows = 50
	for i, text := range flatTypes {
		t.Run(text, func(t *testing.T) {
			for seed := range 10 {
				rng, typ := newRand(100*i+seed), typeOf(t, text)
				w, file := newWriter(t, usualConfig(), typ, groupRows, false), column.NewVector(typ)
				w.rng = rng
				for range 3 {
					v := randomVector(rng, typ, 1+rng.IntN(200))
					s := w.stripe(v)
					for g, entry := range s.indexes[1].Entries {
						wantTrue(s, &entry.Statistics, v.Slice(g*groupRows, min((g+1)*groupRows, v.Len)))
					}
					wantTrue(s, &s.part.Statistics, v)
					file.AppendRange(v, 0, v.Len)
					wantTrue(s, &w.AppendStatistics(nil)[0], file)
				}
			}
		})
	}
}

// Bounds are mostly compared by their first eight bytes, padded with zeros.
func TestBoundsOfStringsThatStartAlikeAreExact(t *testing.T) {
	for seed := range 100 {
		rng := newRand(seed)
		var values []string
		prefix := strings.Repeat("a", rng.IntN(15))
		v := generate(t, pick(rng, "string", "varchar(30)"), 2+rng.IntN(2000), func(v *column.Vector, _ int) {
			value := prefix
			for range rng.IntN(16) {
				value += pick(rng, "\x00", "a", "b", "c", "d", "e")
			}
			values = append(values, value)
			v.AppendBytes([]byte(value))
		})
		w := newWriter(t, usualConfig(), v.Type, 100, false)
		w.afterPiece = func() {
			for _, d := range w.AppendDictionaries(nil, &w.scratch) {
				check(t, d.Abandon(&w.scratch))
			}
		}
		for g, entry := range w.stripe(v).indexes[1].Entries {
			group, got := values[100*g:min(100*g+100, len(values))], entry.Statistics.String
			if got.Min.Value != slices.Min(group) || got.Max.Value != slices.Max(group) {
				t.Fatalf("seed %d: got %+v for %q", seed, got, group)
			}
		}
	}
}

func TestStatisticsAreStoredAsEveryReaderNeedsThem(t *testing.T) {
	type (
		statistics = meta.Statistics
		texts      = meta.StringStatistics
	)
	n, f, text := meta.Some[int64], meta.Some[float64], meta.Some[string]
	const most = "9223372036854775807"
	long, nines := strings.Repeat("x", 1024), strings.Repeat("9", 38)
	for name, c := range map[string]struct {
		v    *column.Vector
		want statistics
	}{
		"only nulls":         {vectorOf(t, "string", "NULL"), statistics{}},
		"trues":              {vectorOf(t, "boolean", "true", "NULL", "false", "true"), statistics{Boolean: &meta.BooleanStatistics{Trues: meta.Some[uint64](2)}}},
		"negative sum":       {vectorOf(t, "int", "-7", "2", "-1"), statistics{Integer: &meta.IntegerStatistics{Min: n(-7), Max: n(2), Sum: n(-6)}}},
		"sum overflows":      {vectorOf(t, "bigint", most, "1"), statistics{Integer: &meta.IntegerStatistics{Min: n(1), Max: n(math.MaxInt64)}}},
		"sum comes back":     {vectorOf(t, "bigint", most, most, "-"+most), statistics{Integer: &meta.IntegerStatistics{Min: n(-math.MaxInt64), Max: n(math.MaxInt64), Sum: n(math.MaxInt64)}}},
		"NaN":                {vectorOf(t, "double", "1", "NaN", "2", "3"), statistics{}},
		"zero":               {vectorOf(t, "double", "0"), statistics{Double: &meta.DoubleStatistics{Min: f(math.Copysign(0, -1)), Max: f(0), Sum: f(0)}}},
		"negative zero":      {vectorOf(t, "double", "-1", "-0"), statistics{Double: &meta.DoubleStatistics{Min: f(-1), Max: f(0), Sum: f(-1)}}},
		"plain decimals":     {vectorOf(t, "decimal(7,5)", "-0.00120", "10"), statistics{Decimal: &meta.DecimalStatistics{Min: text("-0.0012"), Max: text("10"), Sum: text("9.9988")}}},
		"decimal overflows":  {vectorOf(t, "decimal(38,0)", nines, "1"), statistics{Decimal: &meta.DecimalStatistics{Min: text("1"), Max: text(nines)}}},
		"binary":             {vectorOf(t, "binary", "00ff", "01"), statistics{Binary: &meta.BinaryStatistics{Sum: n(3)}}},
		"longest exact text": {vectorOf(t, "string", long), statistics{String: &texts{Min: text(long), Max: text(long), Sum: n(1024)}}},
		"shortened text":     {vectorOf(t, "string", long+"x"), statistics{String: &texts{Min: text(long), Max: text(long[1:] + "y"), Sum: n(1025)}}},
		"UTF-16 order":       {vectorOf(t, "string", "a\uff21", "b\U0001f4de"), statistics{String: &texts{Min: text("a"), Max: text("c"), Sum: n(9)}}},
		"no upper bound":     {vectorOf(t, "string", "a", "\U0001f4de"), statistics{}},
		"time before 1970": {
			vectorOf(t, "timestamp", "1969-12-31 23:59:58.25", "1970-01-01 00:00:01.002000003"),
			statistics{Timestamp: &meta.TimestampStatistics{MinUTC: n(-2000), MaxUTC: n(1002), MinNanos: 1, MaxNanos: 4}},
		},
	} {
		got := encodeStripe(t, c.v, 3).part.Statistics
		c.want.Values, c.want.HasNull = got.Values, got.HasNull
		if !bytes.Equal(got.Marshal(nil), c.want.Marshal(nil)) {
			shown, _ := json.Marshal(got)
			t.Errorf("%s: got %s", name, shown)
		}
	}
}

func filtersOf(s *stripe) (filters []bloom.Filter) {
	s.t.Helper()
	index, err := s.Layout.ParseBloomIndex(s.part.Bloom, s.Info.Rows)
	check(s.t, err)
	if s.part.Encoding.BloomEncoding != 1 {
		s.t.Fatal("ORC C++ ignores filters without bloom encoding 1")
	}
	for _, f := range index.Filters {
		filters = append(filters, bloom.Filter(f))
	}
	return filters
}

func TestFiltersHoldEveryValueOfTheirGroup(t *testing.T) {
	const groupRows = 200
	for i, text := range []string{"tinyint", "bigint", "date", "float", "double", "decimal(7,5)", "decimal(38,6)", "string", "binary"} {
		for seed := range 8 {
			rng, typ := newRand(100*i+seed), typeOf(t, text)
			w := newWriter(t, randomConfig(rng), typ, groupRows, true)
			w.rng = rng
			for range 2 {
				v := randomVector(rng, typ, 1+rng.IntN(1500))
				filters := filtersOf(w.stripe(v))
				for row := range v.Len {
					if f := filters[row/groupRows]; !f.Usable() || !v.IsNull(row) && !f.MayContain(orctest.BloomHash(v, row)) {
						t.Fatalf("%s, seed %d: the filter lacks row %d", text, seed, row)
					}
				}
			}
		}
	}
}

func TestFiltersAreSizedAsConfigured(t *testing.T) {
	v := generate(t, "bigint", 2000, func(v *column.Vector, row int) {
		if row < 1000 {
			v.AppendInt(int64(row % 12))
		} else {
			v.AppendInt(int64(row))
		}
	})
	size := func(values int) int { return len(bloom.New(values, 0.01).Bits) }
	for sizing, want := range map[encode.BloomConfig][2]int{
		{FPP: 0.01}:                {size(12), size(1000)},
		{FPP: 0.01, Uniform: true}: {size(1000), size(1000)},
		{FPP: 0.01, Fixed: 5000}:   {size(5000), size(5000)},
	} {
		config := usualConfig()
		config.Bloom = sizing
		filters := filtersOf(newWriter(t, config, v.Type, 1000, true).stripe(v))
		if got := [2]int{len(filters[0].Bits), len(filters[1].Bits)}; got != want {
			t.Errorf("%+v: got filters of %v bytes, want %v", sizing, got, want)
		}
		passed := 0
		for absent := range int64(10_000) {
			if filters[1].MayContain(bloom.HashInt(-1 - absent)) {
				passed++
			}
		}
		if passed > 200 {
			t.Errorf("%+v: %d of 10,000 absent values pass", sizing, passed)
		}
	}
}

func TestFiltersAllowForHowReadersProbe(t *testing.T) {
	for name, c := range map[string]struct {
		v     *column.Vector
		probe uint64
	}{
		"the other zero":      {vectorOf(t, "double", "0", "1"), bloom.HashFloat(math.Copysign(0, -1))},
		"a Julian day number": {vectorOf(t, "date", "0001-01-01", "2026-03-02"), bloom.HashInt(-719164)},
	} {
		filters := filtersOf(newWriter(t, usualConfig(), c.v.Type, 1, true).stripe(c.v))
		if !filters[0].MayContain(c.probe) || filters[1].MayContain(c.probe) {
			t.Errorf("%s must pass the first group's filter, and no other", name)
		}
	}
}
