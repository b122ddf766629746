//go:build interop

package bench

import (
	"strings"
	"testing"
)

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
