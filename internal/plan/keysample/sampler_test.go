package keysample_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/plan/keysample"
	"github.com/orcsmith/orcsmith/internal/testing/columntest"
)

const (
	batchRows = 1000
	ample     = 1 << 30
)

// inputs returns batches whose columns are a key, the row's position, and its key
// again as text in a dictionary. They alternate between two tags.
func inputs(t *testing.T, rows int, key func(*rand.Rand) int64) (all []keysample.Input[int], rowsOf map[int64]int) {
	schema, rng := columntest.Schema(t, "struct<key:bigint,position:bigint,label:string>"), rand.New(rand.NewPCG(1, 1))
	rowsOf = map[int64]int{}
	for from := 0; from < rows; from += batchRows {
		batch := column.NewBatch(schema)
		labels := batch.Columns[2]
		labels.Dict = &column.Strings{}
		for ; batch.Len < batchRows; batch.Len++ {
			k := key(rng)
			rowsOf[k]++
			batch.Columns[0].AppendInt(k)
			batch.Columns[1].AppendInt(int64(from + batch.Len))
			labels.Dict.Append(fmt.Append(nil, k))
			labels.Codes = append(labels.Codes, int32(batch.Len))
			labels.Extend(1)
		}
		all = append(all, keysample.Input[int]{Tag: len(all) % 2, Batch: batch, Within: -1, Arrival: int64(from)})
	}
	return all, rowsOf
}

func finish(t *testing.T, s *keysample.Sampler[int], like keysample.Input[int]) keysample.Result {
	t.Helper()
	result, err := s.Finish(like.Batch.Schema, func(p keysample.Piece[int]) (*column.Batch, error) { return p.Batch, nil })
	if err != nil {
		t.Fatal(err)
	}
	for row, key := range result.Rows.Columns[0].Ints {
		if label := result.Rows.Columns[2].Bytes(row); string(label) != fmt.Sprint(key) {
			t.Fatalf("a row of key %d has the label %q", key, label)
		}
	}
	if !slices.IsSorted(result.Rows.Columns[1].Ints) {
		t.Error("the sample is not in arrival order")
	}
	return result
}

// sample adds the batches in turn, and overwrites each afterwards, as a parser would.
func sample(t *testing.T, all []keysample.Input[int], budget int64) keysample.Result {
	s := keysample.New[int](budget, true)
	for _, in := range all {
		s.Add(in)
		clear(in.Batch.Columns[2].Dict.Data)
	}
	return finish(t, s, all[0])
}

func TestKeysAreWholeHoweverTheRowsArrive(t *testing.T) {
	all, rowsOf := inputs(t, 100_000, func(rng *rand.Rand) int64 { return rng.Int64N(3000) })
	parts := []*keysample.Sampler[int]{keysample.New[int](ample, true), keysample.New[int](ample, true)}
	var adding sync.WaitGroup
	for i, in := range slices.Backward(all) {
		adding.Go(func() { parts[i/7%2].Add(in) })
	}
	adding.Wait()
	parts[1].Merge(parts[0].State())
	merged, whole := finish(t, parts[1], all[0]), sample(t, all, ample)

	if !slices.Equal(merged.Rows.Columns[1].Ints, whole.Rows.Columns[1].Ints) || merged.Total != 100_000 || merged.Head.Columns[1].Ints[0] != 0 {
		t.Errorf("merged samplers kept %d of %d rows, and one sampler %d", merged.Rows.Len, merged.Total, whole.Rows.Len)
	}
	for _, key := range whole.Rows.Columns[0].Ints {
		rowsOf[key]--
	}
	for _, key := range whole.Rows.Columns[0].Ints {
		if rowsOf[key] != 0 {
			t.Fatalf("key %d lacks %d rows", key, rowsOf[key])
		}
	}
	if whole.Rows.Len < 15_000 || whole.Rows.Len > 25_000 {
		t.Errorf("the sample has %d rows", whole.Rows.Len)
	}
}

func TestAHeavyKeyGetsItsShare(t *testing.T) {
	for heavy := range int64(4) {
		all, _ := inputs(t, 80_000, func(rng *rand.Rand) int64 { return []int64{heavy, 10 + rng.Int64N(4000)}[rng.IntN(2)] })
		result := sample(t, all, 1<<20)
		others := slices.DeleteFunc(result.Rows.Columns[0].Ints, func(key int64) bool { return key == heavy })
		if share := float64(len(others)) / float64(result.Rows.Len); math.Abs(share-0.5) > 0.1 || math.Abs(result.TopKeyShare-0.5) > 0.05 {
			t.Errorf("key %d has half of the rows, but %.2f of the sample and an estimate of %.2f", heavy, 1-share, result.TopKeyShare)
		}
	}
}

func TestTheBudgetBoundsTheSample(t *testing.T) {
	for name, key := range map[string]func(*rand.Rand) int64{"one key": func(*rand.Rand) int64 { return 7 }, "unique keys": (*rand.Rand).Int64} {
		all, _ := inputs(t, 30_000, key)
		if rows := sample(t, all, 100_000).Rows.Len; rows < 100 || rows > 1000 {
			t.Errorf("%s: a budget of 100 kB gave %d rows", name, rows)
		}
	}
}

func TestTheBudgetHoldsWhenRowsGrow(t *testing.T) {
	const budget = 1 << 20
	all, _ := inputs(t, 20_000, func(rng *rand.Rand) int64 { return rng.Int64N(500) })
	s := keysample.New[int](budget, false)
	for i, in := range all {
		if labels := in.Batch.Columns[2]; i >= 18 {
			labels.Dict = &column.Strings{}
			labels.Dict.Append(make([]byte, 20_000))
			clear(labels.Codes)
		}
		s.Add(in)
		held := 0
		for _, piece := range s.Pieces() {
			held += len(piece.Batch.Columns[2].Strings.Data)
		}
		if held > budget {
			t.Fatalf("after batch %d the sampler holds %d bytes of text", i, held)
		}
	}
}
