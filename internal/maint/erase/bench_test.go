package erase_test

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"

	"github.com/orcsmith/orcsmith/bench/cdrgen"
	"github.com/orcsmith/orcsmith/internal/testing/tabletest"
	"github.com/orcsmith/orcsmith/predicate"
	"github.com/orcsmith/orcsmith/storage"
	"github.com/orcsmith/orcsmith/table"
)

// BenchmarkLongLists times commands on two days of 2M rows, without and with a list of 100,000 numbers.
// The list has every tenth subscriber.
func BenchmarkLongLists(b *testing.B) {
	var dumps [3]bytes.Buffer
	for day := range dumps {
		tabletest.Check(b, cdrgen.Write(b.Context(), &dumps[day], cdrgen.Options{Rows: 2_000_000, Seed: 1, Day: day}))
	}
	appending := func(day int) func(storage.Store) error {
		return func(store storage.Store) error {
			options := table.RewriteOptions{Mode: table.Append, Key: cdrgen.Key, PartitionBy: "day(event_time)"}
			options.Input.Stdin = bytes.NewReader(dumps[day].Bytes())
			_, err := table.Rewrite(b.Context(), store, []string{"-"}, options)
			return err
		}
	}
	plain := tabletest.NewFixture(b)
	plain.Must(appending(0)(plain.Store))
	plain.Must(appending(1)(plain.Store))

	list, random := predicate.List{Columns: []string{cdrgen.Key}, CountryCode: 44}, rand.New(rand.NewPCG(1, 2))
	keys, _ := tabletest.Scan(b, tabletest.Open(b, plain.Store), table.Query{Select: list.Columns})
	for some := range slices.Chunk(slices.Compact(tabletest.Sorted(keys)), 10) {
		list.Values = append(list.Values, some[0])
	}
	for len(list.Values) < 100_000 {
		list.Values = append(list.Values, strconv.Itoa(447_100_000_000+random.IntN(900_000_000)))
	}
	holding := func(store storage.Store) error {
		_, err := table.AddHold(b.Context(), store, "case", list.Expr(), table.HoldOptions{})
		return err
	}
	erasing := func(values []string) func(storage.Store) error {
		return func(store storage.Store) error {
			_, err := table.Erase(b.Context(), store, []predicate.List{{Columns: list.Columns, Values: values, CountryCode: 44}}, table.EraseOptions{})
			return err
		}
	}
	deleting := func(store storage.Store) error {
		_, err := table.Delete(b.Context(), store, tabletest.Where(b, "duration < 5"), table.UpkeepOptions{})
		return err
	}
	held, erased := plain.Clone(), plain.Clone()
	plain.Must(holding(held.Store))
	plain.Must(erasing(list.Values)(erased.Store))

	for _, c := range []struct {
		name string
		on   tabletest.Fixture
		run  func(storage.Store) error
	}{
		{"hold", plain, holding}, {"delete", plain, deleting}, {"delete under the hold", held, deleting},
		{"erase one", plain, erasing(list.Values[:1])}, {"erase all", plain, erasing(list.Values)},
		{"append", plain, appending(2)}, {"append under the hold", held, appending(2)}, {"append after the erasure", erased, appending(2)},
	} {
		b.Run(c.name, func(b *testing.B) {
			for b.Loop() {
				b.StopTimer()
				store := c.on.Clone().Store
				b.StartTimer()
				tabletest.Check(b, c.run(store))
			}
		})
	}
}
