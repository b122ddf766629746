package cdctest

import (
	"fmt"
	"slices"
	"testing"

	"github.com/orcsmith/orcsmith/internal/testing/faultstore"
	"github.com/orcsmith/orcsmith/internal/testing/tabletest"
	"github.com/orcsmith/orcsmith/storage"
	"github.com/orcsmith/orcsmith/table"
)

// Each commit is made while a rival's lands, and is made again only if it is overtaken.
func TestRivalsLoseNoChange(t *testing.T) {
	var overtaken, passed int
	for seed := range *histories / 2 {
		h, f := New(seed, Options{Keys: 25, Changes: 70, Envelope: true, Truncates: seed%4 == 3}), tabletest.NewFixture(t)
		options := h.Appending(modes[seed%2])
		for pair := range slices.Chunk(h.Shuffled(), 6) {
			ours, theirs := pair[:len(pair)/2], pair[len(pair)/2:]
			rivalled := false
			rival := func() {
				_, err := Commit(t.Context(), f.Store, options, theirs)
				f.Must(err)
				if rivalled = true; h.rng.IntN(6) == 0 && len(f.Names("_orcsmith/snapshots/")) > 0 {
					f.Compact()
				}
			}
			if _, err := Commit(t.Context(), f.Interrupted(rival).Store, options, ours); err != nil {
				f.WantError(err, table.ErrConflict, "")
				_, err = Commit(t.Context(), f.Store, options, ours)
				f.Must(err)
				overtaken++
			} else if !rivalled {
				rival()
			} else {
				passed++
			}
		}
		h.Check(t, f.Store)
	}
	if overtaken == 0 || passed < overtaken/2 {
		t.Errorf("%d commits were overtaken, and %d passed their rivals", overtaken, passed)
	}
}

func TestARollbackOvertakesChanges(t *testing.T) {
	o := newOrders(t, event("c", 1, `"id":1`))
	o.add(event("d", 5, `"id":2`))
	interrupted := orders{o.Interrupted(func() {
		_, err := table.Rollback(t.Context(), o.Store, 1, table.RollbackOptions{})
		o.Must(err)
	})}
	o.WantError(interrupted.try(following("id"), event("c", 2, `"id":2`)), table.ErrConflict, "rolled back")
}

func TestAFaultAtAnyRequestLosesNoChange(t *testing.T) {
	for _, mode := range modes {
		h, before := New(3, Options{Keys: 12, Changes: 40, Envelope: true}), tabletest.NewFixture(t)
		events, options := h.Shuffled(), h.Appending(mode)
		options.PartitionBy, options.Resources = "none", tabletest.Resources()
		_, err := Commit(t.Context(), before.Store, options, events[:40])
		before.Must(err)
		rows := func(store storage.Store) []string {
			rows, _ := tabletest.Scan(t, tabletest.Open(t, store), table.Query{})
			return rows
		}
		was := rows(before.Store)
		for n, struck := 1, true; struck; n++ {
			f := before.Clone()
			faulty := faultstore.At(f.Store, n, faultstore.Modes()[n%3])
			_, err := Commit(t.Context(), faulty, options, events[40:])
			if struck = faulty.Struck(); !struck && n < 10 {
				t.Fatalf("a commit took %d requests", n)
			}
			if err != nil && slices.Equal(rows(f.Store), was) {
				_, err = Commit(t.Context(), f.Store, options, events[40:])
				f.Must(err)
			}
			// The deletes must have landed with the rows.
			_, err = Commit(t.Context(), f.Store, options, events[:40])
			f.Must(err)
			t.Run(fmt.Sprint(mode, n), func(t *testing.T) { h.Check(t, f.Store) })
		}
	}
}
