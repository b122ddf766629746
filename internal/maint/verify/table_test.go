package verify_test

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/zeebo/xxh3"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/index/segment"
	"github.com/orcsmith/orcsmith/internal/layout"
	"github.com/orcsmith/orcsmith/internal/maint/verify"
	"github.com/orcsmith/orcsmith/internal/meta/commit"
	"github.com/orcsmith/orcsmith/internal/meta/snapshot"
	"github.com/orcsmith/orcsmith/internal/orc/decode"
	"github.com/orcsmith/orcsmith/internal/testing/columntest"
	"github.com/orcsmith/orcsmith/internal/testing/orctest"
	"github.com/orcsmith/orcsmith/internal/testing/tabletest"
	"github.com/orcsmith/orcsmith/orcwriter"
	"github.com/orcsmith/orcsmith/storage"
	"github.com/orcsmith/orcsmith/table"
)

const schema = "struct<id:bigint,x:double,at:date>"

// fixture is a table of one data file, which is committed without any check.
type fixture struct {
	tabletest.Fixture
	path string
}

// orcFile returns a file with row groups of two rows. Each stripe is given as rows parted by spaces.
func orcFile(t *testing.T, stripes ...string) []byte {
	var batches []*column.Batch
	for _, rows := range stripes {
		batches = append(batches, columntest.Batch(t, schema, strings.Fields(rows)...))
	}
	return orctest.Write(t, orcwriter.Options{Compression: orcwriter.None, RowGroupRows: 2}, batches...)
}

// newTable commits the stored file, in the partition of March 2026, with the index of another.
func newTable(t *testing.T, d layout.Definition, indexed, stored []byte) fixture {
	f := fixture{tabletest.NewFixture(t), "month=2026-03/part-" + snapshot.NewID() + "-00000.orc"}
	d.Partitions = []layout.Partition{{Name: "month", Column: "at", Unit: layout.Month}}
	d.SetSchema(columntest.Schema(t, schema))
	d.FillDefaults()
	txn, err := commit.Begin(t.Context(), f.Store, snapshot.Append, nil)
	f.Must(err)
	f.Must(txn.Store().Put(t.Context(), f.path, stored))
	file, err := decode.Open(f.path, bytes.NewReader(indexed), int64(len(indexed)))
	f.Must(err)
	source := segment.Source{
		Path: f.path, Size: int64(len(stored)), Partition: layout.Values{new("2026-03")},
		Hash: fmt.Sprintf("%x", xxh3.Hash128(stored).Bytes()),
	}
	builder := segment.NewBuilder(&d, segment.Options{RowGroupRows: 2})
	f.Must(builder.Extract(t.Context(), source, file))
	added, err := builder.Finish(t.Context(), txn.Store())
	f.Must(err)
	_, err = txn.Commit(t.Context(), func(a *commit.Attempt) error {
		a.Next.Definition = &d
		return a.Apply(t.Context(), []segment.Added{added}, nil)
	})
	f.Must(txn.End(t.Context(), err))
	return f
}

const soundRows = "1|10|2026-03-01 2|20|2026-03-02 3|30|2026-03-03 4|40|2026-03-31"

func soundTable(t *testing.T) fixture {
	file := orcFile(t, soundRows)
	f := newTable(t, layout.Definition{Key: "id", Sort: []string{"id"}, Bloom: []string{"x"}, Lookups: []string{"x"}}, file, file)
	wantNothing(t, f.verify())
	return f
}

func (f fixture) verify() *verify.Report {
	f.Helper()
	latest := f.Latest()
	report, err := verify.Table(f.Context(), f.Store, latest, latest, verify.Options{})
	f.Must(err)
	return report
}

func (f fixture) segment() string { return f.Latest().Index.Segments[0].Object() }
func (f fixture) spare() string   { return f.Latest().Index.Segments[0].Spare() }
func (f fixture) lookup() string  { return f.Latest().Index.Lookups[0].Object() }

func (f fixture) put(name string, data []byte) { f.Must(f.Store.Put(f.Context(), name, data)) }

