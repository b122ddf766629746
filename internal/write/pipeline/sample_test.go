package pipeline

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"testing"

	"github.com/orcsmith/orcsmith/internal/base/budget"
	"github.com/orcsmith/orcsmith/internal/base/fault"
	"github.com/orcsmith/orcsmith/internal/infer/shape"
	"github.com/orcsmith/orcsmith/internal/layout"
	"github.com/orcsmith/orcsmith/internal/plan/keysample"
	"github.com/orcsmith/orcsmith/internal/testing/columntest"
)

// chunks returns visits of users, in two shapes: the later one has a further column.
func chunks(t *testing.T) (all []shape.Chunk, final *shape.Shape) {
	for part, schema := range []string{"struct<At:timestamp,User:bigint,page:int>", "struct<At:timestamp,User:bigint,page:int,late:int>"} {
		var rows []string
		for i := range 600 {
			random := keysample.Mix(uint64(600*part + i))
			row := fmt.Sprintf("2026-03-0%d 10:00:%02d|%d|%d", 1+i%2, random>>40%60, 7_000_000+random%50, random>>20%9)
			rows = append(rows, row+[]string{"", "|1"}[part])
		}
		batch := columntest.Batch(t, schema, rows...)
		all = append(all, shape.Chunk{Shape: shape.Of(batch.Schema), Batch: batch, Arrival: int64(600 * part)})
	}
	final, err := shape.Unify(all[0].Shape, all[1].Shape)
	if err != nil {
		t.Fatal(err)
	}
	return all, final
}

func collect(t *testing.T, asked layout.Definition, prefix shape.Chunk, chunks ...shape.Chunk) *collector {
	t.Helper()
	config := Config{Table: asked, Budget: budget.Budget{Memory: 1 << 30}}
	key, err := config.chooseKey(prefix)
	if err != nil {
		t.Fatal(err)
	}
	collector := config.newCollector(key)
	for _, chunk := range chunks {
		collector.Add(chunk)
	}
	return collector
}

func TestSavedSamplesGiveTheSamePlan(t *testing.T) {
	all, final := chunks(t)
	partitions, err := layout.ParsePartitions("day(at)")
	if err != nil {
		t.Fatal(err)
	}
	request := layout.Definition{Key: "user", Partitions: partitions}
	want, err := collect(t, request, all[0], all...).Finish(t.Context(), final)
	if err != nil || want.Key != "User" || want.Rows != 1200 || len(want.PartitionBy) != 1 {
		t.Fatalf("got %+v, %v", want, err)
	}
	saved, err := collect(t, request, all[0], all[0]).Save()
	if err != nil {
		t.Fatal(err)
	}
	merged := collect(t, request, all[0], all[1])
	flipped := slices.Clone(saved)
	flipped[len(saved)/2] ^= 1
	for _, damaged := range [][]byte{nil, saved[:len(saved)-1], flipped} {
		if err := merged.Merge(damaged); !errors.Is(err, fault.ErrData) {
			t.Errorf("a damaged sample gave %v", err)
		}
	}
	if err := merged.Merge(saved); err != nil {
		t.Fatal(err)
	}
	if got, err := merged.Finish(t.Context(), final); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, %v; want %+v", got, err, want)
	}
}

func TestColumnsAreCheckedAgainstTheFinalShape(t *testing.T) {
	all, final := chunks(t)
	if plan, err := collect(t, layout.Definition{Key: "late"}, all[0], all...).Finish(t.Context(), final); err != nil || plan.Key != "late" {
		t.Errorf("a key that appears late gave %q, %v", plan.Key, err)
	}
	if _, err := collect(t, layout.Definition{Key: "never"}, all[0], all...).Finish(t.Context(), final); !errors.Is(err, fault.ErrUsage) {
		t.Errorf("a key that never appears gave %v", err)
	}
}
