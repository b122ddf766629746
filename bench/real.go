package bench

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/klauspost/compress/zstd"

	"github.com/orcsmith/orcsmith/internal/base/fault"
)

// publicSet is a file of events that nobody generated.
type publicSet struct {
	name, credit string
	// keys starts with the one by which such data is usually searched.
	keys []string
}

var publicSets = []publicSet{
	{"nycflights13", "The R package nycflights13 (Hadley Wickham; US Bureau of Transportation Statistics), CC0", []string{"tailnum", "dest", "flight"}},
	{"online-retail", "UCI Online Retail (Daqing Chen), by way of databricks/Spark-The-Definitive-Guide, CC BY 4.0", []string{"CustomerID", "StockCode", "InvoiceNo"}},
	{"zeek-dns", "brimdata/zed-sample-data (the WRCCDC 2018 capture), made CSV, CC BY-SA 4.0", []string{"id_orig_h", "query", "uid"}},
}

// effort pairs one of our levels with DuckDB's settings of the same ambition.
type effort struct {
	ours, theirs string
	flags        []string
	parquet      string
	// share is the target for our bytes over theirs.
	share goal
}

var efforts = []effort{
	{ourLabel, duckLabel, nil, "", atMost(0.97)},
	{ourLabel + ", --effort max", "DuckDB, level 19", []string{"--effort", "max"}, ", COMPRESSION_LEVEL 19, ROW_GROUP_SIZE 1000000, PARQUET_VERSION v2", atMost(0.98)},
}

// keyCase comes before the key in the case of a size. The suite's other measurements are times.
const keyCase = "key "

// path returns the set's file in a folder, which may be compressed.
func (p publicSet) path(dir string) (string, error) {
	for _, suffix := range []string{".csv", ".csv.zst"} {
		path := filepath.Join(dir, p.name+suffix)
		if _, err := os.Stat(path); err == nil {
			return path, nil
		}
	}
	return "", fault.Usage("%s has neither %s.csv nor %[2]s.csv.zst: give the folder of the public data sets", dir, p.name)
}

// measureReal compares us with DuckDB on the public sets, and for scale on a small dump of each generator.
func (s *session) measureReal(ctx context.Context) error {
	for _, set := range publicSets {
		d, err := s.publicDataset(ctx, set)
		if err == nil {
			err = s.compareWithDuckDB(ctx, d, set.keys)
		}
		if err != nil {
			return err
		}
	}
	if s.Input != "" {
		return nil
	}
	return s.eachGenerated(ctx, []int64{s.tenthSize()}, func(ctx context.Context, d *dataset) error { return s.compareWithDuckDB(ctx, d, d.order[:1]) })
}

func (s *session) publicDataset(ctx context.Context, set publicSet) (*dataset, error) {
	path, err := set.path(s.Real)
	if err != nil {
		return nil, err
	}
	d := &dataset{name: set.name, path: path, format: plainFormat}
	if d.dir, err = s.folderFor(path); err != nil {
		return nil, err
	}
	// Both writers are timed on plain text.
	if strings.HasSuffix(path, ".zst") {
		d.path = filepath.Join(d.dir, "dump.csv")
		if err := s.ensure(d.path, func(w io.Writer) error { return unpackZstd(w, path) }); err != nil {
			return nil, err
		}
	}
	return d, s.planDataset(ctx, d, set.keys[0], nil, set.keys[:1])
}

func unpackZstd(w io.Writer, path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	unpacker, err := zstd.NewReader(file)
	if err != nil {
		return err
	}
	defer unpacker.Close()
	if _, err := unpacker.WriteTo(w); err != nil {
		return fmt.Errorf("unpack %s: %w", path, err)
	}
	return nil
}

// compareWithDuckDB measures the bytes with each key, and the time with the first. Only the key has filters.
func (s *session) compareWithDuckDB(ctx context.Context, d *dataset, keys []string) error {
	for _, key := range keys {
		keyed := *d
		keyed.order, keyed.bloom = []string{key}, []string{key}
		for _, e := range efforts {
			if err := s.compareBytes(ctx, &keyed, e); err != nil {
				return err
			}
		}
	}
	if s.Prepare {
		return nil
	}
	d.bloom = keys[:1]
	return s.timeWriters(ctx, realSuite, d, plainFormat, []contender{{s.orcsmith(d, ourLabel), d.path, s.Runs}, {s.peerWriter(d, duckDB), d.path, s.runsOf(duckDB)}})
}

// compareBytes has DuckDB copy our table row for row, so that not even ties are in another order.
func (s *session) compareBytes(ctx context.Context, d *dataset, e effort) error {
	name := keyCase + d.order[0]
	ours, err := s.table(ctx, d, s.orcsmith(d, e.ours, slices.Clone(e.flags)...), d.path)
	if err := s.recordSize(newMeasurement(realSuite, d.name, name, e.ours), ours, err); err != nil || s.runsOf(duckDB) == 0 {
		return err
	}
	w := s.scriptWriter(d, e.theirs, peerJob{Task: "copy-table", Options: e.parquet})
	w.ofBuild = true
	theirs, err := s.table(ctx, d, w, ours)
	return s.recordSize(newMeasurement(realSuite, d.name, name, e.theirs), theirs, err)
}

func (r *report) real(all group) {
	r.paragraph("Our ORC files against DuckDB's ZSTD Parquet of the same rows in the same order, in kB. Only the key has filters. The shares leave\n"+
		"out the index. The target is a share of %s at default effort, and of %s for `--effort max` against DuckDB with\n"+
		"`compression_level 19, row_group_size 1000000, parquet_version v2`. A set's first key is the usual one.", efforts[0].share, efforts[1].share)
	var sizes, speeds [][]string
	for _, g := range all.by(func(m *measurement) string { return m.Dataset + m.Case }) {
		key, isSize := strings.CutPrefix(g[0].Case, keyCase)
		if !isSize {
			speeds = append(speeds, append([]string{g[0].Dataset}, race(g)...))
			continue
		}
		row := []string{g[0].Dataset, key}
		for _, e := range efforts {
			index, theirs := g.subject(e.ours).median(indexBytes), g.subject(e.theirs).median(tableBytes)
			files := g.subject(e.ours).median(tableBytes) - index
			row = append(row, figure(files/1e3), figure(index/1e3), figure(theirs/1e3), e.share.verdict(ratio(files, theirs)))
		}
		sizes = append(sizes, row)
	}
	r.table(2, []string{"Data", "Key", "ORC", "Index", "DuckDB", "Share", "ORC, max", "Index", "Level 19", "Share"}, sizes)
	r.paragraph("The time to rewrite each from CSV, by its first key. DuckDB is given the types and the order.")
	r.table(1, append([]string{"Data"}, raceHeader...), speeds)
	var credits [][]string
	for _, set := range publicSets {
		credits = append(credits, []string{set.name, set.credit})
	}
	r.table(2, []string{"Data", "Source and licence"}, credits)
}
