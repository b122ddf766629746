package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/orcsmith/orcsmith/internal/app/render"
	"github.com/orcsmith/orcsmith/internal/app/statusmetrics"
	"github.com/orcsmith/orcsmith/internal/base/fault"
	"github.com/orcsmith/orcsmith/internal/maint/status"
	"github.com/orcsmith/orcsmith/table"
)

func init() { register(newStatusCommand) }

// errUnhealthy gives exit 5.
var errUnhealthy = errors.New("is not healthy")

// shownFindings bounds the text's findings of one check and level.
const shownFindings = 10

func newStatusCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "status TABLE",
		GroupID: groupMaintain,
		Short:   "Check a table's health: loads, gaps, files set aside, streams and upkeep",
		Long: `Check, from metadata alone, that the table is being loaded, that no hour is missing
or has an unusual volume, that no file is set aside or changed, that its streams
and its fact are current, that no erasure is unfinished, and whether it needs
compact or vacuum.

Each finding gives its fix. If a check fails, the exit code is 5. --accept records
that a finding is known: it then fails no check until its cause changes.`,
		Example: `  orcsmith status cdr --max-age 2h
  orcsmith status cdr --accept gap:2026-03-02T03 --reason "switch upgrade"
  orcsmith status calls --brokers kafka://broker:9092 --prometheus`,
		Args: positional("TABLE"),
	}
	var options table.AcceptOptions
	var asJSON, asMetrics, periods bool
	thresholds, flags := a.statusFlags(cmd), cmd.Flags()
	flags.StringSliceVar(&options.Accept, "accept", nil, "record that the findings in `LIST` are known: IDs, the name of a check, or all")
	flags.StringSliceVar(&options.Reopen, "reopen", nil, "let the accepted findings in `LIST` count again")
	reason := flags.String("reason", "", "with --accept or --reopen, say why, in `TEXT` that the table's audit trail keeps")
	flags.BoolVar(&periods, "periods", false, "also give the rows of each hour or day")
	flags.BoolVar(&asMetrics, "prometheus", false, "print the report as Prometheus metrics")
	jsonFlag(cmd, &asJSON)
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		if options.StatusOptions, err = thresholds(); err != nil {
			return err
		}
		options.Periods, options.Warn = periods, a.warn
		records := len(options.Accept)+len(options.Reopen) > 0
		switch {
		case asJSON && asMetrics:
			return fault.Usage("give --json or --prometheus, not both")
		case *reason != "" && !records:
			return fault.Usage("--reason goes with --accept or --reopen")
		}
		store, err := a.openStore(cmd.Context(), args[0])
		if err != nil {
			return err
		}
		var report *table.StatusReport
		if records {
			report, err = table.AcceptFindings(cmd.Context(), store, options)
		} else {
			report, err = table.Status(cmd.Context(), store, options.StatusOptions)
		}
		switch {
		case asMetrics:
			// A file of metrics must also tell of a table that cannot be read.
			err = cmp.Or(err, statusmetrics.Write(a.stdout, args[0], report))
		case err == nil:
			err = a.report(asJSON, report, func(w io.Writer) { printStatus(w, args[0], report) })
		}
		// A reader that leaves early, as head does, must not hide the verdict.
		if report == nil || report.Healthy || records || err != nil && !errors.Is(err, errClosedPipe) {
			return err
		}
		return fmt.Errorf("%s %w: %s", render.Printable(args[0]), errUnhealthy, failedChecks(report))
	}
	return cmd
}

func failedChecks(r *table.StatusReport) string {
	var names []string
	for _, check := range r.Checks {
		if check.Failed > 0 {
			names = append(names, check.Name)
		}
	}
	return fmt.Sprintf("%s failed (%s)", countOf(len(names), "check"), strings.Join(names, ", "))
}

