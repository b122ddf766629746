package main

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hamba/avro/v2/ocf"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/testing/columntest"
	"github.com/orcsmith/orcsmith/orcwriter"
)

// icebergMetadata is the part of a metadata file that the tests look at.
type icebergMetadata struct {
	UUID    string `json:"table-uuid"`
	Schemas []struct {
		Fields []struct {
			ID   int
			Name string
		}
	}
	Snapshots []struct {
		ManifestList string `json:"manifest-list"`
	}
}

type icebergFile struct {
	Path  string `avro:"file_path"`
	Rows  int64  `avro:"record_count"`
	Nulls *[]struct {
		Value int64 `avro:"value"`
	} `avro:"null_value_counts"`
	Upper *[]struct {
		Value []byte `avro:"value"`
	} `avro:"upper_bounds"`
}

func exportIceberg(t *testing.T, table string) (metadata icebergMetadata) {
	t.Helper()
	text, err := os.ReadFile(strings.TrimSuffix(mustRun(t, "export", "iceberg", table), "\n"))
	if err == nil {
		err = json.Unmarshal(text, &metadata)
	}
	if err != nil {
		t.Fatal(err)
	}
	return metadata
}

func readAvro[T any](t *testing.T, url string) (records []T) {
	t.Helper()
	data, err := os.ReadFile(strings.TrimPrefix(url, "file://"))
	if err != nil {
		t.Fatal(err)
	}
	decoder, err := ocf.NewDecoder(bytes.NewReader(data))
	for err == nil && decoder.HasNext() {
		var record T
		err = decoder.Decode(&record)
		records = append(records, record)
	}
	if err != nil {
		t.Fatal(err)
	}
	return records
}

// files returns the data files of the newest snapshot.
func (m icebergMetadata) files(t *testing.T) (files []icebergFile) {
	t.Helper()
	type manifest struct {
		Path string `avro:"manifest_path"`
	}
	type entry struct {
		File icebergFile `avro:"data_file"`
	}
	for _, each := range readAvro[manifest](t, m.Snapshots[len(m.Snapshots)-1].ManifestList) {
		for _, e := range readAvro[entry](t, each.Path) {
			files = append(files, e.File)
		}
	}
	return files
}

// loadBatch rewrites a batch into a table.
func loadBatch(t *testing.T, table string, batch *column.Batch, flags ...string) {
	t.Helper()
	var file bytes.Buffer
	w, err := orcwriter.New(&file, batch.Schema, orcwriter.Options{})
	if err != nil || w.Write(batch) != nil || w.Close() != nil {
		t.Fatal(err, w.Close())
	}
	source := filepath.Join(t.TempDir(), "source.orc")
	if err := os.WriteFile(source, file.Bytes(), 0o644); err != nil {
		t.Fatal(err)
	}
	mustRun(t, append([]string{"rewrite", source, "--to", table}, flags...)...)
}

func TestExportDescribesFiles(t *testing.T) {
	table := t.TempDir()
	loadBatch(t, table, columntest.Batch(t, "struct<id:bigint,note:string,at:timestamp>",
		"7|NULL|NULL", "9|b|1970-01-01 00:00:01.0000001", "8|NULL|1970-01-01 00:00:00"), "--key", "id")
	files := exportIceberg(t, table).files(t)
	if len(files) != 1 || files[0].Rows != 3 {
		t.Fatalf("files: %+v", files)
	}
	nulls, upper := *files[0].Nulls, *files[0].Upper
	if nulls[0].Value != 0 || nulls[1].Value != 2 || nulls[2].Value != 1 {
		t.Errorf("null counts: %v, want 0, 2 and 1", nulls)
	}
	le := binary.LittleEndian
	if le.Uint64(upper[0].Value) != 9 || string(upper[1].Value) != "b" || le.Uint64(upper[2].Value) < 1_000_001 {
		t.Errorf("upper bounds: %v, want 9, b and a time rounded up", upper)
	}
}

func TestExportAgainAddsASnapshotAndKeepsIDs(t *testing.T) {
	table := t.TempDir()
	loadBatch(t, table, columntest.Batch(t, "struct<id:int,b:string>", "1|x"), "--key", "id")
	first := exportIceberg(t, table)
	loadBatch(t, table, columntest.Batch(t, "struct<a:int,b:string,id:bigint>", "5|y|5000000000"), "--append")
	second := exportIceberg(t, table)
	if second.UUID != first.UUID || len(second.Snapshots) != 2 || len(second.Schemas) != 2 || len(second.files(t)) != 2 {
		t.Fatalf("second export: %+v", second)
	}
	for _, f := range second.Schemas[1].Fields {
		if want := map[string]int{"id": 1, "b": 2, "a": 3}[f.Name]; f.ID != want {
			t.Errorf("%s has id %d, want %d", f.Name, f.ID, want)
		}
	}

	loadBatch(t, table, columntest.Batch(t, "struct<id:string>", "z"), "--overwrite", "--key", "id")
	if result := runCLI(t, "export", "iceberg", table); result.code != 0 || !strings.Contains(result.stderr, "new Iceberg history") {
		t.Errorf("an export of another schema: %+v", result)
	}
}

