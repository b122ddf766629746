//go:build interop && unix

package main

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"

	"testing"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/orc/meta"
	"github.com/orcsmith/orcsmith/internal/testing/columntest"
	"github.com/orcsmith/orcsmith/internal/testing/orctest"
	"github.com/orcsmith/orcsmith/internal/testing/tabletest"
	"github.com/orcsmith/orcsmith/orcwriter"
	"github.com/orcsmith/orcsmith/storage"
	"github.com/orcsmith/orcsmith/table"
)

// makeOddTables makes the tables that try Trino's connector where the engines' shared kit does not.
func makeOddTables(t *testing.T, folder string) {
	tableFromCSV(t, filepath.Join(folder, "MixedCase"), "Id,\"It's \"\"Odd\"\"\"\n1,a\n2,b\n", "--key", "Id")
	tableFromCSV(t, filepath.Join(folder, "nightly"), "id\n1\n", "--key", "id")
	loadBatch(t, filepath.Join(folder, "parted"),
		columntest.Batch(t, "struct<id:int,flag:boolean,n:smallint,price:decimal(20,2),code:char(3),born:date,at:timestamp>",
			"1|true|-7|-0.50|a|1500-02-28|1969-07-20 20:17:40.000000123", "2|NULL|NULL|NULL|NULL|NULL|NULL"),
		"--key", "id", "--partition-by", "flag,n,price,code,born,at,month(at)")
	adopt := func(table string, files ...[]byte) {
		tabletest.Check(t, os.Mkdir(filepath.Join(folder, table), 0o755))
		for i, file := range files {
			tabletest.Check(t, os.WriteFile(filepath.Join(folder, table, fmt.Sprint(i, ".orc")), file, 0o644))
		}
		mustRun(t, "index", filepath.Join(folder, table))
	}
	adopt("early", earlyTimeFiles(t)...)
	adopt("nested", nestedFiles(t)...)
	adopt("choices", randomFile(t, 10, "struct<id:int,u:uniontype<int,string>>"))
	adopt("twins", orctest.Write(t, orcwriter.Options{}, columntest.Batch(t, "struct<a:int,A:int>", "1|2")))
}

// earlyTimeFiles store the same numbers, but declare different writers, calendars and zones.
func earlyTimeFiles(t *testing.T) (files [][]byte) {
	var rows []string
	for _, at := range []string{
		"0004-03-01 00:00:00", "1000-03-05 12:00:00.000001", "1582-10-10 12:00:00", "1883-01-01 00:00:00.5", "1960-06-01 00:00:00.000999999",
		"1969-12-31 20:00:00.000000001", "1969-12-31 23:59:59.0001", "1970-01-01 03:00:00.000001", "2026-07-01 01:30:00.000001",
	} {
		rows = append(rows, at+"|"+at+"|"+at[:10])
	}
	batch := columntest.Batch(t, "struct<at:timestamp,instant:timestamp with local time zone,born:date>", append(rows, "NULL|NULL|NULL")...)
	file := orctest.Write(t, orcwriter.Options{}, batch, batch, batch, batch, batch)
	for _, origin := range []meta.Footer{
		{Writer: meta.WriterJava}, {Writer: meta.WriterJava, Calendar: meta.CalendarProleptic}, {Writer: meta.WriterTrino},
		{Writer: meta.WriterOrcsmith, Calendar: meta.CalendarHybrid},
	} {
		zones := []string{"UTC", "Europe/London", "Asia/Tokyo", "PST", ""}
		files = append(files, orctest.Edit{
			Tail: func(script *meta.PostScript, footer *meta.Footer) {
				// Readers ignore the time statistics of so early a version, and these no longer fit.
				footer.Writer, footer.Calendar, script.WriterVersion = origin.Writer, origin.Calendar, 5
			},
			Stripe: func(footer *meta.StripeFooter, _ [][]byte) { footer.Timezone, zones = zones[0], zones[1:] },
		}.Apply(t, file))
	}
	return files
}

