//go:build interop

package spark_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/orc/meta"
	"github.com/orcsmith/orcsmith/internal/testing/columntest"
	"github.com/orcsmith/orcsmith/internal/testing/enginetest"
	"github.com/orcsmith/orcsmith/internal/testing/orctest"
	"github.com/orcsmith/orcsmith/internal/testing/tabletest"
	"github.com/orcsmith/orcsmith/orcwriter"
	"github.com/orcsmith/orcsmith/storage"
	"github.com/orcsmith/orcsmith/table"
)

var route = enginetest.Route{Micros: true, Derived: true}

func (s session) compare(b *enginetest.Table, route enginetest.Route, dialect enginetest.Dialect, filters int) {
	s.Helper()
	for _, f := range b.Filters(route, s.seed, filters) {
		if got, want := s.digest(b.Name, f.SQL(dialect)), b.Digest(s, route, f); got != want {
			s.Errorf("%s where %s: got %v, want %v", b.Name, f, got, want)
		}
	}
	some := b.SomeRows()
	b.EqualRows(s, route, some, s.query("SELECT "+dialect.Names(b.Columns(route))+" FROM "+b.Name+" WHERE "+some.SQL(dialect)).Rows)
}

func randomFilters(s session) {
	s.set("spark.sql.timestampType", "TIMESTAMP_NTZ")
	dialect := enginetest.Spark
	dialect.Instant = "TIMESTAMP_LTZ '%sZ'"
	for kind, filters := range map[string]int{enginetest.AllTypes: 28, enginetest.Zoned: 12, enginetest.Widened: 20, enginetest.Lake: 8, enginetest.Lookup: 10, enginetest.Empty: 1} {
		s.compare(s.table(kind), route, dialect, filters)
	}
}

func deletedRows(s session) {
	s.set("spark.sql.timestampType", "TIMESTAMP_NTZ")
	for _, kind := range []string{enginetest.Merged, enginetest.MergedLookup} {
		s.compare(s.table(kind), route, enginetest.Spark, 6)
		s.table(kind).WantLiveTotals(s, kind, s.rows)
	}
	s.wantPart("EXPLAIN COST SELECT id FROM merged", "rowCount=6.85E+4")
	b := enginetest.Build(s, enginetest.MergedLookup, nil)
	s.serve(b)
	b.CompactAndTravel(s, b.Name, s.rows)
}

func changeEvents(s session) {
	s.set("spark.sql.timestampType", "TIMESTAMP_NTZ")
	for _, f := range enginetest.BuildFollowers(s, s.TempDir(), s.seed) {
		s.serve(f.Table)
		f.WantSourceRows(s, enginetest.Spark, f.Name, s.rows)
	}
}

// The session's zone is neither the JVM's nor the table's.
func timesInASessionsZone(s session) {
	s.set("spark.sql.session.timeZone", "Asia/Kathmandu")
	dialect := enginetest.Spark
	dialect.Timestamp = "TIMESTAMP '%s'"
	for _, kind := range []string{enginetest.AllTypes, enginetest.Zoned, enginetest.Widened} {
		b, times := s.table(kind), route
		for _, f := range b.Columns(route)[1:] {
			if f.Type.Layout() != column.LayoutTime && f.Type.Kind != column.Struct {
				times.Without = append(times.Without, f.Name)
			}
		}
		s.compare(b, times, dialect, 6)
	}
}

// wantAsUnpushed checks filters against Spark's own tests of every row.
func (s session) wantAsUnpushed(from string, filters ...string) {
	s.Helper()
	var sums []string
	for _, f := range filters {
		sums = append(sums, "count_if("+f+"), sum(if("+f+", id, NULL))")
	}
	all := s.query("SELECT " + strings.Join(sums, ", ") + " FROM " + from).Rows[0]
	for i, f := range filters {
		if got, want := s.digest(from, f), enginetest.ParseDigest(s, all[2*i:]); got != want {
			s.Errorf("%.300s: got %v, want %v", f, got, want)
		}
	}
}