func TestExportedFilesStayUntilTheExportExpires(t *testing.T) {
	table := t.TempDir()
	loadBatch(t, table, columntest.Batch(t, "struct<id:int>", "1", "2"), "--key", "id")
	first := exportIceberg(t, table)
	path := strings.TrimPrefix(first.files(t)[0].Path, "file://")
	mustRun(t, "delete", table, "--where", "id = 1")
	mustRun(t, "vacuum", table, "--older-than", "0s", "--orphan-age", "0s")
	if _, err := os.Stat(path); err != nil || len(first.files(t)) != 1 {
		t.Fatalf("the newest export lost its file: %v", err)
	}

	exportIceberg(t, table)
	mustRun(t, "vacuum", table, "--older-than", "0s", "--orphan-age", "0s")
	if _, err := os.Stat(path); err == nil {
		t.Error("a file that only an expired export names is still in the folder")
	}
	if third := exportIceberg(t, table); len(third.Snapshots) != 2 || third.files(t)[0].Rows != 1 {
		t.Errorf("the expired snapshot is still listed: %+v", third)
	}
}

func TestNoCommitMovesAnExportedFile(t *testing.T) {
	rows := columntest.Batch(t, "struct<id:int,n:int>", "1|1", "2|1")
	for name, change := range map[string]func(table string){
		"compact":              func(table string) { mustRun(t, "compact", table) },
		"rollback":             func(table string) { mustRun(t, "rollback", table, "--to", "1") },
		"overwrite":            func(table string) { loadBatch(t, table, rows, "--overwrite", "--key", "id") },
		"overwrite partitions": func(table string) { loadBatch(t, table, rows, "--overwrite-partitions") },
	} {
		table := t.TempDir()
		loadBatch(t, table, rows, "--key", "id", "--partition-by", "n")
		loadBatch(t, table, rows, "--append")
		export := exportIceberg(t, table)
		change(table)
		mustRun(t, "vacuum", table, "--older-than", "0s", "--orphan-age", "0s")
		files := export.files(t)
		for _, file := range files {
			if _, err := os.Stat(strings.TrimPrefix(file.Path, "file://")); err != nil || len(files) != 2 {
				t.Errorf("after %s, of %d exported files: %v", name, len(files), err)
			}
		}
	}
}

func TestExportTakesIcebergsOwnFieldIDs(t *testing.T) {
	table, batch := t.TempDir(), columntest.Batch(t, "struct<a:int,b:int>", "1|2")
	batch.Schema.Fields[0].Type.Attributes = map[string]string{"iceberg.id": "12"}
	batch.Schema.Fields[1].Type.Attributes = map[string]string{"iceberg.id": "1"}
	loadBatch(t, table, batch, "--key", "a")
	if fields := exportIceberg(t, table).Schemas[0].Fields; fields[0].ID != 12 || fields[1].ID != 1 {
		t.Errorf("ids: %v, want 12 and 1 as in the files", fields)
	}
}

func TestExportRefusals(t *testing.T) {
	table, union := t.TempDir(), column.NewBatch(columntest.Schema(t, "struct<id:int,odd:uniontype<int,string>>"))
	union.Len = 1
	union.Columns[0].AppendInt(1)
	union.Columns[1].AppendNulls(1)
	loadBatch(t, table, union, "--key", "id")
	mustFail(t, 2, `column "odd"`, "export", "iceberg", table)
	mustFail(t, 2, "only format is iceberg", "export", "delta", table)

	table = t.TempDir()
	loadBatch(t, table, columntest.Batch(t, "struct<id:int,at:date>", "1|2026-03-02"), "--key", "id")
	loadBatch(t, table, columntest.Batch(t, "struct<id:int,at:timestamp>", "2|2026-03-02 10:00:00"), "--append")
	mustFail(t, 2, `column "at"`, "export", "iceberg", table)
	if left, _ := filepath.Glob(filepath.Join(table, "_orcsmith", "iceberg", "*", "*")); len(left) > 0 {
		t.Errorf("a refused export left %v", left)
	}
}
