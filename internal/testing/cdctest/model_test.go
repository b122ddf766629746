package cdctest

import (
	"flag"
	"fmt"
	"slices"
	"testing"

	"github.com/orcsmith/orcsmith/internal/testing/tabletest"
	"github.com/orcsmith/orcsmith/predicate"
	"github.com/orcsmith/orcsmith/storage"
	"github.com/orcsmith/orcsmith/table"
)

var (
	histories = flag.Uint64("histories", 8, "the number of random histories to try in each write mode")
	modes     = []table.WriteMode{"copy", "merge"}
)

func TestShuffledAndRepeatedEventsGiveTheSourcesRows(t *testing.T) {
	for seed := range *histories {
		o := Options{Keys: 8 + int(seed%3)*20, Changes: 150, Connector: Connectors[seed%4], Envelope: (seed+seed/4)%2 == 0, Truncates: seed/4%2 == 1}
		for _, mode := range modes {
			t.Run(fmt.Sprint(seed, "-", mode), func(t *testing.T) {
				h, store := New(seed, o), storage.NewMemory()
				options := h.Appending(mode)
				options.PartitionBy = []string{"region", "none", "month(at),region", "region", "region"}[seed%5]
				h.Apply(t, store, options, 1+int(seed*7%25))
				h.Check(t, store)
				compact(t, store)
				h.Check(t, store)
				h.Apply(t, store, table.RewriteOptions{Mode: table.Append}, 3)
				h.Check(t, store)
			})
		}
	}
}

// Even before all events have come, the rows depend only on which have.
func TestTheOrderOfArrivalNeverShows(t *testing.T) {
	for seed := range *histories / 2 {
		h := New(seed, Options{Keys: 6, Changes: 120, Envelope: true})
		some := h.Shuffled()[:70]
		var first []string
		for _, size := range []int{len(some), 3, 11} {
			store := storage.NewMemory()
			for events := range slices.Chunk(some, size) {
				_, err := Commit(t.Context(), store, h.Appending(modes[seed%2]), events)
				tabletest.Check(t, err)
			}
			rows, _ := tabletest.Scan(t, tabletest.Open(t, store), table.Query{Select: append(Schema().Names(), "_position", "_inherited")})
			if rows = tabletest.Sorted(rows); size == len(some) {
				first = rows
			} else if !slices.Equal(rows, first) {
				t.Fatalf("seed %d: commits of %d events gave\n%q\nand one commit\n%q", seed, size, rows, first)
			}
			slices.Reverse(some)
		}
	}
}

func TestADumpBeyondTheBudget(t *testing.T) {
	h, store := New(1, Options{Keys: 12_000, Changes: 12_000}), storage.NewMemory()
	options := h.Appending("merge")
	options.Resources = table.Resources{Memory: 16 << 20, SpillDir: t.TempDir()}
	for events := range slices.Chunk(h.Shuffled(), 14_000) {
		_, err := Commit(t.Context(), store, options, events)
		tabletest.Check(t, err)
	}
	h.Check(t, store)
}

func compact(t *testing.T, store storage.Store) {
	t.Helper()
	_, err := table.Compact(t.Context(), store, predicate.Expr{}, table.UpkeepOptions{})
	tabletest.Check(t, err)
}
