package optimize

import (
	"bytes"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/base/budget"
	"github.com/orcsmith/orcsmith/internal/index/segment"
	"github.com/orcsmith/orcsmith/internal/layout"
	"github.com/orcsmith/orcsmith/internal/orc/decode"
	"github.com/orcsmith/orcsmith/orcwriter"
	"github.com/orcsmith/orcsmith/storage"
)

// estimateFolder describes a partition of visits, in which the user fixes two other columns.
type estimateFolder struct {
	files, fileRows, users int
	compression            orcwriter.Compression
	// old files lack the last column.
	old bool
}

func estimateCheck(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func estimateLake(t *testing.T, folders ...estimateFolder) storage.Store {
	store, random := storage.NewMemory(), rand.New(rand.NewPCG(1, 2))
	schema, err := column.ParseSchema("struct<user:bigint,mail:string,device:bigint,page:string,at:bigint,amount:bigint>")
	estimateCheck(t, err)
	var clock int64
	for number, f := range folders {
		for file := range f.files {
			rows := column.NewBatch(schema)
			for rows.Len = 0; rows.Len < f.fileRows; rows.Len++ {
				user := mix(uint64(random.IntN(f.users)), seed)
				clock += random.Int64N(50)
				rows.Columns[0].AppendInt(int64(user >> 24))
				rows.Columns[1].AppendBytes(fmt.Appendf(nil, "%x@example.org", mix(user, 1)>>40))
				rows.Columns[2].AppendInt(int64(mix(user, 2) >> 16))
				rows.Columns[3].AppendBytes(fmt.Appendf(nil, "/page/%d", random.IntN(30)))
				rows.Columns[4].AppendInt(clock)
				rows.Columns[5].AppendInt(random.Int64N(1 << 20))
			}
			if f.old {
				rows.Schema, rows.Columns = &column.Schema{Fields: schema.Fields[:5]}, rows.Columns[:5]
			}
			var stored bytes.Buffer
			writer, err := orcwriter.New(&stored, rows.Schema, orcwriter.Options{Compression: f.compression, Effort: orcwriter.EffortFast})
			estimateCheck(t, err)
			estimateCheck(t, writer.Write(rows))
			estimateCheck(t, writer.Close())
			estimateCheck(t, store.Put(t.Context(), fmt.Sprintf("day=%02d/part-%03d.orc", number, file), stored.Bytes()))
		}
	}
	return store
}

// sampledAsLarge makes a dry run sample any lake, until the test ends.
func sampledAsLarge(t *testing.T) {
	small, least, sample := smallLake, leastRead, leastSampleBytes
	t.Cleanup(func() { smallLake, leastRead, leastSampleBytes = small, least, sample })
	smallLake, leastRead, leastSampleBytes = 0, 0, 32<<10
}

// estimateRun also checks that a dry run writes nothing, and owns up to all that it reads.
func estimateRun(t *testing.T, store storage.Store, key string, dry bool) *Outcome {
	t.Helper()
	counter := storage.NewCounter(store)
	outcome, err := Run(t.Context(), counter, Options{
		Asked: layout.LakePlan{Key: key}, DryRun: dry, Budget: budget.Budget{Memory: 512 << 20, Threads: 2}.WithDefaults(),
		Progress: func(Progress) {}, Warn: func(string) {},
	})
	estimateCheck(t, err)
	if counts := counter.Counts(); dry && (counts.Writes > 0 || counts.BytesRead != outcome.Sampled) {
		t.Errorf("a dry run that reports %d bytes made %+v", outcome.Sampled, counts)
	}
	return outcome
}

func TestADryRunPredictsSizesFromATwentieth(t *testing.T) {
	sampledAsLarge(t)
	const snappy, zlib = orcwriter.Snappy, orcwriter.Zlib
	for name, folders := range map[string][]estimateFolder{
		"one stripe":       {{1, 400_000, 20_000, snappy, false}},
		"few rows a key":   {{20, 20_000, 150_000, zlib, false}},
		"many rows a key":  {{4, 100_000, 200, snappy, false}},
		"small and large":  {{1, 300, 9000, snappy, false}, {1, 9000, 9000, snappy, false}, {5, 30_000, 9000, snappy, false}, {10, 30_000, 9000, snappy, false}},
		"many small files": slices.Repeat([]estimateFolder{{40, 1000, 5000, snappy, false}, {40, 1000, 5000, zlib, false}}, 5),
		"two schemas":      {{2, 50_000, 5000, snappy, true}, {3, 50_000, 5000, snappy, false}, {3, 50_000, 5000, snappy, false}},
		"other keys":       {{30, 10_000, 3000, snappy, false}, {30, 10_000, 50_000, snappy, false}},
	} {
		t.Run(name, func(t *testing.T) {
			store := estimateLake(t, folders...)
			predicted, actual := estimateRun(t, store, "user", true), estimateRun(t, store, "user", false)
			var before int64
			for i, want := range actual.Results {
				got := predicted.Results[i]
				off := func(a, b int64) float64 { return math.Abs(float64(a)/float64(b) - 1) }
				if got.Status != Planned || got.FilesAfter != want.FilesAfter || got.Elapsed <= 0 || off(got.BytesAfter, want.BytesAfter) > 0.15 || off(got.Rows, want.Rows) > 0.05 {
					t.Errorf("predicted %+v, but got %+v", got, want)
				}
				before += want.BytesBefore
			}
			if predicted.Sampled > before/20 {
				t.Errorf("read %d of %d bytes", predicted.Sampled, before)
			}
		})
	}
}

func TestADryRunOfASmallLakeIsExact(t *testing.T) {
	store := estimateLake(t, estimateFolder{3, 2000, 500, orcwriter.Snappy, false}, estimateFolder{2, 500, 500, orcwriter.Zlib, true})
	predicted, actual := estimateRun(t, store, "", true), estimateRun(t, store, "", false)
	if !slices.Equal(predicted.Plan.Sort, actual.Plan.Sort) {
		t.Errorf("planned %+v, but got %+v", predicted.Plan, actual.Plan)
	}
	for i, want := range actual.Results {
		if got := predicted.Results[i]; got.Status != Planned || got.BytesAfter != want.BytesAfter || got.Rows != want.Rows {
			t.Errorf("predicted %+v, but got %+v", got, want)
		}
	}
}

func TestADryRunPassesOverADamagedFile(t *testing.T) {
	const name = "day=01/part-000.orc"
	for _, large := range []bool{false, true} {
		for place, damage := range map[string]func([]byte) []byte{
			"tail": func(file []byte) []byte { return file[:len(file)/2] },
			"rows": func(file []byte) []byte {
				copy(file[len(file)/100:], bytes.Repeat([]byte{0xff}, len(file)/2))
				return file
			},
		} {
			t.Run(fmt.Sprint(place, large), func(t *testing.T) {
				if large {
					sampledAsLarge(t)
				}
				// The damaged partition is of middling size, so it is the first to be sampled.
				store := estimateLake(t, estimateFolder{1, 20_000, 500, orcwriter.Snappy, false},
					estimateFolder{2, 20_000, 500, orcwriter.Snappy, false}, estimateFolder{3, 20_000, 500, orcwriter.Snappy, false})
				file, err := storage.ReadAll(t.Context(), store, name)
				estimateCheck(t, err)
				estimateCheck(t, store.Put(t.Context(), name, damage(file)))
				got := estimateRun(t, store, "user", true).Results
				if got[0].Status != Planned || got[2].Status != Planned || got[1].Status != Unreadable || !strings.Contains(got[1].Reason, name) {
					t.Errorf("got %+v, %+v and %+v", got[0], got[1], got[2])
				}
			})
		}
	}
}

func TestTheStartOfAStripeIsReadTrulyAndCheaply(t *testing.T) {
	for _, compression := range []orcwriter.Compression{orcwriter.Snappy, orcwriter.Zlib, orcwriter.Zstd, orcwriter.None} {
		store := estimateLake(t, estimateFolder{1, 60_000, 900, compression, false})
		object, err := store.Stat(t.Context(), "day=00/part-000.orc")
		estimateCheck(t, err)
		g, err := describe(t.Context(), store, segment.Source{Path: object.Name, Size: object.Size}, false)
		estimateCheck(t, err)
		for _, limit := range []int64{object.Size / 10, object.Size * 9 / 10} {
			var got, want digester
			into := func(d *digester) visitor { return func(b *column.Batch) error { d.observe(b); return nil } }
			reader := startReader{group: g, fields: decode.AllFields(g.schema), limit: limit, leastRows: 1, visit: into(&got)}
			estimateCheck(t, reader.run(t.Context(), store))
			estimateCheck(t, g.visitRows(t.Context(), store, got.Rows, into(&want)))
			if got.digest != want.digest {
				t.Errorf("%s: the first %d rows differ", compression, got.Rows)
			}
			if compression != orcwriter.Zstd && (reader.read > limit || got.Rows < g.rows*limit/object.Size/2) {
				t.Errorf("%s: %d rows took %d bytes, of %d allowed", compression, got.Rows, reader.read, limit)
			}
		}
	}
}
