package bench

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/orcwriter"
)

const indexBytes = "index_bytes"

// The steps from a dump to a finished table.
const (
	rawText       = "raw text"
	gzipText      = "gzip"
	snappyORC     = "Snappy ORC"
	sortedSnappy  = "sorted Snappy ORC"
	sortedZstd    = "sorted ZSTD ORC"
	stockFilters  = "sorted ZSTD ORC, stock filters"
	sizedFilters  = "sorted ZSTD ORC, right-sized filters"
	shuffledInput = "the same, from shuffled input"
)

// publishedGB holds the sizes that a telecom operator published for each step, on its own data.
var publishedGB = map[string]float64{
	rawText: 500, gzipText: 71, snappyORC: 74, sortedSnappy: 32, sortedZstd: 24, stockFilters: 38, sizedFilters: 24.5,
}

func (s *session) measureSizes(ctx context.Context) error {
	return s.eachDataset(ctx, []int64{s.firstSize()}, s.measureSteps)
}

func (s *session) measureSteps(ctx context.Context, d *dataset) error {
	if err := s.describe(d); err != nil {
		return err
	}
	record := func(subject, path string, failure error) error {
		return s.recordSize(newMeasurement(sizeSuite, d.name, "", subject), path, failure)
	}
	if d.format == plainFormat {
		gzipped, err := s.inFormat(ctx, d, gzipFormat)
		if err := errors.Join(record(rawText, d.path, nil), record(gzipText, gzipped, err)); err != nil {
			return err
		}
	}
	type step struct {
		writer
		input string
	}
	steps := []step{
		{s.plainWriter(d), d.path},
		{s.orcsmith(d, sortedSnappy, "--compression", "snappy", "--bloom", "none"), d.path},
		{s.orcsmith(d, sortedZstd, "--bloom", "none"), d.path},
		{s.orcsmith(d, stockFilters, "--bloom-sizing", "stock"), d.path},
		{s.orcsmith(d, sizedFilters), d.path},
	}
	if d.generator != nil {
		shuffled, err := s.shuffled(ctx, d)
		if err != nil {
			return err
		}
		steps = append(steps, step{s.orcsmith(d, shuffledInput), shuffled})
	}
	for _, peer := range []string{spark, pyArrow, duckDB} {
		if s.runsOf(peer) > 0 {
			steps = append(steps, step{s.peerWriter(d, peer), d.path})
		}
	}
	for _, step := range steps {
		dir, err := s.table(ctx, d, step.writer, step.input)
		if err := record(step.label, dir, err); err != nil {
			return err
		}
	}
	return nil
}

// recordSize notes the size of what is at path, or the failure to write it.
func (s *session) recordSize(m *measurement, path string, failure error) error {
	if failure != nil {
		return s.keepNotRun(m, failure)
	}
	size, err := sizeOf(path)
	if err != nil {
		return err
	}
	m.record(map[string]float64{tableBytes: float64(size)})
	if index, err := sizeOf(filepath.Join(path, "_orcsmith")); err == nil {
		m.record(map[string]float64{indexBytes: float64(index)})
	}
	return s.keep(m)
}

// plainWriter returns the writer of what an untuned job leaves: Snappy ORC in arrival
// order, without filters or an index.
func (s *session) plainWriter(d *dataset) writer {
	return writer{label: snappyORC, ofBuild: true, identity: fmt.Sprint(snappyORC, s.FileSize), write: func(ctx context.Context, input, out string) (map[string]float64, error) {
		if err := os.Mkdir(out, 0o777); err != nil {
			return nil, err
		}
		files := plainFiles{dir: out, fileSize: s.FileSize}
		err := d.readInOrder(ctx, input, func(batch *column.Batch) (err error) {
			for from := 0; err == nil && from < batch.Len; from += orcwriter.DefaultRowGroupRows {
				err = files.write(batch.Slice(from, min(from+orcwriter.DefaultRowGroupRows, batch.Len)))
			}
			return err
		})
		return nil, errors.Join(err, files.closeFile())
	}}
}

type plainFiles struct {
	dir      string
	fileSize int64
	count    int
	file     *os.File
	orc      *orcwriter.Writer
}

func (f *plainFiles) write(batch *column.Batch) (err error) {
	if f.orc == nil {
		if f.file, err = os.Create(filepath.Join(f.dir, fmt.Sprintf("part-%05d.orc", f.count))); err != nil {
			return err
		}
		f.count++
		options := orcwriter.Options{Compression: orcwriter.Snappy, Effort: orcwriter.EffortFast}
		if f.orc, err = orcwriter.New(f.file, batch.Schema, options); err != nil {
			return errors.Join(err, f.file.Close())
		}
	}
	if err := f.orc.Write(batch); err != nil || f.orc.Size()+f.orc.StripeSize() < f.fileSize {
		return err
	}
	return f.closeFile()
}

func (f *plainFiles) closeFile() error {
	if f.orc == nil {
		return nil
	}
	defer func() { f.orc = nil }()
	return errors.Join(f.orc.Close(), f.file.Close())
}
