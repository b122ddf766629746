package bench

import (
	"path/filepath"
	"strings"
	"testing"
)

func TestFormatsAndMemoryWithoutPeers(t *testing.T) {
	c := smallest(t)
	c.Suites, c.Generators, c.Formats, c.Peers = []string{rewriteSuite, memorySuite}, []string{"voice"}, []string{jsonFormat, parquetFormat}, nil
	if err := runAlone(t, c); err != nil {
		t.Fatal(err)
	}
	const unwritten = "not run: no peer wrote the input (not installed)"
	page := readReport(t, c.Out)
	wantInReport(t, page, "| 2k generated voice rows | parquet | "+unwritten, "| 1k generated voice rows | --memory 256 MiB |")
	if strings.Count(page, unwritten) != 3 || strings.Count(page, "not run") != 3 {
		t.Errorf("each rewrite of JSON Lines should have been run, and none of Parquet:\n%s", page)
	}
}

func TestOwnDumpIsMeasuredInItsFormat(t *testing.T) {
	s := &session{Config: smallest(t)}
	d, err := s.generatedDataset(t.Context(), generators[1], minRows)
	if err != nil {
		t.Fatal(err)
	}
	lines, err := s.inFormat(t.Context(), d, jsonFormat)
	if err != nil {
		t.Fatal(err)
	}
	files, err := s.table(t.Context(), d, s.plainWriter(d), d.path)
	if err != nil {
		t.Fatal(err)
	}
	for format, input := range map[string]string{jsonFormat: lines, orcFormat: filepath.Join(files, "part-00000.orc")} {
		c := smallest(t)
		c.Input, c.Key, c.Sort, c.Suites, c.Peers = input, "caller", d.order, []string{rewriteSuite}, nil
		if err := runAlone(t, c); err != nil {
			t.Fatal(err)
		}
		page := readReport(t, c.Out)
		wantInReport(t, page, "| "+filepath.Base(input)+" | "+format+" |", " of "+format+"; best known order caller")
		if strings.Contains(page, gzipFormat) {
			t.Errorf("%s was converted:\n%s", format, page)
		}
	}
}
