//go:build interop

package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/orcsmith/orcsmith/internal/harness/peers"
	"github.com/orcsmith/orcsmith/internal/testing/s3test"
	"github.com/orcsmith/orcsmith/internal/testing/tabletest"
	"github.com/orcsmith/orcsmith/storage"
	"github.com/orcsmith/orcsmith/table"
)

const (
	sparkLakePartitions = 30
	sparkWriterZone     = "America/Los_Angeles"
	sparkOtherZone      = "Europe/Paris"
)

// sparkLakeEras are the instants, in UTC, around which the partitions' times lie. As the eras are
// far apart, a file whose time bounds are wrong is skipped by a filter that should find it.
var sparkLakeEras = []string{
	"2025-11-02 09:00:00", // the writer's clocks go back
	"2025-03-09 10:00:00", // and forward
	"2025-10-26 08:30:00", // the writer's clocks show the hour that the other zone repeats
	"2025-03-30 09:30:00", // and skips
	"1970-01-01 00:00:00",
	"1970-01-01 08:00:00", // the epoch by the writer's clocks
	"2015-01-01 08:00:00", // ORC's own epoch
	"1967-10-29 09:00:00", // a repeated hour before 1970
	"1900-01-01 08:00:00", // Java's two sets of zone rules part here
	"1883-11-18 20:00:00", // the end of local mean time
	"1582-10-15 08:00:00", // the first Gregorian day
	"1500-03-01 08:00:00", // follows a leap day that is only Julian
	"1066-10-14 12:00:00",
	"0001-01-09 12:00:00",
	"2100-11-07 09:00:00", // past the zone's listed changes
}

// sparkLakeColumns get their values from a row's id, its era, its place n in that era, and the noise h.
// The last is the one that is added later.
var sparkLakeColumns = []struct{ name, spark, trino, value string }{
	{"id", "bigint", "bigint", "id"},
	{"account", "bigint", "bigint", "IF(part > 0 AND h % 50 = 0, NULL, n)"},
	{"seen", "timestamp", "timestamp", "seen"},
	{"born", "date", "date", "date_add(CAST(era AS date), CAST(n DIV 100000 - 5 AS int))"},
	{"clock", "timestamp_ntz", "bigint", "CAST(seen AS timestamp_ntz)"},
	{"flag", "boolean", "boolean", "h % 3 = 0"},
	{"tiny", "tinyint", "tinyint", "h % 256 - 128"},
	{"small", "smallint", "smallint", "elt(CAST(h % 4 + 1 AS int), -32768, 32767, 0, h % 30000)"},
	{"ratio", "float", "real", "elt(CAST(h % 7 + 1 AS int), 'NaN', '-0.0', '0.0', '-Infinity', '1.4E-45', '0.1', h % 1000 / 7)"},
	{"score", "double", "double", "elt(CAST(h % 5 + 1 AS int), 'NaN', '-0.0', '0.0', 'Infinity', h / 7)"},
	{"price", "decimal(5,2)", "decimal(5,2)", "(h % 199999 - 99999) * 0.01"},
	{"wide", "decimal(38,10)", "decimal(38,10)", "concat(IF(h % 2 = 0, '-', ''), elt(CAST(h % 3 + 1 AS int), repeat('9', 28) || '.9999999999', '0.0000000001', h))"},
	{"code", "char(4)", "char(4)", "left('aé c', h % 5)"},
	{"label", "varchar(8)", "varchar(8)", "left('名 😀 pad ', h % 9)"},
	{"raw", "binary", "varbinary", "unhex(left('00FF80C3', h % 5 * 2))"},
	{"visit", "struct<began:timestamp,due:date,steps:array<smallint>>", "row(began timestamp, due date, steps array(smallint))",
		"named_struct('began', seen, 'due', IF(h % 4 = 0, NULL, CAST(era AS date)), 'steps', slice(array(1S, NULL, -3S), 1, CAST(h % 4 AS int)))"},
	{"stops", "array<timestamp>", "array(timestamp)", "slice(array(seen, NULL, era), 1, CAST(h % 4 AS int))"},
	{"marks", "map<string,timestamp>", "map(varchar, timestamp)", "map_filter(map('z', seen, 'a', era, 'm', NULL), (k, v) -> pmod(xxhash64(id, k), 3) > 0)"},
	{"added", "string", "varchar", "concat('note ', h % 10)"},
}

