package ingest_test

import (
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/meta/commit"
	"github.com/orcsmith/orcsmith/internal/meta/ledger"
	"github.com/orcsmith/orcsmith/internal/meta/snapshot"
	"github.com/orcsmith/orcsmith/internal/testing/columntest"
	"github.com/orcsmith/orcsmith/internal/testing/faultstore"
	"github.com/orcsmith/orcsmith/internal/testing/tabletest"
	"github.com/orcsmith/orcsmith/table"
)

// deliver writes a file with a time stamp that no earlier version had.
func (l *landing) deliver(name string, calls []tabletest.Call, more ...string) []tabletest.Call {
	l.next++
	l.Must(os.Chtimes(l.Write(name, tabletest.CSV(calls)+strings.Join(more, "")), time.Time{}, time.Unix(int64(l.next), 0)))
	return calls
}

func (l *landing) pipe(calls []tabletest.Call) []tabletest.Call {
	options := tabletest.CallOptions(table.Append)
	options.Input.Stdin = strings.NewReader(tabletest.CSV(calls))
	_, err := table.Rewrite(l.Context(), l.Store, []string{"-"}, options)
	l.Must(err)
	return calls
}

func (l *landing) overwrite(options table.RewriteOptions, source string) (warnings string, err error) {
	options.Warn = func(message string) { warnings += message + "\n" }
	_, err = table.Rewrite(l.Context(), l.Store, []string{source}, options)
	return warnings, err
}

func (l *landing) wantLedger(want ...string) {
	l.Helper()
	var got []string
	l.Must(table.Ledger(l.Context(), l.Store, table.LedgerOptions{}, func(f table.SourceFile) error {
		got = append(got, filepath.Base(f.File)+" "+f.Status)
		return nil
	}))
	if slices.Sort(got); !slices.Equal(got, want) {
		l.Fatalf("the ledger is %q, want %q", got, want)
	}
}

// asReleased leaves the ledger with only the members that the first release wrote.
func (l *landing) asReleased() {
	txn, err := commit.Begin(l.Context(), l.Store, snapshot.Index, nil)
	l.Must(err)
	_, err = txn.Commit(l.Context(), func(a *commit.Attempt) (err error) {
		var entries []ledger.Entry
		reader := ledger.NewReader(txn.Store())
		l.Must(reader.Each(l.Context(), a.Base.Ledger, func(e ledger.Entry) error {
			e.Partitions, e.Scheme = "", ""
			entries = append(entries, e)
			return nil
		}))
		a.Next.Ledger, err = reader.Add(l.Context(), ledger.State{}, snapshot.NewID(), a.Next.Number, entries, "")
		return err
	})
	l.Must(txn.End(l.Context(), err))
}

func TestAChangedFileReplacesOnlyItsOwnRows(t *testing.T) {
	for variant := range 3 {
		l, released := newLanding(t), variant == 1
		if l.options.Input.MaxBad = 5; variant == 2 {
			l.options.WriteMode = table.MergeMode
		}
		a := l.deliver("a", tabletest.Calls(0, 8, 2, 3), "bad of a\n")
		// b shares a's commit, and two of its rows.
		b := l.deliver("b", slices.Concat(a[:2], tabletest.Calls(20, 4, 2)), "bad of b\n")
		l.ingest("a loaded", "b loaded")
		if released {
			l.asReleased()
		}
		piped := l.pipe(slices.Concat(a[2:3], tabletest.Calls(30, 4, 3)))
		if l.Delete("id = 5 OR id = 21"); l.options.WriteMode == "" {
			l.Compact()
		}

		revised := l.deliver("a", slices.Concat(tabletest.Revised(a[:4], 2), a[4:7], tabletest.Calls(40, 1, 4)))
		l.ingest("a changed")
		l.options.ReplaceChanged = true
		before := l.Latest().Number
		if r := l.ingest("a loaded"); r.Replaced != 7 || r.Outdated != 1 || r.Snapshot != before+1 || l.Latest().Quarantined() != 1 {
			t.Errorf("%+v, and %d bad records are left", r, l.Latest().Quarantined())
		}
		l.Want(tabletest.Without(slices.Concat(revised, b, piped), func(c tabletest.Call) bool { return c.ID == 5 || c.ID == 21 }))
		l.ingest()
		l.wantLedger("a loaded", "b loaded")
	}
}

