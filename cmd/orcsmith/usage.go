package main

import (
	"context"
	"errors"
	"io"
	"math"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/orcsmith/orcsmith/internal/app/accesslog"
	"github.com/orcsmith/orcsmith/internal/app/locate"
	"github.com/orcsmith/orcsmith/internal/app/usage"
	"github.com/orcsmith/orcsmith/internal/app/users"
	"github.com/orcsmith/orcsmith/internal/base/fault"
	"github.com/orcsmith/orcsmith/internal/meta/snapshot"
	"github.com/orcsmith/orcsmith/storage"
	"github.com/orcsmith/orcsmith/table"
)

func init() { register(newUsageCommand) }

type usageFlags struct {
	usage.Options
	logs, owners, by         []string
	usersFile, from, to      string
	percent                  float64
	noColumns, asJSON, asCSV bool
}

func newUsageCommand(a *app) *cobra.Command {
	var f usageFlags
	cmd := &cobra.Command{
		Use:     "usage [[NAME=]TABLE|FOLDER...] [--access-log FILE]",
		GroupID: groupMaintain,
		Short:   "Report cost by team, table and day, and the columns that no query reads",
		Long: `Report bytes stored, bytes sent in, and requests and bytes read, at stated prices.
The first two come from each table's audit trail, and reads from access logs. What
engines read for themselves is an estimate, and is shown apart.

A FOLDER gives every table directly inside it. With no table, the report has the
reads of all that are in the logs. Days are in UTC. The default prices are only
examples: give your own.`,
		Example: `  orcsmith usage s3://lake/tables --access-log access.log --users users.txt
  orcsmith usage cdr --access-log logs/ --from 2026-03-01 --to 2026-03-31 --by team --csv
  orcsmith usage cdr --price-stored 0.018 --price-read 0.01 --currency EUR`,
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := f.complete(cmd.Context(), a, args); err != nil {
				return err
			}
			report, err := usage.Measure(cmd.Context(), f.Options)
			if err != nil {
				return err
			}
			if f.asCSV {
				return f.printCSV(a, report)
			}
			return a.report(f.asJSON, report, func(w io.Writer) { f.print(w, report) })
		},
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.StringArrayVar(&f.logs, "access-log", nil, "read `FILE` and its rotated copies, a folder or a glob; may be repeated (default $"+accessLogVariable+")")
	flags.StringVar(&f.usersFile, "users", "", "take each user's team from `FILE`")
	flags.StringArrayVar(&f.owners, "owner", nil, "charge a table's storage to a team, not to that of its maker: `NAME=TEAM`")
	flags.StringVar(&f.from, "from", "", "start on this `DAY`, such as 2026-03-01 (default the first that is known)")
	flags.StringVar(&f.to, "to", "", "end with this `DAY` (default today)")
	flags.StringSliceVar(&f.by, "by", []string{"day", "team", "table"}, "give a row for each of these: `day,team,table`")
	flags.Float64Var(&f.Prices.Stored, "price-stored", 0.023, "the `PRICE` of storing a GiB for 30 days")
	flags.Float64Var(&f.Prices.In, "price-in", 0, "the `PRICE` of a GiB sent in")
	flags.Float64Var(&f.Prices.Read, "price-read", 0, "the `PRICE` of a GiB read")
	flags.Float64Var(&f.Prices.Requests, "price-requests", 0.0004, "the `PRICE` of 1,000 requests that read")
	flags.Float64Var(&f.Prices.ListsAndWrites, "price-lists-and-writes", 0.005, "the `PRICE` of 1,000 requests that list or write")
	flags.StringVar(&f.Prices.Currency, "currency", "USD", "the `NAME` of the prices' currency")
	flags.Float64Var(&f.percent, "min-share", 1, "name an unread column if it takes this `PERCENT` of its table")
	flags.BoolVar(&f.noColumns, "no-columns", false, "name no unread columns, and so read no file's footer")
	jsonFlag(cmd, &f.asJSON)
	flags.BoolVar(&f.asCSV, "csv", false, "print only the rows, as CSV for a spreadsheet")
	cmd.MarkFlagsMutuallyExclusive("json", "csv")
	return cmd
}

