package scan_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/layout"
	"github.com/orcsmith/orcsmith/internal/meta/commit"
	"github.com/orcsmith/orcsmith/internal/orc/meta"
	"github.com/orcsmith/orcsmith/internal/testing/columntest"
	"github.com/orcsmith/orcsmith/internal/testing/tabletest"
	"github.com/orcsmith/orcsmith/orcwriter"
	"github.com/orcsmith/orcsmith/predicate"
	"github.com/orcsmith/orcsmith/storage"
	"github.com/orcsmith/orcsmith/stripecache"
	"github.com/orcsmith/orcsmith/table"
)

func generate(t testing.TB, schema string, rows int, row func(i int) string) *column.Batch {
	texts := make([]string, rows)
	for i := range texts {
		texts[i] = row(i)
	}
	return columntest.Batch(t, schema, texts...)
}

func TestValuesThatMisleadPruners(t *testing.T) {
	long := strings.Repeat("x", 1500)
	for _, c := range []struct {
		kind   string
		values []string
		// want gives the rows of some conditions. Every value must also be found by =.
		want map[string]int
	}{
		{"bigint", []string{"7", "NULL", "9"}, map[string]int{"c IS NOT NULL": 2, "NOT (c = 7)": 1, "c NOT IN (7, 9)": 0, "c NOT IN (7, NULL)": 0}},
		{"bigint", []string{"-7", "0", "4294967296", "-9223372036854775808", "9223372036854775807"}, nil},
		{"double", []string{"2.5", "NaN", "2.5"}, map[string]int{"c != 2.5": 1, "c > 3": 1}},
		{"double", []string{"NaN", "1", "8"}, map[string]int{"c = 8": 1}},
		{"double", []string{"-0"}, map[string]int{"c = 0": 1, "c < 0": 0}},
		{"timestamp", []string{"2026-03-02 07:08:09.1239"}, map[string]int{"c > '2026-03-02 07:08:09.123400'": 1, "c = '2026-03-02 07:08:09.123900'": 1}},
		{"string", []string{long + "a", long + "b"}, nil},
		{"string", []string{"Al", "Al\t", "\uff21", "\U0001f4de", "\xff\xfe"}, map[string]int{"c > '\uff21'": 2, "c LIKE 'Al%'": 2}},
	} {
		rows := columntest.Batch(t, "struct<c:"+c.kind+">", c.values...)
		for _, sizes := range []tabletest.Sizes{{File: 9, Stripe: 9, Group: 9}, {File: 9, Stripe: 9, Group: 1}, {File: 2, Stripe: 1, Group: 1}} {
			store, d := storage.NewMemory(), layout.Definition{}
			if orcwriter.SupportsBloom(rows.Schema.Fields[0].Type) {
				d.Bloom = []string{"c"}
			}
			tabletest.Append(t, store, d, rows, sizes)
			opened := tabletest.Open(t, store)
			for sql, want := range c.want {
				if got, _ := tabletest.Scan(t, opened, table.Query{Where: tabletest.Where(t, sql)}); len(got) != want {
					t.Errorf("%s in %.40q, %v: %d rows, want %d", sql, c.values, sizes, len(got), want)
				}
			}
			for _, value := range slices.DeleteFunc(slices.Clone(c.values), func(v string) bool { return v == "NULL" }) {
				got, _ := tabletest.Scan(t, opened, table.Query{Where: predicate.Column("c").Eq(value)})
				if len(got) == 0 || slices.ContainsFunc(got, func(row string) bool { return row != value }) {
					t.Errorf("= %.20q, %v: got %.20q", value, sizes, got)
				}
			}
		}
	}
}

