package stats

import (
	"fmt"
	"math"
	"testing"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/expr/filter"
	"github.com/orcsmith/orcsmith/internal/orc/meta"
)

type writer = meta.Layout

var (
	cpp   = writer{Writer: meta.WriterCPP, WriterVersion: 6, Software: "2.1.0"}
	trino = writer{Writer: meta.WriterTrino, WriterVersion: 6}
	own   = writer{Writer: meta.WriterOrcsmith, WriterVersion: 6}
)

func java(version int) writer { return writer{Writer: meta.WriterJava, WriterVersion: version} }

func columnOf(t *testing.T, w writer, typeName string) Column {
	t.Helper()
	typ, err := column.ParseType(typeName)
	if err != nil {
		t.Fatal(err)
	}
	w.Columns = []meta.Column{{Type: typ}}
	return Column{Layout: &w, Footer: &meta.StripeFooter{Timezone: "UTC", Encodings: make([]meta.Encoding, 1)}}
}

// describe writes bounds as min..max, with nothing for one that is unknown.
func describe(b filter.Bounds, t *column.Type) string {
	text := func(value filter.Value, known bool) []byte {
		if !known {
			return nil
		}
		v := column.NewVector(t)
		value.AppendTo(v)
		return v.Format(nil, 0)
	}
	return fmt.Sprintf("%s..%s", text(b.Min, b.HasMin), text(b.Max, b.HasMax))
}

type statistics = meta.Statistics

func ints(lo, hi int64) statistics {
	return statistics{Integer: &meta.IntegerStatistics{Min: meta.Some(lo), Max: meta.Some(hi)}}
}

func texts(lo, hi string) statistics {
	return statistics{String: &meta.StringStatistics{Min: meta.Some(lo), Max: meta.Some(hi)}}
}

func decimals(lo, hi string) statistics {
	return statistics{Decimal: &meta.DecimalStatistics{Min: meta.Some(lo), Max: meta.Some(hi)}}
}

func floats(lo, hi float64, sum ...float64) statistics {
	s := &meta.DoubleStatistics{Min: meta.Some(lo), Max: meta.Some(hi)}
	if len(sum) > 0 {
		s.Sum = meta.Some(sum[0])
	}
	return statistics{Double: s}
}

func millis(lo, hi int64) statistics {
	return statistics{Timestamp: &meta.TimestampStatistics{MinUTC: meta.Some(lo), MaxUTC: meta.Some(hi)}}
}

func TestWhatStripeStatisticsProve(t *testing.T) {
	shortened := statistics{String: &meta.StringStatistics{LowerBound: meta.Some("aa"), UpperBound: meta.Some("ab")}}
	oldDays := statistics{Date: &meta.DateStatistics{Min: meta.Some[int64](-200_000), Max: meta.Some[int64](-190_000)}}
	for _, c := range []struct {
		name   string
		writer writer
		typ    string
		stats  statistics
		want   string
	}{
		{"sound", java(9), "bigint", ints(1, 5), "1..5"},
		{"the first writer's maxima", java(0), "bigint", ints(1, 5), "1.."},
		{"the first writer's text order", java(0), "string", texts("a\U0001F4DEb", "z"), "a.."},
		{"min above max", cpp, "int", ints(5, 1), ".."},
		{"beyond the type", cpp, "tinyint", ints(3, 255), ".."},
		{"local times", java(5), "timestamp", millis(5000, 6000), ".."},
		{"floored times", java(6), "timestamp", millis(5000, 6000), "1970-01-01 00:00:05..1970-01-01 00:00:06.000999999"},
		{"times before 1970", cpp, "timestamp", millis(-5500, -500), "1969-12-31 23:59:52.5..1970-01-01 00:00:01.500999999"},
		{"Julian days", java(9), "date", oldDays, "..1582-10-15"},
		{"short decimals of ORC 1.5", java(6), "decimal(18,2)", decimals("1", "2"), ".."},
		{"long decimals of ORC 1.5", java(6), "decimal(19,2)", decimals("1", "2"), "1.00..2.00"},
		{"exponents", trino, "decimal(9,2)", decimals("-1.2340E-1", "1E+3"), "-0.13..1000.00"},
		{"not a decimal", cpp, "decimal(9,2)", decimals("x", "1e999999999"), ".."},
		{"replaced bytes", java(9), "string", texts("a\uFFFDz", "b\uFFFDa"), "a..c"},
		{"NUL", cpp, "string", texts("a\x00z", "b\x00a"), "a..c"},
		{"an empty maximum", trino, "string", texts("", ""), ".."},
		{"shortened text", java(9), "string", shortened, "aa..ab"},
		{"padding", java(9), "char(4)", texts("ab  ", "cd  "), "ab..ce"},
		{"floats", java(9), "double", floats(1.5, 2.5, 4), "1.5..2.5"},
		{"a first NaN", cpp, "double", floats(math.NaN(), math.NaN(), 0), ".."},
		{"a later NaN", java(9), "double", floats(1.5, 2.5, math.NaN()), ".."},
		{"no sum", java(9), "double", floats(1.5, 2.5), ".."},
		{"no sum from Trino", trino, "double", floats(1.5, 2.5), "1.5..2.5"},
		{"both infinities", own, "double", floats(1.5, 2.5, math.NaN()), "1.5..2.5"},
	} {
		col := columnOf(t, c.writer, c.typ)
		if got := describe(col.Stripe(&c.stats, 10), col.typ()); got != c.want {
			t.Errorf("%s: got %q, want %q", c.name, got, c.want)
		}
	}
}

