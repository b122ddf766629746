package table_test

import (
	"bytes"
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/orcsmith/orcsmith/bench/cdrgen"
	"github.com/orcsmith/orcsmith/internal/meta/snapshot"
	"github.com/orcsmith/orcsmith/internal/testing/columntest"
	"github.com/orcsmith/orcsmith/internal/testing/tabletest"
	"github.com/orcsmith/orcsmith/sortplan"
	"github.com/orcsmith/orcsmith/storage"
	"github.com/orcsmith/orcsmith/table"
)

// lookupDir holds a table in the lookup layout. It must never be written again.
const lookupDir = "testdata/lookup"

var createLookup = flag.Bool("create-lookup", false, "create "+lookupDir+", which must not exist")

func inLayout(layout sortplan.Layout) table.RewriteOptions {
	options := tabletest.CallOptions(table.Create)
	options.Layout = layout
	return options
}

// wantLayout checks what the table remembers, and that every file was written so.
func wantLayout(f tabletest.Fixture, want sortplan.Layout) *table.InspectReport {
	f.Helper()
	report, err := table.Inspect(f.Context(), f.Store, table.InspectOptions{})
	f.Must(err)
	if report.Table.Layout != want || want == sortplan.LookupLayout && !slices.Contains(report.Table.Features, snapshot.FeatureLookupLayout) {
		f.Fatalf("the table has the layout %q and the features %q, want %s", report.Table.Layout, report.Table.Features, want)
	}
	for _, file := range report.Files {
		if isLookup := file.RowGroupRows > 10_000; isLookup != (want == sortplan.LookupLayout) {
			f.Fatalf("%s has row groups of %d rows in the %s layout", file.Path, file.RowGroupRows, want)
		}
	}
	return report
}

func TestTheLayoutIsRemembered(t *testing.T) {
	f := tabletest.NewFixture(t)
	first, second := tabletest.Calls(0, 200, 2, 3), tabletest.Calls(200, 100, 3)
	f.Load(inLayout(sortplan.LookupLayout), first)
	f.Append(second)
	wantLayout(f, sortplan.LookupLayout)
	f.Compact()
	f.Delete("id = 7")
	wantLayout(f, sortplan.LookupLayout)
	f.Want(tabletest.Without(first, func(c tabletest.Call) bool { return c.ID == 7 }), second)

	source, err := storage.Open(t.Context(), t.TempDir(), storage.Options{})
	f.Must(err)
	f.CopyTo(source)
	for asked, want := range map[sortplan.Layout]sortplan.Layout{"": sortplan.LookupLayout, sortplan.ScanLayout: sortplan.ScanLayout} {
		copied := f.On(storage.NewMemory())
		_, err = table.Rewrite(t.Context(), copied.Store, []string{source.Location()}, table.RewriteOptions{Layout: asked})
		f.Must(err)
		wantLayout(copied, want)
		columntest.EqualRows(t, copied.Rows(), f.Rows())
	}
	f.Load(tabletest.CallOptions(table.Overwrite), first)
	wantLayout(f, sortplan.LookupLayout)
}

func TestAlterSwitchesTheLayout(t *testing.T) {
	f, calls := tabletest.NewFixture(t), tabletest.Calls(0, 200, 2, 3)
	f.Load(inLayout(sortplan.ScanLayout), calls)
	if s := f.Latest(); s.Definition.Layout != "" || slices.Contains(s.Features, snapshot.FeatureLookupLayout) {
		t.Errorf("the scan layout is stored as %q, and needs %q", s.Definition.Layout, s.Features)
	}
	for _, step := range []struct {
		layout    sortplan.Layout
		rewritten int
	}{{sortplan.LookupLayout, 2}, {sortplan.LookupLayout, 0}, {sortplan.ScanLayout, 2}} {
		report, err := table.Alter(t.Context(), f.Store, table.AlterOptions{Layout: step.layout})
		if f.Must(err); report.FilesRewritten != step.rewritten {
			t.Errorf("%s: %+v", step.layout, report)
		}
		wantLayout(f, step.layout)
		f.Want(calls)
	}
	f.Rollback(2)
	wantLayout(f, sortplan.LookupLayout)
}