func TestRowsMustFollowTheKeyAndThePartition(t *testing.T) {
	for name, c := range map[string]struct {
		stripes []string
		words   string // empty if there is no finding
	}{
		"nulls first, and a key in two stripes": {[]string{"NULL|0|2026-03-01", "NULL|0|2026-03-01 5|0|2026-03-01", "5|0|2026-03-31"}, ""},
		"disorder in a row group":               {[]string{"2|0|2026-03-01 1|0|2026-03-01"}, "column id: the rows are not in order"},
		"disorder between row groups":           {[]string{"1|0|2026-03-01 3|0|2026-03-01 2|0|2026-03-01"}, "column id: the rows are not in order"},
		"disorder between stripes":              {[]string{"1|0|2026-03-01 3|0|2026-03-01", "2|0|2026-03-01"}, "stripe 1: its keys do not follow"},
		"a null key in a later stripe":          {[]string{"1|0|2026-03-01", "NULL|0|2026-03-01"}, "stripe 1: its keys do not follow"},
		"a day too early":                       {[]string{"1|0|2026-03-01 2|0|2026-02-28"}, "2026-02-28 does not belong"},
		"a day too late":                        {[]string{"1|0|2026-04-01 2|0|2026-03-01"}, "2026-04-01 does not belong"},
		"no day":                                {[]string{"1|0|2026-03-01 2|0|NULL"}, "null does not belong"},
	} {
		t.Run(name, func(t *testing.T) {
			file := orcFile(t, c.stripes...)
			f := newTable(t, layout.Definition{Key: "id", Sort: []string{"id"}}, file, file)
			if c.words == "" {
				wantNothing(t, f.verify())
			} else {
				wantFindings(t, f.verify().Damaged, f.path, c.words)
			}
		})
	}
}

func TestAFalseIndexIsBlamedAndNotTheFile(t *testing.T) {
	// Doubles have a fixed width, so changing them moves no stripe.
	with := func(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(soundRows) }
	for words, c := range map[string]struct {
		d      layout.Definition
		stored string
	}{
		"column x: the bounds have a maximum below":    {layout.Definition{}, with("|40|", "|41|")},
		"column x: the bounds have a minimum above":    {layout.Definition{}, with("|10|", "|9|")},
		"the bounds of its key have a maximum below":   {layout.Definition{Key: "x"}, with("|40|", "|41|")},
		"the footer or a row index differs":            {layout.Definition{}, with("|20|", "|21|")},
		"column x: the filter lacks one of its values": {layout.Definition{Bloom: []string{"x"}}, with("|20|", "|21|")},
		"the stripes or the schema differ":             {layout.Definition{}, with(" 4|40|2026-03-31", "")},
	} {
		f := newTable(t, c.d, orcFile(t, soundRows), orcFile(t, c.stored))
		wantFindings(t, f.verify().Damaged, f.segment(), words)
	}
}

func TestALookupMustNameTheRightRowGroup(t *testing.T) {
	const indexed, stored = "1|10|2026-03-01 2|20|2026-03-01 3|30|2026-03-01", "1|10|2026-03-01 2|30|2026-03-01 3|20|2026-03-01"
	f := newTable(t, layout.Definition{Lookups: []string{"x"}}, orcFile(t, indexed), orcFile(t, stored))
	// The segment's copy of the row index is wrong too.
	found := slices.DeleteFunc(f.verify().Damaged, func(x verify.Finding) bool { return x.Object == f.segment() })
	wantFindings(t, found, f.lookup(), "the lookup index has other values")
}

func TestAChangedFileIsBlamedAndNotTheIndex(t *testing.T) {
	f := soundTable(t)
	f.put(f.path, orcFile(t, strings.Replace(soundRows, "|40|", "|41|", 1)))
	wantFindings(t, f.verify().Damaged, f.path, "its content hash is")
	f.put(f.path, orcFile(t, "1|10|2026-03-01"))
	wantFindings(t, f.verify().Damaged, f.path, "bytes, and was written with")
}

