package encode_test

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/base/fault"
	"github.com/orcsmith/orcsmith/internal/orc/codec"
	"github.com/orcsmith/orcsmith/internal/orc/encode"
	"github.com/orcsmith/orcsmith/internal/orc/meta"
)

var (
	flatTypes = []string{
		"boolean", "tinyint", "smallint", "int", "bigint", "float", "double", "decimal(7,5)", "decimal(18,0)", "decimal(38,6)",
		"string", "varchar(2000)", "binary", "date", "timestamp", "timestamp with local time zone",
	}
	nestedTypes = []string{
		"struct<a:boolean,b:string>", "array<bigint>", "map<string,double>", "uniontype<int,string>",
		"array<struct<a:array<string>,b:uniontype<boolean,timestamp>>>",
	}
)

func TestEveryTypeScansAndSeeksToItsRows(t *testing.T) {
	for i, text := range slices.Concat(flatTypes, nestedTypes) {
		t.Run(text, func(t *testing.T) {
			for seed := range 6 {
				rng, typ := newRand(100*i+seed), typeOf(t, text)
				w := newWriter(t, randomConfig(rng), typ, pick(rng, 37, 256, 1001), false)
				w.rng = rng
				for range 3 { // later stripes start from the choices of earlier ones
					v := randomVector(rng, typ, 1+rng.IntN(1500))
					w.stripe(v).wantRows(rowsOf(v))
				}
			}
		})
	}
}

func TestExtremeValuesComeBack(t *testing.T) {
	nines := strings.Repeat("9", 32) + ".999999"
	fiveValuesAt := func(first int) func(*column.Vector, int) {
		return func(v *column.Vector, row int) {
			if row < first || row >= first+5 {
				v.AppendNulls(1)
			} else {
				v.AppendInt(int64(row))
			}
		}
	}
	for name, v := range map[string]*column.Vector{
		"times":          vectorOf(t, "timestamp", "1969-06-01 00:00:00.250", "1969-12-31 23:59:58.5", "1969-12-31 23:59:59", "0001-01-01 00:00:00", "9999-12-31 23:59:59.999999999"),
		"dates":          vectorOf(t, "date", "0001-01-01", "1582-10-10", "9999-12-31"),
		"short decimals": vectorOf(t, "decimal(7,5)", "-0.00120", "99.99999", "-99.99999"),
		"long decimals":  vectorOf(t, "decimal(38,6)", nines, "-"+nines, "0"),
		"outliers near -2^57": generate(t, "bigint", 512, func(v *column.Vector, row int) {
			v.AppendInt(-1<<57 + int64(row*7%100) + map[int]int64{3: 1 << 40, 300: 1 << 50, 511: 1 << 58}[row])
		}),
		"alternating limits": generate(t, "bigint", 1000, func(v *column.Vector, row int) {
			v.AppendInt([]int64{math.MinInt64, math.MaxInt64}[row%2])
		}),
		"nulls then values": generate(t, "int", 20_008, fiveValuesAt(20_003)),
		"values then nulls": generate(t, "int", 20_008, fiveValuesAt(0)),
		"every third boolean null": generate(t, "boolean", 25_000, func(v *column.Vector, row int) {
			if row%3 == 0 {
				v.AppendNulls(1)
			} else {
				v.AppendInt(int64(row / 5 % 2))
			}
		}),
	} {
		t.Run(name, func(t *testing.T) {
			for _, kind := range []codec.Kind{codec.Zstd, codec.None} {
				config := newConfig(kind, 256<<10)
				config.Format.Thorough = true
				newWriter(t, config, v.Type, 10_000, false).stripe(v).wantRows(rowsOf(v))
			}
		})
	}
}

func TestCharIsPaddedByCharacters(t *testing.T) {
	s := encodeStripe(t, vectorOf(t, "char(3)", "é", "NULL", "abc"), 10)
	if got := *s.part.Statistics.String; got.Min.Value != "abc" || got.Max.Value != "é  " || got.Sum.Value != 7 {
		t.Errorf("got %+v", got)
	}
}