func TestAlterSetsTheStripeSize(t *testing.T) {
	f, calls := tabletest.NewFixture(t), tabletest.Calls(0, 200, 2, 3)
	f.Load(inLayout(sortplan.ScanLayout), calls)
	for _, step := range []struct {
		options   table.AlterOptions
		rewritten int
	}{
		{table.AlterOptions{Layout: sortplan.LookupLayout, StripeSize: 512 << 10}, 2},
		{table.AlterOptions{StripeSize: 512 << 10}, 0},
		{table.AlterOptions{StripeSize: 256 << 10}, 2},
	} {
		report, err := table.Alter(t.Context(), f.Store, step.options)
		if f.Must(err); report.FilesRewritten != step.rewritten || f.Latest().Definition.StripeSize != step.options.StripeSize {
			t.Errorf("%+v: %+v", step.options, report)
		}
		f.Want(calls)
	}
	_, err := table.Alter(t.Context(), f.Store, table.AlterOptions{StripeSize: 2 << 20})
	f.WantError(err, table.ErrUsage, "at most 1MiB")
}

func TestLayoutsThatAreRefused(t *testing.T) {
	f := tabletest.NewFixture(t)
	calls := tabletest.Calls(0, 20, 2)
	f.Load(inLayout(sortplan.LookupLayout), calls)
	for words, options := range map[string]table.RewriteOptions{
		"unknown layout": {Mode: table.Overwrite, Layout: "seek"},
		"at most 1MiB":   {Mode: table.Overwrite, Layout: sortplan.LookupLayout, StripeSize: 2 << 20},
		"whole stripes":  {Mode: table.Append, StripeSize: 2 << 20},
		"--layout scan":  {Mode: table.Append, Layout: sortplan.ScanLayout},
	} {
		_, err := table.Rewrite(t.Context(), f.Store, f.Dump(calls), options)
		f.WantError(err, table.ErrUsage, words)
	}
}

func TestAWorkloadChoosesTheLayout(t *testing.T) {
	const lookup, scan = "SELECT * FROM t WHERE caller = 101;\n", "SELECT sum(id) FROM t WHERE version > 0;\n"
	for _, c := range []struct {
		log        string
		stripeSize int64
		want       sortplan.Layout
	}{
		{lookup + lookup + scan, 0, sortplan.LookupLayout},
		{lookup + scan, 0, sortplan.ScanLayout},
		{lookup, 4 << 20, sortplan.ScanLayout},
	} {
		f, options := tabletest.NewFixture(t), tabletest.CallOptions(table.Create)
		workload, err := sortplan.ParseWorkload(c.log)
		f.Must(err)
		options.Workload, options.StripeSize = workload, c.stripeSize
		f.Load(options, tabletest.Calls(0, 50, 2))
		wantLayout(f, c.want)
	}
}

func keyLookups(f tabletest.Fixture, key string) *sortplan.Workload {
	workload, err := sortplan.ParseWorkload("SELECT * FROM t WHERE " + key + " = 101")
	f.Must(err)
	return workload
}

// Scripts that were written before there were layouts give these options.
func TestAWorkloadOrAPlanLeavesATableItsLayout(t *testing.T) {
	f, calls := tabletest.NewFixture(t), tabletest.Calls(0, 50, 2)
	planned, err := table.Plan(t.Context(), f.Dump(calls), table.PlanOptions{Key: "caller", Sort: []string{}, Workload: keyLookups(f, "caller")})
	if f.Must(err); planned.Layout != sortplan.LookupLayout {
		t.Fatalf("planned the layout %q", planned.Layout)
	}
	for i, options := range []table.RewriteOptions{
		{Plan: &planned.Plan, StripeSize: 4 << 20},
		{Mode: table.Append, Plan: &planned.Plan},
		{Mode: table.Overwrite, Workload: keyLookups(f, "caller")},
	} {
		f.Load(options, tabletest.Calls(50*i, 50, 2))
		wantLayout(f, sortplan.ScanLayout)
	}
}

func TestAWorkloadChoosesOnlyALakesFirstLayout(t *testing.T) {
	for want, optimizedBefore := range map[sortplan.Layout]bool{sortplan.LookupLayout: false, sortplan.ScanLayout: true} {
		f, options := tabletest.NewFixture(t), tabletest.Optimizing()
		f.FillLake(2)
		f.Index()
		if optimizedBefore {
			f.Optimize(options)
		}
		options.Workload, options.Bloom = keyLookups(f, options.Key), nil
		f.Optimize(options)
		wantLayout(f, want)
	}
}

