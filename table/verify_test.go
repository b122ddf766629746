package table_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/layout"
	"github.com/orcsmith/orcsmith/internal/meta/snapshot"
	"github.com/orcsmith/orcsmith/internal/orc/meta"
	"github.com/orcsmith/orcsmith/internal/testing/columntest"
	"github.com/orcsmith/orcsmith/internal/testing/faultstore"
	"github.com/orcsmith/orcsmith/internal/testing/orctest"
	"github.com/orcsmith/orcsmith/internal/testing/tabletest"
	"github.com/orcsmith/orcsmith/orcwriter"
	"github.com/orcsmith/orcsmith/storage"
	"github.com/orcsmith/orcsmith/table"
)

// verified is a store under a test of Verify.
type verified struct {
	*testing.T
	storage.Store
}

func (v verified) must(err error) {
	v.Helper()
	if err != nil {
		v.Fatal(err)
	}
}

func (v verified) verify(options table.VerifyOptions) *table.VerifyReport {
	v.Helper()
	report, err := table.Verify(v.Context(), v.Store, options)
	v.must(err)
	return report
}

func (v verified) names(prefix string) (names []string) {
	v.must(v.List(v.Context(), prefix, "", func(info storage.Info) error {
		names = append(names, info.Name)
		return nil
	}))
	return names
}

func (v verified) read(name string) []byte {
	data, err := storage.ReadAll(v.Context(), v.Store, name)
	v.must(err)
	return data
}

func (v verified) write(name string, data []byte) { v.must(v.Put(v.Context(), name, data)) }

// wantDamage checks that exactly one object is named, with the given words.
func (v verified) wantDamage(object, words string) {
	v.Helper()
	report, err := table.Verify(v.Context(), v.Store, table.VerifyOptions{})
	if errors.Is(err, table.ErrData) && strings.Contains(err.Error(), object) { // the newest snapshot
		return
	}
	v.must(err)
	other := slices.ContainsFunc(report.Damaged, func(f table.Finding) bool { return f.Object != object })
	if other || !strings.Contains(fmt.Sprint(report.Damaged), words) || len(report.Damaged) == 0 {
		v.Errorf("got %v, want %s: %s", report.Damaged, object, words)
	}
}

// twoDays returns a table of two partitions that has been through every kind of commit.
func twoDays(t *testing.T) verified {
	v := verified{t, storage.NewMemory()}
	var csv strings.Builder
	csv.WriteString("id,phone,at\nbroken\n")
	for i := range 200 {
		fmt.Fprintf(&csv, "%d,p%d,2026-03-0%d 10:00:00\n", i, i%7, 1+i%2)
	}
	source := filepath.Join(t.TempDir(), "calls.csv")
	v.must(os.WriteFile(source, []byte(csv.String()), 0o600))
	options := table.RewriteOptions{Key: "id", Bloom: []string{"phone"}, PartitionBy: "day(at)", Input: table.InputOptions{MaxBad: 1, Header: true}}
	_, err := table.Rewrite(t.Context(), v.Store, []string{source}, options)
	v.must(err)
	_, err = table.Index(t.Context(), v.Store, table.IndexOptions{Lookups: []string{"phone"}})
	v.must(err)
	return v
}

func TestVerifyNamesEachDamagedOrMissingObject(t *testing.T) {
	v := twoDays(t)
	if r := v.verify(table.VerifyOptions{}); len(r.Damaged)+len(r.Stray) > 0 || r.Rows != 200 || r.Files != 2 {
		t.Fatalf("a sound table: %+v", r)
	}
	latest, err := snapshot.Latest(t.Context(), v.Store)
	v.must(err)
	objects := slices.Concat(v.names("day="), latest.Objects(), []string{snapshot.Object(1)})
	for _, name := range objects {
		data := v.read(name)
		for _, at := range []int{0, len(data) / 3, len(data) / 2, len(data) - 2} {
			damaged := slices.Clone(data)
			damaged[at] ^= 0x55
			v.write(name, damaged)
			v.wantDamage(name, "")
		}
		v.must(v.Delete(t.Context(), name))
		v.wantDamage(name, "")
		v.write(name, data)
	}
}

func TestVerifyChoosesPartitions(t *testing.T) {
	v := twoDays(t)
	v.write(v.names("day=2026-03-01")[0], []byte("lost"))
	for where, damaged := range map[string]bool{"day = '2026-03-02'": false, "at >= '2026-03-02'": false, "day = '2026-03-01'": true} {
		if r := v.verify(table.VerifyOptions{Where: tabletest.Where(t, where)}); r.Files != 1 || len(r.Damaged) > 0 != damaged {
			t.Errorf("%s: %+v", where, r)
		}
	}
}

