package bench

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/dustin/go-humanize"
	"github.com/zeebo/xxh3"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/base/fault"
	"github.com/orcsmith/orcsmith/internal/infer/shape"
	"github.com/orcsmith/orcsmith/table"
)

// probeRows is about how many rows are kept to take the queries' values from.
const probeRows = 768

// dataset is a dump, with its folder in the work folder.
type dataset struct {
	name, path, dir string
	format          string
	// generator is nil unless the dump is generated.
	generator *generator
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

func (s *session) generatedDataset(ctx context.Context, g *generator, rows int64) (*dataset, error) {
	// A changed generator must not be served an old dump.
	fingerprint := xxh3.New()
	if err := g.write(ctx, fingerprint, minRows, 0); err != nil {
		return nil, err
	}
	count := strings.ReplaceAll(humanize.SI(float64(rows), ""), " ", "")
	d := &dataset{name: count + " " + g.rows, format: plainFormat, generator: g, order: g.order, bloom: g.bloom}
	d.dir = filepath.Join(s.Work, fmt.Sprintf("%s-%d-%08x", g.name, rows, uint32(fingerprint.Sum64())))
	d.path = filepath.Join(d.dir, "dump.csv")
	if err := s.ensure(d.path, func(w io.Writer) error { return g.write(ctx, w, rows, 0) }); err != nil {
		return nil, err
	}
	return d, s.survey(ctx, d)
}

func (s *session) usersDataset(ctx context.Context) (*dataset, error) {
	path, err := filepath.Abs(s.Input)
	if err != nil {
		return nil, err
	}
	d := &dataset{name: filepath.Base(path), path: path, format: formatOf(path)}
	if d.dir, err = s.folderFor(path); err != nil || d.format == "" {
		return nil, fault.Usage("the input %s must be one file of uncompressed text, Parquet or ORC", s.Input)
	}
	return d, s.planDataset(ctx, d, s.Key, s.Sort, s.Bloom)
}

// folderFor returns the folder for what is made from a file, until that file changes.
func (s *session) folderFor(path string) (string, error) {
	info, err := os.Stat(path)
	if err != nil {
		return "", err
	}
	if !info.Mode().IsRegular() {
		return "", fault.Usage("%s is not a file", path)
	}
	return filepath.Join(s.Work, fmt.Sprintf("input-%016x", xxh3.HashString(fmt.Sprint(path, info.Size(), info.ModTime().UnixNano())))), nil
}

// planDataset surveys a dump, and has the planner choose whatever is not given.
func (s *session) planDataset(ctx context.Context, d *dataset, key string, sort, bloom []string) (err error) {
	if d.path, err = filepath.Abs(d.path); err != nil {
		return err
	}
	s.logf("planning %s", d.name)
	plan, err := table.Plan(ctx, []string{d.path}, table.PlanOptions{Key: key, Sort: sort, Bloom: bloom})
	if err != nil {
		return err
	}
	if plan.Rows == 0 || plan.Key == "" {
		return fault.Data("the input %s has no rows that can be sorted", d.path)
	}
	d.order, d.bloom = plan.Sort, plan.Bloom
	return s.survey(ctx, d)
}

func (s *session) survey(ctx context.Context, d *dataset) (err error) {
	d.summary, err = remembered(s, filepath.Join(d.dir, "survey.json"), func() (summary, error) { return summarise(ctx, d.path) })
	return err
}

// describe adds the dataset to the report's settings.
func (s *session) describe(d *dataset) error {
	size, err := sizeOf(d.path)
	form := d.format
	if form == plainFormat {
		form = "text"
	}
	s.results.Datasets[d.name] = fmt.Sprintf("%s rows of %d columns, %s of %s; best known order %s; filters on %s", humanize.Comma(d.Digest.Rows),
		len(d.Shape.Forms), humanize.Bytes(uint64(size)), form, strings.Join(d.order, ", "), cmp.Or(strings.Join(d.bloom, ", "), "nothing"))
	return err
}

func summarise(ctx context.Context, path string) (summary, error) {
	final, rows, err := finalShape(ctx, path)
	if err != nil {
		return summary{}, err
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
	slices.SortFunc(found.Probes, func(a, b []string) int {
		return cmp.Compare(xxh3.HashString(strings.Join(a, ",")), xxh3.HashString(strings.Join(b, ",")))
	})
	return found, err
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