// sparkLakeFilters hold for every reader. Those on bounds come from what each reader sees.
var sparkLakeFilters = []string{
	"account BETWEEN 499000 AND 503000",
	"seen >= TIMESTAMP '2025-11-02 01:30:00' AND seen < TIMESTAMP '2025-11-02 09:00:00'",
	"seen < TIMESTAMP '1970-01-01 00:00:00'",
	"seen >= TIMESTAMP '1200-06-01 00:00:00' AND seen < TIMESTAMP '1300-01-01 00:00:00'",
	"born < DATE '1582-10-15'",
	"born BETWEEN DATE '1066-10-14' AND DATE '1066-10-18'", // Trino shows these dates six days late
	"ratio = 0 AND added IS NULL",
}

func TestOptimizeChangesNoAnswer(t *testing.T) {
	sameZone, otherZone := startSparkSQL(t, sparkWriterZone), startSparkSQL(t, sparkOtherZone)
	bucket := s3test.MinIO(t)
	bucket.Setenv(t)
	server, err := peers.StartTrino(t.Context(), t.TempDir(), bucket.Options.Endpoint)
	tabletest.Check(t, err)
	defer server.Close()

	folder, download := t.TempDir(), t.TempDir()
	writeSparkLake(t, sameZone, folder)
	onDisk, onMinIO := openLake(t, folder), tabletest.NewFixture(t).On(bucket.Store(t, "calls"))
	onDisk.CopyTo(onMinIO.Store)
	originals := onDisk.Files()
	// This Spark has no connector for S3.
	downloadAgain := func() {
		tabletest.Check(t, os.RemoveAll(download))
		onMinIO.CopyTo(openLake(t, download).Store)
	}
	downloadAgain()

	engines := []struct {
		name          string
		disk, objects lakeReader
		before        lakeAnswers
	}{
		{name: "Spark in the writer's zone", disk: sameZone.define(t, "disk", folder), objects: sameZone.define(t, "objects", download)},
		{name: "Spark in another zone", disk: otherZone.define(t, "disk", folder), objects: otherZone.define(t, "objects", download)},
		{name: "Trino", disk: defineInTrino(t, server, "disk", "file://"+folder), objects: defineInTrino(t, server, "objects", bucket.Location("calls"))},
		{name: "orcsmith", disk: queryReader(folder), objects: queryReader(bucket.Location("calls"))},
	}
	for i, engine := range engines {
		t.Run(engine.name+" before", func(t *testing.T) { engines[i].before = askFirst(t, engine.disk) })
	}

	diskReport, objectsReport := optimizeWhole(onDisk), optimizeWhole(onMinIO)
	downloadAgain()
	for _, spark := range []*sparkSQL{sameZone, otherZone} {
		// Spark caches a table's list of files.
		spark.run(t, "REFRESH TABLE disk")
		spark.run(t, "REFRESH TABLE objects")
	}
	for _, engine := range engines {
		t.Run(engine.name+" on disk", func(t *testing.T) { engine.before.wantFrom(t, engine.disk) })
		t.Run(engine.name+" on MinIO", func(t *testing.T) { engine.before.wantFrom(t, engine.objects) })
	}

	wantRollbackRestores(onDisk, diskReport, originals)
	wantRollbackRestores(onMinIO, objectsReport, originals)
}

func openLake(t *testing.T, folder string) tabletest.Fixture {
	store, err := storage.Open(t.Context(), folder, storage.Options{})
	tabletest.Check(t, err)
	return tabletest.NewFixture(t).On(store)
}

