//go:build interop

package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/harness/peers"
	"github.com/orcsmith/orcsmith/internal/testing/columntest"
	"github.com/orcsmith/orcsmith/internal/testing/s3test"
)

// everyType returns rows of each type that Iceberg and Trino's Hive connector
// share, with ids from first on. It has no list of structs, as pyiceberg 0.11
// returns a null one as empty.
func everyType(t *testing.T, first, rows int) *column.Batch {
	rng := rand.New(rand.NewPCG(uint64(first), 1))
	batch := column.NewBatch(columntest.Schema(t, "struct<id:bigint,region:string,at:timestamp,tiny:tinyint,ok:boolean,"+
		"f:float,d:double,money:decimal(9,2),wide:decimal(38,6),born:date,raw:binary,code:varchar(8),cells:array<int>,place:struct<n:int>>"))
	c := batch.Columns
	for batch.Len = 0; batch.Len < rows; batch.Len++ {
		c[0].AppendInt(int64(first + batch.Len))
		c[1].AppendBytes([]byte([]string{"north", "a/b c", "é"}[rng.IntN(3)]))
		c[2].AppendTime(1772409600+rng.Int64N(2*86400), rng.Int32N(1000)*1e6)
		if rng.IntN(10) == 0 {
			for _, v := range c[3:] {
				v.AppendNulls(1)
			}
			continue
		}
		c[3].AppendInt(rng.Int64N(256) - 128)
		c[4].AppendInt(rng.Int64N(2))
		c[5].AppendFloat(float64(rng.IntN(1000)) / 8)
		c[6].AppendFloat([]float64{rng.NormFloat64(), 2.5, math.NaN()}[rng.IntN(3)])
		c[7].AppendInt(rng.Int64N(2000) - 1000)
		c[8].AppendUnscaled(column.Int128{Hi: rng.Int64N(1<<40) - 1<<39, Lo: rng.Uint64()})
		c[9].AppendInt(rng.Int64N(40000) - 20000)
		c[10].AppendBytes([]byte{0xff, byte(rng.IntN(256))})
		c[11].AppendBytes(fmt.Append(nil, "c", rng.IntN(50)))
		cells, elements := c[12], c[12].Children[0]
		for range rng.IntN(3) {
			elements.AppendInt(rng.Int64N(100))
		}
		if len(cells.Offsets) == 0 {
			cells.Offsets = []int32{0}
		}
		cells.Offsets = append(cells.Offsets, int32(elements.Len))
		cells.Extend(1)
		c[13].Children[0].AppendInt(rng.Int64N(100))
		c[13].Extend(1)
	}
	return batch
}

type pyicebergReport struct {
	Rows      []string
	Filters   []struct{ Files, Rows int }
	Snapshots int
}

// checkPyiceberg exports the table, and has pyiceberg read it and apply filters.
func checkPyiceberg(t *testing.T, table string, want []string, filters ...string) (report pyicebergReport) {
	t.Helper()
	in, err := peers.Find(peers.Main)
	if err != nil {
		t.Fatal(err)
	}
	metadata := strings.TrimSpace(mustRun(t, "export", "iceberg", table))
	python := in.Command(t.Context(), "python", append([]string{filepath.Join("testdata", "read_iceberg.py"), metadata}, filters...)...)
	var log bytes.Buffer
	python.Env, python.Stderr = append(python.Env, "AWS_EC2_METADATA_DISABLED=true"), &log
	output, err := python.Output()
	if err != nil || json.Unmarshal(output, &report) != nil {
		t.Fatalf("pyiceberg: %v\n%s", err, &log)
	}
	slices.Sort(report.Rows)
	columntest.EqualRows(t, report.Rows, slices.Sorted(slices.Values(want)))
	for i, where := range filters {
		if want := countWhere(t, table, strings.ReplaceAll(where, "T00", " 00")); report.Filters[i].Rows != want || want == 0 {
			t.Errorf("%s: pyiceberg finds %d rows and we find %d", where, report.Filters[i].Rows, want)
		}
	}
	return report
}

