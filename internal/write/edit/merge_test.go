package edit_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/orcsmith/orcsmith/internal/meta/snapshot"
	"github.com/orcsmith/orcsmith/internal/testing/columntest"
	"github.com/orcsmith/orcsmith/internal/testing/faultstore"
	"github.com/orcsmith/orcsmith/internal/testing/tabletest"
	"github.com/orcsmith/orcsmith/predicate"
	"github.com/orcsmith/orcsmith/storage"
	"github.com/orcsmith/orcsmith/table"
)

func setWriteMode(f tabletest.Fixture, mode table.WriteMode) {
	_, err := table.Alter(f.Context(), f.Store, table.AlterOptions{WriteMode: mode})
	f.Must(err)
}

// racedBy returns the fixture with a store that runs the next rival before each try at a snapshot.
func racedBy(f tabletest.Fixture, rivals ...func()) tabletest.Fixture {
	return f.On(faultstore.New(f.Store, func(op faultstore.Op) faultstore.Mode {
		if op.Method == "PutIfAbsent" && strings.HasPrefix(op.Name, snapshot.Folder) && len(rivals) > 0 {
			rivals[0]()
			rivals = rivals[1:]
		}
		return faultstore.None
	}))
}

// Rivals update, delete, compact and roll back. Without a record key, many rows are alike.
func TestCompactionNeitherRevivesNorLosesARow(t *testing.T) {
	carried := 0
	for seed := range uint64(40) {
		rng, f, options := rand.New(rand.NewPCG(seed, 4)), tabletest.NewFixture(t), tabletest.Merging()
		if seed%2 == 1 {
			options.RecordKey, options.Precombine = nil, ""
		}
		calls := tabletest.Calls(0, 60, 2, 3)
		for _, some := range [][]tabletest.Call{calls, calls[:30], calls[10:12]} {
			f.Load(options, some)
		}
		f.Delete("id = 40")
		want, rivals := f.Rows(), make([]func(), 1+rng.IntN(4))
		for i := range rivals {
			rivals[i] = func() {
				switch id := rng.IntN(55); rng.IntN(8) {
				case 0:
					_, err := table.Rollback(t.Context(), f.Store, 1+rng.Int64N(f.Latest().Number), table.RollbackOptions{})
					f.Must(err)
				case 1:
					f.Compact()
				case 2, 3:
					f.Delete(fmt.Sprintf("id IN (10, 11, %d)", id))
				case 4:
					f.Delete(fmt.Sprint("caller = ", 100+id%10))
				default:
					f.Append(tabletest.Revised(calls[id:id+5], 2+i))
				}
				want = f.Rows()
			}
		}
		racedBy(f, rivals...).Compact()
		columntest.EqualRows(t, f.Rows(), want)
		if deleted, _ := f.Latest().Index.Deleted(); deleted > 0 && f.Latest().Operation == snapshot.Compact {
			carried++
		}
		f.WantSound()
		f.Vacuum()
		f.WantNoWaste()
	}
	if carried < 10 {
		t.Errorf("only %d compactions took in a rival's deletes", carried)
	}
}

func TestADeleteOutlastsUpdatesOfItsFiles(t *testing.T) {
	f, calls := tabletest.NewFixture(t), tabletest.Calls(0, 100, 2)
	f.Load(tabletest.Merging(), calls)
	// There are more of them than a command starts again for.
	var updates []func()
	for i := range 22 {
		updates = append(updates, func() { f.Append(tabletest.Revised(calls[i*4:i*4+2], 2)) })
	}
	if report := racedBy(f, updates...).Delete("id < 50"); report.Rows != 50 {
		t.Errorf("got %+v", report)
	}
	want := make(map[int]tabletest.Call)
	for _, c := range calls[50:] {
		if c.ID%4 < 2 && c.ID < 88 {
			c.Version = 2
		}
		want[c.ID] = c
	}
	f.Want(slices.Collect(maps.Values(want)))

	// A rollback brings back matches in a file that the delete has searched.
	rollback := func() {
		_, err := table.Rollback(t.Context(), f.Store, 1, table.RollbackOptions{})
		f.Must(err)
	}
	racedBy(f, rollback).Delete("id < 60")
	f.Want(calls[60:])
	before := f.Latest().Number
	if report := racedBy(f, func() { f.Delete("id = 70") }).Delete("id = 70"); report.Rows != 0 || f.Latest().Number != before+1 {
		t.Errorf("got %+v", report)
	}
}

func TestTasksLeaveOutDeletedRows(t *testing.T) {
	before := unevenTable(t)
	setWriteMode(before, table.MergeMode)
	before.Delete("code = 'c3' OR id < 500")
	for name, run := range map[string]func(storage.Store, table.UpkeepOptions) error{
		"compact": func(store storage.Store, options table.UpkeepOptions) error {
			_, err := table.Compact(t.Context(), store, predicate.Expr{}, options)
			return err
		},
		"alter": func(store storage.Store, options table.UpkeepOptions) error {
			_, err := table.Alter(t.Context(), store, table.AlterOptions{RecordKey: []string{"id"}, Precombine: "at", WriteMode: table.CopyMode, UpkeepOptions: options})
			return err
		},
	} {
		single, spread := copyOf(before), copyOf(before)
		before.Must(run(single.Store, table.UpkeepOptions{Resources: tabletest.Resources()}))
		before.Must(run(driverOf(spread), new(cluster).options(spread)))
		columntest.EqualRows(t, spread.Rows(), single.Rows())
		if revived, _ := spread.Query(0, "code = 'c3' OR id < 500"); len(revived) > 0 || len(spread.Latest().Index.Vectors) > 0 {
			t.Errorf("%s revived %d rows, and left %v", name, len(revived), spread.Latest().Index.Vectors)
		}
	}
}

func TestASmallUpsertReadsLittleOfALargeFile(t *testing.T) {
	f, calls, options := tabletest.NewFixture(t), tabletest.Calls(0, 200_000, 2), tabletest.Merging()
	rng := rand.New(rand.NewPCG(1, 1))
	for i := range calls {
		calls[i].ID, calls[i].Version = i<<20+rng.IntN(1<<20), rng.IntN(1<<30)
	}
	options.Key, options.Sort, options.Bloom, options.StripeSize = "id", []string{}, []string{}, 64<<10
	f.Load(options, calls)
	counter := storage.NewCounter(f.Store)
	report := f.On(counter).Load(options, tabletest.Revised(calls[100_000:100_003], 1<<30))
	if counts, size := counter.Counts(), f.Latest().Index.Totals().Bytes; report.Replaced != 3 || counts.BytesRead > size/5 || counts.BytesWritten > size/100 {
		t.Errorf("%+v cost %+v, of %d bytes", report, counts, size)
	}
}

// More keys than fit in memory are compared with whole files.
func TestALargeUpsertInMergeMode(t *testing.T) {
	f, calls, options := tabletest.NewFixture(t), tabletest.Calls(0, 60_000, 2), tabletest.Merging()
	options.Memory = 16 << 20
	f.Load(options, calls)
	f.Delete("caller = 103")
	revised := tabletest.Revised(calls[10_000:50_000], 2)
	f.Load(options, revised)
	f.Want(revised, tabletest.Without(slices.Concat(calls[:10_000], calls[50_000:]), func(c tabletest.Call) bool { return c.Caller == 103 }))
}