func TestWhatCountsProve(t *testing.T) {
	count, yes, no := meta.Some[uint64], meta.Some(true), meta.Some(false)
	for _, c := range []struct {
		stats             statistics
		noNulls, noValues bool
	}{
		{statistics{}, false, false},
		{statistics{HasNull: no}, false, false},
		{statistics{Values: count(10)}, true, false},
		{statistics{Values: count(10), HasNull: yes}, false, false},
		{statistics{Values: count(9), HasNull: no}, false, false},
		{statistics{Values: count(11), HasNull: no}, false, false},
		{statistics{Values: count(0), HasNull: yes}, false, true},
		{statistics{Values: count(0), HasNull: no}, false, false},
	} {
		if b := columnOf(t, java(9), "int").Group(&c.stats, 10); b.NoNulls != c.noNulls || b.NoValues != c.noValues {
			t.Errorf("count %v and hasNull %v of 10 rows gave %+v", c.stats.Values, c.stats.HasNull, b)
		}
	}
}

func TestWhichBloomFiltersAreTrusted(t *testing.T) {
	const old, utf8 = meta.StreamBloom, meta.StreamBloomUTF8
	release := func(software string) writer { return writer{Writer: meta.WriterCPP, Software: software} }
	for _, c := range []struct {
		writer  writer
		typ     string
		stream  meta.StreamKind
		trusted bool
	}{
		{java(9), "tinyint", utf8, true}, {java(2), "bigint", old, true},
		{java(2), "string", old, false}, {java(3), "string", old, true},
		{java(4), "decimal(9,2)", old, false}, {java(9), "decimal(9,2)", utf8, true},
		{java(9), "timestamp", utf8, false}, {java(9), "boolean", utf8, false},
		{cpp, "bigint", utf8, true}, {cpp, "tinyint", utf8, false}, {cpp, "char(3)", utf8, false}, {cpp, "binary", utf8, false},
		{release(""), "bigint", utf8, false}, {release("1.6.11"), "string", utf8, false}, {release("1.6.12"), "bigint", utf8, true},
		{release("1.7.0-SNAPSHOT"), "bigint", utf8, false}, {release("1.7.1"), "bigint", utf8, true},
	} {
		col := columnOf(t, c.writer, c.typ)
		col.Footer.Streams = []meta.Stream{{Kind: c.stream, Length: 1}}
		if _, trusted := col.BloomStream(); trusted != c.trusted {
			t.Errorf("writer %v %d %q, %s in %v: trusted is %v", c.writer.Writer, c.writer.WriterVersion, c.writer.Software, c.typ, c.stream, trusted)
		}
	}
}
