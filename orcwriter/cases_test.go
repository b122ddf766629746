package orcwriter_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/testing/columntest"
	"github.com/orcsmith/orcsmith/orcwriter"
)

// fileCase is a file that our reader, and in the interop tests ORC Java and C++,
// must read back exactly.
type fileCase struct {
	name    string
	options orcwriter.Options
	batches []*column.Batch
}

func allCases(t testing.TB, seeds int) []fileCase {
	cases := append(valueCases(t), nullCases(t)...)
	cases = append(cases, dictionaryCases(t)...)
	cases = append(cases, recurringCases(t)...)
	for seed := range seeds {
		cases = append(cases, randomCase(seed), shapedCase(t, seed))
	}
	return cases
}

func newCase(name string, batch *column.Batch, bloom ...string) fileCase {
	return fileCase{name, orcwriter.Options{Bloom: bloom}, []*column.Batch{batch}}
}

// oneRowGroups makes every row a row group, so that each value is its own bounds.
func oneRowGroups(c fileCase) fileCase {
	c.name, c.options.RowGroupRows = c.name+" apart", 1
	return c
}

func valueCases(t testing.TB) []fileCase {
	nines, long := strings.Repeat("9", 32)+".999999", strings.Repeat("x", 1500)
	small := []fileCase{
		newCase("times", columntest.Batch(t, "struct<c:timestamp>",
			"1969-06-01 00:00:00.25", "1969-12-31 23:59:58.5", "1969-12-31 23:59:59", "0001-01-01 00:00:00",
			"9999-12-31 23:59:59.999999999", "2026-03-02 07:08:09.1239", "2014-12-31 23:59:59.5", "1970-01-01 00:00:00.001")),
		newCase("dates", columntest.Batch(t, "struct<c:date>", "0001-01-01", "1582-10-04", "1582-10-15", "1969-12-31", "9999-12-31"), "c"),
		newCase("decimals", columntest.Batch(t, "struct<c:decimal(7,5),d:decimal(38,6)>",
			"-0.00120|"+nines, "0|-"+nines, "10|100", "99.99999|0.000001"), "c", "d"),
		newCase("integers", columntest.Batch(t, "struct<c:bigint,d:tinyint>",
			"-7|-128", "0|127", "4294967296|0", "-9223372036854775808|-1", "9223372036854775807|NULL"), "c", "d"),
		newCase("doubles", columntest.Batch(t, "struct<c:double,d:double,e:float>",
			"2.5|NaN|-0", "NaN|1|0.1", "2.5|8|0", "-Infinity|Infinity|NULL"), "c", "d", "e"),
		newCase("strings", columntest.Batch(t, "struct<c:string,d:varchar(1501)>",
			"Al|"+long+"a", "Al\t|"+long+"b", "\uff21|\ud7ff\ue000", "\U0001f4de|a\U0001f4de", "|a\uff21"), "c", "d"),
	}
	cases := small
	for _, c := range small {
		cases = append(cases, oneRowGroups(c))
	}
	return append(cases,
		newCase("outliers near -2^57", build(t, "struct<c:bigint>", 512, func(c []*column.Vector, row int) {
			if row%200 == 7 {
				c[0].AppendInt(int64(row) << 50)
			} else {
				c[0].AppendInt(-1<<57 + int64(row*row%101))
			}
		}), "c"),
		newCase("alternating extremes", build(t, "struct<c:bigint>", 1500, func(c []*column.Vector, row int) {
			c[0].AppendInt(math.MinInt64 ^ -int64(row%2))
		}), "c"),
	)
}

func nullCases(t testing.TB) []fileCase {
	const schema = "struct<c:bigint,s:string,u:string,b:boolean,d:decimal(9,2),l:array<int>>"
	sparse := func(name string, rows int, present func(row int) bool) fileCase {
		return newCase(name, build(t, schema, rows, func(c []*column.Vector, row int) {
			if !present(row) {
				for _, v := range c {
					v.AppendNulls(1)
				}
				return
			}
			c[0].AppendInt(int64(row) * 2654435761 % 1000003)
			c[1].AppendBytes(fmt.Append(nil, "s", row%3))
			c[2].AppendBytes(fmt.Append(nil, "u", row*7919))
			c[3].AppendInt(int64(row % 5 % 2))
			c[4].AppendInt(int64(row))
			c[5].AppendNulls(1)
		}), "c", "u")
	}
	return []fileCase{
		sparse("nulls then values", 20_008, func(row int) bool { return row >= 20_003 }),
		sparse("values then nulls", 20_008, func(row int) bool { return row < 5 }),
		sparse("whole chunks then nulls", 30_001, func(row int) bool { return row < 10_000 }),
		sparse("a null in every third row", 25_000, func(row int) bool { return row%3 != 0 }),
		sparse("only nulls", 10_001, func(int) bool { return false }),
	}
}