// nestedFiles differ in the types, the order, the case and the presence of members.
func nestedFiles(t *testing.T) [][]byte {
	return [][]byte{
		randomFile(t, 1500, "struct<s:struct<N:smallint,`a \"b\"`:char(1200),gone:boolean>,l:array<struct<n:int>>,m:map<int,array<tinyint>>>"),
		randomFile(t, 1500, "struct<s:struct<added:int,`a \"b\"`:string,n:bigint>,l:array<struct<n:decimal(14,2),more:int>>,m:map<bigint,array<int>>>"),
	}
}

func randomFile(t *testing.T, rows int, schema string) []byte {
	return orctest.Write(t, orcwriter.Options{}, columntest.RandomBatch(rand.New(rand.NewPCG(1, 2)), columntest.Schema(t, schema), rows))
}

func (c connectorSession) list() {
	c.wantRows("SHOW SCHEMAS FROM hadoop", `[["default"],["information_schema"]]`)
	c.wantRows("SHOW TABLES FROM hadoop.default LIKE '%i%e%'", `[["choices"],["mixedcase"],["widened"],["widened_for_iceberg"]]`)
	c.wantRows("DESCRIBE hadoop.default.MixedCase", `[["id","bigint","",""],["it's \"odd\"","varchar","",""]]`)
	c.wantRows(`SELECT ID FROM hadoop.default.MIXEDCASE WHERE "It's ""Odd""" = 'b'`, "[[2]]")
	c.wantRows("SELECT table_name, data_type FROM hadoop.information_schema.columns WHERE column_name IN ('a', 'day', 'month') ORDER BY 1",
		`[["parted","varchar"],["zoned","date"]]`)
	c.wantError("SELECT * FROM hadoop.default.twins", `Trino cannot declare column "A" of table twins`)
	c.wantError("SELECT * FROM hadoop.default.absent", "line 1:15: Table 'hadoop.default.absent' does not exist")
	c.wantError("SELECT * FROM hadoop.other.nightly", "line 1:15: Schema 'other' does not exist")
}

func (c connectorSession) readPartitions() {
	c.wantRows("SELECT * FROM hadoop.default.parted ORDER BY id",
		`[[1,true,-7,"-0.50","a  ","1500-02-28","1969-07-20 20:17:40.000000123","1969-07"],[2,null,null,null,null,null,null,null]]`)
	c.wantRows("SELECT month, count(*) FROM hadoop.default.parted WHERE month = '1969-07' AND code = 'a' GROUP BY 1", `[["1969-07",1]]`)
}

func (c connectorSession) readEarlyTimes() {
	c.wantOurRows("early", "at, CAST(instant AS timestamp(9)), born")
}

func (c connectorSession) readNested() {
	c.wantOurRows("nested", "s, l, map_entries(m)")
	want := c.query("SELECT count_if(s.n > 0) FROM hadoop.default.nested").Rows[0]
	c.wantRows("SELECT count(*) FROM hadoop.default.nested WHERE s.n > 0", fmt.Sprintf("[[%s]]", want[0]))
	c.wantRows("SELECT count(*) FROM hadoop.default.choices WHERE id IS NULL OR id % 1 = 0", "[[10]]")
	c.wantError("SELECT u FROM hadoop.default.choices", "Trino's ORC reader misreads a uniontype")
}

// wantOurRows compares a table of the folder, in which no order is kept, with our own scan.
func (c connectorSession) wantOurRows(name, columns string) {
	store, err := storage.Open(c.Context(), filepath.Join(c.folder, name), storage.Options{})
	tabletest.Check(c, err)
	scan, err := tabletest.Open(c, store).Scan(c.Context(), table.Query{})
	tabletest.Check(c, err)
	var want []string
	for batch, err := range scan.Batches() {
		tabletest.Check(c, err)
		want = append(want, columntest.Rows(batch)...)
	}
	got := column.NewBatch(scan.Schema())
	for _, row := range c.query("SELECT %s FROM hadoop.default.%s", columns, name).Rows {
		for i, value := range row {
			c.appendValue(got.Columns[i], value)
		}
		got.Len++
	}
	columntest.EqualRows(c, tabletest.Sorted(columntest.Rows(got)), tabletest.Sorted(want))
}
