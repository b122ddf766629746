//go:build interop

package main

import (
	"encoding/base64"
	"encoding/csv"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/harness/peers"
	"github.com/orcsmith/orcsmith/internal/testing/columntest"
	"github.com/orcsmith/orcsmith/internal/testing/tabletest"
	"github.com/orcsmith/orcsmith/internal/value/widen"
)

// TestTrino is run by scripts/check-trino.sh.
func TestTrino(t *testing.T) {
	if _, err := peers.Find(peers.TrinoServer); err != nil {
		t.Skip(err)
	}
	server, err := peers.StartTrino(t.Context(), t.TempDir(), "")
	if err != nil {
		t.Fatal(err)
	}
	defer server.Close()
	t.Run("every type", func(t *testing.T) { trinoSession{t, server}.readEveryType() })
	t.Run("refresh", func(t *testing.T) { trinoSession{t, server}.refresh() })
	t.Run("schema changes", func(t *testing.T) { trinoSession{t, server}.readSchemaChanges() })
	t.Run("recurring values", func(t *testing.T) { trinoSession{t, server}.readRecurringValues() })
	t.Run("call records", func(t *testing.T) { trinoSession{t, server}.readCallRecords("scan", "imsi", "iccid") })
	t.Run("lookup layout", func(t *testing.T) { trinoSession{t, server}.readCallRecords("lookup", "msisdn") })
}

type trinoSession struct {
	*testing.T
	server *peers.Trino
}

func (t trinoSession) query(format string, args ...any) *peers.TrinoResult {
	t.Helper()
	result, err := t.server.Query(t.Context(), fmt.Sprintf(format, args...))
	if err != nil {
		t.Fatal(err)
	}
	return result
}

// register makes the table known as an external table and as an export, and
// returns both names.
func (t trinoSession) register(table string) []string {
	for statement := range strings.SplitSeq(strings.TrimSpace(mustRun(t, "inspect", table, "--ddl", "trino")), ";\n") {
		t.query("%s", statement)
	}
	t.export(table)
	return []string{"hive.lake." + filepath.Base(table), "iceberg.lake." + filepath.Base(table)}
}

func (t trinoSession) export(table string) {
	metadata := strings.TrimSpace(mustRun(t, "export", "iceberg", table))
	t.query("CALL iceberg.system.register_table('lake', '%s', 'file://%s/_orcsmith/iceberg', '%s')", filepath.Base(table), table, filepath.Base(metadata))
}

// refresh follows the nightly steps of docs/trino.md.
func (t trinoSession) refresh() {
	const schema = "struct<id:int,at:timestamp>"
	table := filepath.Join(t.TempDir(), "nightly")
	loadBatch(t.T, table, columntest.Batch(t, schema, "1|2026-03-02 10:00:00"), "--key", "id", "--partition-by", "day(at)")
	names := t.register(table)
	loadBatch(t.T, table, columntest.Batch(t, schema, "2|2026-03-03 10:00:00"), "--append")
	t.query("CALL hive.system.sync_partition_metadata('lake', 'nightly', 'FULL', false)")
	t.query("CALL iceberg.system.unregister_table('lake', 'nightly')")
	t.export(table)
	for _, name := range names {
		if rows := t.query("SELECT id FROM %s", name).Rows; len(rows) != 2 {
			t.Errorf("%s has the rows %v, want both nights'", name, rows)
		}
	}
}

