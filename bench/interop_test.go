//go:build interop

package bench

import (
	"maps"
	"strings"
	"testing"
)

func TestEngineSuite(t *testing.T) {
	c := smallest(t)
	c.Suites, c.EngineRows, c.FileSize = []string{engineSuite}, 4000, Full().FileSize
	c.Peers = map[string]int{"spark/plain": 0, "spark/served-small": 0, "trino/stock": 0, "trino/served": 0}
	if err := Run(t.Context(), c); err != nil {
		t.Fatal(err)
	}
	want := map[string]string{
		"engines: " + plainRoute.subject(spark): "", "engines: " + smallServedRoute.subject(spark): "",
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
	page := readReport(t, c.Out)
	for _, want := range []string{sparkLabel, duckLabel, arrowLabel, trinoLabel, "headline.svg", "; Trino "} {
		if !strings.Contains(page, want) {
			t.Errorf("the report lacks %q:\n%s", want, page)
		}
	}
}