func TestEachDamagedOrMissingObjectIsNamed(t *testing.T) {
	f := soundTable(t)
	for _, name := range []string{f.path, f.segment(), f.spare(), f.lookup()} {
		data, err := storage.ReadAll(t.Context(), f.Store, name)
		f.Must(err)
		for at := 0; at < len(data); at += 7 {
			damaged := slices.Clone(data)
			damaged[at] ^= 0x10
			f.put(name, damaged)
			wantFindings(t, f.verify().Damaged, name, "")
		}
		f.Must(f.Store.Delete(t.Context(), name))
		wantFindings(t, f.verify().Damaged, name, "it is missing")
		f.put(name, data)
	}
}

func TestFilesAreNotCalledStrayWhenTheirSegmentIsLost(t *testing.T) {
	f := soundTable(t)
	f.Must(f.Store.Delete(t.Context(), f.segment()))
	f.Must(f.Store.Delete(t.Context(), f.spare()))
	if r := f.verify(); len(r.Damaged) != 2 || len(r.Stray) > 0 {
		t.Errorf("got %+v", r)
	}
}

func TestAFileListedTwiceIsBlamedOnTheSegment(t *testing.T) {
	f := soundTable(t)
	s := f.Latest()
	s.Index.Segments = append(s.Index.Segments, s.Index.Segments[0])
	r, err := verify.Table(t.Context(), f.Store, s, s, verify.Options{})
	f.Must(err)
	wantFindings(t, r.Damaged, f.segment(), "is in the table already")
}

func TestEachStrayFileIsExplained(t *testing.T) {
	add := func(f fixture, name string) string {
		f.put(name, []byte("ORC"))
		return name
	}
	for words, stray := range map[string]func(fixture) string{
		"orcsmith did not write it": func(f fixture) string { return add(f, "month=2026-03/copy.orc") },
		"it is in no commit":        func(f fixture) string { return add(f, "month=2026-03/part-"+snapshot.NewID()+"-00000.orc") },
		"the next command that writes will move it": func(f fixture) string {
			f.Delete("id > 0")
			f.Must(f.Store.Move(t.Context(), snapshot.Replaced(f.path), f.path))
			return f.path
		},
		"until the Iceberg exports that name it expire": func(f fixture) string {
			_, err := table.ExportIceberg(t.Context(), f.Store, table.ExportOptions{})
			f.Must(err)
			f.Delete("id > 0")
			return f.path
		},
		"where other engines miss it": func(f fixture) string {
			f.Must(f.Store.Move(t.Context(), f.path, snapshot.Replaced(f.path)))
			return f.path
		},
	} {
		f := soundTable(t)
		add(f, "_SUCCESS")
		f.put("empty.orc", nil)
		name := stray(f)
		r := f.verify()
		if wantFindings(t, r.Stray, name, words); len(r.Damaged) > 0 {
			t.Errorf("%s: got damage %v", words, r.Damaged)
		}
	}
}

func TestAnAdoptedFolderMustMatchItsIndex(t *testing.T) {
	f := fixture{tabletest.NewFixture(t), "a.orc"}
	file := orcFile(t, "3|0|NULL 1|0|NULL", "2|0|NULL")
	f.put(f.path, file)
	tabletest.Index(t, f.Store, table.IndexOptions{})
	wantNothing(t, f.verify())

	f.put("b.orc", file)
	f.put(f.path, orcFile(t, "3|1|NULL 1|1|NULL", "2|1|NULL"))
	r := f.verify()
	wantFindings(t, r.Stray, "b.orc", "it is not in the index")
	wantFindings(t, r.Damaged, f.path, "it has changed since it was indexed")
}

func TestAFileThatOnlyAnExportNamesMustExist(t *testing.T) {
	f := soundTable(t)
	_, err := table.ExportIceberg(t.Context(), f.Store, table.ExportOptions{})
	f.Must(err)
	f.Delete("id > 0")
	f.Must(f.Store.Delete(t.Context(), f.path))
	wantFindings(t, f.verify().Damaged, f.path, "an Iceberg export names it")
}

func TestAHintMayBeUnreadableButNotAhead(t *testing.T) {
	f := soundTable(t)
	f.put(snapshot.HintObject, []byte("{"))
	wantNothing(t, f.verify())
	f.put(snapshot.HintObject, f.Latest().Next(snapshot.Append, f.Latest().Time).Hint())
	wantFindings(t, f.verify().Damaged, snapshot.Object(2), "it was committed")
}