// dictionaryCases make the writer give up a dictionary in the middle of a stripe.
func dictionaryCases(t testing.TB) []fileCase {
	rng := newRand(1)
	turning := newCase("few values then many", build(t, "struct<c:string>", 75_000, func(c []*column.Vector, row int) {
		switch {
		case row%7 == 0 || row/10_000 == 1:
			c[0].AppendNulls(1)
		case row < 50_000:
			c[0].AppendBytes(fmt.Append(nil, "value", row/13%5))
		default:
			c[0].AppendBytes(fmt.Appendf(nil, "%x%x%x", rng.Uint64(), rng.Uint64(), rng.Uint64()))
		}
	}), "c")
	turning.options.RowGroupRows = 3001
	return []fileCase{turning, changingDictionaries(t), sessions(t)}
}

// changingDictionaries has batches that end within row groups, each with its own codes.
func changingDictionaries(t testing.TB) fileCase {
	c, rng := fileCase{name: "a dictionary for each batch"}, newRand(2)
	for n := range 9 {
		dict := new(column.Strings)
		for code := range 5 + n {
			dict.Append(fmt.Append(nil, "v", code*n%11))
		}
		c.batches = append(c.batches, build(t, "struct<c:string>", pick(rng, 1, 700, 6000), func(c []*column.Vector, _ int) {
			if c[0].Dict = dict; rng.IntN(9) == 0 {
				c[0].AppendNulls(1)
				return
			}
			c[0].Codes = append(c[0].Codes, rng.Int32N(int32(dict.Len())))
			c[0].Extend(1)
		}))
	}
	return c
}

// sessions has runs of values of many widths, which get our own ZSTD matches.
func sessions(t testing.TB) fileCase {
	rng := newRand(3)
	var id uint64
	return newCase("sessions", build(t, "struct<c:bigint,d:int,ip:string,kind:string,f:double>", 45_000, func(c []*column.Vector, _ int) {
		if rng.IntN(12) == 0 {
			id = rng.Uint64()
		}
		c[0].AppendInt(int64(id >> 30))
		c[1].AppendInt(int64(id % 20_000))
		c[2].AppendBytes(fmt.Appendf(nil, "10.64.%d.%d", id>>8&255, id&255))
		c[3].AppendBytes(fmt.Append(nil, "kind", id%13))
		c[4].AppendFloat(float64(id))
	}), "ip")
}

// recurringCases have values that come back at a distance, which get matches at the width of a
// value, widened integers and long chunks, and at most effort an optimal parse.
func recurringCases(t testing.TB) []fileCase {
	batch := columntest.Recurring(t, 70_000)
	quick, thorough := newCase("recurring values", batch, "port", "cell"), newCase("recurring values at most effort", batch, "port")
	thorough.options.Effort = orcwriter.EffortMax
	return []fileCase{quick, thorough}
}

func randomCase(seed int) fileCase {
	rng := newRand(seed)
	schema := columntest.RandomSchema(rng, 1+rng.IntN(5), true)
	c := fileCase{name: fmt.Sprint("random ", seed), options: randomOptions(rng, schema)}
	for range 1 + rng.IntN(3) {
		c.batches = append(c.batches, cut(rng, columntest.RandomBatch(rng, schema, 1+rng.IntN(2000)), pick(rng, 20, 5000))...)
	}
	return c
}

// shapedCase has integers whose patterns each favour some encoding, near the
// ends of the range too, as numbers, times and string lengths and codes.
func shapedCase(t testing.TB, seed int) fileCase {
	rng := newRand(seed)
	var next [3]func() int64
	batch := build(t, "struct<c:bigint,d:bigint,t:timestamp,s:string>", 3000, func(c []*column.Vector, row int) {
		if row%1500 == 0 {
			next = [...]func() int64{pattern(rng), pattern(rng), pattern(rng)}
		}
		n := uint64(next[2]())
		c[0].AppendInt(next[0]())
		c[1].AppendInt(next[1]())
		c[2].AppendTime(int64(n%(1<<37)), int32(n%1000*1e6))
		c[3].AppendBytes(fmt.Append(nil, n%700))
	})
	return fileCase{fmt.Sprint("shaped ", seed), randomOptions(rng, batch.Schema), []*column.Batch{batch}}
}

// pattern returns a generator of one kind of sequence. Its values may wrap.
func pattern(rng *rand.Rand) func() int64 {
	base := pick[int64](rng, 0, 0, -1000, 1<<31, -1<<55, 1<<56-9, -1<<57, math.MinInt64, math.MaxInt64-1<<20)
	noise := func(bits int) int64 { return int64(rng.Uint64() >> (64 - bits)) }
	bits, value, sign := 1+rng.IntN(pick(rng, 8, 24, 64)), base, pick[int64](rng, 1, -1)
	odds := pick(rng, 3, 12, 60, 400)
	rarely := func() bool { return rng.IntN(odds) == 0 }
	step := pick(rng,
		func() { value = base + noise(bits) },
		func() { // a heavy tail
			if value = base + noise(bits); rarely() {
				value += noise(min(bits+30, 62))
			}
		},
		func() { // runs
			if rarely() {
				value = base + noise(bits)
			}
		},
		func() { // steps that restart
			if value += sign * noise(bits); rarely() {
				value = base + noise(bits)
			}
		},
		func() { // a counter that restarts
			if value += sign * int64(bits); rarely() {
				value = base
			}
		},
	)
	return func() int64 { step(); return value }
}
