package bench

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"github.com/orcsmith/orcsmith/bench/cdrgen"
	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/orcwriter"
	"github.com/orcsmith/orcsmith/storage"
)

// The engine suite's tables, by their folders in the bucket.
const (
	plainTable   = "plain"
	defaultTable = "default_stripes"
	smallTable   = "small_stripes"
	// watchlistTable has some keys, of which a few have the status that the join asks for.
	watchlistTable = "watchlist"

	smallStripes    = "256KiB"
	watchlistSchema = "struct<" + cdrgen.Key + ":bigint,status:string>"
)

var engineTables = []string{plainTable, defaultTable, smallTable, watchlistTable}

func dayOf(day int) string { return cdrgen.Options{Day: day}.Date().Format(time.DateOnly) }

// fillLake loads each day into each table, and uploads them, unless an earlier run has. It keeps one dump at a time.
func (s *session) fillLake(ctx context.Context, l lake) error {
	return s.ensure(filepath.Join(l.dir, "filled"), func(io.Writer) error {
		dir := filepath.Join(l.dir, "tables")
		if err := errors.Join(os.RemoveAll(dir), os.MkdirAll(filepath.Join(dir, plainTable), 0o777)); err != nil {
			return err
		}
		defer os.RemoveAll(dir)
		for day := range s.Days {
			if err := s.loadDay(ctx, l.dataset, dir, day); err != nil {
				return err
			}
		}
		if err := l.writeWatchlist(filepath.Join(dir, watchlistTable)); err != nil {
			return err
		}
		for _, name := range engineTables {
			if _, err := l.upload(ctx, filepath.Join(dir, name), name); err != nil {
				return err
			}
		}
		return nil
	})
}

func (s *session) loadDay(ctx context.Context, d *dataset, dir string, day int) error {
	dump := filepath.Join(dir, dayOf(day)+".csv")
	defer os.Remove(dump)
	err := s.ensure(dump, func(w io.Writer) error {
		return cdrgen.Write(ctx, w, cdrgen.Options{Rows: d.Digest.Rows, Seed: 1, Day: day})
	})
	if err != nil {
		return err
	}
	flags := []string{"--append", "--partition-by", "day(event_time)", "--file-size", strconv.FormatInt(s.FileSize, 10)}
	for out, w := range map[string]writer{
		filepath.Join(dir, plainTable, "day="+dayOf(day)): s.plainWriter(d),
		filepath.Join(dir, defaultTable):                  s.orcsmith(d, ourLabel, flags...),
		filepath.Join(dir, smallTable):                    s.orcsmith(d, ourLabel, slices.Concat(flags, []string{"--stripe-size", smallStripes})...),
	} {
		if err := os.MkdirAll(scratchOf(out), 0o777); err != nil {
			return err
		}
		_, err := w.write(ctx, dump, out)
		if err := errors.Join(err, os.RemoveAll(scratchOf(out))); err != nil {
			return fmt.Errorf("%s: %w", w.label, err)
		}
	}
	return nil
}

// describeTables notes the size of each table.
func (s *session) describeTables(ctx context.Context, run *engineRun) error {
	var sizes []any
	for _, name := range []string{plainTable, defaultTable, smallTable} {
		store, err := run.open(ctx, name)
		if err != nil {
			return err
		}
		var size float64
		if err := store.List(ctx, "", "", func(object storage.Info) error { size += float64(object.Size); return nil }); err != nil {
			return err
		}
		sizes = append(sizes, megabytes(size))
	}
	s.results.Datasets[run.setting] = fmt.Sprintf("%s MB as the plain table; with the index, %s MB at default stripes and %s MB at stripes of "+smallStripes, sizes...)
	return nil
}

// watchlist gives each key of the probes the number of a variant of the join as its status.
func (d *dataset) watchlist() (keys []string, status func(i int) string) {
	return d.values(d.Shape.Index(cdrgen.Key)), func(i int) string { return "case " + strconv.Itoa(i/joinKeys) }
}

func (d *dataset) writeWatchlist(dir string) error {
	schema, err := column.ParseSchema(watchlistSchema)
	if err != nil {
		return err
	}
	keys, status := d.watchlist()
	rows := make([][]any, len(keys))
	for i, key := range keys {
		rows[i] = []any{key, status(i)}
	}
	batch, err := parseRows(schema, rows)
	if err := errors.Join(err, os.Mkdir(dir, 0o777)); err != nil {
		return err
	}
	files := plainFiles{dir: dir, fileSize: orcwriter.DefaultStripeSize}
	return errors.Join(files.write(batch), files.closeFile())
}
