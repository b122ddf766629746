//go:build interop

package orcwriter_test

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/harness/peers"
	"github.com/orcsmith/orcsmith/internal/orc/bloom"
	"github.com/orcsmith/orcsmith/internal/testing/columntest"
	"github.com/orcsmith/orcsmith/internal/testing/orctest"
	"github.com/orcsmith/orcsmith/orcwriter"
)

func TestORCJava(t *testing.T) {
	in, err := peers.Find(peers.Main)
	check(t, err)
	probe, err := peers.StartJavaProbe(t.Context(), in, t.TempDir())
	check(t, err)
	testPeer(t, probe, true)
}

func TestORCJavaOfSpark3(t *testing.T) {
	in, err := peers.Find(peers.Spark3)
	if err != nil {
		t.Skip(err)
	}
	probe, err := peers.StartJavaProbe(t.Context(), in, t.TempDir())
	check(t, err)
	testPeer(t, probe, true)
}

func TestORCCPP(t *testing.T) {
	in, err := peers.Find(peers.Main)
	check(t, err)
	probe, err := peers.StartCPPProbe(t.Context(), in, t.TempDir())
	check(t, err)
	testPeer(t, probe, false)
}

func testPeer(t *testing.T, probe *peers.Probe, java bool) {
	defer func() { check(t, probe.Close()) }()
	for _, c := range allCases(t, 60) {
		t.Run(c.name, func(t *testing.T) {
			data := write(t, c.options, c.batches...)
			path, want := save(t, data), peers.Rows(c.batches...)
			got, err := probe.Scan(path)
			check(t, err)
			columntest.EqualRows(t, got, want)
			checkSeeks(t, probe, path, seekTargets(t, data, java), want)
			for i := range c.batches[0].Columns {
				checkFinds(t, probe, path, c, i)
			}
		})
	}
	t.Run("skips row groups", func(t *testing.T) { checkSkipping(t, probe) })
	t.Run("its filters", func(t *testing.T) { checkTheirFilters(t, probe) })
	t.Run("every plan", func(t *testing.T) {
		data, batch := everyPlan(t)
		got, err := probe.Scan(save(t, data))
		check(t, err)
		columntest.EqualRows(t, got, peers.Rows(batch))
	})
	t.Run("char", func(t *testing.T) {
		got, err := probe.Scan(save(t, write(t, orcwriter.Options{}, columntest.Batch(t, "struct<c:char(3)>", "é", "abc"))))
		check(t, err)
		want := columntest.Batch(t, "struct<c:string>", "é  ", "abc")
		if java { // it trims
			want = columntest.Batch(t, "struct<c:string>", "é", "abc")
		}
		columntest.EqualRows(t, got, peers.Rows(want))
	})
	t.Run("no rows", func(t *testing.T) {
		got, err := probe.Scan(save(t, write(t, orcwriter.Options{Bloom: []string{"c"}}, columntest.Batch(t, "struct<c:int>"))))
		check(t, err)
		columntest.EqualRows(t, got, nil)
	})
}

func save(t *testing.T, data []byte) string {
	path := filepath.Join(t.TempDir(), "test.orc")
	check(t, os.WriteFile(path, data, 0o644))
	return path
}

// seekTargets returns the first row of each row group, and for Java the last too.
// In any writer's files, ORC C++ 2.3 fails to skip nothing but null or empty
// strings, and both libraries can lose their place after seeking backwards.
func seekTargets(t *testing.T, data []byte, java bool) []int {
	file, first := open(t, data), 0
	var rows []int
	for _, stripe := range file.Footer.Stripes {
		for start := 0; start < int(stripe.Rows); start += file.Footer.Stride {
			if rows = append(rows, first+start); java {
				rows = append(rows, first+min(start+file.Footer.Stride, int(stripe.Rows))-1)
			}
		}
		first += int(stripe.Rows)
	}
	return slices.Compact(rows)
}

func checkSeeks(t *testing.T, probe *peers.Probe, path string, targets []int, rows []string) {
	t.Helper()
	got, err := probe.RowsAt(path, targets)
	check(t, err)
	var want []string
	for _, row := range targets {
		want = append(want, rows[row])
	}
	columntest.EqualRows(t, got, want)
}