func TestWithoutHistoryTheRowsAreProvedOrLeft(t *testing.T) {
	l := newLanding(t)
	l.options.ReplaceChanged = true
	l.deliver("a", tabletest.Calls(0, 6, 2))
	b, c := l.deliver("b", tabletest.Calls(10, 6, 2)), l.deliver("c", tabletest.Calls(20, 6, 3))
	l.ingest("a loaded", "b loaded", "c loaded")
	l.Vacuum()
	// c shares no partition with a, so it is not needed.
	l.Must(os.Remove(filepath.Join(l.Dir, "c")))
	second := l.deliver("a", tabletest.Calls(30, 5, 2))
	l.ingest("a loaded")
	l.Want(second, b, c)

	// One row comes and one goes, so the count alone would deceive.
	piped := l.pipe(tabletest.Calls(40, 1, 2))
	l.Delete("id = 30")
	l.Vacuum()
	third := l.deliver("a", tabletest.Calls(50, 3, 2))
	_, err := l.try()
	l.WantError(err, table.ErrConflict, "--old-copy")
	l.options.SetAside = true
	d := l.deliver("d", tabletest.Calls(60, 3, 2))
	l.ingest("a changed", "d loaded")

	l.options.SetAside, l.options.OldCopies = false, l.Dump(second)
	_, err = l.try()
	l.WantError(err, table.ErrConflict, "--force")
	l.options.Force = true
	l.ingest("a loaded")
	l.Want(third, b, c, d, piped)
}

func TestADoubtfulNewVersionReplacesNothing(t *testing.T) {
	l := newLanding(t)
	l.options.ReplaceChanged = true
	a, b := l.deliver("a", tabletest.Calls(0, 6, 2)), l.deliver("b", tabletest.Calls(10, 6, 2))
	l.ingest("a loaded", "b loaded")
	for content, words := range map[string]string{"": "no record", tabletest.CSV(b): "would double", tabletest.CSV(a) + "x\n": "line 8"} {
		l.Write("a", content)
		l.options.SetAside = false
		_, err := l.try()
		l.WantError(err, table.ErrData, words)
		l.options.SetAside = true
		l.ingest("a changed")
	}
	l.wantLedger("a loaded", "b loaded")
	l.Want(a, b)
}

func TestReplacingUnderARecordKey(t *testing.T) {
	t.Run("copy", func(t *testing.T) { replaceUnderARecordKey(t, tabletest.Correcting(), true) })
	t.Run("merge", func(t *testing.T) { replaceUnderARecordKey(t, tabletest.Merging(), true) })
	t.Run("merge, with vectors", func(t *testing.T) { replaceUnderARecordKey(t, tabletest.Merging(), false) })
}

func replaceUnderARecordKey(t *testing.T, options table.RewriteOptions, compact bool) {
	l := newLanding(t)
	l.options.RewriteOptions, l.options.ReplaceChanged = options, true
	a := l.deliver("a", tabletest.Calls(0, 4, 2))
	l.ingest("a loaded")
	b := l.deliver("b", slices.Concat(tabletest.Revised(a[:1], 5), tabletest.Calls(10, 3, 2)))
	if l.ingest("b loaded"); compact {
		l.Compact()
	}
	// The new version loses one row to b, and wins another from it.
	revised := l.deliver("a", tabletest.Revised(slices.Concat(a[:2], b[1:2]), 2))
	l.ingest("a loaded")
	l.Want(revised[1:], b[:1], b[2:])
	if deleted, _ := l.Latest().Index.Deleted(); (deleted > 0) != (options.WriteMode == table.MergeMode) {
		t.Errorf("%d rows are in vectors", deleted)
	}
	l.Vacuum()
	l.WantNoWaste()
}

