package status_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/meta/snapshot"
	"github.com/orcsmith/orcsmith/internal/testing/faultstore"
	"github.com/orcsmith/orcsmith/internal/testing/kafkatest"
	"github.com/orcsmith/orcsmith/internal/testing/tabletest"
	"github.com/orcsmith/orcsmith/storage"
	"github.com/orcsmith/orcsmith/table"
)

var monday = time.Date(2026, 3, 2, 0, 0, 0, 0, time.UTC)

// dump has so many rows for each of some hours from start. An id stands for its hour and its place in that.
func dump(start time.Time, rows int, hours []int) string {
	var text strings.Builder
	text.WriteString("id,caller,at\n")
	for _, hour := range hours {
		for i := range rows {
			at := start.Add(time.Duration(hour)*time.Hour + time.Duration(i)*time.Second)
			fmt.Fprintf(&text, "%d,%d,%s\n", hour*1000+i, i%10, at.Format(time.RFC3339))
		}
	}
	return text.String()
}

func hours(from, to int, except ...int) (all []int) {
	for hour := from; hour < to; hour++ {
		if !slices.Contains(except, hour) {
			all = append(all, hour)
		}
	}
	return all
}

func load(f tabletest.Fixture, options table.RewriteOptions, text string) {
	f.Helper()
	if options.Mode == 0 {
		options.Mode = table.Append
	}
	options.Key, options.Input.Stdin, options.Input.Header, options.Resources = "caller", strings.NewReader(text), true, tabletest.Resources()
	_, err := table.Rewrite(f.Context(), f.Store, []string{"-"}, options)
	f.Must(err)
}

// want checks the IDs of the findings that fail. It leaves out the digests of those that are not about hours.
func want(f tabletest.Fixture, options table.StatusOptions, ids ...string) *table.StatusReport {
	f.Helper()
	report, err := table.Status(f.Context(), f.Store, options)
	f.Must(err)
	var got []string
	for _, finding := range report.Findings {
		switch {
		case finding.Level != "failed":
		case finding.From.IsZero():
			got = append(got, finding.Check)
		default:
			got = append(got, finding.ID)
		}
	}
	if !slices.Equal(got, ids) || report.Healthy != (len(ids) == 0) {
		f.Fatalf("got %+v with %+v, want %q", report.Findings, report.Coverage, ids)
	}
	return report
}

var usual table.StatusOptions

const missing = "gap:2026-03-03T05"

func TestAMissingHourIsFoundThroughATablesLife(t *testing.T) {
	for name, options := range map[string]table.RewriteOptions{
		"unpartitioned": {}, "hours": {PartitionBy: "hour(at)"}, "days": {PartitionBy: "day(at)"}, "months": {PartitionBy: "month(at)"},
		"record key": {PartitionBy: "day(at)", RecordKey: []string{"id"}, Precombine: "caller"},
		"merge mode": {PartitionBy: "day(at)", RecordKey: []string{"id"}, Precombine: "caller", WriteMode: table.MergeMode},
	} {
		t.Run(name, func(t *testing.T) {
			f := tabletest.NewFixture(t)
			alter := func(change table.AlterOptions) {
				change.Resources = tabletest.Resources()
				_, err := table.Alter(t.Context(), f.Store, change)
				f.Must(err)
			}
			load(f, options, dump(monday, 20, hours(0, 20)))
			load(f, options, dump(monday, 20, hours(20, 50, 29)))
			if report := want(f, usual, missing); report.Coverage.ByHour != 50 || !report.NewestEvent.Equal(monday.Add(49*time.Hour+19*time.Second)) {
				t.Errorf("got %+v", report)
			}
			load(f, options, dump(monday, 20, []int{29}))
			want(f, usual)
			f.Rollback(2)
			want(f, usual, missing)
			f.Delete("caller = 3")
			want(f, usual, missing)
			f.Compact()
			f.Vacuum()
			want(f, usual, missing)
			alter(table.AlterOptions{Key: "id", PartitionBy: "month(at)"})
			want(f, usual, missing)
			alter(table.AlterOptions{Rename: map[string]string{"at": "began"}})
			want(f, usual, missing)
			f.Delete("began < '2026-03-03'")
			want(f, table.StatusOptions{MaxDeleted: 100}, missing)
		})
	}
}

