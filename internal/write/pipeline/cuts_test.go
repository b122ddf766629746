package pipeline

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/testing/columntest"
)

// piece is a stripe or a file of the model.
type piece struct{ bytes, firstKey, lastKey int64 }

func (p *piece) add(key, bytes int64) {
	if p.bytes == 0 {
		p.firstKey = key
	}
	p.bytes, p.lastKey = p.bytes+bytes, key
}

// model is an output whose rows are a key and their own size in bytes.
type model struct {
	stripe, file   piece
	stripes, files []piece
	keyBytes       map[int64]int64
}

func (m *model) write(rows *column.Batch) error {
	for i, key := range rows.Columns[0].Ints {
		bytes := rows.Columns[1].Ints[i]
		m.stripe.add(key, bytes)
		m.file.add(key, bytes)
		m.keyBytes[key] += bytes
	}
	return nil
}

func (m *model) endStripe() error {
	if m.stripe.bytes > 0 {
		m.stripes, m.stripe = append(m.stripes, m.stripe), piece{}
	}
	return nil
}

func (m *model) endFile() error {
	if m.file.bytes > 0 {
		m.files, m.file = append(m.files, m.file), piece{}
	}
	return m.endStripe()
}

func (m *model) sizes() (file, stripe int64) { return m.file.bytes - m.stripe.bytes, m.stripe.bytes }

// cutModel writes keys of the given numbers of rows, in spans as a merge makes them.
func cutModel(t *testing.T, rng *rand.Rand, keyRows []int, fileSize, stripeSize float64) *model {
	const spanRows = 3000
	m := &model{keyBytes: map[int64]int64{}}
	c := cutter{out: m, fileSize: fileSize, stripeSize: stripeSize}
	for _, n := range keyRows {
		c.rowsLeft += int64(n)
	}
	b := column.NewBatch(columntest.Schema(t, "struct<key:bigint,bytes:bigint>"))
	flush := func(before, after int) {
		if err := c.add(span{rows: b, key: b.Columns[0], before: int64(before), after: int64(after)}); err != nil {
			t.Fatal(err)
		}
		b.Reset()
	}
	for key, n := range keyRows {
		if b.Len+n > spanRows {
			flush(0, 0)
		}
		for i := 1; i <= n; i++ {
			b.Columns[0].AppendInt(int64(key))
			b.Columns[1].AppendInt(5 + rng.Int64N(11))
			if b.Len++; n > spanRows && (b.Len == spanRows || i == n) {
				flush(i-b.Len, n-i)
			}
		}
	}
	flush(0, 0)
	if err := c.endFile(); err != nil {
		t.Fatal(err)
	}
	return m
}

func TestOrdinaryKeysGiveEvenSizes(t *testing.T) {
	for seed := range uint64(150) {
		rng := rand.New(rand.NewPCG(seed, 9))
		stripeSize := float64(10_000 + rng.IntN(40_000))
		fileSize := stripeSize * (1 + 6*rng.Float64()*rng.Float64())
		var keyRows []int
		for rows := fileSize / 10 * (3 + 3*rng.Float64()); rows > 0; rows -= float64(keyRows[len(keyRows)-1]) {
			keyRows = append(keyRows, 1+rng.IntN(40))
		}
		m := cutModel(t, rng, keyRows, fileSize, stripeSize)
		for size, pieces := range map[float64][]piece{fileSize: m.files, stripeSize: m.stripes} {
			for i, p := range pieces {
				if i > 0 && p.firstKey == pieces[i-1].lastKey {
					t.Fatalf("seed %d: key %d is divided", seed, p.firstKey)
				}
				if share := float64(p.bytes) / size; share > 1.3 || share < 0.7 && i < len(pieces)-1 {
					t.Fatalf("seed %d: piece %d of %d has %.2f of size %.0f (file %.0f)", seed, i, len(pieces), share, size, fileSize)
				}
			}
		}
	}
}

func TestOnlyAKeyLargerThanTheSizeIsDivided(t *testing.T) {
	const fileSize, stripeSize = 200_000, 40_000
	for seed := range uint64(60) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			rng := rand.New(rand.NewPCG(seed, 10))
			keyRows := make([]int, 60)
			for i := range keyRows {
				keyRows[i] = int(math.Exp(11 * rng.Float64()))
			}
			m := cutModel(t, rng, keyRows, fileSize, stripeSize)
			for size, pieces := range map[int64][]piece{fileSize: m.files, stripeSize: m.stripes} {
				for i, p := range pieces {
					if i > 0 && p.firstKey == pieces[i-1].lastKey && m.keyBytes[p.firstKey] < size*85/100 {
						t.Fatalf("a key of %d bytes is divided at size %d", m.keyBytes[p.firstKey], size)
					}
					if p.bytes > size*18/10 {
						t.Fatalf("%d bytes at size %d", p.bytes, size)
					}
				}
			}
		})
	}
}

func TestTinyPartitionsDoNotSpoilTheStripesOfALargeOne(t *testing.T) {
	const stripeSize, rowBytes = 40_000, 100
	m := &model{keyBytes: map[int64]int64{}}
	c := cutter{out: m, fileSize: 10 * stripeSize, stripeSize: stripeSize}
	b := column.NewBatch(columntest.Schema(t, "struct<key:bigint,bytes:bigint>"))
	for _, rows := range append(slices.Repeat([]int{5}, 1000), 20_000) {
		b.Reset()
		for ; b.Len < rows; b.Len++ {
			b.Columns[0].AppendInt(int64(b.Len))
			b.Columns[1].AppendInt(rowBytes)
		}
		c.rowsLeft = int64(rows)
		if err := errors.Join(c.add(span{rows: b, key: b.Columns[0]}), c.endFile()); err != nil {
			t.Fatal(err)
		}
	}
	for _, p := range m.stripes {
		if p.bytes > stripeSize*13/10 {
			t.Fatalf("a stripe has %d bytes at size %d", p.bytes, stripeSize)
		}
	}
}