// checkFinds searches a column for some of its values, and for null.
func checkFinds(t *testing.T, probe *peers.Probe, path string, c fileCase, field int) {
	t.Helper()
	f := c.batches[0].Schema.Fields[field]
	if f.Type.Nested() || f.Type.Kind == column.Binary {
		return
	}
	all := column.NewVector(f.Type)
	for _, batch := range c.batches {
		all.AppendRange(batch.Columns[field], 0, batch.Len)
	}
	counts, probed := map[string]int{}, []string{"N"}
	for row := range all.Len {
		value := string(peers.AppendValue(nil, all, row))
		counts[value]++
		if row%(all.Len/8+1) == 0 || row == all.Len-1 || all.Len <= 8 {
			probed = append(probed, value)
		}
	}
	slices.Sort(probed)
	probed = slices.Compact(probed)
	found, err := probe.Find(path, f.Name, probed)
	check(t, err)
	for i, value := range probed {
		if found[i].Matches != counts[value] {
			t.Errorf("%s %v = %.60s: found %d rows of %d", f.Name, f.Type, value, found[i].Matches, counts[value])
		}
	}
}

// checkSkipping has every row group span the whole range with even numbers, so
// that only filters can rule out an odd one.
func checkSkipping(t *testing.T, probe *peers.Probe) {
	const groups, groupRows, probes = 100, 1000, 60
	const schema = "struct<n:bigint,s:string,d:decimal(12,2),f:double,day:date>"
	numbers := func(rows int, number func(row int) int64) *column.Batch {
		return build(t, schema, rows, func(c []*column.Vector, row int) {
			n := number(row)
			c[0].AppendInt(n)
			c[1].AppendBytes(fmt.Appendf(nil, "%07d", n))
			c[2].AppendInt(n * 10)
			c[3].AppendFloat(float64(n))
			c[4].AppendInt(n)
		})
	}
	even := numbers(groups*groupRows, func(row int) int64 { // groups differ in their distinct counts
		return int64(row%groupRows/(1+row/groupRows%4)*(1+row/groupRows%4)*groups+row/groupRows) * 2
	})
	odd := numbers(probes, func(row int) int64 { return int64(2001 + row*3000) })
	path := save(t, write(t, orcwriter.Options{RowGroupRows: groupRows, Bloom: even.Schema.Names()}, even))
	for field, name := range even.Schema.Names() {
		var values []string
		for row := range probes {
			values = append(values, string(peers.AppendValue(nil, odd.Columns[field], row)))
		}
		found, err := probe.Find(path, name, values)
		check(t, err)
		read := 0
		for _, f := range found {
			read += f.Read
		}
		share := float64(read) / float64(probes*even.Len)
		t.Logf("%s: %.2f%% of row groups read", name, 100*share)
		if len(found) != probes || share >= 0.02 {
			t.Errorf("%s: %d searches for absent values read %.1f%% of row groups", name, len(found), 100*share)
		}
	}
}

func checkTheirFilters(t *testing.T, probe *peers.Probe) {
	for _, batch := range []*column.Batch{
		columntest.Batch(t, "struct<c:bigint>", "-7", "0", "4294967296", fmt.Sprint(math.MinInt64), fmt.Sprint(math.MaxInt64)),
		columntest.Batch(t, "struct<c:double>", "2.5", "NaN", "-0", "1e300"),
		columntest.Batch(t, "struct<c:string>", "", "é", "1234567", "12345678", "89441500015962143254", "\U0001f4de"),
	} {
		v, path := batch.Columns[0], filepath.Join(t.TempDir(), "theirs.orc")
		var values []string
		for row := range v.Len {
			values = append(values, string(peers.AppendValue(nil, v, row)))
		}
		check(t, probe.Write(path, v.Type, values))
		data, err := os.ReadFile(path)
		check(t, err)
		filter := filtersOf(t, data)[0]
		for row := range v.Len {
			if !filter.MayContain(orctest.BloomHash(v, row)) {
				t.Errorf("the peer's filter lacks %s", v.Format(nil, row))
			}
		}
		if filter.MayContain(bloom.HashInt(12345)) {
			t.Errorf("the peer's %v filter matches a value that it was not given", v.Type)
		}
	}
}
