package main

import (
	"encoding/json"
	"fmt"
	"io"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"github.com/orcsmith/orcsmith/internal/app/render"
)

// report writes a result to standard output: value as JSON, or else what text writes.
func (a *app) report(asJSON bool, value any, text func(w io.Writer)) error {
	if asJSON {
		return a.printJSON(value)
	}
	a.stopProgress()
	text(a.stdout)
	return a.stdout.err
}

func (a *app) printJSON(value any) error {
	a.stopProgress()
	encoder := json.NewEncoder(a.stdout)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	return encoder.Encode(value)
}

// printTable writes aligned columns, with numbers on the right and control
// characters escaped.
func printTable(w io.Writer, header []string, rows [][]string) {
	fmt.Fprint(w, render.Grid(header, rows))
}

// formatBytes gives a size like "1.5 MiB".
func formatBytes(n int64) string { return humanize.IBytes(uint64(max(n, 0))) }

// formatCount gives a number like "5,000,000".
func formatCount(n int64) string { return humanize.Comma(n) }

// countOf gives a count with its noun, like "1 file" or "5,000 rows".
func countOf[N int | int64](n N, noun string) string {
	return formatCount(int64(n)) + " " + english.PluralWord(int(min(n, 2)), noun, "")
}

// formatDuration gives a time to about three digits.
func formatDuration(d time.Duration) string {
	step := time.Nanosecond
	for d/step >= 1000 && step < time.Second {
		step *= 10
	}
	return d.Round(step).String()
}
