package optimize_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/orc/decode"
	"github.com/orcsmith/orcsmith/internal/orc/meta"
	"github.com/orcsmith/orcsmith/internal/testing/columntest"
	"github.com/orcsmith/orcsmith/internal/testing/orctest"
	"github.com/orcsmith/orcsmith/internal/testing/tabletest"
	"github.com/orcsmith/orcsmith/orcwriter"
	"github.com/orcsmith/orcsmith/table"
)

const timesSchema = "struct<id:int,at:timestamp,on:date>"

// asWrittenBy returns a file whose stored numbers are those of the rows, but which declares another origin.
func asWrittenBy(t *testing.T, writer meta.Writer, calendar meta.Calendar, zones []string, rows ...string) []byte {
	batch, stripe := columntest.Batch(t, timesSchema, rows...), 0
	return orctest.Edit{
		Tail: func(script *meta.PostScript, footer *meta.Footer) {
			// Readers ignore the time statistics of so early a writer, and these no longer fit.
			footer.Writer, footer.Calendar, script.WriterVersion = writer, calendar, 5
		},
		Stripe: func(footer *meta.StripeFooter, _ [][]byte) { footer.Timezone, stripe = zones[stripe], stripe+1 },
	}.Apply(t, orctest.Write(t, orcwriter.Options{Compression: orcwriter.None}, slices.Repeat([]*column.Batch{batch}, len(zones))...))
}

// origins describes what each file declares, in order.
func origins(f tabletest.Fixture) (all []string) {
	for name, content := range f.Files() {
		file, err := decode.Open(name, strings.NewReader(content), int64(len(content)))
		f.Must(err)
		stripe, err := file.Stripe(0)
		f.Must(err)
		all = append(all, fmt.Sprintf("%v %q %v", file.Layout.Schema, stripe.Footer.Timezone, file.Layout.Calendar))
	}
	return tabletest.Sorted(all)
}

func TestEachFileKeepsItsZoneAndCalendar(t *testing.T) {
	rows := []string{"1|0001-01-01 00:00:00|0001-01-01", "2|1582-10-10 12:00:00|1582-10-10", "3|1883-01-01 00:00:00.5|1000-03-01", "4|1960-06-01 00:00:00.25|NULL", "5|NULL|2026-01-01"}
	// These cover both passes through the hour that London and New York repeat.
	for hour := range 24 * 9 {
		rows = append(rows, fmt.Sprintf("%d|2026-%s %02d:30:00|2026-10-25", 10+hour, []string{"10-24", "10-25", "10-26", "10-31", "11-01", "11-02", "03-08", "03-28", "03-29"}[hour/24], hour%24))
	}
	f := tabletest.NewFixture(t)
	for i, zone := range []string{"Europe/London", "America/New_York", "PST", "GMT+05:30", "", "UTC"} {
		for j, calendar := range []meta.Calendar{meta.CalendarHybrid, meta.CalendarProleptic} {
			for _, twin := range []string{"a", "b"} {
				f.Must(f.Store.Put(t.Context(), fmt.Sprintf("%d-%d-%s.orc", i, j, twin), asWrittenBy(t, meta.WriterJava, calendar, []string{zone}, rows...)))
			}
		}
	}
	listed, declared := f.ListedRows(), slices.Compact(origins(f))
	wantStatuses(t, f.Optimize(table.OptimizeOptions{Key: "at"}), "optimized")
	columntest.EqualRows(t, f.ListedRows(), listed)
	columntest.EqualRows(t, origins(f), declared)
	f.WantSound()
	for _, where := range []string{"at < '0001-01-02'", "at > '2026-11-02 22:00'", "at = '2026-10-25 01:30'", `"on" < '1582-10-15'`} {
		before, _ := f.Query(1, where)
		after, _ := f.Query(0, where)
		if columntest.EqualRows(t, after, before); len(before) == 0 {
			t.Errorf("no row has %s", where)
		}
	}
}

