package main

import (
	"encoding/json"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/orcsmith/orcsmith/internal/base/fault"
	"github.com/orcsmith/orcsmith/stripecache"
)

func init() { register(newQueryCommand) }

func newQueryCommand(a *app) *cobra.Command {
	var flags queryFlags
	var splits string
	cmd := &cobra.Command{
		Use:     "query TABLE|FILE.orc",
		GroupID: groupRead,
		Short:   "Print the rows of a table that match a condition",
		Long: `Print the rows of a table, an ORC file or a folder of ORC files.

A condition is the text of a SQL WHERE clause: = != <> < <= > >=, BETWEEN, IN,
IS NULL and LIKE, joined by AND, OR and NOT. Text and times go in single quotes,
and unusual column names in double quotes.`,
		Example: `  orcsmith query cdr --where "msisdn = 447700900123" --stats
  orcsmith query cdr --where "event_time >= '2026-03-02 10:00'" --count
  orcsmith query cdr --in caller,called=numbers.txt --order-by event_time > calls.csv
  orcsmith query cdr --in msisdn=warrant.txt --country-code 44
  orcsmith query s3://lake/cdr --as-of 12 --select msisdn,imsi --limit 10 --format json`,
		Args: positional("TABLE"),
		RunE: func(cmd *cobra.Command, args []string) error {
			ctx := cmd.Context()
			q, err := flags.query(cmd, a)
			if err != nil {
				return err
			}
			if splits != "" {
				flags.scope = "of the splits"
				data, err := readListFile(ctx, a, splits)
				if err == nil {
					q.Splits, err = parseSplits(data)
				}
				if err != nil {
					return fmt.Errorf("--splits: %w", err)
				}
			}
			t, err := flags.open(ctx, a, args[0], flags.asOf)
			if err != nil {
				return err
			}
			defer t.Close()
			result, err := t.Scan(ctx, q)
			if err != nil {
				return err
			}
			flags.warnOfMisfits(a, t.Schema())
			return flags.print(a, result, t)
		},
	}
	flags.add(cmd, "read the snapshot of this number, or the last one by this time: `N|TIME`")
	cmd.Flags().StringVar(&splits, "splits", "", "read only the splits in `FILE`, as prune --json prints them")
	return flags.logged(a, cmd)
}

func parseSplits(data []byte) ([]stripecache.Split, error) {
	var report struct {
		Splits *[]stripecache.Split `json:"splits"`
	}
	if err := json.Unmarshal(data, &report); err != nil || report.Splits == nil {
		return nil, fault.Usage(`want JSON such as {"splits": [{"file": "part-1.orc", "offset": 3, "length": 1000}]}`)
	}
	return *report.Splits, nil
}