// Each time has a file of its own, so a filter that is too narrow loses it.
func changesOfTheClocks(s session) {
	var rows []string
	for _, day := range []string{"2026-03-29", "2026-10-25"} {
		for _, clock := range []string{"00:30", "01:10", "01:30", "01:50", "02:10", "02:30", "02:50", "03:30"} {
			rows = append(rows, fmt.Sprintf("%d|%d|%s %s:00", 1<<len(rows), len(rows), day, clock))
		}
	}
	s.serve(s.write("times", "part", columntest.Batch(s, "struct<id:bigint,part:int,at:timestamp>", rows...)))
	s.set("spark.sql.session.timeZone", "Europe/London")
	s.want("SELECT at FROM times WHERE part IN (0, 2, 5, 10, 13) ORDER BY part",
		"2026-03-29T00:30:00Z; 2026-03-29T02:30:00+01:00; 2026-03-29T02:30:00+01:00; 2026-10-25T01:30:00+01:00; 2026-10-25T02:30:00Z")
	var filters []string
	for _, instant := range []string{"2026-03-29 01:30", "2026-10-25 01:30"} {
		for _, test := range []string{"at = %s", "at != %s", "at < %s", "at > %s"} {
			filters = append(filters, fmt.Sprintf(test, "TIMESTAMP '"+instant+":00Z'"))
		}
	}
	s.wantAsUnpushed("times", append(filters, "at = TIMESTAMP '2026-10-25 00:30:00Z'")...)
}

func filtersWithNoTranslation(s session) {
	var keys []string
	for k := range 250 {
		keys = append(keys, fmt.Sprint("k = ", k*1000))
	}
	filters := []string{
		"NOT (k < 200000 AND i32 % 2 = 0)", "NOT (k < 200000 OR length(txt) = 2)", "NOT (k < 200000 AND point.x > 0)",
		"NOT (txt <=> 'Al')", "txt LIKE '%l' OR NOT note LIKE '%a%'", "k IN (10, NULL) OR i8 NOT IN (0, NULL)",
		"coalesce(flag, i8 > 0) AND i16 < i32", "txt > CAST(X'C3' AS STRING)", "born < DATE '-0044-03-15' OR NOT flag",
		strings.Join(keys, " OR "),
	}
	if strings.HasPrefix(s.spark.Version, "4.") {
		filters = append(filters, "txt = 'IT\\'S' COLLATE UTF8_LCASE")
	}
	s.wantAsUnpushed(enginetest.AllTypes, filters...)
}

func (s session) folder() (storage.Store, string) {
	dir := s.TempDir()
	store, err := storage.Open(s.Context(), dir, storage.Options{})
	tabletest.Check(s, err)
	return store, dir
}

// write makes a table with the key id, from a load for each batch.
func (s session) write(name, partitionBy string, loads ...*column.Batch) *enginetest.Table {
	store, _ := s.folder()
	for _, rows := range loads {
		_, err := table.Write(s.Context(), store, table.Batches(rows), table.RewriteOptions{Mode: table.Append, Key: "id", PartitionBy: partitionBy})
		tabletest.Check(s, err)
	}
	return &enginetest.Table{Name: name, Store: store}
}

func partitionsOfEachType(s session) {
	rows := columntest.Batch(s, "struct<b:boolean,t:tinyint,s:smallint,i:int,l:bigint,n:decimal(20,2),d:date,at:timestamp,id:bigint>",
		"true|-8|300|70000|9007199254740993|-1.5|1500-02-28|1969-12-31 23:59:58.5|1", "NULL|NULL|NULL|NULL|NULL|NULL|NULL|NULL|2")
	s.serve(s.write("parts", "b,t,s,i,l,n,d,at", rows), s.write("hours", "hour(at)", rows))
	s.set("spark.sql.session.timeZone", "Asia/Tokyo")
	s.want("SELECT * FROM parts ORDER BY id",
		"1 | true | -8 | 300 | 70000 | 9007199254740993 | -1.50 | 1500-02-28 | 1969-12-31T23:59:58.5+09:00; 2"+strings.Repeat(" | <nil>", 8))
	s.want("SELECT id FROM parts WHERE at = '1969-12-31 23:59:58.5' AND n < 0", "1")
	s.want("SELECT hour FROM hours WHERE hour > '1969'", "1969-12-31-23")
}