func TestVerifyReportsStraysAndLostHistory(t *testing.T) {
	v := twoDays(t)
	_, err := table.Delete(t.Context(), v.Store, tabletest.Where(t, "id = 4"), table.UpkeepOptions{})
	v.must(err)
	v.write("day=2026-03-01/copy.orc", []byte("ORC"))
	v.write("_SUCCESS", []byte("x"))
	if r := v.verify(table.VerifyOptions{}); len(r.Damaged) > 0 || len(r.Stray) != 1 || r.Stray[0].Object != "day=2026-03-01/copy.orc" {
		t.Errorf("got %+v", r)
	}
	if r := v.verify(table.VerifyOptions{Snapshot: 2}); len(r.Damaged) > 0 || r.Rows != 200 {
		t.Errorf("snapshot 2: %+v", r)
	}
	replaced := v.names(snapshot.ReplacedFolder)[0]
	v.must(v.Delete(t.Context(), replaced))
	v.wantDamage(strings.TrimPrefix(replaced, snapshot.ReplacedFolder), "snapshot 2 needs it")
}

func TestVerifyMissesTheNewestSnapshot(t *testing.T) {
	v := twoDays(t)
	v.must(v.Delete(t.Context(), snapshot.Object(2)))
	v.wantDamage(snapshot.Object(2), "it was committed")
}

func TestVerifyNeverTakesAFailedRequestForDamage(t *testing.T) {
	v := twoDays(t)
	for n := 1; ; n++ {
		store := faultstore.At(v.Store, n, faultstore.Fail)
		report, err := table.Verify(t.Context(), store, table.VerifyOptions{Threads: 1})
		if errors.Is(err, table.ErrData) || err == nil && len(report.Damaged) > 0 {
			t.Fatalf("request %d: %+v, %v", n, report, err)
		}
		if !store.Struck() {
			return
		}
	}
}

func TestVerifyPassesRandomTables(t *testing.T) {
	for seed := range uint64(25) {
		rng, v := rand.New(rand.NewPCG(seed, 3)), verified{t, storage.NewMemory()}
		rows := columntest.RandomBatch(rng, columntest.RandomSchema(rng, 6, true), 1+rng.IntN(500))
		var d layout.Definition
		for _, f := range rows.Schema.Fields {
			if orcwriter.SupportsBloom(f.Type) {
				d.Key, d.Sort, d.Bloom, d.Lookups = f.Name, []string{f.Name}, append(d.Bloom, f.Name), append(d.Lookups, f.Name)
			}
		}
		tabletest.Append(t, v.Store, d, rows, tabletest.RandomSizes(rng, rows.Len))
		if r := v.verify(table.VerifyOptions{}); len(r.Damaged) > 0 || r.Rows != int64(rows.Len) {
			t.Errorf("seed %d: %+v", seed, r)
		}
	}
}

func doubles(t *testing.T, values ...string) []byte {
	options := orcwriter.Options{Compression: orcwriter.None, RowGroupRows: 4, Bloom: []string{"x"}}
	return orctest.Write(t, options, columntest.Batch(t, "struct<x:double>", values...))
}

func TestVerifyFindsMetadataThatContradictsTheRows(t *testing.T) {
	sound := doubles(t, "1", "2", "3", "4", "5", "6", "7", "8", "9")
	rowIndex := func(change func(e []meta.RowIndexEntry)) orctest.Edit {
		return orctest.Stream(1, meta.StreamRowIndex, func(data []byte) []byte {
			var index meta.RowIndex
			verified{T: t}.must(index.Unmarshal(data))
			change(index.Entries)
			return index.Marshal(nil)
		})
	}
	empty := meta.BloomFilter{Hashes: 3, Bits: make([]byte, 8)}
	for words, edit := range map[string]orctest.Edit{
		"statistics of row group 1 have a maximum below": rowIndex(func(e []meta.RowIndexEntry) { e[1].Statistics.Double.Max.Value = 7 }),
		"statistics of row group 1 miscount":             rowIndex(func(e []meta.RowIndexEntry) { e[1].Statistics.Values.Value = 3 }),
		"wrong rows for row group 1":                     rowIndex(func(e []meta.RowIndexEntry) { e[1].Positions[0], e[2].Positions[0] = 40, 72 }),
		"positions for group 1 do not fit":               rowIndex(func(e []meta.RowIndexEntry) { e[1].Positions = nil }),
		"the stripe's statistics have a minimum above":   {Statistics: func(s []meta.StripeStatistics) { s[0].Columns[1].Double.Min.Value = 2 }},
		"the file's statistics have a maximum below":     {Tail: func(_ *meta.PostScript, f *meta.Footer) { f.Statistics[1].Double.Max.Value = 2 }},
		"bloom filter of row group 0 lacks": orctest.Stream(1, meta.StreamBloomUTF8, func([]byte) []byte {
			return (&meta.BloomIndex{Filters: []meta.BloomFilter{empty, empty, empty}}).Marshal(nil)
		}),
	} {
		v := verified{t, storage.NewMemory()}
		v.write("f.orc", edit.Apply(t, sound))
		v.wantDamage("f.orc", words)
	}
}

