package enginetest

import (
	"fmt"
	"strings"

	"github.com/orcsmith/orcsmith/column"
)

// Dialect is an engine's way to write names and literals.
type Dialect struct {
	// Timestamp and Instant are formats with a %s for the time. Change them in a copy for a route with other types.
	Timestamp, Instant string

	quote, float, binary string
	escape               *strings.Replacer
}

var doubleQuotes = strings.NewReplacer("'", "''")

// The dialects.
var (
	Spark  = Dialect{"TIMESTAMP_NTZ '%s'", "TIMESTAMP '%sZ'", "`", "FLOAT", "X'%s'", strings.NewReplacer(`'`, `\'`, `\`, `\\`)}
	Trino  = Dialect{"TIMESTAMP '%s'", "TIMESTAMP '%s UTC'", `"`, "REAL", "X'%s'", doubleQuotes}
	DuckDB = Dialect{"TIMESTAMP '%s'", "TIMESTAMPTZ '%s+00'", `"`, "FLOAT", "unhex('%s')", doubleQuotes}

	ours = Dialect{Timestamp: "'%s'", Instant: "'%s'", quote: `"`, binary: "X'%s'", escape: doubleQuotes}
)

// Names returns a list of columns for SELECT.
func (d Dialect) Names(fields []column.Field) string {
	names := make([]string, len(fields))
	for i, f := range fields {
		names[i] = d.name(f.Name)
	}
	return strings.Join(names, ", ")
}

func (d Dialect) name(name string) string {
	return d.quote + strings.ReplaceAll(name, d.quote, d.quote+d.quote) + d.quote
}

func (d Dialect) text(text string) string { return "'" + d.escape.Replace(text) + "'" }

// literal has the column's own type, as a cast of the column would keep an engine from pushing the test down.
func (d Dialect) literal(t *column.Type, value string) string {
	switch {
	case t.Kind == column.Boolean, t.Kind == column.BigInt && len(value) < 19:
		return value
	case t.Kind == column.Timestamp:
		return fmt.Sprintf(d.Timestamp, value)
	case t.Kind == column.Instant:
		return fmt.Sprintf(d.Instant, value)
	case t.Kind == column.Binary:
		return fmt.Sprintf(d.binary, value)
	case isText(t), d == ours:
		return d.text(value)
	case t.Kind == column.Float:
		return "CAST('" + value + "' AS " + d.float + ")"
	default:
		return "CAST('" + value + "' AS " + strings.ToUpper(t.String()) + ")"
	}
}

// String returns the filter as a condition of our own.
func (f Filter) String() string { return f.SQL(ours) }

// SQL returns the filter as an engine's condition.
func (f Filter) SQL(d Dialect) string {
	var parts []string
	for _, arg := range f.Args {
		parts = append(parts, arg.SQL(d))
	}
	for _, value := range f.Values {
		parts = append(parts, d.literal(f.Type, value))
	}
	switch name := d.name(f.Column); f.Op {
	case "and", "or":
		return "(" + strings.Join(parts, " "+strings.ToUpper(f.Op)+" ") + ")"
	case "not":
		return "NOT (" + parts[0] + ")"
	case "is_null":
		return name + " IS NULL"
	case "in":
		return name + " IN (" + strings.Join(parts, ", ") + ")"
	case "starts_with":
		if !strings.ContainsAny(f.Values[0], `%_\`) {
			return name + " LIKE " + d.text(f.Values[0]+"%")
		}
		return name + " LIKE " + d.text(strings.NewReplacer("!", "!!", "%", "!%", "_", "!_").Replace(f.Values[0])+"%") + " ESCAPE '!'"
	default:
		return name + " " + f.Op + " " + parts[0]
	}
}
