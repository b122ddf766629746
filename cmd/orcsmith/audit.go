package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/orcsmith/orcsmith/internal/app/locate"
	"github.com/orcsmith/orcsmith/internal/app/render"
	"github.com/orcsmith/orcsmith/internal/base/fault"
	"github.com/orcsmith/orcsmith/internal/meta/snapshot"
	"github.com/orcsmith/orcsmith/internal/value/clock"
	"github.com/orcsmith/orcsmith/storage"
	"github.com/orcsmith/orcsmith/table"
)

func init() { register(newAuditCommand) }

func newAuditCommand(a *app) *cobra.Command {
	var options table.AuditOptions
	var last uint
	var asJSON bool
	cmd := &cobra.Command{
		Use:     "audit TABLE",
		GroupID: groupMaintain,
		Short:   "Show who changed a table, when and why, and check that record",
		Long: `List every commit, oldest first, with its user, its condition, its counts and the
--reason that it was given. The trail outlives vacuum. The user is $ORCSMITH_USER,
or else the user of the operating system.

Each entry has the hash of the one before. The exit code is 3 if one was edited,
removed, reordered or inserted, whichever entries are listed. Whoever can write to
the table can rebuild the whole chain, so keep the head that this prints somewhere
else, and give it to --head later.`,
		Example: `  orcsmith audit cdr --since 7d
  orcsmith audit cdr --operation delete,erase --user alice --json
  orcsmith audit cdr --last 1 --head "$(cat cdr.head)"`,
		Args: positional("TABLE"),
		RunE: func(cmd *cobra.Command, args []string) error {
			if cmd.Flags().Changed("head") && options.Head == "" {
				return fault.Usage("--head is empty, and would check nothing: give the hash that an earlier audit printed")
			}
			for _, operation := range options.Operations {
				if !slices.Contains(snapshot.Operations(), operation) {
					return fault.Usage("--operation %q: want one of %s", operation, strings.Join(snapshot.Operations(), ", "))
				}
			}
			store, err := a.openStore(cmd.Context(), args[0])
			if err != nil {
				return err
			}
			options.Last = int(last)
			report, err := table.Audit(cmd.Context(), store, options)
			if err != nil {
				return err
			}
			printErr := a.report(asJSON, report, func(w io.Writer) { printAudit(w, report, options) })
			return cmp.Or(auditVerdict(store, report), printErr)
		},
	}
	flags := cmd.Flags()
	flags.Func("since", "list entries from this `TIME` on, such as 2026-03-02 (UTC), or 7d for so long ago", setMoment(&options.Since))
	flags.Func("until", "list entries before this `TIME`", setMoment(&options.Until))
	flags.StringSliceVar(&options.Users, "user", nil, "list the entries of these users: `NAME,...`")
	flags.StringSliceVar(&options.Operations, "operation", nil, "list the entries of these operations: `NAME,...`")
	flags.UintVar(&last, "last", 0, "list only the newest `N` of them")
	flags.StringVar(&options.Head, "head", "", "check that the trail still has this `HASH`, which an earlier audit printed")
	flags.Int64Var(&options.From, "from", 0, "leave out the entries before snapshot `N`, and their problems too")
	jsonFlag(cmd, &asJSON)
	return cmd
}

// setMoment reads a time as --as-of does, or a duration that ends now.
func setMoment(moment *time.Time) func(string) error {
	return func(text string) error {
		var at table.Options
		if locate.ParseAsOf(text, &at) == nil && !at.Time.IsZero() {
			*moment = at.Time
		} else if age, ok := clock.ParseDuration(text); ok && age >= 0 {
			*moment = time.Now().Add(-age)
		} else {
			return errors.New("write a time such as '2026-03-02 10:00:00' (UTC) or 2026-03-02T10:00:00+01:00, or an age such as 7d")
		}
		return nil
	}
}

func printAudit(w io.Writer, r *table.AuditReport, options table.AuditOptions) {
	for _, e := range r.Entries {
		printAuditEntry(w, e)
	}
	if len(r.Entries) > 0 {
		fmt.Fprintln(w)
	}
	for _, span := range r.Lost {
		fmt.Fprintf(w, "Nothing is known of snapshots %d to %d: the vacuum of an older release expired them.\n", span.First, span.Last)
	}
	for _, p := range r.Problems {
		if p.Object != "" {
			p.Detail += " (" + p.Object + ")"
		}
		fmt.Fprintln(w, "Problem:", render.Printable(p.Detail))
	}
	fmt.Fprint(w, "Checked ", countOf(r.Checked, "entry"))
	if r.Unrecorded > 0 {
		fmt.Fprintf(w, ", beside %s without one", countOf(r.Unrecorded, "commit"))
	}
	switch {
	case len(r.Problems) > 0:
		fmt.Fprintln(w, ": the chain is broken.")
	case r.Checked == 0:
		fmt.Fprintln(w, ".")
	case options.From > 1:
		fmt.Fprintf(w, ": the chain holds from snapshot %d on.\n", options.From)
	default:
		fmt.Fprintln(w, ": the chain holds.")
	}
	if r.Head != "" {
		fmt.Fprintf(w, "Head: %s (snapshot %d)\n", render.Printable(r.Head), r.HeadSnapshot)
	}
}

func printAuditEntry(w io.Writer, e table.AuditEntry) {
	who := e.User + "@" + e.Host
	if !e.Recorded {
		who = "(no entry: committed by an older release)"
	}
	fmt.Fprintf(w, "%d  %s  %s\n", e.Snapshot, e.Time.UTC().Format(time.RFC3339), render.Printable(e.Operation+"  "+who))
	var counts []string
	for _, name := range slices.Sorted(maps.Keys(e.Counts)) {
		counts = append(counts, fmt.Sprintf("%s=%d", name, e.Counts[name]))
	}
	for _, detail := range [][2]string{{"asked", e.Condition}, {"reason", e.Reason}, {"counts", strings.Join(counts, " ")}} {
		if detail[1] != "" {
			fmt.Fprintf(w, "    %-8s%s\n", detail[0]+":", render.Printable(detail[1]))
		}
	}
	if e.RedactedBy > 0 {
		fmt.Fprintf(w, "    redacted by snapshot %d\n", e.RedactedBy)
	}
}

// auditVerdict names the entries again, for whoever sees only standard error.
func auditVerdict(store storage.Store, r *table.AuditReport) error {
	if len(r.Problems) == 0 {
		return nil
	}
	details := make([]string, len(r.Problems))
	for i, p := range r.Problems {
		details[i] = render.Printable(p.Detail)
	}
	return fault.Data("the audit trail of %s is broken: %s. Restore only the objects that it names from a copy, "+
		"as a whole older copy would undo later loads, holds and erasures. Then find out who can write to the table", store.Location(), firstFew(details))
}