func TestFiltersSkipGroupsThatBoundsCannot(t *testing.T) {
	const groups, groupRows, probes = 100, 200, 1000
	rows := generate(t, "struct<c:bigint>", groups*groupRows, func(i int) string { return fmt.Sprint(2 * (i%groupRows*groups + i/groupRows)) })
	store := storage.NewMemory()
	tabletest.Append(t, store, layout.Definition{Bloom: []string{"c"}}, rows, tabletest.Sizes{File: rows.Len, Stripe: rows.Len, Group: groupRows})
	file, err := table.OpenFiles(t.Context(), store) // so that the stripe's own filter does not hide the groups'
	if err != nil {
		t.Fatal(err)
	}
	passed := 0
	for i := range probes {
		got, stats := tabletest.Scan(t, file, table.Query{Where: predicate.Column("c").Eq(1001 + 2*i)})
		if passed += stats.RowGroupsRead; len(got) > 0 || stats.RowGroups != groups {
			t.Fatalf("probe %d: %q, %+v", i, got, stats)
		}
	}
	if t.Logf("%d of %d group probes passed", passed, groups*probes); passed*50 >= groups*probes {
		t.Error("that is 2% or more")
	}
}

// stripStatistics returns an uncompressed file in which change has edited every
// column's statistics, in the tail and in the row indexes.
func stripStatistics(t *testing.T, rows *column.Batch, change func(id int, s *meta.Statistics)) []byte {
	var original bytes.Buffer
	w, err := orcwriter.New(&original, rows.Schema, orcwriter.Options{Compression: orcwriter.None, RowGroupRows: 2})
	if err = errors.Join(err, w.Write(rows), w.Close()); err != nil {
		t.Fatal(err)
	}
	data := original.Bytes()
	tail, err := meta.ParseTail(data, int64(len(data)))
	if err != nil {
		t.Fatal(err)
	}
	info := &tail.Footer.Stripes[0]
	footer, err := tail.Layout.ParseStripeFooter(data[info.FooterOffset():][:info.FooterLength], *info)
	if err != nil {
		t.Fatal(err)
	}
	file := []byte(meta.Magic)
	for i, stream := range footer.Streams {
		stored := data[info.Offset+stream.Offset:][:stream.Length]
		if stream.Kind == meta.StreamRowIndex {
			index, err := tail.Layout.ParseRowIndex(stored, info.Rows)
			if err != nil {
				t.Fatal(err)
			}
			for g := range index.Entries {
				change(stream.Column, &index.Entries[g].Statistics)
			}
			stored = index.Marshal(nil)
			info.IndexLength += int64(len(stored)) - stream.Length
		}
		file, footer.Streams[i].Length = append(file, stored...), int64(len(stored))
	}
	for id := range tail.Footer.Statistics {
		change(id, &tail.Footer.Statistics[id])
	}
	section := func(marshal func([]byte) []byte) int64 {
		before := len(file)
		file = marshal(file)
		return int64(len(file) - before)
	}
	info.FooterLength = section(footer.Marshal)
	tail.Footer.ContentLength = int64(len(file))
	tail.PostScript.MetadataLength = section((&meta.Metadata{Stripes: []meta.StripeStatistics{{Columns: tail.Footer.Statistics}}}).Marshal)
	tail.PostScript.FooterLength = section(tail.Footer.Marshal)
	length := section(tail.PostScript.Marshal)
	return append(file, byte(length))
}

func TestMissingStatisticsMeanMayMatch(t *testing.T) {
	rows := columntest.Batch(t, "struct<caller:bigint,note:string>", "100|a", "101|b", "NULL|c", "103|d", "104|y")
	for name, change := range map[string]func(id int, s *meta.Statistics){
		"no statistics": func(_ int, s *meta.Statistics) { *s = meta.Statistics{} },
		"no hasNull":    func(_ int, s *meta.Statistics) { s.HasNull = meta.Optional[bool]{} },
		"none for note": func(id int, s *meta.Statistics) {
			if id == 2 {
				*s = meta.Statistics{}
			}
		},
	} {
		store := storage.NewMemory()
		if err := store.Put(t.Context(), "a.orc", stripStatistics(t, rows, change)); err != nil {
			t.Fatal(err)
		}
		file, err := table.OpenFiles(t.Context(), store)
		if err != nil {
			t.Fatal(err)
		}
		for sql, want := range map[string]string{"caller = 100 OR note = 'y'": "100|a 104|y", "caller IS NULL": "NULL|c", "caller = 103": "103|d"} {
			if got, _ := tabletest.Scan(t, file, table.Query{Where: tabletest.Where(t, sql)}); strings.Join(got, " ") != want {
				t.Errorf("%s, %s: got %q, want %s", name, sql, got, want)
			}
		}
	}
}