func TestAReplacementSparesTheRecordsOfOtherFiles(t *testing.T) {
	first := tabletest.Revised(tabletest.Calls(0, 3, 2), 5)
	for name, next := range map[string][]tabletest.Call{"dropped": first[1:], "set back": slices.Concat(tabletest.Revised(first[:1], 1), first[1:])} {
		t.Run(name, func(t *testing.T) {
			l := newLanding(t)
			l.options.RewriteOptions, l.options.ReplaceChanged = tabletest.Correcting(), true
			l.deliver("a", first)
			l.ingest("a loaded")
			b := l.deliver("b", slices.Concat(first[1:2], tabletest.Calls(10, 2, 2)))
			c := l.deliver("c", slices.Concat(tabletest.Calls(20, 2, 2), tabletest.Revised(first[:1], 3)))
			l.ingest("b loaded", "c loaded")
			l.deliver("a", next)
			_, err := l.try()
			l.WantError(err, table.ErrConflict, filepath.Join(l.Dir, "c")+" has them too")
			l.Want(first, b[1:], c[:2])
			l.options.Force = true
			l.ingest("a loaded")
			_, err = l.overwrite(table.RewriteOptions{Mode: table.Append}, filepath.Join(l.Dir, "c"))
			l.Must(err)
			l.Want(first[1:], b[1:], c)
		})
	}
}

func TestAReplacementDoesNotDoubleMendedRecords(t *testing.T) {
	l := newLanding(t)
	l.options.Input.MaxBad, l.options.ReplaceChanged = 1, true
	calls := tabletest.Calls(0, 4, 2)
	l.deliver("a", calls[:3], "bad\n")
	l.ingest("a loaded")
	_, err := table.ClearQuarantine(t.Context(), l.Store, table.ClearOptions{})
	l.Must(err)
	l.pipe(calls[3:])
	l.deliver("a", calls)
	_, err = l.try()
	l.WantError(err, table.ErrConflict, "left the quarantine")
	l.Delete("id = 3")
	l.options.Force = true
	l.ingest("a loaded")
	l.Want(calls)
}

func TestARivalOfAReplacement(t *testing.T) {
	for name, rival := range map[string]func(l *landing){
		"the same replacement": func(l *landing) { l.ingest("a loaded") },
		"a compaction":         func(l *landing) { l.Compact() },
	} {
		l := newLanding(t)
		l.options.ReplaceChanged = true
		l.deliver("a", tabletest.Calls(0, 6, 2))
		l.ingest("a loaded")
		piped, revised := l.pipe(tabletest.Calls(10, 6, 2)), l.deliver("a", tabletest.Calls(20, 3, 2))
		other := *l
		l.Fixture = l.Interrupted(func() { rival(&other) })
		if _, err := l.try(); err != nil {
			t.Fatal(name, err)
		}
		l.Want(piped, revised)
	}
}

func TestAReplacementIsAtomic(t *testing.T) {
	l := newLanding(t)
	l.options.ReplaceChanged, l.options.Input.MaxBad = true, 1
	a, b := l.deliver("a", tabletest.Calls(0, 4, 2), "bad\n"), l.deliver("b", tabletest.Calls(10, 4, 2))
	l.ingest("a loaded", "b loaded")
	revised := l.deliver("a", tabletest.Revised(a[1:], 2))
	for failing, requests := 0, 1; failing <= requests; failing++ {
		sound := *l
		sound.Fixture = l.Clone()
		broken, counted := sound, make(chan struct{}, 1000)
		broken.Fixture = sound.On(faultstore.New(sound.Store, func(faultstore.Op) faultstore.Mode {
			if counted <- struct{}{}; len(counted) > failing {
				return faultstore.Fail
			}
			return faultstore.None
		}))
		_, _ = broken.try()
		requests = len(counted)
		if rows := sound.Rows(); !slices.Equal(rows, tabletest.Rows(a, b)) && !slices.Equal(rows, tabletest.Rows(revised, b)) {
			t.Fatalf("failing from request %d leaves %q", failing, rows)
		}
		_, err := sound.try()
		sound.Must(err)
		sound.Vacuum()
		sound.Want(revised, b)
	}
}

