//go:build interop

package bench

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"
)

func TestEngineSuite(t *testing.T) {
	c := smallest(t)
	c.Suites, c.EngineRows, c.FileSize = []string{engineSuite}, 4000, Full().FileSize
	c.Peers = map[string]int{"spark/plain": 0, "spark/served-small": 0, "trino/stock": 0, "trino/served": 0}
	if err := Run(t.Context(), c); err != nil {
		t.Fatal(err)
	}
	want := map[string]string{
		"engines: " + plainRoute.subject(spark): "", "engines: " + lookupServedRoute.subject(spark): "",
		"engines: " + stockRoute.subject(trino): "", "engines: " + servedRoute.subject(trino): "",
	}
	if got := outcomes(t, c.Out); !maps.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
	if page := readReport(t, c.Out); strings.Count(page, "| 0, met |") != 2 || strings.Count(page, "\n| full scan |") != 6 {
		t.Errorf("each engine should read no data for an absent value, and run the whole mix:\n%s", page)
	}
}

func TestEverySuiteWithPeers(t *testing.T) {
	c := smallest(t)
	if err := Run(t.Context(), c); err != nil {
		t.Fatal(err)
	}
	got := outcomes(t, c.Out)
	for subject, reason := range got {
		if reason != "" {
			t.Errorf("%s was not run: %s", subject, reason)
		}
	}
	wantInReport(t, readReport(t, c.Out), sparkLabel, duckLabel, arrowLabel, trinoLabel, "headline.svg", "; Trino ")
}

func TestPeersOnEachFormatAndOnPublicData(t *testing.T) {
	c := smallest(t)
	c.Suites, c.Generators, c.Formats = []string{rewriteSuite}, []string{"voice"}, []string{jsonFormat, parquetFormat, orcFormat}
	c.Peers, c.Real = map[string]int{duckDB: 0, pyArrow: 0}, t.TempDir()
	for i, set := range publicSets {
		text := fmt.Appendf(nil, "%s,at\n", strings.Join(set.keys, ","))
		for row := range 500 {
			text = fmt.Appendf(text, "k%d,%d,x%d,2026-03-02 10:%02d:00\n", row%7, row%31, row*row%101, row%60)
		}
		name := set.name + ".csv"
		if i == 0 {
			packer, _ := zstd.NewWriter(nil)
			name, text = name+".zst", packer.EncodeAll(text, nil)
		}
		if err := os.WriteFile(filepath.Join(c.Real, name), text, 0o666); err != nil {
			t.Fatal(err)
		}
	}
	if err := Run(t.Context(), c); err != nil {
		t.Fatal(err)
	}
	page := readReport(t, c.Out)
	wantInReport(t, page, "voice rows, orc input", "| zeek-dns | uid |", "| 1k generated voice rows | caller |", publicSets[1].credit)
	if strings.Contains(page, "not run") || strings.Contains(page, "not measured") {
		t.Errorf("everything should have been measured:\n%s", page)
	}
}
