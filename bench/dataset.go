package bench

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/dustin/go-humanize"
	"github.com/zeebo/xxh3"

	"github.com/orcsmith/orcsmith/bench/cdrgen"
	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/base/fault"
	"github.com/orcsmith/orcsmith/internal/infer/shape"
	"github.com/orcsmith/orcsmith/table"
)

// probeRows is about how many rows are kept to take the queries' values from.
const probeRows = 256

// dataset is a dump, with its folder in the work folder.
type dataset struct {
	name, path, dir string
	generated       bool
	// order is the best that is known. It starts with the key.
	order, bloom []string
	summary
}

// summary is what one pass over a dump finds out.
type summary struct {
	Shape  *shape.Shape `json:"shape"`
	Digest digest       `json:"digest"`
	// Probes are rows chosen at random, as text. Null is the empty string.
	Probes [][]string `json:"probes"`
}

// dataset returns the user's dump, or else the generated one of so many rows.
func (s *session) dataset(ctx context.Context, rows int64) (d *dataset, err error) {
	if s.Input == "" {
		d, err = s.generatedDataset(ctx, rows)
	} else {
		d, err = s.usersDataset(ctx)
	}
	if err != nil {
		return nil, err
	}
	path := filepath.Join(d.dir, "survey.json")
	if err := s.ensure(path, func(w io.Writer) error { return writeSummary(ctx, w, d.path) }); err != nil {
		return nil, err
	}
	text, err := os.ReadFile(path)
	if err == nil {
		err = json.Unmarshal(text, &d.summary)
	}
	if err != nil {
		return nil, err
	}
	size, err := sizeOf(d.path)
	s.results.Datasets[d.name] = fmt.Sprintf("%s rows of %d columns, %s of text; best known order %s; filters on %s",
		humanize.Comma(d.Digest.Rows), len(d.Shape.Forms), humanize.Bytes(uint64(size)), strings.Join(d.order, ", "), cmp.Or(strings.Join(d.bloom, ", "), "nothing"))
	return d, err
}

// sizes returns the rows of each dataset.
func (s *session) sizes() []int64 {
	if s.Input != "" {
		return []int64{0}
	}
	return s.Rows
}

func (s *session) generatedDataset(ctx context.Context, rows int64) (*dataset, error) {
	// A changed generator must not be served an old dump.
	fingerprint := xxh3.New()
	if err := cdrgen.Write(ctx, fingerprint, cdrgen.Options{Rows: 1000, Seed: 1}); err != nil {
		return nil, err
	}
	count := strings.ReplaceAll(humanize.SI(float64(rows), ""), " ", "")
	d := &dataset{name: count + " generated rows", generated: true, order: cdrgen.BestOrder(), bloom: cdrgen.BloomColumns()}
	d.dir = filepath.Join(s.Work, fmt.Sprintf("cdr-%d-%08x", rows, uint32(fingerprint.Sum64())))
	d.path = filepath.Join(d.dir, "dump.csv")
	return d, s.ensure(d.path, func(w io.Writer) error { return cdrgen.Write(ctx, w, cdrgen.Options{Rows: rows, Seed: 1}) })
}

func (s *session) usersDataset(ctx context.Context) (*dataset, error) {
	path, err := filepath.Abs(s.Input)
	if err != nil {
		return nil, err
	}
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() || slices.Contains([]string{".gz", ".zst", ".bz2", ".xz", ".zip", ".orc", ".parquet"}, filepath.Ext(path)) {
		return nil, fault.Usage("the input %s must be one uncompressed text file", s.Input)
	}
	s.logf("planning %s", info.Name())
	plan, err := table.Plan(ctx, []string{path}, table.PlanOptions{Key: s.Key, Sort: s.Sort, Bloom: s.Bloom})
	if err != nil {
		return nil, err
	}
	if plan.Rows == 0 || plan.Key == "" {
		return nil, fault.Data("the input %s has no rows that can be sorted", s.Input)
	}
	identity := xxh3.HashString(fmt.Sprint(path, info.Size(), info.ModTime().UnixNano()))
	return &dataset{name: info.Name(), path: path, dir: filepath.Join(s.Work, fmt.Sprintf("input-%016x", identity)), order: plan.Sort, bloom: plan.Bloom}, nil
}

func writeSummary(ctx context.Context, w io.Writer, path string) error {
	final, rows, err := finalShape(ctx, path)
	if err != nil {
		return err
	}
	var mu sync.Mutex
	found := summary{Shape: final}
	every := uint64(max(rows/probeRows, 1))
	err = readAll(ctx, path, 0, func(chunk shape.Chunk) error {
		batch, err := chunk.In(final)
		if err != nil {
			return err
		}
		hashes := hashRows(batch)
		mu.Lock()
		defer mu.Unlock()
		found.Digest.add(hashes)
		for row, hash := range hashes {
			if hash%every == 0 && len(found.Probes) < 4*probeRows {
				found.Probes = append(found.Probes, rowText(batch, row))
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	slices.SortFunc(found.Probes, func(a, b []string) int {
		return cmp.Compare(xxh3.HashString(strings.Join(a, ",")), xxh3.HashString(strings.Join(b, ",")))
	})
	return json.NewEncoder(w).Encode(found)
}

func rowText(batch *column.Batch, row int) []string {
	fields := make([]string, len(batch.Columns))
	for c, v := range batch.Columns {
		if !v.IsNull(row) {
			fields[c] = string(v.Format(nil, row))
		}
	}
	return fields
}

// ensure makes a file unless it is there. The file appears only once it is whole.
func (s *session) ensure(path string, write func(io.Writer) error) error {
	if _, err := os.Stat(path); err == nil {
		return nil
	}
	s.logf("making %s", path)
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	file, err := os.Create(path + ".tmp")
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	// Without Sync, the writing back would slow the first measurement.
	if err := errors.Join(write(file), file.Sync(), file.Close()); err != nil {
		return err
	}
	return os.Rename(file.Name(), path)
}

// sizeOf returns the bytes of a file, or of all files under a folder.
func sizeOf(root string) (size int64, err error) {
	if root, err = filepath.EvalSymlinks(root); err != nil {
		return 0, err
	}
	err = filepath.Walk(root, func(_ string, info os.FileInfo, err error) error {
		// Hadoop's local file system adds checksum files that an object store would not hold.
		if err == nil && info.Mode().IsRegular() && filepath.Ext(info.Name()) != ".crc" {
			size += info.Size()
		}
		return err
	})
	return size, err
}