func TestOverwritesLeaveATrueLedger(t *testing.T) {
	for _, released := range []bool{false, true} {
		l := newLanding(t)
		l.deliver("a", tabletest.Calls(0, 4, 2))
		l.deliver("b", tabletest.Calls(10, 4, 2))
		c, d := l.deliver("c", tabletest.Calls(20, 4, 2, 3)), l.deliver("d", tabletest.Calls(30, 4, 1, 4))
		l.ingest("a loaded", "b loaded", "c loaded", "d loaded")
		if released {
			l.asReleased()
		}
		revised, options := l.deliver("a", tabletest.Calls(40, 3, 2)), tabletest.CallOptions(table.OverwritePartitions)
		_, err := l.overwrite(options, filepath.Join(l.Dir, "a"))
		l.WantError(err, table.ErrConflict, "--replace-changed")

		options.Force = true
		warnings, err := l.overwrite(options, filepath.Join(l.Dir, "a"))
		if l.Must(err); !strings.Contains(warnings, "b (replaced)") {
			t.Errorf("the warnings are %q", warnings)
		}
		l.wantLedger("a loaded", "b replaced", "c partly replaced", "d loaded")
		l.deliver("b", tabletest.Calls(50, 2, 2))
		l.options.ReplaceChanged = true
		l.ingest("b changed")
		l.Want(revised, d, tabletest.Without(c, func(c tabletest.Call) bool { return c.Day == 2 }))

		options.Mode = table.Overwrite
		_, err = l.overwrite(options, filepath.Join(l.Dir, "d"))
		l.Must(err)
		l.wantLedger("a replaced", "b replaced", "c replaced", "d loaded")
		l.ingest("b changed")
		l.Want(d)
	}
}

func TestTheLedgerAdmitsWhatItCannotKnow(t *testing.T) {
	l := newLanding(t)
	l.deliver("a", tabletest.Calls(0, 4, 2))
	l.ingest("a loaded")
	l.asReleased()
	l.Must(os.Remove(filepath.Join(l.Dir, "a")))
	_, err := l.overwrite(tabletest.CallOptions(table.OverwritePartitions), l.Dump(tabletest.Calls(10, 2, 2))[0])
	l.Must(err)
	l.wantLedger("a maybe replaced", "calls.csv loaded")
}