// Spark writes in the JVM's zone, and in the Julian calendar before 1582.
func filesOfSparksOwn(s session) {
	store, dir := s.folder()
	s.set("spark.sql.session.timeZone", "America/Los_Angeles")
	for i, columns := range []string{
		"DATE '1000-03-01' d, TIMESTAMP '1500-02-28 12:00:00.25' at, array(named_struct('A', 1, 'f', 0.1F, 'on', DATE '0001-01-01'), NULL) list, map('k', 7) m",
		"DATE '2026-03-02' d, TIMESTAMP '2026-07-01 10:00:00' at, array(named_struct('a', 2.5, 'f', 1D, 'on', TIMESTAMP '1969-07-20 20:17:40.5', 'more', array('x'))) list, map('k', 0.5D) m",
	} {
		out := s.TempDir()
		s.query(fmt.Sprintf("INSERT OVERWRITE DIRECTORY '%s' USING orc SELECT %d id, %s", out, i, columns))
		files, _ := filepath.Glob(filepath.Join(out, "*.orc"))
		tabletest.Check(s, os.Rename(files[0], filepath.Join(dir, fmt.Sprintf("part:%d.orc", i))))
	}
	tabletest.Index(s, store, table.IndexOptions{})
	s.serve(&enginetest.Table{Name: "lake", Store: store})
	s.set("spark.sql.session.timeZone", "UTC")
	s.want("SELECT * FROM lake ORDER BY id",
		"0 | 1000-03-01 | 1500-02-28T12:00:00.25Z | [[1.0 0.1 0001-01-01T00:00:00Z <nil>] <nil>] | [[k 7.0]]; "+
			"1 | 2026-03-02 | 2026-07-01T10:00:00Z | [[2.5 1.0 1969-07-20T20:17:40.5Z [x]]] | [[k 0.5]]")
	s.want("SELECT list.more, list.f FROM lake WHERE d < '1000-03-02'", "[<nil> <nil>] | [0.1 <nil>]")
}

func aStripeWithNoZone(s session) {
	file := orctest.Write(s, orcwriter.Options{}, columntest.Batch(s, "struct<at:timestamp>", "2026-07-01 10:00:00"))
	store, _ := s.folder()
	unzone := orctest.Edit{Stripe: func(footer *meta.StripeFooter, _ [][]byte) { footer.Timezone = "" }}
	tabletest.Check(s, store.Put(s.Context(), "old.orc", unzone.Apply(s, file)))
	tabletest.Index(s, store, table.IndexOptions{})
	s.serve(&enginetest.Table{Name: "old", Store: store})
	s.want("SELECT * FROM old", "2026-07-01T10:00:00Z")
}

func rareTypes(s session) {
	first := columntest.Batch(s, "struct<id:bigint,`a.b ``c`:char(3),zero:double>", "1|x|0", "2|y|-0")
	second := columntest.Batch(s, "struct<id:bigint,`a.b ``c`:string>", "3|x")
	unions := column.NewBatch(columntest.Schema(s, "struct<id:bigint,u:uniontype<int,string>>"))
	unions.Len, unions.Columns[1].Tags = 2, []uint8{0, 1}
	choices := columntest.Batch(s, "struct<id:bigint,a:int,b:string>", "1|7|NULL", "2|NULL|seven").Columns
	unions.Columns[0], unions.Columns[1].Children = choices[0], slices.Clone(choices[1:])
	unions.Columns[1].Extend(2)
	store, _ := s.folder()
	tabletest.Put(s, store, "1.orc", first)
	tabletest.Put(s, store, "2.orc", second)
	tabletest.Index(s, store, table.IndexOptions{})
	s.serve(&enginetest.Table{Name: "Odd", Store: store}, s.write("unions", "none", unions))
	s.want("SELECT * FROM odd ORDER BY id", "1 | x   | 0.0; 2 | y   | -0.0; 3 | x | <nil>")
	s.want("SELECT id FROM odd WHERE `a.b ``c` = 'x  '", "1")
	s.want("SELECT u FROM unions ORDER BY id", "[0 7 <nil>]; [1 <nil> seven]")
}
