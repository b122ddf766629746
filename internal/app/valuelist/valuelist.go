// Package valuelist reads a file of values, one a line, as people and
// spreadsheets save it.
package valuelist

import (
	"bytes"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/orcsmith/orcsmith/internal/base/charset"
	"github.com/orcsmith/orcsmith/internal/base/fault"
)

const separators = ",;\t"

// line is one that is not blank, or a cell of it.
type line struct {
	number int
	text   string
}

// Parse returns a file's values. A first line that names one of the columns is
// a header. One of several names may follow a title, and the values are those under the columns' own.
// Warn is told of whatever makes the values unlikely to be those meant.
func Parse(data []byte, columns []string, warn func(doubt string)) ([]string, error) {
	data = charset.DecodeStream(data)
	if bytes.IndexByte(data, 0) >= 0 {
		return nil, fault.Data("the file is not text; save it as plain text with one value a line")
	}
	padded := split(string(data))
	lines := dropEmptyColumns(trim(padded))
	if len(lines) > 0 && names(columns, unquote(lines[0].text)) {
		lines = lines[1:]
	} else if cells, isTable, err := namedCells(padded, columns, warn); err != nil {
		return nil, err
	} else if isTable {
		lines = cells
	}
	values := make([]string, len(lines))
	for i, l := range lines {
		if isRounded(l.text) {
			return nil, fault.Data("line %d: %s looks like a number that a spreadsheet has rounded; "+
				"save its column as text, or put the value in double quotes if it is meant", l.number, l.text)
		}
		values[i] = unquote(l.text)
	}
	if doubt := doubtAbout(lines); doubt != "" {
		warn(doubt)
	}
	return values, nil
}

func names(columns []string, heading string) bool {
	return slices.ContainsFunc(columns, func(name string) bool { return strings.EqualFold(name, heading) })
}

func split(text string) []line {
	var lines []line
	for i, text := range strings.Split(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text), "\n") {
		if strings.TrimSpace(text) != "" {
			lines = append(lines, line{i + 1, text})
		}
	}
	return lines
}

func trim(padded []line) []line {
	lines := slices.Clone(padded)
	for i := range lines {
		lines[i].text = strings.TrimSpace(lines[i].text)
	}
	return lines
}

// dropEmptyColumns cuts off trailing separators, provided that every line has one.
func dropEmptyColumns(lines []line) []line {
	if slices.ContainsFunc(lines, func(l line) bool { return strings.TrimRight(l.text, separators) == l.text }) {
		return lines
	}
	for i := range lines {
		lines[i].text = strings.TrimRight(lines[i].text, separators+" ")
	}
	return slices.DeleteFunc(lines, func(l line) bool { return l.text == "" })
}

// isRounded recognises 4.47701E+11, which lacks its last digits, and so as a
// number is another subscriber's.
func isRounded(text string) bool {
	mantissa, exponent, found := strings.Cut(text, "E+")
	if !found || len(exponent) != 2 {
		return false
	}
	whole, fraction, _ := strings.Cut(strings.Replace(mantissa, ",", ".", 1), ".")
	places, err := strconv.Atoi(exponent)
	return err == nil && len(whole) == 1 && strings.Trim(whole+fraction, "0123456789") == "" && len(fraction) < places
}

// unquote undoes CSV quoting, and the ="..." that keeps text from a spreadsheet,
// so that one query's output can be another's list.
func unquote(text string) string {
	if !isQuoted(text) {
		return text
	}
	text = strings.ReplaceAll(text[1:len(text)-1], `""`, `"`)
	if formula, ok := strings.CutPrefix(text, "="); ok && isQuoted(formula) {
		return strings.ReplaceAll(formula[1:len(formula)-1], `""`, `"`)
	}
	return text
}

// isQuoted reports whether text is one field in double quotes.
func isQuoted(text string) bool {
	return len(text) >= 2 && text[0] == '"' && text[len(text)-1] == '"' &&
		!strings.Contains(strings.ReplaceAll(text[1:len(text)-1], `""`, ""), `"`)
}

func doubtAbout(lines []line) string {
	if len(lines) == 0 {
		return "the file holds no value"
	}
	if at := slices.IndexFunc(lines, func(l line) bool { return !utf8.ValidString(l.text) }); at >= 0 {
		return fmt.Sprintf("line %d is not UTF-8, and matches only those very bytes; save the file as UTF-8", lines[at].number)
	}
	if !slices.ContainsFunc(lines, func(l line) bool { return isQuoted(l.text) || !strings.ContainsAny(l.text, separators) }) {
		return fmt.Sprintf("the file seems to have several columns, but each whole line is one value, such as %.60q; "+
			"head the one to read with the name of the table's column", lines[0].text)
	}
	return ""
}