func TestBytesUnderANullAreLeftOut(t *testing.T) {
	v := generate(t, "binary", 3, func(v *column.Vector, row int) { v.AppendBytes([]byte{'a' + byte(row)}) })
	v.SetNull(1)
	encodeStripe(t, v, 10).wantRows([]string{"61", "NULL", "63"})
}

func TestValuesThatDoNotFitAreRefused(t *testing.T) {
	integer := func(typ string, n int64) *column.Vector {
		return generate(t, typ, 1, func(v *column.Vector, _ int) { v.AppendInt(n) })
	}
	time := func(seconds int64, nanos int32) *column.Vector {
		return generate(t, "timestamp", 1, func(v *column.Vector, _ int) { v.AppendTime(seconds, nanos) })
	}
	retyped := func(v *column.Vector, typ string) *column.Vector {
		v.Type = typeOf(t, typ)
		return v
	}
	for words, v := range map[string]*column.Vector{
		"2 is outside the range of boolean":       integer("boolean", 2),
		"-129 is outside the range of tinyint":    integer("tinyint", -129),
		"32768 is outside the range of smallint":  integer("smallint", 32768),
		"2147483648 is outside the range of date": integer("date", 1<<31),
		"-10 has too many digits":                 integer("decimal(3,2)", -1000),
		"too many digits for decimal(20,0)":       retyped(vectorOf(t, "decimal(21,0)", "1"+strings.Repeat("0", 20)), "decimal(20,0)"),
		"3 characters is too long for varchar(2)": retyped(vectorOf(t, "string", "éé", "ééé"), "varchar(2)"),
		"1969-12-31 23:59:59.500000000":           time(-1, 5e8),
		"290 million years":                       time(math.MaxInt64/1000, 0),
		"nanoseconds are outside":                 time(0, 1e9),
		"has the tag 2":                           {Type: typeOf(t, "uniontype<int,int>"), Len: 1, Tags: []uint8{2}},
		"offsets go backwards":                    {Type: typeOf(t, "array<int>"), Len: 1, Offsets: []int32{1, 0}},
	} {
		err := encode.NewColumn(usualConfig(), v.Type, 1, false).Write(new(encode.Scratch), v)
		if !errors.Is(err, fault.ErrData) || !strings.Contains(err.Error(), words) {
			t.Errorf("got %v, want %q", err, words)
		}
	}
}

// noise returns integers of 32 random bits, which do not compress.
func noise(t *testing.T, rows int) *column.Vector {
	rng := newRand(1)
	return generate(t, "bigint", rows, func(v *column.Vector, _ int) { v.AppendInt(int64(rng.Uint32())) })
}

func TestChunksEndWithRowGroups(t *testing.T) {
	const groups = 20
	s := encodeStripe(t, noise(t, groups*5000), 5000)
	for group := range groups {
		var size int64
		for _, r := range s.plan(group).Ranges() {
			size += r.Length
		}
		if inChunk := s.indexes[1].Entries[group].Positions[1]; inChunk != 0 || size > int64(len(s.data))/groups*11/10 {
			t.Errorf("group %d starts %d bytes into a chunk, and takes %d of %d bytes to read", group, inChunk, size, len(s.data))
		}
	}
}

// A full buffer is cut after a whole value or run, which must not leave a row group's start behind.
func TestEveryRowGroupStartsWithinItsChunk(t *testing.T) {
	const groupRows = 7
	for seed := range 20 {
		rng, bits := newRand(seed), 0
		v := generate(t, pick(rng, "bigint", "binary"), 7000, func(v *column.Vector, row int) {
			if row%groupRows == 0 {
				bits = pick(rng, 1, 1, 1, 1, 62)
			}
			if v.Type.Kind == column.Binary {
				v.AppendBytes(make([]byte, bits))
			} else {
				v.AppendInt(rng.Int64N(1 << bits))
			}
		})
		config := newConfig(codec.Zstd, 1<<10)
		s := newWriter(t, config, v.Type, groupRows, false).stripe(v)
		for g, entry := range s.indexes[1].Entries {
			chunk := s.data[entry.Positions[0]:]
			raw, err := config.Format.Codec.Decompress(chunk[:codec.HeaderSize+(int(chunk[0])|int(chunk[1])<<8)>>1], 1<<10)
			if check(t, err); int(entry.Positions[1]) >= len(raw) {
				t.Fatalf("seed %d: group %d starts at %d in a chunk of %d bytes", seed, g, entry.Positions[1], len(raw))
			}
		}
		s.wantRows(rowsOf(v))
	}
}