func TestLoadsCountEachHoursRows(t *testing.T) {
	rng, f := rand.New(rand.NewPCG(1, 2)), tabletest.NewFixture(t)
	counts := make([]int64, 72)
	for round := range 12 {
		options, rows, chosen := table.RewriteOptions{PartitionBy: "day(at)"}, 10+rng.IntN(20), hours(0, 72)
		if round > 0 {
			chosen = rng.Perm(72)[:1+rng.IntN(5)]
		}
		if round%4 == 3 {
			options.Mode, chosen = table.OverwritePartitions, hours(24, 48, 25+rng.IntN(20))
			clear(counts[24:48])
		}
		load(f, options, dump(monday, rows, chosen))
		for _, hour := range chosen {
			counts[hour] += int64(rows)
		}
		report, err := table.Status(t.Context(), f.Store, table.StatusOptions{Periods: true})
		f.Must(err)
		if !slices.EqualFunc(report.Periods, counts, func(p table.StatusPeriod, rows int64) bool { return p.Rows != nil && *p.Rows == rows }) {
			t.Fatalf("round %d: got %+v, want %v", round, report.Periods, counts)
		}
	}
	load(f, table.RewriteOptions{Mode: table.Overwrite, Force: true}, dump(monday, 20, hours(24, 48, 29)))
	want(f, usual, missing)
}

func TestCorrectionsAreNoVolume(t *testing.T) {
	for _, mode := range []table.WriteMode{table.CopyMode, table.MergeMode} {
		f, options := tabletest.NewFixture(t), table.RewriteOptions{RecordKey: []string{"id"}, Precombine: "caller", WriteMode: mode}
		load(f, options, dump(monday, 50, hours(0, 10)))
		for range 4 {
			load(f, options, dump(monday, 50, []int{5}))
		}
		want(f, table.StatusOptions{Skip: []string{"compact"}})
	}
}

func TestVolumesAreJudgedByTheSameHourOfOtherDays(t *testing.T) {
	f := tabletest.NewFixture(t)
	var days, nights []int
	for _, hour := range hours(0, 7*24, 3*24+12, 4*24+2) {
		if hour%24 < 6 {
			nights = append(nights, hour)
		} else {
			days = append(days, hour)
		}
	}
	load(f, table.RewriteOptions{PartitionBy: "day(at)"}, dump(monday, 120, days))
	load(f, table.RewriteOptions{}, dump(monday, 12, append(nights, 3*24+12)))
	load(f, table.RewriteOptions{}, dump(monday, 120, []int{4*24 + 2}))
	want(f, usual, "volume:2026-03-05T12", "volume:2026-03-06T02")
	want(f, table.StatusOptions{VolumeRatio: 11})
	want(f, table.StatusOptions{By: "day"})
	want(f, table.StatusOptions{Window: 48 * time.Hour})
}

func TestAHalvedOrDoubledHourStandsOutButNoWeekend(t *testing.T) {
	f := tabletest.NewFixture(t)
	const halved, doubled = 2*24 + 10, 3*24 + 15
	load(f, table.RewriteOptions{PartitionBy: "day(at)"}, dump(monday, 60, hours(0, 5*24, halved)))
	load(f, table.RewriteOptions{}, dump(monday, 33, hours(5*24, 7*24)))
	load(f, table.RewriteOptions{}, dump(monday, 30, []int{halved}))
	load(f, table.RewriteOptions{}, dump(monday, 60, []int{doubled}))
	want(f, table.StatusOptions{MinVolume: 10}, "volume:2026-03-04T10", "volume:2026-03-05T15")
	want(f, table.StatusOptions{MinVolume: 10, VolumeRatio: 5})
	want(f, table.StatusOptions{MinVolume: 20})
}