func optimizeWhole(lake tabletest.Fixture) (report table.OptimizeReport) {
	location := lake.Store.Location()
	originals := slices.DeleteFunc(lake.Names(""), func(name string) bool { return !strings.HasSuffix(name, ".orc") })
	lake.Must(json.Unmarshal([]byte(mustRun(lake, "optimize", location, "--key", "account", "--bloom", "account,born", "--json")), &report))
	if len(report.Partitions) != sparkLakePartitions {
		lake.Errorf("%s: the report has %d partitions", location, len(report.Partitions))
	}
	for _, partition := range report.Partitions {
		if partition.Status != "optimized" {
			lake.Errorf("%s: %+v", location, partition)
		}
	}
	for _, name := range lake.Names("") {
		if slices.Contains(originals, name) {
			lake.Errorf("%s: %s is still in place", location, name)
		}
	}
	mustRun(lake, "verify", location)
	return report
}

func wantRollbackRestores(lake tabletest.Fixture, report table.OptimizeReport, originals map[string]string) {
	location := lake.Store.Location()
	mustRun(lake, "rollback", location, "--to", fmt.Sprint(report.RollbackTo))
	lake.WantFiles(originals)
	mustRun(lake, "verify", location)
}

// writeSparkLake has Spark fill a table, and change its codec and its columns on the way.
func writeSparkLake(t *testing.T, spark *sparkSQL, folder string) {
	columns, nextID := len(sparkLakeColumns)-1, 0
	spark.create(t, "written", folder, columns)
	insert := func(codec string, firstPartition, partitions, rowsInEach int) {
		var values []string
		for i, c := range sparkLakeColumns[:columns] {
			value := c.value
			if i >= 2 {
				value = fmt.Sprintf("IF(pmod(xxhash64(id, %d), 12) = 0, NULL, %s)", i, value)
			}
			values = append(values, fmt.Sprintf("CAST(%s AS %s)", value, c.spark))
		}
		spark.run(t, "SET spark.sql.orc.compression.codec = "+codec)
		// Times rise with the key through four hours. A tenth of them crowd around the era's own instant.
		// The first partition's highest keys have Julian times, which the sort gathers in its last row group.
		spark.run(t, fmt.Sprintf(`INSERT INTO written SELECT %s, part FROM (
			SELECT *, timestamp_micros(unix_micros(era) + IF(n BETWEEN 450000 AND 550000,
				array(0, 1, -1, 999, -999, -1000, -500000, -1000000, -1000001, -1500000)[h DIV 7 %% 10], (n - 500000) * 14401)) AS seen
			FROM (SELECT *, CAST(IF(part = 0 AND n > 940000, '1200-06-01 12:00:00', array('%s')[part %% %d]) AS timestamp) AS era
			FROM (SELECT id, CAST(%d + id %% %d AS int) AS part, pmod(xxhash64(id, 'n'), 1000000) AS n, pmod(xxhash64(id, 'h'), 1000000007) AS h
			FROM range(%d, %d, 1, 3))))`,
			strings.Join(values, ", "), strings.Join(sparkLakeEras, "', '"), len(sparkLakeEras),
			firstPartition, partitions, nextID, nextID+partitions*rowsInEach))
		nextID += partitions * rowsInEach
	}
	insert("zlib", 0, 1, sparkLakeRowGroup+500)
	insert("zlib", 1, 10, 150)
	insert("snappy", 10, 9, 150)
	added := sparkLakeColumns[columns]
	spark.run(t, fmt.Sprintf("ALTER TABLE written ADD COLUMNS (%s %s)", added.name, added.spark))
	columns++
	insert("zlib", 17, 7, 150)
	insert("snappy", 23, 7, 150)
}

// lakeReader returns the rows that meet a condition, if there is one, as JSON objects.
type lakeReader func(t *testing.T, columns []string, where string) []string

// lakeAnswers are a reader's sorted rows for each condition.
type lakeAnswers map[string][]string