func TestSmallRowGroupsShareAChunk(t *testing.T) {
	s := encodeStripe(t, noise(t, 1000), 10)
	if first := codec.ChunkSize(s.data); first != len(s.data) {
		t.Errorf("the first chunk has %d of %d bytes", first, len(s.data))
	}
}

func TestAChunkIsSplitWhenItsDataStopsCompressing(t *testing.T) {
	rng := newRand(2)
	v := generate(t, "double", 60_000, func(v *column.Vector, row int) {
		v.AppendFloat(rng.Float64() * float64(row/30_000)) // zeros, then noise
	})
	s := encodeStripe(t, v, 1000)
	s.wantRows(rowsOf(v))
	for rest := s.data; len(rest) > 0; rest = rest[codec.ChunkSize(rest):] {
		if size := codec.ChunkSize(rest); size > 33<<10 {
			t.Fatalf("a chunk has %d bytes", size)
		}
	}
}

// Java and Trino fail on a position at the end of a compressed stream.
func TestTrailingNullGroupsPointIntoTheLastChunk(t *testing.T) {
	v := noise(t, 5000)
	v.AppendNulls(10_000)
	s := encodeStripe(t, v, 5000)
	data, _ := s.Footer.Find(1, meta.StreamData)
	const presentPositions = 4
	for group, entry := range s.indexes[1].Entries {
		if chunk := entry.Positions[presentPositions]; int64(chunk) >= data.Length {
			t.Errorf("group %d starts at byte %d of %d", group, chunk, data.Length)
		}
	}
}

func TestOnlyAStripeWithNullsHasAPresentStream(t *testing.T) {
	w := newWriter(t, usualConfig(), typeOf(t, "int"), 2, false)
	for _, values := range [][]string{{"1", "2", "3"}, {"1", "2", "NULL"}, {"4", "5", "6"}} {
		s := w.stripe(vectorOf(t, "int", values...))
		s.wantRows(values)
		if _, present := s.Footer.Find(1, meta.StreamPresent); present != slices.Contains(values, "NULL") {
			t.Errorf("%v: has a PRESENT stream: %v", values, present)
		}
	}
}

// The next trial is not due here, so only the jump in bytes per value can start one.
func TestASharpChangeInTheDataStartsATrial(t *testing.T) {
	const rows = 50_000
	v := noise(t, rows)
	alone := len(encodeStripe(t, v, 5000).data)
	for row := range int64(rows) {
		v.AppendInt(1<<60 + row)
	}
	s := encodeStripe(t, v, 5000)
	s.wantRows(rowsOf(v))
	if extra := len(s.data) - alone; extra > rows/10 {
		t.Errorf("an arithmetic sequence after noise takes %d bytes", extra)
	}
}

func TestEstimateIsCloseAndChangesNoByte(t *testing.T) {
	rng := newRand(3)
	texts := generate(t, "string", 20_000, func(v *column.Vector, _ int) { v.AppendBytes(fmt.Append(nil, rng.IntN(500))) })
	for _, v := range []*column.Vector{noise(t, 20_000), texts} {
		w := newWriter(t, usualConfig(), v.Type, 1000, true)
		var estimate int64
		w.afterPiece = func() { estimate = w.Estimate(&w.scratch) }
		s, plain := w.stripe(v), newWriter(t, usualConfig(), v.Type, 1000, true).stripe(v)
		if !bytes.Equal(s.data, plain.data) || !bytes.Equal(s.part.RowIndex, plain.part.RowIndex) {
			t.Errorf("%v: estimating changed the stripe", v.Type)
		}
		if size := len(s.data) + len(s.part.RowIndex) + len(s.part.Bloom); math.Abs(float64(estimate)/float64(size)-1) > 0.2 {
			t.Errorf("%v: estimated %d bytes, and wrote %d", v.Type, estimate, size)
		}
	}
}