func printStatus(w io.Writer, name string, r *table.StatusReport) {
	line := func(label, format string, args ...any) {
		fmt.Fprintf(w, "  %-13s %s\n", label, render.Printable(fmt.Sprintf(format, args...)))
	}
	ago := func(t time.Time, isBound bool) string {
		text := t.Format(time.RFC3339)
		if age := r.Time.Sub(t); age >= 0 {
			text += ", " + status.Span(age.Truncate(time.Second)) + " ago"
		}
		if isBound {
			text += ", or earlier"
		}
		return text
	}
	verdict := "is healthy"
	if !r.Healthy {
		verdict = "is not healthy: " + failedChecks(r)
	}
	fmt.Fprintln(w, render.Printable(name), verdict)
	line("table", "%s in %s, %s (snapshot %d)", countOf(r.Rows, "row"), countOf(r.Files, "file"), formatBytes(r.Bytes), r.Snapshot)
	line("last load", "%s", ago(r.LastLoad, r.LastLoadIsBound))
	if !r.NewestEvent.IsZero() {
		line("newest event", "%s", ago(r.NewestEvent, false))
	}
	line("gaps", "%s", describeCoverage(r.Coverage))
	for _, s := range r.Streams {
		lag := ""
		if s.Lag != nil {
			if lag = "; " + countOf(*s.Lag, "message") + " behind"; !s.LagIsCurrent {
				lag += " then"
			}
		}
		line("stream", "%s: last commit %s%s", s.Topic, ago(s.LastCommit, s.LastCommitIsBound), lag)
	}
	for _, s := range r.Sources {
		line("source", "%s: snapshot %d of %d", s.Location, s.Reflected, s.Newest)
	}
	printPeriods(w, r.Periods)
	for _, level := range []string{status.Failed, status.Advice, status.Accepted} {
		for _, check := range r.Checks {
			printFindings(w, slices.DeleteFunc(slices.Clone(r.Findings), func(f table.StatusFinding) bool { return f.Level != level || f.Check != check.Name }))
		}
	}
	if !r.Healthy {
		fmt.Fprintln(w, "\nIf a finding is known and is to stay, add to this command: --accept ID --reason TEXT")
	}
}

func describeCoverage(c table.StatusCoverage) string {
	if c.By == status.ByNone {
		return "not checked: " + c.Note
	}
	var parts []string
	for _, part := range []struct {
		hours int
		how   string
	}{{c.ByHour, "checked by hour"}, {c.ByDay, "checked only by day"}, {c.Unchecked, "not checked"}} {
		if part.hours > 0 {
			parts = append(parts, countOf(part.hours, "hour")+" "+part.how)
		}
	}
	const minute = "2006-01-02 15:04"
	text := fmt.Sprintf("%s, in %s from %s to %s (%s)", strings.Join(parts, ", "), c.Column, c.From.Format(minute), c.To.Format(minute), c.Zone)
	if c.Note != "" {
		text += ": " + c.Note
	}
	return text
}

func printPeriods(w io.Writer, periods []table.StatusPeriod) {
	if len(periods) == 0 {
		return
	}
	rows := make([][]string, len(periods))
	for i, p := range periods {
		if rows[i] = []string{p.Start.Format(time.RFC3339), "unknown"}; p.Rows != nil {
			rows[i][1] = formatCount(*p.Rows)
		}
	}
	fmt.Fprintln(w)
	printTable(w, []string{"from", "rows"}, rows)
}

// printFindings prints those of one check and level.
func printFindings(w io.Writer, findings []table.StatusFinding) {
	for _, f := range findings[:min(len(findings), shownFindings)] {
		fmt.Fprintf(w, "\n%-8s %s\n  %s\n", strings.ToUpper(f.Level), render.Printable(f.ID), render.Printable(f.Message))
		if f.Level == status.Accepted {
			fmt.Fprintf(w, "  accepted at %s; audit shows by whom and why\n", f.AcceptedAt.Format(time.RFC3339))
		} else {
			fmt.Fprintf(w, "  fix: %s\n", render.Printable(f.Fix))
		}
	}
	if more := len(findings) - shownFindings; more > 0 {
		fmt.Fprintf(w, "\n%-8s and %s more of %s, which --json lists\n", strings.ToUpper(findings[0].Level), formatCount(int64(more)), findings[0].Check)
	}
}
