package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/orcsmith/orcsmith/internal/app/locate"
	"github.com/orcsmith/orcsmith/internal/base/fault"
	"github.com/orcsmith/orcsmith/internal/input/source"
	"github.com/orcsmith/orcsmith/internal/meta/snapshot"
	"github.com/orcsmith/orcsmith/stripecache"
	"github.com/orcsmith/orcsmith/table"
)

func init() { register(newPruneCommand) }

func newPruneCommand(a *app) *cobra.Command {
	var where whereFlags
	var asOf string
	var asJSON bool
	cmd := &cobra.Command{
		Use:     "prune TABLE --where SQL",
		GroupID: groupRead,
		Short:   "List the stripes that may match a condition, for any ORC reader",
		Long: `List the stripes that may hold a matching row, from the index alone. Give a split's
offset and length to an ORC reader as its range, and it reads just that stripe.
The reader must still apply the condition.

With --json, each split also has its file's full location and partition values.
In a table with --write-mode merge it also has the deleted_rows to leave out.`,
		Example: `  orcsmith prune cdr --where "msisdn = 447700900123"
  orcsmith prune s3://lake/cdr --where "day = '2026-03-02'" --in imsi=sims.txt --json`,
		Args: positional("TABLE"),
		RunE: func(cmd *cobra.Command, args []string) error {
			ctx := cmd.Context()
			condition, err := where.condition(ctx, a)
			if err != nil {
				return err
			}
			at := table.Options{CacheDir: a.cacheDir(), Warn: a.warn}
			if err := locate.ParseAsOf(asOf, &at); err != nil {
				return err
			}
			store, err := a.openStore(ctx, args[0])
			if err != nil {
				return err
			}
			t, err := table.Open(ctx, store, at)
			if errors.Is(err, stripecache.ErrNoTable) && !errors.Is(err, snapshot.ErrUnfinished) {
				if above := source.TableAbove(ctx, store); above != nil {
					return fmt.Errorf("%w; it lies inside the table %s: name that, and choose partitions with --where", err, above.Location)
				}
				return fmt.Errorf("%w; `orcsmith index` makes one of a folder of ORC files", err)
			} else if err != nil {
				return err
			}
			defer t.Close()
			where.warnOfMisfits(a, t.Cache().Schema())
			result, err := t.Cache().PruneWithDeleted(ctx, condition)
			if err != nil {
				return err
			}
			if slices.ContainsFunc(result.Splits, func(s stripecache.Split) bool { return len(s.DeletedRows) > 0 }) {
				a.warn(fmt.Sprintf("%v: leave out the deleted_rows that --json lists, or first run `%s`", stripecache.ErrDeletedRows, fault.Command("orcsmith", "compact", args[0])))
			}
			lists, err := where.ruledOut(ctx, t)
			if err != nil {
				return err
			}
			where.tellUnmatched(a, lists, scopeOf(asOf))
			return a.report(asJSON, pruneReport{result, lists}, func(w io.Writer) { printSplits(w, result) })
		},
	}
	where.add(cmd)
	cmd.Flags().StringVar(&asOf, "as-of", "", "use the snapshot of this number, or the last one by this time: `N|TIME`")
	jsonFlag(cmd, &asJSON)
	return cmd
}

// pruneReport is what prune --json prints.
type pruneReport struct {
	*stripecache.Result
	Lists []table.ListReport `json:"lists,omitempty"`
}

// ruledOut reports the listed values that the index alone shows to match nothing.
func (f *whereFlags) ruledOut(ctx context.Context, t *table.Table) ([]table.ListReport, error) {
	if len(f.in)+len(f.notIn) == 0 {
		return nil, nil
	}
	result, err := t.Scan(ctx, f.chosen)
	if err != nil {
		return nil, err
	}
	return result.RuledOut()
}

func printSplits(w io.Writer, r *stripecache.Result) {
	var lines [][]string
	var rows int64
	for _, s := range r.Splits {
		rows += s.Rows - int64(len(s.DeletedRows))
		lines = append(lines, []string{
			s.File, strconv.Itoa(s.Stripe), strconv.FormatInt(s.Offset, 10), strconv.FormatInt(s.Length, 10), strconv.FormatInt(s.Rows, 10),
		})
	}
	if len(lines) > 0 {
		printTable(w, []string{"file", "stripe", "offset", "length", "rows"}, lines)
	}
	fmt.Fprintf(w, "%s of %s may match, with %s of %s (snapshot %d).\n",
		formatCount(int64(len(lines))), countOf(r.StripesTotal, "stripe"), formatCount(rows), countOf(r.RowsTotal, "row"), r.Snapshot)
}