// calls has 10,000 rows in 2 files, 10 stripes and 100 row groups. Each key has ten rows.
func calls(t testing.TB, store storage.Store) *table.Table {
	rows := generate(t, "struct<key:bigint,n:bigint,note:string>", 10_000, func(i int) string {
		return fmt.Sprintf("%d|%d|%x", i/10*2, i*7919%10_000, uint64(i)*0x9e3779b97f4a7c15)
	})
	tabletest.Append(t, store, layout.Definition{Key: "key", Bloom: []string{"key"}}, rows, tabletest.Sizes{File: 5000, Stripe: 1000, Group: 100})
	return tabletest.Open(t, store)
}

func TestQueriesDoTheLeastWork(t *testing.T) {
	opened := calls(t, storage.NewMemory())
	for _, c := range []struct {
		where        string
		limit        int64
		count        bool
		rows, groups int
	}{
		{where: "key = 500", rows: 10, groups: 1},
		{where: "key = 501", rows: 0, groups: 0},
		{where: "key IN (0, 1998)", rows: 20, groups: 2},
		{limit: 5, rows: 5, groups: 1},
		{where: "n < 5000", limit: 5, rows: 5, groups: 1},
		{count: true, rows: 10_000, groups: 0},
		{where: "n IS NOT NULL", count: true, rows: 10_000, groups: 0},
		{where: "key BETWEEN 110 AND 1509", count: true, rows: 7000, groups: 2},
	} {
		result, err := opened.Scan(t.Context(), table.Query{Where: tabletest.Where(t, c.where), Limit: c.limit})
		if err == nil && c.count {
			_, err = result.Count()
		} else {
			_, _, err = tabletest.Collect(result, err)
		}
		if err != nil {
			t.Fatal(err)
		}
		if stats := result.Stats(); stats.Rows != int64(c.rows) || stats.Tables[0].RowGroupsRead != c.groups {
			t.Errorf("%+v: got %+v", c, stats)
		}
	}
}

func TestOtherColumnsAreReadOnlyForMatchingGroups(t *testing.T) {
	opened := calls(t, storage.NewMemory())
	got, stats := tabletest.Scan(t, opened, table.Query{Where: tabletest.Where(t, "n = 4242")})
	if len(got) != 1 || stats.RowGroupsRead != 100 || stats.BytesRead*3 > stats.Bytes {
		t.Errorf("got %q, %+v", got, stats)
	}
}