func (read lakeReader) ask(t *testing.T, where string) []string {
	columns := []string{"id", "account", "seen", "born"}
	if where == "" {
		columns = []string{"part"}
		for _, c := range sparkLakeColumns {
			columns = append(columns, c.name)
		}
	}
	return tabletest.Sorted(read(t, columns, where))
}

func askFirst(t *testing.T, read lakeReader) lakeAnswers {
	all := read.ask(t, "")
	answers := lakeAnswers{"": all}
	for _, where := range append(filtersOnBounds(t, all), sparkLakeFilters...) {
		answers[where] = read.ask(t, where)
		if found := len(answers[where]); found == 0 || found >= len(all) {
			t.Errorf("%s tests nothing: it finds %d rows of %d", where, found, len(all))
		}
	}
	return answers
}

func (before lakeAnswers) wantFrom(t *testing.T, read lakeReader) {
	for _, where := range slices.Sorted(maps.Keys(before)) {
		after := read.ask(t, where)
		if !slices.Equal(after, before[where]) && where != "" {
			// Spark and Trino lose rows to some of the originals' time bounds. Such an answer may
			// become the true one, which a condition that no reader can push down gives.
			if slices.Equal(after, read.ask(t, "IF("+where+", id, -1) = id")) {
				t.Logf("%.80s: %d rows became the true %d", where, len(before[where]), len(after))
				continue
			}
		}
		if !slices.Equal(after, before[where]) {
			t.Errorf("%.80s: %d rows became %d\nonly before: %s\nonly after: %s", cmp.Or(where, "all rows"),
				len(before[where]), len(after), someRowsNotIn(before[where], after), someRowsNotIn(after, before[where]))
		}
	}
}

func someRowsNotIn(rows, sorted []string) string {
	rows = slices.DeleteFunc(slices.Clone(rows), func(row string) bool {
		_, found := slices.BinarySearch(sorted, row)
		return found
	})
	return fmt.Sprintf("%d rows\n\t%s", len(rows), strings.Join(rows[:min(len(rows), 10)], "\n\t"))
}

const sparkLakeRowGroup = 10_000

// filtersOnBounds ask for the least and for the greatest values of each partition's row groups once
// they are sorted. They ask apart, since bounds that are shifted still hold one of the two.
func filtersOnBounds(t *testing.T, all []string) (filters []string) {
	type row struct {
		Part       json.Number
		Account    int64
		Seen, Born string
	}
	partitions := map[json.Number][]row{}
	for _, text := range all {
		var r row
		tabletest.Check(t, json.Unmarshal([]byte(text), &r))
		partitions[r.Part] = append(partitions[r.Part], r)
	}
	if len(partitions) != sparkLakePartitions {
		t.Fatalf("found %d partitions", len(partitions))
	}
	for _, c := range []struct {
		name, literal string
		value         func(row) string
	}{
		// Padded keys sort as text does, and a null key is empty.
		{"account", "%s", func(r row) string { return strings.TrimPrefix(fmt.Sprintf("%7d", r.Account), "      0") }},
		{"seen", "TIMESTAMP '%s'", func(r row) string { return r.Seen }},
		{"born", "DATE '%s'", func(r row) string { return r.Born }},
	} {
		var least, greatest []string
		for _, part := range slices.Sorted(maps.Keys(partitions)) {
			slices.SortStableFunc(partitions[part], func(a, b row) int { return cmp.Compare(a.Account, b.Account) })
			for group := range slices.Chunk(partitions[part], sparkLakeRowGroup) {
				var values []string
				for _, r := range group {
					if value := c.value(r); value != "" {
						values = append(values, value)
					}
				}
				least = append(least, fmt.Sprintf(c.literal, slices.Min(values)))
				greatest = append(greatest, fmt.Sprintf(c.literal, slices.Max(values)))
			}
		}
		for _, bounds := range [][]string{least, greatest} {
			filters = append(filters, fmt.Sprintf("%s IN (%s)", c.name, strings.Join(bounds, ", ")))
		}
	}
	return filters
}