func TestClockChangesMakeNoFinding(t *testing.T) {
	for _, test := range []struct {
		zone, start, gap string
	}{
		{"Europe/London", "2026-03-28", "gap:2026-03-29T03"}, {"Europe/London", "2025-10-25", "gap:2025-10-26T02"},
		{"America/New_York", "2026-03-07", "gap:2026-03-07T21"}, {"Asia/Tokyo", "2026-03-07", "gap:2026-03-08T11"},
	} {
		for _, partitions := range []string{"", "hour(at)", "day(at)"} {
			for _, kind := range []column.Kind{column.Timestamp, column.Instant} {
				f := tabletest.NewFixture(t)
				start, err := time.Parse(time.DateOnly, test.start)
				f.Must(err)
				options := table.RewriteOptions{PartitionBy: partitions, Timezone: test.zone, Input: table.InputOptions{Types: map[string]*column.Type{"at": {Kind: kind}}}}
				strict := table.StatusOptions{VolumeRatio: 1.5, MinVolume: 1}
				load(f, options, dump(start, 20, hours(20, 32, 26)))
				if gap := want(f, strict, test.gap).Findings[0]; !gap.From.Equal(start.Add(26*time.Hour)) || gap.To.Sub(gap.From) != time.Hour {
					t.Errorf("%v, %s, %v: got %+v", test, partitions, kind, gap)
				}
				load(f, options, dump(start, 20, []int{26}))
				want(f, strict)
			}
		}
	}
}

func TestHoursAreJudgedOnceTheyHaveSettled(t *testing.T) {
	f := tabletest.NewFixture(t)
	load(f, table.RewriteOptions{}, dump(monday, 20, hours(0, 31, 29)))
	want(f, table.StatusOptions{Now: monday.Add(30*time.Hour + 59*time.Minute)})
	want(f, table.StatusOptions{Now: monday.Add(31 * time.Hour)}, missing)
}

func TestWrongTimesMakeNoGap(t *testing.T) {
	f := tabletest.NewFixture(t)
	load(f, table.RewriteOptions{}, dump(monday, 200, hours(24, 34, 29))+"1,1,1970-01-01T00:00:00Z\n2,2,1900-01-01T00:00:00Z\n3,3,2099-01-01T00:00:00Z\n4,4,\n")
	if report := want(f, usual, missing); report.NewestEvent.Sub(monday).Truncate(time.Hour) != 33*time.Hour || report.Findings[0].ID != "event:future" {
		t.Errorf("got %+v", report)
	}
}

func TestAFeedThatDwindlesKeepsFailing(t *testing.T) {
	f := tabletest.NewFixture(t)
	load(f, table.RewriteOptions{}, dump(monday, 300, hours(0, 96, 29)))
	load(f, table.RewriteOptions{}, dump(monday, 1, hours(96, 102)))
	want(f, usual, missing, "volume:2026-03-06T00..2026-03-06T04")
	load(f, table.RewriteOptions{}, dump(monday, 1, hours(102, 168)))
	want(f, usual, missing, "volume:2026-03-06T00..2026-03-08T23")
}

func TestADeletedDayIsAGapThatSaysSo(t *testing.T) {
	f := tabletest.NewFixture(t)
	load(f, table.RewriteOptions{PartitionBy: "day(at)"}, dump(monday, 20, hours(0, 72)))
	f.Delete("day = '2026-03-03'")
	if gap := want(f, usual, "gap:2026-03-03T00..2026-03-03T23").Findings[0]; !strings.Contains(gap.Message, "480 rows, since deleted") {
		t.Errorf("got %+v", gap)
	}
}

func TestHeldRowsOfExpiredDaysMakeNoGap(t *testing.T) {
	f := tabletest.NewFixture(t)
	load(f, table.RewriteOptions{PartitionBy: "hour(at)"}, dump(monday, 20, hours(0, 48)))
	_, err := table.AddHold(t.Context(), f.Store, "case", tabletest.Where(t, "caller = 3 AND id < 9000"), table.HoldOptions{})
	f.Must(err)
	f.Delete("at < '2026-03-02 20:00:00'")
	want(f, usual)
	f.Delete("id BETWEEN 29000 AND 29999")
	want(f, usual, missing)
}

