package main

import (
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/orcsmith/orcsmith/internal/app/render"
	"github.com/orcsmith/orcsmith/table"
)

// timedStats is what --stats-json prints.
type timedStats struct {
	table.Stats
	Lists   []table.ListReport `json:"lists,omitempty"`
	Seconds float64            `json:"seconds"`
}

func printStats(w io.Writer, stats timedStats, elapsed time.Duration, asJSON bool) error {
	if asJSON {
		stats.Seconds = elapsed.Seconds()
		return json.NewEncoder(w).Encode(stats)
	}
	var text strings.Builder
	line := func(label, format string, args ...any) {
		fmt.Fprintf(&text, "%-12s %s\n", label, fmt.Sprintf(format, args...))
	}
	line("result", "%s in %s", countOf(stats.Rows, "row"), formatDuration(elapsed))
	labels := slices.Repeat([]string{"table"}, len(stats.Tables))
	if stats.Strategy != "" {
		labels = []string{"left", "right"}
		line("strategy", "%s join", stats.Strategy)
	}
	for i, t := range stats.Tables {
		state := fmt.Sprintf("snapshot %d", t.Snapshot)
		if t.Snapshot == 0 {
			state = "no index"
		}
		line(labels[i], "%s, %s", render.Printable(t.Location), state)
		line("  files", "%s", readAndSkipped(t.FilesRead, t.Files))
		line("  stripes", "%s", readAndSkipped(t.StripesRead, t.Stripes))
		line("  row groups", "%s within stripes", readAndSkipped(t.RowGroupsRead, t.RowGroups))
		line("  requests", "%s", formatCount(t.Requests))
		line("  bytes", "%s read (%s), of a table of %s", formatCount(t.BytesRead), formatBytes(t.BytesRead), formatBytes(t.Bytes))
	}
	if stats.NotFound != nil {
		line("not found", "%s", countOf(len(stats.NotFound), "value"))
		for _, value := range stats.NotFound {
			fmt.Fprintf(&text, "  %s\n", render.Printable(value))
		}
	}
	_, err := io.WriteString(w, text.String())
	return err
}

func readAndSkipped(read, total int) string {
	return formatCount(int64(read)) + " read, " + formatCount(int64(total-read)) + " skipped"
}
