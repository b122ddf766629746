package hive

import (
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/base/fault"
	"github.com/orcsmith/orcsmith/internal/layout"
)

// Hidden reports whether a name is a marker, a checksum or an unfinished copy:
// it or a folder above it starts with a dot or an underscore. A partition
// folder may start with an underscore. Any other file is data, whatever its
// extension; one of no bytes has no rows.
func Hidden(name string) bool {
	if strings.HasSuffix(name, "_$folder$") || strings.HasSuffix(name, "._COPYING_") {
		return true
	}
	elements := strings.Split(name, "/")
	for i, element := range elements {
		isPartition := i < len(elements)-1 && strings.Contains(element, "=")
		if element == "" || element[0] == '.' || element[0] == '_' && !isPartition {
			return true
		}
	}
	return false
}

// Folder is one name=value folder, unescaped.
type Folder struct {
	Name string
	// Value is nil for Hive's null folder.
	Value *string
}

// ParseFolder reads one folder's name, if it has the form name=value.
func ParseFolder(folder string) (Folder, bool) {
	name, value, ok := strings.Cut(folder, "=")
	if !ok || name == "" {
		return Folder{}, false
	}
	p := Folder{Name: unescape(name)}
	if value != layout.NullFolder {
		value = unescape(value)
		p.Value = &value
	}
	return p, true
}

// unescape leaves a percent sign alone unless two hexadecimal digits follow, as Hive does.
func unescape(text string) string {
	var plain strings.Builder
	for i := 0; i < len(text); i++ {
		b := text[i]
		if b == '%' && i+3 <= len(text) {
			if n, err := strconv.ParseUint(text[i+1:i+3], 16, 8); err == nil {
				b, i = byte(n), i+2
			}
		}
		plain.WriteByte(b)
	}
	return plain.String()
}

// acidFolder asks for the zeros that Hive pads with, so that delta_2024_01 stays a plain folder.
var acidFolder = regexp.MustCompile(`^(?:delete_delta_\d+_\d+|delta_0\d{4,}_\d+|base_0\d{4,})(?:_|$)`)

const acidAdvice = "its rows are right only once merged with the table's other deltas: " +
	"copy the table to a plain one with Hive or Trino (CREATE TABLE ... AS SELECT) and use that"

// CheckFolders refuses a file that lies in a folder of a transactional table.
func CheckFolders(name string) error {
	for folder := range strings.SplitSeq(path.Dir(name), "/") {
		if acidFolder.MatchString(folder) {
			return fault.Data("%s is a Hive ACID folder, which is not supported; %s", folder, acidAdvice)
		}
	}
	return nil
}

var acidColumns = []string{"operation", "originalTransaction", "bucket", "rowId", "currentTransaction", "row"}

// CheckSchema refuses an ORC file of a transactional table, wherever it lies.
func CheckSchema(schema *column.Schema) error {
	if slices.EqualFunc(schema.Names(), acidColumns, strings.EqualFold) {
		return fault.Data("this is a Hive ACID file, which is not supported; %s", acidAdvice)
	}
	return nil
}
