package dialect

import (
	"bytes"
	"slices"
	"strings"
	"unicode"

	"github.com/orcsmith/orcsmith/internal/infer/spelling"
)

// row is a record with its values, for detection to look at.
type row struct {
	start, end, next int
	values           []string
	fields           []Field
	faulty           bool
}

// rows returns up to limit records from position at, without blank lines and comments.
func (s *Syntax) rows(data []byte, at int, final bool, comment string, limit int) []row {
	var rows []row
	var record Record
	for at < len(data) && len(rows) < limit {
		if end, next := s.Line(data, at); s.IsBlank(data[at:end]) || IsComment(data[at:end], comment) {
			at = next
			continue
		}
		if !s.Next(data, at, final, &record) {
			break
		}
		r := row{start: at, end: record.End, next: record.Next, fields: slices.Clone(record.Fields), faulty: record.Fault != ""}
		text := string(data[at:max(at, record.End)])
		r.values = make([]string, len(r.fields))
		for i, f := range r.fields {
			if f.Escaped || r.faulty {
				r.values[i] = string(s.Unescape(nil, data[f.Start:f.End], f.Quoted))
			} else {
				r.values[i] = text[int(f.Start)-at : int(f.End)-at]
			}
		}
		rows, at = append(rows, r), record.Next
	}
	return rows
}

// IsBlank reports whether a line has nothing but spaces, or the end-of-file mark of DOS.
func (s *Syntax) IsBlank(line []byte) bool {
	for _, c := range line {
		if c != ' ' && c != '\r' && c != 0x1a && (c != '\t' || s.Delimiter == '\t') {
			return false
		}
	}
	return true
}

// IsComment reports whether a line starts with the comment mark, if there is one.
func IsComment(line []byte, comment string) bool {
	return comment != "" && bytes.HasPrefix(line, []byte(comment))
}

// value returns a field without spaces around it, or "" if the row is shorter.
func (r *row) value(i int) string {
	if i >= len(r.values) {
		return ""
	}
	return strings.TrimSpace(r.values[i])
}

// used returns the number of fields up to the last that is not empty.
func (r *row) used() int {
	n := len(r.values)
	for n > 0 && r.values[n-1] == "" {
		n--
	}
	return n
}

// filled returns the number of fields that are not empty.
func (r *row) filled() int {
	return count(r.values, func(v string) bool { return strings.TrimSpace(v) != "" })
}

// fits reports whether the row is a record of a table that wide.
func (r *row) fits(width int) bool { return !r.faulty && len(r.values) >= width && r.used() <= width }

func count[T any](items []T, test func(T) bool) (n int) {
	for _, item := range items {
		if test(item) {
			n++
		}
	}
	return n
}

// commonWidth returns the most frequent number of fields (ignoring any below least), and how many rows
// have it. The widest wins a tie.
func commonWidth(rows []row, least int) (width, times int) {
	counts := map[int]int{}
	for _, r := range rows {
		if n := len(r.values); !r.faulty && n >= least {
			if counts[n]++; counts[n] > times || counts[n] == times && n > width {
				width, times = n, counts[n]
			}
		}
	}
	return width, times
}

func isNull(value string) bool { return (&spelling.Rules{}).IsNullWord([]byte(value)) }

func hasDigit(value string) bool { return strings.ContainsAny(value, "0123456789") }

func isDigits(value string) bool { return value != "" && strings.Trim(value, "0123456789+*#") == "" }

// isTyped reports whether a value is a number, a time or a boolean.
func isTyped(value string) bool {
	var e spelling.Evidence
	e.Add([]byte(value), &spelling.Rules{})
	return len(e.Types()) > 1
}

// isDatum reports whether a value looks like data, and so cannot name a column.
func isDatum(value string) bool {
	return hasDigit(value) && !strings.ContainsFunc(value, unicode.IsLetter) || isTyped(value)
}

// columnValues returns the values of a column that are not null.
func columnValues(rows []row, i int) []string {
	var values []string
	for _, r := range rows {
		if v := r.value(i); !isNull(v) {
			values = append(values, v)
		}
	}
	return values
}

func all[T any](items []T, test func(T) bool) bool {
	return len(items) > 0 && count(items, test) == len(items)
}

func most[T any](items []T, test func(T) bool) bool { return 2*count(items, test) > len(items) }