// sameVersions hides that an object was replaced.
type sameVersions struct{ storage.Store }

func (s sameVersions) Stat(ctx context.Context, name string) (storage.Info, error) {
	info, err := s.Store.Stat(ctx, name)
	info.Version = "1"
	return info, err
}

func (s sameVersions) Get(ctx context.Context, name string, r storage.Range) (io.ReadCloser, storage.Info, error) {
	r.Version = ""
	return s.Store.Get(ctx, name, r)
}

func (s sameVersions) List(ctx context.Context, prefix, after string, visit func(storage.Info) error) error {
	return s.Store.List(ctx, prefix, after, func(info storage.Info) error {
		info.Version = "1"
		return visit(info)
	})
}

func TestVerifyFindsAnIndexThatContradictsTheRows(t *testing.T) {
	for words, c := range map[string]struct {
		store   storage.Store
		options table.IndexOptions
		after   []string
	}{
		"has changed since it was indexed":  {storage.NewMemory(), table.IndexOptions{}, []string{"1", "3", "7", "9"}},
		"the bounds have a maximum below":   {sameVersions{storage.NewMemory()}, table.IndexOptions{}, []string{"1", "2", "8", "10"}},
		"the filter lacks one of its value": {sameVersions{storage.NewMemory()}, table.IndexOptions{Bloom: []string{"x"}}, []string{"1", "3", "7", "9"}},
		"lookup index has other values":     {sameVersions{storage.NewMemory()}, table.IndexOptions{Lookups: []string{"x"}}, []string{"1", "3", "7", "9"}},
	} {
		v := verified{t, c.store}
		v.write("f.orc", doubles(t, "1", "2", "8", "9"))
		_, err := table.Index(t.Context(), v.Store, c.options)
		v.must(err)
		v.write("f.orc", doubles(t, c.after...))
		if r := v.verify(table.VerifyOptions{}); !strings.Contains(fmt.Sprint(r.Damaged), words) {
			t.Errorf("got %v, want %q", r.Damaged, words)
		}
	}
}

func TestVerifyPassesTheExamplesOfApacheORC(t *testing.T) {
	store, err := storage.Open(t.Context(), orctest.ExamplesFolder(t), storage.Options{})
	v := verified{t, store}
	v.must(err)
	var options table.VerifyOptions
	for _, path := range orctest.Examples(t) {
		options.Files = append(options.Files, filepath.Base(path))
	}
	if r := v.verify(options); len(r.Damaged) > 0 || r.Files != len(options.Files) {
		t.Errorf("got %+v", r)
	}
}

func TestInspectMeasuresOverlapAndOversize(t *testing.T) {
	v := verified{t, storage.NewMemory()}
	for file := range 4 {
		rows := column.NewBatch(columntest.Schema(t, "struct<ordered:bigint,mixed:bigint>"))
		for ; rows.Len < 1000; rows.Len++ {
			rows.Columns[0].AppendInt(int64(file*1000 + rows.Len))
			rows.Columns[1].AppendInt(int64(rows.Len % 100))
		}
		options := orcwriter.Options{Bloom: []string{"ordered", "mixed"}, BloomSizing: orcwriter.SizeStock, RowGroupRows: 1000}
		v.write(fmt.Sprintf("region=%d/%d", file/2, file), orctest.Write(t, options, rows))
	}
	r, err := table.Inspect(t.Context(), v.Store, table.InspectOptions{})
	v.must(err)
	if r.Table != nil || r.Rows != 4000 || r.Stripes != 4 || r.Schema.String() != "struct<ordered:bigint,mixed:bigint,region:bigint>" {
		t.Fatalf("got %+v", r)
	}
	ordered, mixed := r.Columns[0], r.Columns[1]
	if ordered.Overlap != 1 || mixed.Overlap != 2 || ordered.FilterOversize > 1.1 || mixed.FilterOversize < 8 || mixed.FilterOversize > 11 {
		t.Errorf("got %+v and %+v", ordered, mixed)
	}
	var data int64
	for _, f := range r.Files {
		data += f.Stripes[0].DataBytes
	}
	if ordered.DataBytes+mixed.DataBytes != data {
		t.Errorf("the columns have %d and %d of %d bytes", ordered.DataBytes, mixed.DataBytes, data)
	}
}