func TestTrinoSyncsFoldersTwice(t *testing.T) {
	server, err := peers.StartTrino(t.Context(), t.TempDir(), "")
	tabletest.Check(t, err)
	defer server.Close()
	trino := trinoSession{t, server}
	table := tableFromCSV(t, filepath.Join(t.TempDir(), "odd"), "id,Region\n1,North\n2,<a|b>\n3,x:y z\n", "--key", "id", "--partition-by", "Region")
	name := trino.register(table)[0]
	tableFromCSV(t, table, "id,Region\n4,<a|b>\n5,new|one\n", "--append")
	trino.query("CALL hive.system.sync_partition_metadata('lake', 'odd', 'FULL', false)")
	got := fmt.Sprint(trino.query("SELECT region FROM %s ORDER BY id", name).Rows)
	if want := "[[North] [<a|b>] [x:y z] [<a|b>] [new|one]]"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func (t trinoSession) readEveryType() {
	table, batch := filepath.Join(t.TempDir(), "types"), everyType(t.T, 0, 30_000)
	loadBatch(t.T, table, batch, "--key", "id", "--bloom", "id,tiny,f,d,money,born,raw,code", "--partition-by", "region")
	for _, name := range t.register(table) {
		t.wantBatch(name, batch)
		for _, where := range []string{"id = 77", "tiny = -128", "f = 0", "d = 2.5", "money = -0.10", "code = 'c7'", "region = 'é'", "tiny IS NULL"} {
			if got, want := len(t.query("SELECT id FROM %s WHERE %s", name, where).Rows), countWhere(t.T, table, where); got != want {
				t.Errorf("%s, %s: %d rows, want %d", name, where, got, want)
			}
		}
	}
}

// wantBatch compares a table, in the order of its column id, with a batch.
func (t trinoSession) wantBatch(name string, batch *column.Batch) {
	got := column.NewBatch(batch.Schema)
	for _, row := range t.query(`SELECT "%s" FROM %s ORDER BY id`, strings.Join(batch.Schema.Names(), `", "`), name).Rows {
		for i, value := range row {
			t.appendValue(got.Columns[i], value)
		}
		got.Len++
	}
	columntest.EqualRows(t, columntest.Rows(got), columntest.Rows(batch))
}

func (t trinoSession) appendValue(v *column.Vector, value any) {
	var err error
	switch text := fmt.Sprint(value); {
	case value == nil:
		v.AppendNulls(1)
	case v.Type.Kind == column.Struct:
		for i, member := range value.([]any) {
			t.appendValue(v.Children[i], member)
		}
		v.Extend(1)
	case v.Type.Layout() == column.LayoutList: // A map must come as its map_entries.
		for _, element := range value.([]any) {
			parts := []any{element}
			if v.Type.Kind == column.Map {
				parts = element.([]any)
			}
			for i, part := range parts {
				t.appendValue(v.Children[i], part)
			}
		}
		if len(v.Offsets) == 0 {
			v.Offsets = []int32{0}
		}
		v.Offsets = append(v.Offsets, int32(v.Children[0].Len))
		v.Extend(1)
	case v.Type.Kind == column.Binary:
		var raw []byte
		raw, err = base64.StdEncoding.DecodeString(text)
		v.AppendBytes(raw)
	default:
		err = widen.ParseValue(v, text)
	}
	if err != nil {
		t.Fatal(err)
	}
}

// readRecurringValues covers the matches of our own ZSTD frames, from the quick and the optimal parse.
func (t trinoSession) readRecurringValues() {
	batch := columntest.Recurring(t, 70_000)
	for _, effort := range []string{"default", "max"} {
		table := filepath.Join(t.TempDir(), "recurring_"+effort)
		loadBatch(t.T, table, batch, "--key", "id", "--sort", "id", "--bloom", "port,cell", "--effort", effort)
		for _, name := range t.register(table) {
			t.wantBatch(name, batch)
			port, cell := string(batch.Columns[2].Format(nil, 45_678)), string(batch.Columns[5].Bytes(61_234))
			for _, where := range []string{"id BETWEEN 41000 AND 41999", "id = 69999", "port = " + port, "cell = '" + cell + "'"} {
				result := t.query("SELECT * FROM %s WHERE %s", name, where)
				if len(result.Rows) != countWhere(t.T, table, where) || result.RowsRead >= int64(batch.Len) {
					t.Errorf("%s, %s: found %d rows and read %d", name, where, len(result.Rows), result.RowsRead)
				}
			}
		}
	}
}

// readCallRecords covers the encodings that real data gets, and the filters. Trino must skip most rows by the pruning columns.
func (t trinoSession) readCallRecords(layout string, pruning ...string) {
	const rows = 200_000
	dir := t.TempDir()
	table, dump := filepath.Join(dir, "cdr_"+layout), filepath.Join(dir, "dump.csv")
	if err := os.WriteFile(dump, []byte(mustRun(t, "gen", "--rows", strconv.Itoa(rows))), 0o644); err != nil {
		t.Fatal(err)
	}
	mustRun(t, "rewrite", dump, "--to", table, "--key", "msisdn", "--sort", "session_id,seq_no", "--bloom", "imsi,iccid", "--layout", layout)
	records, err := csv.NewReader(strings.NewReader(mustRun(t, "query", table, "--format", "csv"))).ReadAll()
	if err != nil {
		t.Fatal(err)
	}
	header, records := records[0], records[1:]
	var want []string
	for _, record := range records {
		want = append(want, strings.Join(record, ","))
	}
	for _, name := range t.register(table) {
		var got []string
		for _, row := range t.query("SELECT * FROM %s ORDER BY msisdn, session_id, seq_no", name).Rows {
			fields := make([]string, len(row))
			for i, value := range row {
				if value != nil {
					fields[i] = fmt.Sprint(value)
				}
				if header[i] == "event_time" {
					fields[i] = strings.TrimSuffix(strings.TrimRight(fields[i], "0"), ".")
				}
			}
			got = append(got, strings.Join(fields, ","))
		}
		columntest.EqualRows(t, got, want)

		for column, quote := range map[string]string{"msisdn": "", "imsi": "", "iccid": "'"} {
			where := column + " = " + quote + records[rows/2][slices.Index(header, column)] + quote
			result := t.query("SELECT seq_no FROM %s WHERE %s", name, where)
			t.Logf("%s, %s: %d rows of %d read", name, column, result.RowsRead, rows)
			if len(result.Rows) != countWhere(t.T, table, where) || slices.Contains(pruning, column) && result.RowsRead > rows/4 {
				t.Errorf("%s, %s: found %d rows and read %d", name, where, len(result.Rows), result.RowsRead)
			}
		}
	}
}