func TestOptimizeTakesTheLayout(t *testing.T) {
	f, options := tabletest.NewFixture(t), tabletest.Optimizing()
	f.FillLake(2)
	f.Index()
	rows := f.Rows()
	for _, step := range []struct{ asked, want sortplan.Layout }{
		{"", sortplan.ScanLayout}, {sortplan.LookupLayout, sortplan.LookupLayout}, {"", sortplan.LookupLayout}, {sortplan.ScanLayout, sortplan.ScanLayout},
	} {
		options.Layout = step.asked
		f.Optimize(options)
		wantLayout(f, step.want)
		columntest.EqualRows(t, f.Rows(), rows)
		f.WantWhole()
	}
}

func TestTheLookupLayoutCostsWhatWasPlanned(t *testing.T) {
	var dump bytes.Buffer
	tabletest.Check(t, cdrgen.Write(t.Context(), &dump, cdrgen.Options{Rows: 100_000, Seed: 1}))
	f := tabletest.NewFixture(t)
	sources := []string{f.Write("cdr.csv", dump.String())}
	planned, err := table.Plan(t.Context(), sources, table.PlanOptions{Layout: sortplan.LookupLayout})
	f.Must(err)
	scan, err := table.Rewrite(t.Context(), storage.NewMemory(), sources, table.RewriteOptions{Plan: &planned.Plan, Layout: sortplan.ScanLayout})
	f.Must(err)
	lookup, err := table.Rewrite(t.Context(), f.Store, sources, table.RewriteOptions{Plan: &planned.Plan})
	f.Must(err)
	stripes := wantLayout(f, sortplan.LookupLayout).Stripes
	ratio := float64(lookup.BytesOut+lookup.IndexBytes) / float64(scan.BytesOut+scan.IndexBytes)
	predicted := float64(planned.Layouts[1].Bytes) / float64(planned.Layouts[0].Bytes)
	if t.Logf("%d stripes; %.3f of the scan layout's bytes, and %.3f planned", stripes, ratio, predicted); ratio > 1.06 || predicted < ratio-0.03 || predicted > ratio+0.03 {
		t.Error("want at most 1.06, as planned")
	}

	opened := tabletest.Open(t, f.Store)
	all, scanned := tabletest.Scan(t, opened, table.Query{Select: []string{"msisdn", "imei"}})
	if stripes < 8 || scanned.Requests != 1 {
		t.Errorf("a scan of %d stripes took %+v", stripes, scanned)
	}
	for i := 0; i < len(all); i += len(all) / 7 {
		key, imei, _ := strings.Cut(all[i], "|")
		for _, where := range []string{"msisdn = " + key, "imei = " + imei, fmt.Sprintf("msisdn = %s OR imei = %s", key, imei)} {
			q := table.Query{Where: tabletest.Where(t, where)}
			_, err := opened.Prune(t.Context(), q.Where)
			f.Must(err)
			if rows, stats := tabletest.Scan(t, opened, q); len(rows) == 0 || stats.Requests != 1 || stats.BytesRead > planned.Layouts[1].KeyBytes*5/4 {
				t.Errorf("%s: %d rows; %+v", where, len(rows), stats)
			}
		}
	}
}

func TestTheStoredLookupTableIsReadAndWrittenTo(t *testing.T) {
	f, stored := tabletest.NewFixture(t), tabletest.Calls(0, 3000, 2, 3)
	store, err := storage.Open(t.Context(), lookupDir, storage.Options{})
	f.Must(err)
	if *createLookup {
		f.Must(os.Mkdir(lookupDir, 0o750))
		options := inLayout(sortplan.LookupLayout)
		// Standard input leaves no path in the ledger.
		options.StripeSize, options.Input.Stdin = 1<<10, strings.NewReader(tabletest.CSV(stored))
		_, err = table.Rewrite(t.Context(), store, []string{"-"}, options)
		f.Must(err)
	}
	f = f.On(store).Clone()
	f.Want(stored)
	if rows, _ := f.Query(0, "id = 1234"); !slices.Equal(rows, tabletest.Rows(stored[1234:1235])) {
		t.Errorf("got %q", rows)
	}
	later := tabletest.Calls(3000, 10, 3)
	f.Append(later)
	f.Compact()
	wantLayout(f, sortplan.LookupLayout)
	f.Want(stored, later)
}
