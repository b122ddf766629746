package ddl_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/orcsmith/orcsmith/internal/base/fault"
	"github.com/orcsmith/orcsmith/internal/export/ddl"
	"github.com/orcsmith/orcsmith/internal/layout"
	"github.com/orcsmith/orcsmith/internal/testing/columntest"
)

func define(t *testing.T, schema string, partitions ...layout.Partition) *layout.Definition {
	def := &layout.Definition{Partitions: partitions}
	def.SetSchema(columntest.Schema(t, schema))
	return def
}

func TestPartitionedTable(t *testing.T) {
	def := define(t, "struct<Region:string,at:timestamp,cells:array<struct<id:int,load:float>>>",
		layout.Partition{Name: "Region", Column: "Region"}, layout.Partition{Name: "day", Column: "at", Unit: layout.Day})
	for engine, want := range map[ddl.Engine]string{
		ddl.Hive: "CREATE EXTERNAL TABLE `it_s_cdr` ( `at` timestamp, `cells` array<struct<`id`:int, `load`:float>> ) " +
			"PARTITIONED BY ( `Region` string, `day` date ) STORED AS ORC LOCATION 's3a://lake/it\\'s-CDR'; " +
			"MSCK REPAIR TABLE `it_s_cdr` SYNC PARTITIONS;",
		ddl.Spark: "CREATE TABLE `it_s_cdr` ( `at` timestamp, `cells` array<struct<`id`:int, `load`:float>>, `Region` string, `day` date ) " +
			"USING ORC PARTITIONED BY (`Region`, `day`) LOCATION 's3a://lake/it\\'s-CDR'; MSCK REPAIR TABLE `it_s_cdr` SYNC PARTITIONS;",
		ddl.Trino: `CREATE TABLE "it_s_cdr" ( "at" timestamp(3), "cells" array(row("id" integer, "load" real)), "Region" varchar, "day" date ) ` +
			`WITH ( format = 'ORC', partitioned_by = ARRAY['region', 'day'], external_location = 's3://lake/it''s-CDR' ); ` +
			`CALL system.sync_partition_metadata(CURRENT_SCHEMA, 'it_s_cdr', 'FULL', false);`,
	} {
		statements, err := ddl.Statements(engine, "s3://lake/it's-CDR", def)
		if got := strings.Join(strings.Fields(strings.Join(statements, " ")), " "); err != nil || got != want {
			t.Errorf("%s: %v\n got %s\nwant %s", engine, err, got, want)
		}
	}
}

func TestPlainTableIsOneStatement(t *testing.T) {
	statements, err := ddl.Statements(ddl.Spark, "/data/cdr", define(t, "struct<n:decimal(9,2)>"))
	want := "CREATE TABLE `cdr` (\n  `n` decimal(9,2)\n)\nUSING ORC\nLOCATION 'file:///data/cdr';"
	if err != nil || len(statements) != 1 || statements[0] != want {
		t.Errorf("got %q, %v; want %q", statements, err, want)
	}
}

func TestRefusalsNameTheColumn(t *testing.T) {
	for _, schema := range []string{"struct<odd:array<uniontype<int,string>>>", "struct<ODD:int,odd:int>"} {
		_, err := ddl.Statements(ddl.Trino, "/t", define(t, schema))
		if !errors.Is(err, fault.ErrUsage) || !strings.Contains(err.Error(), `"odd"`) {
			t.Errorf("%s: got %v", schema, err)
		}
	}
	if _, err := ddl.ParseEngine("presto"); !errors.Is(err, fault.ErrUsage) {
		t.Errorf("an unknown engine: got %v", err)
	}
}
