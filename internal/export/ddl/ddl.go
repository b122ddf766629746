// Package ddl writes the SQL that registers a table's folder as an external
// table of another engine.
package ddl

import (
	"fmt"
	"path"
	"path/filepath"
	"strings"
	"unicode"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/base/fault"
	"github.com/orcsmith/orcsmith/internal/layout"
)

// Engine is a dialect of SQL.
type Engine string

// The engines.
const (
	Hive  Engine = "hive"
	Spark Engine = "spark"
	Trino Engine = "trino"
)

// ParseEngine returns the engine with the given name.
func ParseEngine(name string) (Engine, error) {
	switch e := Engine(strings.ToLower(name)); e {
	case Hive, Spark, Trino:
		return e, nil
	default:
		return "", fault.Usage("cannot write DDL for %q: use hive, spark or trino", name)
	}
}

// MergeNote is an SQL comment for a table in merge mode. It has no quote or semicolon, by which engines cut up a script.
const MergeNote = `-- This table uses --write-mode merge, which engines that list the folder cannot honour:
-- they show deleted rows and old versions of updated rows until the next orcsmith compact.
-- Read it through orcsmith serve (the Spark catalog, the Trino connector or --iceberg),
-- or run orcsmith alter TABLE --write-mode copy.
`

// Statements returns the CREATE TABLE statement for the table at a folder or URL
// and, if it is partitioned, the one that finds its partitions. Each ends with a
// semicolon. The table is named after its folder.
func Statements(e Engine, location string, def *layout.Definition) ([]string, error) {
	var partitions []column.Field
	for _, p := range def.Partitions {
		partitions = append(partitions, column.Field{Name: p.Name, Type: def.PartitionType(p)})
	}
	stored := def.FileSchema().Fields
	lines, err := e.columns(append(stored[:len(stored):len(stored)], partitions...))
	if err != nil {
		return nil, err
	}
	name, url := tableName(location), e.literal(e.url(location))
	var keys []string
	for _, p := range partitions {
		if e == Trino {
			keys = append(keys, e.literal(strings.ToLower(p.Name)))
		} else {
			keys = append(keys, e.quote(p.Name))
		}
	}

	var create, partitionedBy, refresh string
	switch list := strings.Join(keys, ", "); e {
	case Hive:
		create = "CREATE EXTERNAL TABLE %s %s%s\nSTORED AS ORC\nLOCATION %s;"
		lines, partitionedBy = lines[:len(stored)], "\nPARTITIONED BY "+block(lines[len(stored):])
		refresh = "MSCK REPAIR TABLE " + e.quote(name) + " SYNC PARTITIONS;"
	case Spark:
		create = "CREATE TABLE %s %s\nUSING ORC%s\nLOCATION %s;"
		partitionedBy = "\nPARTITIONED BY (" + list + ")"
		refresh = "MSCK REPAIR TABLE " + e.quote(name) + " SYNC PARTITIONS;"
	default:
		create = "CREATE TABLE %s %s\nWITH (\n  format = 'ORC',%s\n  external_location = %s\n);"
		partitionedBy = "\n  partitioned_by = ARRAY[" + list + "],"
		refresh = "CALL system.sync_partition_metadata(CURRENT_SCHEMA, " + e.literal(name) + ", 'FULL', false);"
	}
	if len(partitions) == 0 {
		return []string{fmt.Sprintf(create, e.quote(name), block(lines), "", url)}, nil
	}
	return []string{fmt.Sprintf(create, e.quote(name), block(lines), partitionedBy, url), refresh}, nil
}

func block(lines []string) string { return "(\n  " + strings.Join(lines, ",\n  ") + "\n)" }

func (e Engine) columns(fields []column.Field) ([]string, error) {
	lines, seen := make([]string, len(fields)), map[string]string{}
	for i, f := range fields {
		if other, taken := seen[strings.ToLower(f.Name)]; taken {
			return nil, fault.Usage("columns %q and %q differ only in case, which %s ignores", other, f.Name, e)
		}
		seen[strings.ToLower(f.Name)] = f.Name
		text, ok := e.typeText(f.Type)
		if !ok {
			return nil, fault.Usage("column %q is %v, which %s cannot declare", f.Name, f.Type, e)
		}
		lines[i] = e.quote(f.Name) + " " + text
	}
	return lines, nil
}

// trinoTypes are the flat types that Trino spells differently from ORC. Its Hive
// connector takes times at one precision, milliseconds unless configured.
var trinoTypes = map[column.Kind]string{
	column.Int: "integer", column.Float: "real", column.String: "varchar", column.Binary: "varbinary",
	column.Timestamp: "timestamp(3)", column.Instant: "timestamp(3) with time zone",
}

func (e Engine) typeText(t *column.Type) (string, bool) {
	switch {
	case t.Kind == column.Union && e != Hive:
		return "", false
	case t.Kind == column.Instant && e == Spark:
		return "timestamp", true
	case e == Trino && trinoTypes[t.Kind] != "":
		return trinoTypes[t.Kind], true
	case !t.Nested():
		return t.String(), true
	}
	kind := map[column.Kind]string{column.Struct: "struct", column.List: "array", column.Map: "map", column.Union: "uniontype"}[t.Kind]
	format, separator := "%s<%s>", ":"
	if e == Trino {
		kind, format, separator = strings.Replace(kind, "struct", "row", 1), "%s(%s)", " "
	}
	members := make([]string, len(t.Fields))
	for i, f := range t.Fields {
		text, ok := e.typeText(f.Type)
		if !ok {
			return "", false
		}
		if members[i] = text; t.Kind == column.Struct {
			members[i] = e.quote(f.Name) + separator + text
		}
	}
	return fmt.Sprintf(format, kind, strings.Join(members, ", ")), true
}

// quote always quotes, since each engine reserves other words.
func (e Engine) quote(name string) string {
	mark := "`"
	if e == Trino {
		mark = `"`
	}
	return mark + strings.ReplaceAll(name, mark, mark+mark) + mark
}

func (e Engine) literal(text string) string {
	if e == Trino {
		return "'" + strings.ReplaceAll(text, "'", "''") + "'"
	}
	return "'" + strings.NewReplacer(`\`, `\\`, "'", `\'`).Replace(text) + "'"
}

func (e Engine) url(location string) string {
	if rest, onS3 := strings.CutPrefix(location, "s3://"); onS3 && e != Trino {
		return "s3a://" + rest
	}
	return URL(location)
}

// URL spells a store's location as Hadoop does: with a scheme, and no escapes.
func URL(location string) string {
	if strings.Contains(location, "://") {
		return strings.TrimSuffix(location, "/")
	}
	return "file:///" + strings.Trim(filepath.ToSlash(location), "/")
}

// tableName keeps to what a Hive metastore accepts.
func tableName(location string) string {
	return strings.Map(func(r rune) rune {
		if r < unicode.MaxASCII && (unicode.IsLetter(r) || unicode.IsDigit(r)) {
			return unicode.ToLower(r)
		}
		return '_'
	}, path.Base(filepath.ToSlash(location)))
}
