package statusmetrics

import (
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/orcsmith/orcsmith/internal/testing/tabletest"
	"github.com/orcsmith/orcsmith/table"
)

func TestTheManualNamesExactlyTheMetrics(t *testing.T) {
	now, page := time.Unix(1000, 0), new(strings.Builder)
	tabletest.Check(t, Write(page, "not \xff text", &table.StatusReport{
		Time: now, LastLoad: now, NewestEvent: now, OldestSnapshot: now, Checks: []table.StatusCheck{{Name: "gap"}},
		Streams: []table.StreamStatus{{Topic: "calls", LastCommit: now, Lag: new(int64)}}, Sources: []table.SourceStatus{{StaleSince: now}},
	}))
	manual, err := os.ReadFile("../../../docs/status.md")
	tabletest.Check(t, err)
	_, rows, _ := strings.Cut(string(manual), "| `orcsmith_status_` |")
	rows, _, _ = strings.Cut(rows, "\n\n")
	var named int
	for _, row := range strings.Split(rows, "\n")[2:] {
		for _, name := range regexp.MustCompile(`\w+`).FindAllString(strings.Split(row, "|")[1], -1) {
			if named++; !strings.Contains(page.String(), "# TYPE orcsmith_status_"+name+" gauge") {
				t.Errorf("there is no metric %s", name)
			}
		}
	}
	if given := strings.Count(page.String(), "# TYPE"); given != named {
		t.Errorf("the manual names %d of %d metrics", named, given)
	}
}