func TestSplits(t *testing.T) {
	store := storage.NewMemory()
	opened := calls(t, store)
	all, _ := tabletest.Scan(t, opened, table.Query{})
	var joined []string
	err := store.List(t.Context(), "part-", "", func(file storage.Info) error {
		for offset := int64(0); offset < file.Size; offset += 9000 {
			rows, _ := tabletest.Scan(t, opened, table.Query{Splits: []stripecache.Split{{File: storage.Locate(store, file.Name), Offset: offset, Length: 9000}}})
			joined = append(joined, rows...)
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	columntest.EqualRows(t, tabletest.Sorted(joined), tabletest.Sorted(all))
	if _, _, err := tabletest.Collect(opened.Scan(t.Context(), table.Query{Splits: []stripecache.Split{{File: "other.orc"}}})); !errors.Is(err, table.ErrUsage) {
		t.Errorf("a split of an unknown file gave %v", err)
	}
}

func TestOlderFilesAndPartitions(t *testing.T) {
	store, sizes := storage.NewMemory(), tabletest.Sizes{File: 9, Stripe: 9, Group: 9}
	d := layout.Definition{Key: "n", Bloom: []string{"n"}, Partitions: []layout.Partition{
		{Name: "region", Column: "region"}, {Name: "day", Column: "at", Unit: layout.Day},
	}}
	tabletest.Append(t, store, d, columntest.Batch(t, "struct<n:int,at:date,region:string>", "1|2026-03-02|a/b", "2|NULL|NULL"), sizes)
	opened := tabletest.Open(t, store)
	tabletest.Append(t, store, d, columntest.Batch(t, "struct<n:decimal(12,1),at:timestamp,region:string,cell:int>", "1.5|2026-03-03 10:00:00|south|7"), sizes)
	if before, _ := tabletest.Scan(t, opened, table.Query{}); len(before) != 2 {
		t.Errorf("before a refresh: %q", before)
	}
	if err := opened.Refresh(t.Context()); err != nil {
		t.Fatal(err)
	}
	old, null, added := "1.0|2026-03-02 00:00:00|a/b|NULL|2026-03-02", "2.0|NULL|NULL|NULL|NULL", "1.5|2026-03-03 10:00:00|south|7|2026-03-03"
	for sql, want := range map[string][]string{
		"n = 1": {old}, "n > 1.2": {added, null}, "cell IS NULL": {old, null}, "cell != 3": {added},
		"day = '2026-03-03'": {added}, "region LIKE '%/%' OR day IS NULL": {old, null}, "at < '2026-03-02 00:00:01'": {old},
	} {
		for _, noPrune := range []bool{false, true} {
			got, _ := tabletest.Scan(t, opened, table.Query{Where: tabletest.Where(t, sql), Select: []string{"*", "day"}, NoPrune: noPrune})
			columntest.EqualRows(t, tabletest.Sorted(got), want)
		}
	}
}

func TestMovedMissingAndDamagedFiles(t *testing.T) {
	store := storage.NewMemory()
	opened := calls(t, store)
	var name string
	if err := store.List(t.Context(), "part-", "", func(file storage.Info) error { name = file.Name; return nil }); err != nil {
		t.Fatal(err)
	}
	data, err := storage.ReadAll(t.Context(), store, name)
	if err = errors.Join(err, commit.MoveAside(t.Context(), store, []string{name})); err != nil {
		t.Fatal(err)
	}
	if got, _ := tabletest.Scan(t, opened, table.Query{}); len(got) != 10_000 {
		t.Errorf("%d rows after a move", len(got))
	}
	flipped := slices.Clone(data)
	flipped[len(data)/2] ^= 1
	for what, content := range map[string][]byte{"flipped": flipped, "cut": data[:len(data)/2], "longer": append(slices.Clone(data), 0)} {
		if err := store.Put(t.Context(), name, content); err != nil {
			t.Fatal(err)
		}
		if _, _, err := tabletest.Collect(opened.Scan(t.Context(), table.Query{})); !errors.Is(err, table.ErrData) || !strings.Contains(err.Error(), name) {
			t.Errorf("%s: got %v", what, err)
		}
	}
}

func TestLeavingOrCancellingStopsTheScan(t *testing.T) {
	opened := calls(t, storage.NewMemory())
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	result, err := opened.Scan(ctx, table.Query{Resources: table.Resources{Memory: 1 << 10}})
	if err != nil {
		t.Fatal(err)
	}
	for range result.Batches() {
		break
	}
	if read := result.Stats().Tables[0].StripesRead; read > 3 {
		t.Errorf("%d stripes were read for one batch", read)
	}
	for _, err = range result.Batches() {
		cancel()
	}
	if !errors.Is(err, context.Canceled) {
		t.Errorf("a cancelled scan ended with %v", err)
	}
}