func TestAChangeOfZoneMakesNoGap(t *testing.T) {
	f := tabletest.NewFixture(t)
	load(f, table.RewriteOptions{PartitionBy: "day(at)"}, dump(monday, 20, hours(0, 20)))
	_, err := table.Alter(t.Context(), f.Store, table.AlterOptions{Timezone: "Asia/Tokyo", UpkeepOptions: table.UpkeepOptions{Resources: tabletest.Resources()}})
	f.Must(err)
	want(f, usual)
	load(f, table.RewriteOptions{}, dump(monday, 20, hours(20, 50, 29)))
	want(f, usual, "gap:2026-03-03T14")
}

func TestAStreamThatShouldKeepRunningStallsSooner(t *testing.T) {
	f, cluster := tabletest.NewFixture(t), kafkatest.Start(t, kfake.SeedTopics(1, "calls"))
	cluster.Produce(&kgo.Record{Topic: "calls", Value: []byte(`{"id":1}`)})
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	options := table.StreamOptions{CommitEvery: 10 * time.Millisecond, NoUpkeep: true, OnCommit: func(*table.StreamReport) { stop() }}
	options.Resources = tabletest.Resources()
	_, err := table.Stream(ctx, f.Store, cluster.URL("calls"), options)
	f.Must(err)
	committed := f.Latest().Time
	f.Vacuum()
	want(f, table.StatusOptions{Now: committed.Add(14 * time.Minute)})
	later := table.StatusOptions{Now: committed.Add(16 * time.Minute)}
	if fix := want(f, later, "stream").Findings[0].Fix; !strings.Contains(fix, cluster.URL("calls")) || !strings.HasSuffix(fix, " --commit-every 10ms --no-upkeep") {
		t.Errorf("the fix is %s", fix)
	}
	later.Brokers = cluster.URL("")
	want(f, later)
	cluster.Produce(&kgo.Record{Topic: "calls", Value: []byte(`{"id":2}`)})
	want(f, later, "stream")
	want(f, table.StatusOptions{Brokers: later.Brokers})
	want(f, table.StatusOptions{Brokers: later.Brokers, MaxLag: -1}, "stream")
}

func TestATableWithoutTimesIsCheckedForAllElse(t *testing.T) {
	for _, text := range []string{"caller\n1\n", "caller\n"} {
		f := tabletest.NewFixture(t)
		load(f, table.RewriteOptions{}, text)
		if cover := want(f, usual).Coverage; cover.By != "none" || !strings.Contains(cover.Note, "no column of times") {
			t.Errorf("got %+v", cover)
		}
		want(f, table.StatusOptions{Now: time.Now().Add(27 * time.Hour)}, "load")
	}
}

func TestACopyHasItsSourcesGaps(t *testing.T) {
	f, copied := tabletest.NewFixture(t), tabletest.NewFixture(t)
	store, err := storage.Open(t.Context(), f.Dir, storage.Options{})
	f.Must(err)
	load(f.On(store), table.RewriteOptions{PartitionBy: "day(at)"}, dump(monday, 20, hours(0, 48, 29)))
	_, err = table.Rewrite(t.Context(), copied.Store, []string{f.Dir}, table.RewriteOptions{Resources: tabletest.Resources()})
	f.Must(err)
	if rows := want(copied, table.StatusOptions{Periods: true}, missing).Periods[3].Rows; rows == nil || *rows != 20 {
		t.Errorf("an hour has %v rows", rows)
	}
}

func TestAnAdoptedLakeIsJudgedByItsFolders(t *testing.T) {
	f := tabletest.NewFixture(t)
	put := func(day int) {
		f.PutCalls(fmt.Sprintf("dt=2026-03-%02d/0.orc", day), tabletest.Calls(day*100, 20, day))
	}
	for _, day := range []int{2, 3, 5} {
		put(day)
	}
	f.Index()
	if fix := want(f, usual, "gap:2026-03-04T00..2026-03-04T23").Findings[0].Fix; !strings.HasPrefix(fix, "orcsmith index ") {
		t.Errorf("the fix is %s", fix)
	}
	_, err := table.AcceptFindings(t.Context(), f.Store, table.AcceptOptions{Accept: []string{"gap:2026-04-01T00"}})
	f.Must(err)
	put(4)
	f.Index()
	if report := want(f, usual); !report.LastLoad.Equal(f.Latest().Time) {
		t.Errorf("got %+v", report)
	}
}

