package bench

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/layout"
	"github.com/orcsmith/orcsmith/orcwriter"
)

// The engine suite's tables, by their folders in the bucket.
const (
	plainTable   = "plain"
	defaultTable = "scan_layout"
	lookupTable  = "lookup_layout"
	// watchlistTable has some keys, of which a few have the status that the join asks for.
	watchlistTable = "watchlist"
)

var engineTables = []string{plainTable, defaultTable, lookupTable, watchlistTable}

// writeEngineTables loads each day into each table.
func (s *session) writeEngineTables(ctx context.Context, d *dataset, dir string) error {
	fileSize := strconv.FormatInt(s.FileSize, 10)
	for day := range s.Days {
		err := s.loadDay(ctx, d, day, map[string]writer{
			filepath.Join(dir, plainTable, "day="+dayOf(day)): s.plainWriter(d),
			filepath.Join(dir, defaultTable):                  s.dailyWriter(d, "--file-size", fileSize),
			filepath.Join(dir, lookupTable):                   s.dailyWriter(d, "--file-size", fileSize, "--layout", layout.Lookup),
		})
		if err != nil {
			return err
		}
	}
	return d.writeWatchlist(filepath.Join(dir, watchlistTable))
}

// describeTables notes the size of each table.
func (s *session) describeTables(ctx context.Context, run *engineRun) error {
	var sizes []any
	for _, name := range []string{plainTable, defaultTable, lookupTable} {
		size, err := run.size(ctx, name)
		if err != nil {
			return err
		}
		sizes = append(sizes, megabytes(size))
	}
	s.results.Datasets[run.setting] = fmt.Sprintf("%s MB as the plain table; with the index, %s MB in the scan layout and %s MB in the lookup layout", sizes...)
	return nil
}

// watchlist gives each key of the probes the number of a variant of the join as its status.
func (d *dataset) watchlist() (keys []string, status func(i int) string) {
	return d.values(d.Shape.Index(d.order[0])), func(i int) string { return "case " + strconv.Itoa(i/joinKeys) }
}

func (d *dataset) writeWatchlist(dir string) error {
	key := d.Shape.Forms[d.Shape.Index(d.order[0])]
	schema, err := column.ParseSchema(fmt.Sprintf("struct<%s:%s,status:string>", key.Name, key.Type))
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