func selectFrom(name string, columns []string, where string) string {
	return fmt.Sprintf("SELECT %s FROM %s WHERE %s", strings.Join(columns, ", "), name, cmp.Or(where, "true"))
}

func queryReader(location string) lakeReader {
	return func(t *testing.T, columns []string, where string) []string {
		args := []string{"query", location, "--format", "json", "--select", strings.Join(columns, ",")}
		if where != "" {
			args = append(args, "--where", where)
		}
		return slices.Collect(strings.Lines(mustRun(t, args...)))
	}
}

func defineInTrino(t *testing.T, server *peers.Trino, name, location string) lakeReader {
	var definitions []string
	for _, c := range sparkLakeColumns {
		definitions = append(definitions, c.name+" "+c.trino)
	}
	trino := trinoSession{t, server}
	trino.query("CREATE TABLE %s (%s, part int) WITH (format = 'ORC', partitioned_by = ARRAY['part'], external_location = '%s')",
		name, strings.Join(definitions, ", "), location)
	trino.query("CALL system.sync_partition_metadata('lake', '%s', 'FULL')", name)
	return func(t *testing.T, columns []string, where string) (rows []string) {
		for _, values := range (trinoSession{t, server}).query("%s", selectFrom(name, columns, where)).Rows {
			row := map[string]any{}
			for i, value := range values {
				row[columns[i]] = value
			}
			text, err := json.Marshal(row)
			tabletest.Check(t, err)
			rows = append(rows, string(text))
		}
		return rows
	}
}

// sparkSQL is a session that lasts as long as its test, because a start is slow.
type sparkSQL struct {
	statements io.Writer
	replies    *json.Decoder
	log        string
}

// startSparkSQL does not wait for the session to be up.
func startSparkSQL(t *testing.T, zone string) *sparkSQL {
	in, err := peers.Find(peers.Main)
	tabletest.Check(t, err)
	script, err := filepath.Abs(filepath.Join("testdata", "spark_sql.py"))
	tabletest.Check(t, err)
	python := in.Command(t.Context(), "python", script, zone)
	python.Dir = t.TempDir()
	log, err := os.Create(filepath.Join(python.Dir, "log"))
	tabletest.Check(t, err)
	defer log.Close()
	python.Stderr = log
	statements, err := python.StdinPipe()
	tabletest.Check(t, err)
	replies, err := python.StdoutPipe()
	tabletest.Check(t, err)
	// At the end of its input, the script stops Spark.
	python.Cancel = statements.Close
	tabletest.Check(t, python.Start())
	t.Cleanup(func() { _ = python.Wait() })
	return &sparkSQL{statements, json.NewDecoder(replies), log.Name()}
}

func (s *sparkSQL) run(t *testing.T, statement string) []string {
	t.Helper()
	var reply struct {
		Rows  []string
		Error string
	}
	if err := cmp.Or(json.NewEncoder(s.statements).Encode(statement), s.replies.Decode(&reply)); err != nil {
		log, _ := os.ReadFile(s.log)
		t.Fatalf("%v, in: %s\n%s", err, statement, log)
	}
	if reply.Error != "" {
		t.Fatalf("%s, in: %s", reply.Error, statement)
	}
	return reply.Rows
}

func (s *sparkSQL) create(t *testing.T, name, folder string, columns int) {
	var definitions []string
	for _, c := range sparkLakeColumns[:columns] {
		definitions = append(definitions, c.name+" "+c.spark)
	}
	s.run(t, fmt.Sprintf("CREATE TABLE %s (%s, part int) USING ORC PARTITIONED BY (part) LOCATION 'file://%s'", name, strings.Join(definitions, ", "), folder))
}

func (s *sparkSQL) define(t *testing.T, name, folder string) lakeReader {
	s.create(t, name, folder, len(sparkLakeColumns))
	s.run(t, "MSCK REPAIR TABLE "+name)
	return func(t *testing.T, columns []string, where string) []string {
		return s.run(t, selectFrom(name, columns, where))
	}
}