func TestTablesOfEarlierReleasesAreChecked(t *testing.T) {
	open := func(name string) (tabletest.Fixture, table.StatusOptions) {
		f := tabletest.NewFixture(t)
		store, err := storage.Open(t.Context(), "../../../table/testdata/"+name, storage.Options{})
		f.Must(err)
		f = f.On(store).Clone()
		return f, table.StatusOptions{Now: f.Latest().Time, MaxQuarantined: 100, MaxDeleted: 100}
	}
	for _, name := range []string{"format1-london", "format2", "cdc", "lookup", "merge", "optimized", "shaped/click", "shaped/_rest"} {
		f, options := open(name)
		if report := want(f, options); report.Rows != int64(len(f.Rows())) || report.LastLoad.IsZero() {
			t.Errorf("%s: got %+v", name, report)
		}
	}

	f, options := open("format1")
	options.Skip = []string{"volume"}
	want(f, options)
	f.Must(table.Ledger(t.Context(), f.Store, table.LedgerOptions{}, func(file table.SourceFile) error {
		if file.Time.IsZero() != (file.Snapshot < f.Latest().Oldest()) {
			t.Errorf("got %+v", file)
		}
		return nil
	}))
	// Its old rows have no counts, and a load must not make them look missing.
	text := "id,caller,version,at\n"
	for _, hour := range hours(3*24+11, 5*24, 4*24+5) {
		text += strings.Repeat(fmt.Sprintf("%d,1,1,%s\n", 9000+hour, monday.Add(time.Duration(hour)*time.Hour).Format(time.DateTime)), 20)
	}
	load(f, table.RewriteOptions{}, text)
	options.By, options.Window = "hour", 24*time.Hour
	options.Now = monday.Add(10 * 24 * time.Hour)
	want(f, options, "gap:2026-03-06T05")
	options.By, options.Window = "day", 0
	want(f, options)
}

func TestHoursThatNoLoadCountedAreNotCalledChecked(t *testing.T) {
	f := tabletest.NewFixture(t)
	text := strings.ReplaceAll(dump(monday, 20, hours(0, 48, 29)), ",2026", ",2026-01-01T00:00:00Z,2026")
	load(f, table.RewriteOptions{}, strings.Replace(text, ",at", ",first,at", 1))
	if cover := want(f, table.StatusOptions{TimeColumn: "at"}).Coverage; cover.ByHour != 2 || cover.ByDay != 46 || cover.Note == "" {
		t.Errorf("got %+v", cover)
	}
}

func TestAFailedRequestNeverPassesForHealth(t *testing.T) {
	f := tabletest.NewFixture(t)
	load(f, table.RewriteOptions{}, dump(monday, 20, hours(0, 48, 29)))
	for n := 1; ; n++ {
		faulty := faultstore.At(f.Store, n, faultstore.Fail)
		if report, err := table.Status(t.Context(), faulty, usual); err == nil && report.Healthy {
			t.Fatalf("request %d: got %+v", n, report)
		}
		if !faulty.Struck() {
			break
		}
	}
}

func TestStatusOfTenThousandPartitionsReadsNoDataFile(t *testing.T) {
	f, start := tabletest.NewFixture(t), monday.AddDate(-2, 0, 0)
	load(f, table.RewriteOptions{PartitionBy: "hour(at)"}, dump(start, 1, hours(0, 10_001, 9_990)))
	watched := faultstore.At(f.Store, 0, faultstore.None)
	counted, began := storage.NewCounter(watched), time.Now()
	report := want(f.On(counted), table.StatusOptions{Window: 10_001 * time.Hour}, "gap:"+start.Add(9_990*time.Hour).Format("2006-01-02T15"))
	t.Logf("%+v in %s", counted.Counts(), time.Since(began))
	if report.Files != 10_000 || report.Coverage.ByHour != 10_001 || len(watched.Ops()) > 20 {
		t.Errorf("%d requests for %d files and %+v", len(watched.Ops()), report.Files, report.Coverage)
	}
	for _, op := range watched.Ops() {
		if op.Writes() || op.Method == "List" || !strings.HasPrefix(op.Name, snapshot.Root) {
			t.Errorf("status made the request %+v", op)
		}
	}
}
