package audit_test

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/orcsmith/orcsmith/internal/layout"
	"github.com/orcsmith/orcsmith/internal/maint/vacuum"
	"github.com/orcsmith/orcsmith/internal/meta/audit"
	"github.com/orcsmith/orcsmith/internal/meta/commit"
	"github.com/orcsmith/orcsmith/internal/meta/snapshot"
	"github.com/orcsmith/orcsmith/internal/testing/tabletest"
	"github.com/orcsmith/orcsmith/storage"
)

// kit is a table without rows, whose commits cost next to nothing.
type kit struct{ tabletest.Fixture }

// newKit returns a table with a commit for each reason.
func newKit(t testing.TB, reasons ...string) kit {
	k := kit{tabletest.Fixture{TB: t, Store: storage.NewMemory()}}
	k.commit(reasons...)
	return k
}

func (k kit) on(store storage.Store) kit { return kit{k.On(store)} }

func (k kit) clone() kit { return kit{k.Clone()} }

func (k kit) commit(reasons ...string) {
	k.Helper()
	for _, reason := range reasons {
		ctx := audit.WithReason(k.Context(), reason)
		txn, err := commit.Begin(ctx, k.Store, snapshot.Append, nil)
		k.Must(err)
		_, err = txn.Commit(ctx, func(a *commit.Attempt) error {
			a.Next.Definition = new(layout.Definition)
			a.Count("rows_written", 7)
			return nil
		})
		k.Must(txn.End(ctx, err))
	}
}

func (k kit) tryVacuum() error {
	_, err := vacuum.Run(k.Context(), k.Store, vacuum.Cutoffs{Snapshots: time.Now().Add(time.Hour)}, func(string) {})
	return err
}

func (k kit) vacuum() { k.Helper(); k.Must(k.tryVacuum()) }

// oldCommit commits as a release without a trail does.
func (k kit) oldCommit(times int) {
	for range times {
		latest, _ := snapshot.Latest(k.Context(), k.Store)
		next := latest.Next(snapshot.Append, time.Now())
		next.Definition = new(layout.Definition)
		k.publish(next)
	}
}

// oldVacuum vacuums as such a release does.
func (k kit) oldVacuum(oldest int64) {
	next := k.Latest().Next(snapshot.Vacuum, time.Now())
	commit.RecordCutoff(next, oldest, nil)
	k.publish(next)
	for number := range oldest {
		k.remove(snapshot.Object(number))
	}
}

func (k kit) publish(s *snapshot.Snapshot) {
	k.putSnapshot(s)
	k.Must(k.Store.Put(k.Context(), snapshot.HintObject, s.Hint()))
}

// putSnapshot stores s with a checksum that fits.
func (k kit) putSnapshot(s *snapshot.Snapshot) {
	data, err := s.Encode()
	k.Must(err)
	k.Must(k.Store.Put(k.Context(), snapshot.Object(s.Number), data))
}

func (k kit) snapshot(number int64) *snapshot.Snapshot {
	s, err := snapshot.Read(k.Context(), k.Store, number)
	k.Must(err)
	return s
}

func (k kit) content(name string) []byte {
	data, err := storage.ReadAll(k.Context(), k.Store, name)
	k.Must(err)
	return data
}

func (k kit) remove(name string) { k.Must(k.Store.Delete(k.Context(), name)) }

// edit changes an entry where it lies, in a snapshot or in an archive.
func (k kit) edit(number int64, change func(*audit.Entry)) {
	changed := func(text []byte) []byte {
		var e audit.Entry
		if k.Must(json.Unmarshal(text, &e)); e.Snapshot != number {
			return text
		}
		change(&e)
		text, err := json.Marshal(e)
		k.Must(err)
		return text
	}
	if number >= k.Latest().Oldest() {
		s := k.snapshot(number)
		s.Audit = changed(s.Audit)
		k.putSnapshot(s)
		return
	}
	k.editLines(func(lines [][]byte) [][]byte {
		for i := range lines {
			lines[i] = changed(lines[i])
		}
		return lines
	})
}

// editLines changes the first archive.
func (k kit) editLines(change func([][]byte) [][]byte) {
	name := k.Names(snapshot.AuditFolder)[0]
	lines := change(bytes.Split(bytes.TrimSpace(k.content(name)), []byte("\n")))
	k.Must(k.Store.Put(k.Context(), name, append(bytes.Join(lines, []byte("\n")), '\n')))
}

func (k kit) read() *audit.Trail {
	k.Helper()
	trail, err := audit.Read(k.Context(), k.Store, audit.Options{})
	k.Must(err)
	return trail
}

// sound checks that the chain holds, that every commit is accounted for, and that the trail starts with these hashes.
func (k kit) sound(earlier ...audit.Entry) *audit.Trail {
	k.Helper()
	trail := k.read()
	known := int64(len(trail.Entries))
	for _, lost := range trail.Lost {
		known += lost.Last - lost.First + 1
	}
	if len(trail.Problems) > 0 || known != k.Latest().Number {
		k.Fatalf("%d of %d commits are known, with problems %v", known, k.Latest().Number, trail.Problems)
	}
	for i, e := range earlier {
		if trail.Entries[i].Hash != e.Hash {
			k.Fatalf("entry %d is now %+v", e.Snapshot, trail.Entries[i])
		}
	}
	return trail
}

func (k kit) wantProblem(words string) {
	k.Helper()
	problems := k.read().Problems
	if !slices.ContainsFunc(problems, func(p audit.Problem) bool { return strings.Contains(p.String(), words) }) {
		k.Fatalf("got %v, want %q", problems, words)
	}
}

// holding names the objects that have the text.
func (k kit) holding(text string) []string {
	return slices.DeleteFunc(k.Names(""), func(name string) bool { return !bytes.Contains(k.content(name), []byte(text)) })
}