func (f *usageFlags) complete(ctx context.Context, a *app, args []string) (err error) {
	f.Columns, f.MinShare, f.Warn = !f.noColumns && !f.asCSV, f.percent/100, a.warn
	if err := errors.Join(f.checkNumbers(), f.parseDays(time.Now()), f.parseGroups(), f.parseOwners()); err != nil {
		return err
	}
	if file := os.Getenv(accessLogVariable); len(f.logs) == 0 && file != "" && file != "-" {
		f.logs = []string{file}
	}
	if len(args)+len(f.logs) == 0 {
		return fault.Usage("name a table for what it stores, or give --access-log FILE for what was read, or both")
	}
	if f.Logs, err = accesslog.Find(f.logs...); err != nil {
		return err
	}
	if f.usersFile != "" {
		if f.Users, err = users.Load(f.usersFile); err != nil {
			return err
		}
	}
	for _, arg := range args {
		if err := f.addSource(ctx, a, arg); err != nil {
			return err
		}
	}
	return nil
}

func (f *usageFlags) checkNumbers() error {
	p := f.Prices
	for _, price := range []float64{p.Stored, p.In, p.Read, p.Requests, p.ListsAndWrites} {
		if math.IsNaN(price) || price < 0 || price > 1e12 {
			return fault.Usage("a price cannot be %v: write a number such as 0.023, or 0 for what is free", price)
		}
	}
	if math.IsNaN(f.percent) || f.percent < 0 || f.percent > 100 {
		return fault.Usage("--min-share %v: give a percentage, from 0 to 100", f.percent)
	}
	return nil
}

// parseDays stops at today, as later days have cost nothing yet.
func (f *usageFlags) parseDays(now time.Time) error {
	parse := func(flag, text string, otherwise time.Time) (time.Time, error) {
		if text == "" {
			return otherwise, nil
		}
		day, err := time.Parse(time.DateOnly, text)
		if err != nil {
			err = fault.Usage("%s %q: write a day such as 2026-03-01", flag, text)
		}
		return day, err
	}
	from, errFrom := parse("--from", f.from, time.Time{})
	to, errTo := parse("--to", f.to, now)
	if err := errors.Join(errFrom, errTo); err != nil {
		return err
	}
	if f.From, f.To = from, to; to.After(now) {
		f.To = now
	}
	if from.After(f.To) {
		return fault.Usage("--from %s is after the last day, %s", f.from, f.To.UTC().Format(time.DateOnly))
	}
	return nil
}

func (f *usageFlags) parseGroups() error {
	groups := map[string]*bool{"day": &f.ByDay, "team": &f.ByTeam, "table": &f.ByTable}
	if len(f.by) == 0 {
		f.by = []string{""}
	}
	for _, name := range f.by {
		group := groups[strings.TrimSpace(name)]
		if group == nil {
			return fault.Usage("--by %q: give one or more of day, team and table", name)
		}
		*group = true
	}
	return nil
}

func (f *usageFlags) parseOwners() error {
	f.Owners = map[string]string{}
	for _, owner := range f.owners {
		at := strings.LastIndex(owner, "=")
		if at < 1 || at == len(owner)-1 {
			return fault.Usage("--owner %q: write the table's name and its team, such as cdr=billing", owner)
		}
		f.Owners[owner[:at]] = owner[at+1:]
	}
	return nil
}

// addSource takes an argument as serve does, but a table needs no name.
func (f *usageFlags) addSource(ctx context.Context, a *app, arg string) error {
	name, location, named := cutTableName(arg)
	store, err := a.openStore(ctx, location)
	if err != nil {
		return err
	}
	if info, err := os.Stat(location); err == nil && !info.IsDir() {
		return fault.Usage("%s is a file, and no table: if it is a log, put --access-log before it. One name also gives the rotated copies", location)
	}
	notTable := f.addTable(ctx, name, store)
	if named || !errors.Is(notTable, table.ErrNoTable) {
		return notTable
	}
	names, err := locate.Subfolders(ctx, store)
	if err != nil {
		return err
	}
	for _, name := range names {
		if strings.IndexAny(name, "._") == 0 {
			continue
		}
		inside, err := a.openStore(ctx, storage.Locate(store, name))
		if err == nil {
			err = f.addTable(ctx, "", inside)
		}
		if err == nil {
			notTable = nil
		} else if !errors.Is(err, table.ErrNoTable) {
			return err
		}
	}
	f.Folders = append(f.Folders, store.Location())
	return notTable
}

// addTable counts a table once, however often it is named.
func (f *usageFlags) addTable(ctx context.Context, name string, store storage.Store) error {
	if _, err := snapshot.Latest(ctx, store); err != nil {
		return err
	}
	switch at := slices.IndexFunc(f.Tables, func(s usage.Source) bool { return s.Store.Location() == store.Location() }); {
	case at < 0:
		f.Tables = append(f.Tables, usage.Source{Name: name, Store: store})
	case name != "":
		f.Tables[at].Name = name
	}
	return nil
}