// A replacement may be refused, but it is never wrong, and a copy of the old version always settles it.
func TestRandomCorrections(t *testing.T) {
	unaided := 0
	for seed := range uint64(25) {
		rng, l := rand.New(rand.NewPCG(seed, 0)), newLanding(t)
		var piped []tabletest.Call
		loaded, deleted, ids := map[string][]tabletest.Call{}, map[int]bool{}, 0
		fresh := func() []tabletest.Call {
			ids += 10
			return tabletest.Calls(ids, 1+rng.IntN(4), 2+rng.IntN(2), 3)
		}
		for step := range 12 {
			switch names := slices.Sorted(maps.Keys(loaded)); {
			case step == 0 || rng.IntN(5) == 0:
				for range 1 + rng.IntN(2) {
					name := fmt.Sprint("f", len(loaded))
					loaded[name] = l.deliver(name, fresh())
				}
				_, err := l.try()
				l.Must(err)
			case rng.IntN(8) == 0:
				piped = append(piped, l.pipe(fresh())...)
			case rng.IntN(6) == 0:
				id := 10 * (1 + rng.IntN(ids/10))
				l.Delete(fmt.Sprint("id = ", id))
				deleted[id] = true
			case rng.IntN(5) == 0:
				l.Compact()
			case rng.IntN(4) == 0:
				l.Vacuum()
			default:
				name := names[rng.IntN(len(names))]
				old := loaded[name]
				loaded[name] = l.deliver(name, slices.Concat(old[:rng.IntN(len(old)+1)], fresh()))
				l.options.ReplaceChanged = true
				if _, err := l.try(); errors.Is(err, table.ErrConflict) {
					l.options.OldCopies, l.options.Force = l.Dump(old), true
					l.ingest(name + " loaded")
				} else {
					l.Must(err)
					unaided++
				}
				l.options.ReplaceChanged, l.options.OldCopies, l.options.Force = false, nil, false
			}
			l.Want(tabletest.Without(slices.Concat(append(slices.Collect(maps.Values(loaded)), piped)...), func(c tabletest.Call) bool { return deleted[c.ID] }))
		}
	}
	if unaided < 50 {
		t.Errorf("only %d replacements needed no copy", unaided)
	}
}

func TestReplacingAfterAnAlter(t *testing.T) {
	text := &column.Type{Kind: column.String}
	for name, c := range map[string]struct {
		alter table.AlterOptions
		// header and row are those of the corrected file, and kept is the other file's row.
		header, row, want, kept string
	}{
		"rename": {table.AlterOptions{Rename: map[string]string{"n": "m"}}, "id,m,at", "1,6,2026-03-02 23:00:00", "1|6|2026-03-02 23:00:00", "2|7|2026-03-02 23:30:00"},
		"swap":   {table.AlterOptions{Rename: map[string]string{"n": "id", "id": "n"}}, "n,id,at", "1,6,2026-03-02 23:00:00", "1|6|2026-03-02 23:00:00", "2|7|2026-03-02 23:30:00"},
		"drop":   {table.AlterOptions{Drop: []string{"n"}}, "id,n,at", "1,6,2026-03-02 23:00:00", "1|2026-03-02 23:00:00|6", "2|2026-03-02 23:30:00"},
		"type":   {table.AlterOptions{Types: map[string]*column.Type{"n": text}}, "id,n,at", "1,*6#,2026-03-02 23:00:00", "1|*6#|2026-03-02 23:00:00", "2|7|2026-03-02 23:30:00"},
		"zone":   {table.AlterOptions{Timezone: "Asia/Tokyo"}, "id,n,at", "1,6,2026-03-02T23:00:00Z", "1|6|2026-03-03 08:00:00", "2|7|2026-03-03 08:30:00"},
	} {
		for _, vacuumed := range []bool{false, true} {
			t.Run(fmt.Sprint(name, vacuumed), func(t *testing.T) {
				l := newLanding(t)
				l.options.RewriteOptions = table.RewriteOptions{Key: "id", PartitionBy: "day(at)", Resources: tabletest.Resources()}
				l.Write("a", "id,n,at\n1,5,2026-03-02 23:00:00\n")
				l.Write("b", "id,n,at\n2,7,2026-03-02 23:30:00\n")
				l.ingest("a loaded", "b loaded")
				if vacuumed {
					// The load's own history goes, and the alter's stays.
					_, err := table.Alter(t.Context(), l.Store, table.AlterOptions{Bloom: []string{"n"}})
					l.Must(err)
					l.Vacuum()
				}
				_, err := table.Alter(t.Context(), l.Store, c.alter)
				l.Must(err)
				l.Write("a", c.header+"\n"+c.row+"\n\n")
				l.options.Key, l.options.ReplaceChanged = "", true
				l.ingest("a loaded")
				columntest.EqualRows(t, l.Rows(), []string{c.want, c.kept})
			})
		}
	}
}
