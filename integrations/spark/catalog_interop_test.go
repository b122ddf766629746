//go:build interop

package spark_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/orcsmith/orcsmith/internal/testing/columntest"
	"github.com/orcsmith/orcsmith/internal/testing/enginetest"
	"github.com/orcsmith/orcsmith/internal/testing/s3test"
	"github.com/orcsmith/orcsmith/internal/testing/tabletest"
	"github.com/orcsmith/orcsmith/table"
)

func namesAndSchemas(s session) {
	catalog := s.use(s.url)
	s.want("SHOW NAMESPACES IN "+catalog, "default")
	s.wantPart("SHOW TABLES IN "+catalog+".default", "default | all_types", "default | zoned")
	s.want("SELECT count(*) FROM "+catalog+".default.ZONED", "90000")
	s.wantPart("DESCRIBE all_types", "code | char(6)", "total | decimal(38,10)", "point | struct<x:double,name:string,seen:timestamp>")
	s.wantPart("DESCRIBE EXTENDED zoned", "note | string | <nil>; region | string | <nil>; day | date | <nil>; # Partition", "timezone=Europe/London")
	s.wantError("SELECT * FROM absent", "TABLE_OR_VIEW_NOT_FOUND")
	s.wantError("SELECT * FROM "+catalog+".other.zoned", "TABLE_OR_VIEW_NOT_FOUND")
	s.wantError("SHOW TABLES IN "+catalog+".other", "SCHEMA_NOT_FOUND")
}

func theDataSource(s session) {
	file := filepath.Join(s.TempDir(), "token")
	tabletest.Check(s, os.WriteFile(file, []byte(token+"\n"), 0o600))
	view := "CREATE OR REPLACE TEMPORARY VIEW calls_view USING orcsmith_server OPTIONS (server '" + s.url + "', %s)"
	s.query(fmt.Sprintf(view, "path 'zoned', as_of '1', `token-file` '"+file+"'"))
	s.want("SELECT count(*) FROM calls_view", "45000")
	s.query(fmt.Sprintf(view, "table 'zoned', token '"+token+"'"))
	s.want("SELECT count(*) FROM calls_view", "90000")
	if plan := s.text("EXPLAIN EXTENDED SELECT * FROM calls_view WHERE k = 7"); strings.Contains(plan, token) || !strings.Contains(plan, `"column":"k"`) {
		s.Errorf("the plan has the token, or lacks the filter: %s", plan)
	}
	s.wantError(fmt.Sprintf(view, "table 'absent'"), "has no table absent")
	s.wantError(fmt.Sprintf(view, "table 'zoned', versionAsOf '1'"), "in the option as_of")
	if strings.HasPrefix(s.spark.Version, "4.") { // Spark 3 has no SQL for a table's options.
		s.wantError("SELECT count(*) FROM zoned WITH ('as_of' = '1')", "the option versionAsOf")
	}
}

// The peers have no S3A, so Hadoop's ViewFs stands in for it, over a copy of the bucket.
func otherFileSystems(s session) {
	bucket := s3test.Fake(s)
	store := bucket.Store(s, "calls")
	rows := columntest.Batch(s, "struct<id:int,region:string>", "1|a:b 5%")
	_, err := table.Write(s.Context(), store, table.Batches(rows), table.RewriteOptions{Key: "id", PartitionBy: "region"})
	tabletest.Check(s, err)
	s.serve(&enginetest.Table{Name: "calls", Store: store})
	s.wantError("SELECT * FROM calls", "Spark has no file system for s3a://")

	local, dir := s.folder()
	tabletest.Fixture{TB: s, Store: store}.CopyTo(local)
	name, path, _ := strings.Cut(strings.TrimPrefix(bucket.Location("calls"), "s3://"), "/")
	s.set("fs.s3a.impl", "org.apache.hadoop.fs.viewfs.ViewFileSystemOverloadScheme")
	s.set("fs.s3a.impl.disable.cache", "true")
	s.set("fs.viewfs.mounttable."+name+".link./"+path, "file://"+dir)
	s.want("SELECT * FROM calls", "1 | a:b 5%")
}

func writes(s session) {
	for _, statement := range []string{
		"INSERT INTO empty (id) VALUES (1)", "DELETE FROM empty", "CREATE TABLE fresh AS SELECT 1 id", "DROP TABLE empty",
		"ALTER TABLE empty ADD COLUMN more int", "ALTER TABLE empty RENAME TO full", "CREATE NAMESPACE more",
	} {
		s.wantError(statement, "is read-only: change its tables with the orcsmith command")
	}
}

func failures(s session) {
	catalog := s.catalog("server", s.url, "token", "not-the-secret")
	if message := s.wantError("SELECT * FROM "+catalog+".default.zoned", "refused the token: set spark.sql.catalog."+catalog+".token"); strings.Contains(message, "not-the-secret") {
		s.Errorf("the token is in %s", message)
	}
	catalog = s.catalog()
	s.wantError("SELECT * FROM "+catalog+".default.zoned", "set spark.sql.catalog."+catalog+".server")

	b := s.write("calls", "note", columntest.Batch(s, "struct<id:int,note:string>", "1|a", "2|b"))
	served := s.serve(b)
	s.query("CREATE OR REPLACE TEMPORARY VIEW pinned USING orcsmith_server OPTIONS (server '" + served.URL + "', table 'calls')")
	s.set("spark.sql.files.ignoreMissingFiles", "true")
	for name := range (tabletest.Fixture{TB: s, Store: b.Store}).Files() {
		tabletest.Check(s, b.Store.Delete(s.Context(), name))
		break
	}
	s.wantError("SELECT * FROM calls", "is gone or has changed")
	served.Stop()
	s.wantError("SELECT * FROM calls", "`orcsmith serve` is running")
	s.wantError("SELECT * FROM pinned", "`orcsmith serve` is running")
}