func TestFilesThatCannotBeCopiedExactlyStay(t *testing.T) {
	const row = "1|2026-01-01 00:00:00|2026-01-01"
	for words, file := range map[string][]byte{
		"Asia/Tokyo":          asWrittenBy(t, meta.WriterJava, meta.CalendarHybrid, []string{"UTC", "Asia/Tokyo"}, row),
		"before 1900":         asWrittenBy(t, meta.WriterCPP, meta.CalendarUnknown, []string{"Europe/Paris"}, "1|1800-01-01 00:00:00|NULL"),
		"below a millisecond": asWrittenBy(t, meta.WriterTrino, meta.CalendarUnknown, []string{"UTC"}, "1|1960-01-01 00:00:00.000005|NULL"),
	} {
		f := tabletest.NewFixture(t)
		f.Must(f.Store.Put(t.Context(), "a.orc", file))
		files := f.Files()
		report, warnings := warned(f, table.OptimizeOptions{})
		wantStatuses(t, report, "left alone")
		wantWords(t, warnings, words)
		f.WantFiles(files)
	}
}

func TestEachSchemaKeepsFilesOfItsOwn(t *testing.T) {
	f := tabletest.NewFixture(t)
	put := func(name, schema string, metadata map[string][]byte, rows ...string) {
		f.Must(f.Store.Put(t.Context(), name, orctest.Write(t, orcwriter.Options{Compression: orcwriter.None, Metadata: metadata}, columntest.Batch(t, schema, rows...))))
	}
	for _, twin := range []string{"a", "b"} {
		metadata := map[string][]byte{"engine": []byte("4.1"), "query": []byte(twin)}
		put("day=1/1"+twin, "struct<ID:smallint,day:string>", metadata, "2|x", "1|y")
		put("day=1/2"+twin, "struct<id:bigint,note:string>", metadata, "4|x", "3|y")
		put("day=1/3"+twin, "struct<other:int>", metadata, "6", "5")
	}
	put("day=1/empty", "struct<other:int>", nil)
	listed := f.ListedRows()
	report := f.Optimize(table.OptimizeOptions{Key: "id"})
	if columntest.EqualRows(t, f.ListedRows(), listed); report.Partitions[0].FilesAfter != 3 {
		t.Errorf("got %+v", report)
	}
	columntest.EqualRows(t, origins(f), []string{`struct<ID:smallint,day:string> "UTC" 2`, `struct<id:bigint,note:string> "UTC" 2`, `struct<other:int> "UTC" 2`})
	for name, content := range f.Files() {
		file, err := decode.Open(name, strings.NewReader(content), int64(len(content)))
		if f.Must(err); len(file.UserMetadata()) != 1 || string(file.UserMetadata()["engine"]) != "4.1" {
			t.Errorf("%s has the metadata %q", name, file.UserMetadata())
		}
	}
	if index := f.Index(); index.Snapshot != 0 {
		t.Errorf("the index was not current: %+v", index)
	}
}

func TestApacheExamplesKeepTheirRows(t *testing.T) {
	for _, example := range orctest.Examples(t) {
		data, err := os.ReadFile(example)
		if tabletest.Check(t, err); len(data) == 0 || len(data) > 1<<20 || strings.Contains(example, "demo-") {
			continue
		}
		t.Run(filepath.Base(example), func(t *testing.T) {
			f := tabletest.NewFixture(t)
			f.Must(f.Store.Put(t.Context(), "a", data))
			f.Must(f.Store.Put(t.Context(), "b", data))
			listed := f.ListedRows()
			p := f.Optimize(table.OptimizeOptions{}).Partitions[0]
			if t.Log(p.Status, p.Reason); p.Status == "optimized" {
				f.WantSound()
			} else if p.Status != "left alone" && p.Status != "no gain" {
				t.Errorf("got %+v", p)
			}
			columntest.EqualRows(t, f.ListedRows(), listed)
		})
	}
}