func countWhere(t *testing.T, table, where string) int {
	t.Helper()
	n, err := strconv.Atoi(strings.TrimSpace(mustRun(t, "query", table, "--where", where, "--count")))
	if err != nil {
		t.Fatal(err)
	}
	return n
}

func TestPyicebergPlansOneFileForAKey(t *testing.T) {
	table, batch := t.TempDir(), everyType(t, 0, 20_000)
	loadBatch(t, table, batch, "--key", "id", "--file-size", "100KiB", "--stripe-size", "32KiB")
	report := checkPyiceberg(t, table, peers.Rows(batch),
		"id = 12345", "id >= 0", "tiny IS NULL", "money < -9.90", "wide > 0", "code = 'c7'", "born < '1916-01-01'", "f = 0")
	t.Logf("a key plans %d of %d files", report.Filters[0].Files, report.Filters[1].Files)
	if report.Filters[0].Files != 1 || report.Filters[1].Files < 4 {
		t.Errorf("a key plans %d of %d files", report.Filters[0].Files, report.Filters[1].Files)
	}
}

func TestPyicebergReadsPartitionsOnMinIO(t *testing.T) {
	server := s3test.MinIO(t)
	server.Setenv(t)
	table, first, second := server.Location("exported"), everyType(t, 0, 2000), everyType(t, 2000, 1000)
	loadBatch(t, table, first, "--key", "id", "--partition-by", "region,day(at)")
	mustRun(t, "export", "iceberg", table)
	loadBatch(t, table, second, "--append")
	report := checkPyiceberg(t, table, peers.Rows(first, second), "region = 'a/b c' AND at >= '2026-03-03T00:00:00'")
	if report.Snapshots != 2 || report.Filters[0].Files != 2 {
		t.Errorf("%d snapshots, and %d files in one partition; want 2 and 2", report.Snapshots, report.Filters[0].Files)
	}
}

func TestPyicebergReadsEveryKindOfPartition(t *testing.T) {
	table := t.TempDir()
	batch := columntest.Batch(t, "struct<id:int,n:bigint,money:decimal(9,2),born:date,ok:boolean,a:timestamp,b:timestamp with local time zone>",
		"1|-5|-1.25|1969-01-02|true|1969-12-31 22:30:00|1969-11-05 00:00:00",
		"2|NULL|NULL|NULL|NULL|NULL|NULL",
		"3|7|1234567.89|2026-03-02|true|2026-03-02 10:00:00|2026-03-02 10:00:00")
	loadBatch(t, table, batch, "--key", "id", "--partition-by", "n,money,born,ok,hour(a),month(b)")
	checkPyiceberg(t, table, peers.Rows(batch), "n = -5", "money = -1.25", "a < '1970-01-01T00:00:00'", "born IS NULL")
}

func TestSparkRunsTheDDL(t *testing.T) {
	in, err := peers.Find(peers.Main)
	if err != nil {
		t.Fatal(err)
	}
	dir := t.TempDir()
	table, script := filepath.Join(dir, "cdr"), filepath.Join(dir, "script.sql")
	loadBatch(t, table, everyType(t, 0, 3000), "--key", "id", "--bloom", "code", "--partition-by", "region,day(at)")
	const where = "region = 'a/b c' AND day = '2026-03-03' AND code = 'c7'"
	sql := mustRun(t, "inspect", table, "--ddl", "spark") + "SELECT 'rows', count(*) FROM cdr WHERE " + where + ";"
	if err := os.WriteFile(script, []byte(sql), 0o644); err != nil {
		t.Fatal(err)
	}
	spark := in.Command(t.Context(), "spark-sql", "--master", "local[1]", "--conf", "spark.ui.enabled=false",
		"--conf", "spark.sql.catalogImplementation=in-memory", "-f", script)
	spark.Dir = dir
	output, err := spark.CombinedOutput()
	if want := fmt.Sprintf("rows\t%d\n", countWhere(t, table, where)); err != nil || !strings.Contains(string(output), want) {
		t.Errorf("want %q; got %v\n%s", want, err, output)
	}
}
