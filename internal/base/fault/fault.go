// Package fault sorts errors into the classes that callers and exit codes tell apart.
package fault

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"

	"github.com/orcsmith/orcsmith/internal/base/lazy"
)

// The classes. An error in none of them is a plain failure.
var (
	ErrUsage    = errors.New("wrong usage")
	ErrData     = errors.New("bad or damaged data")
	ErrConflict = errors.New("conflict")
)

// The failures that callers can tell apart. Package orcerr documents them.
var (
	ErrNoTable        = errors.New("no orcsmith table")
	ErrNewerFormat    = errors.New("the table's format is too new")
	ErrOutcomeUnknown = errors.New("the commit's outcome is unknown")
)

// classed adds a class to an error and nothing to its message.
type classed struct {
	error
	class error
}

func (c classed) Unwrap() []error { return []error{c.error, c.class} }

// Usage formats an error of class ErrUsage.
func Usage(format string, args ...any) error { return classed{fmt.Errorf(format, args...), ErrUsage} }

// Data formats an error of class ErrData.
func Data(format string, args ...any) error { return classed{fmt.Errorf(format, args...), ErrData} }

// Conflict formats an error of class ErrConflict.
func Conflict(format string, args ...any) error {
	return classed{fmt.Errorf(format, args...), ErrConflict}
}

// Schema is what [Column] needs of a column.Schema.
type Schema interface {
	Index(name string) int
	Names() []string
}

// Column returns the position of the named column, or a usage error that
// suggests the nearest name.
func Column(schema Schema, name string) (int, error) {
	if i := schema.Index(name); i >= 0 {
		return i, nil
	}
	return -1, UnknownColumn(name, schema.Names())
}

var expression = lazy.Regexp(`(?i)\w\(|[\w)] ?[+*/%] ?[\w(]|\w - \w|\|\|| as `)

// UnknownColumn returns a usage error that suggests the nearest known name.
func UnknownColumn(name string, known []string) error {
	if len(known) == 0 {
		return Usage("unknown column %q: there are no columns", name)
	}
	if expression().MatchString(name) && !slices.ContainsFunc(known, expression().MatchString) {
		return Usage("unknown column %q: only a column's name can stand here, not a function, arithmetic or an alias; compute those with `orcsmith sql`", name)
	}
	nearest, least := "", -1
	for _, candidate := range known {
		distance := levenshtein.ComputeDistance(strings.ToLower(name), strings.ToLower(candidate))
		if least < 0 || distance < least {
			nearest, least = candidate, distance
		}
	}
	return Usage("unknown column %q: did you mean %q?", name, nearest)
}
