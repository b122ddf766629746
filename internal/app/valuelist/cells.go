package valuelist

import (
	"fmt"
	"slices"
	"strings"

	"github.com/orcsmith/orcsmith/internal/base/fault"
	"github.com/orcsmith/orcsmith/internal/base/phone"
)

// maxTitle is how many lines may stand above a header.
const maxTitle = 20

// namedCells reads a file of several columns, if its header names any of the given ones. It returns the cells under those.
func namedCells(lines []line, columns []string, warn func(string)) (cells []line, isTable bool, _ error) {
	at, header, separator := findHeader(lines, columns)
	if header == nil {
		return nil, false, nil
	}
	if err := skipTitle(lines[:at], lines[at].number, warn); err != nil {
		return nil, true, err
	}
	var blank []line
	for _, l := range records(lines[at+1:]) {
		row, closed := cellsOf(l.text, separator)
		// A stray quote must not swallow the rows up to the next one.
		if !closed || slices.ContainsFunc(row, func(cell string) bool { return strings.Contains(cell, "\n") && !isQuoted(cell) }) {
			return nil, true, fault.Data("line %d has a stray double quote; remove it, or keep only the column of values", l.number)
		}
		if anyFilled(row[min(len(row), len(header)):]) {
			return nil, true, fault.Data("line %d does not fit the %d columns of the header; keep only the column of values", l.number, len(header))
		}
		before := len(cells)
		for i, cell := range row {
			if cell != "" && names(columns, unquote(header[i])) {
				cells = append(cells, line{l.number, cell})
			}
		}
		if len(cells) == before && anyFilled(row) {
			blank = append(blank, l)
		}
	}
	if len(blank) > 0 {
		warn(fmt.Sprintf("no value under %s in %s; the first is line %d", strings.Join(columns, " or "), count(len(blank), "row"), blank[0].number))
	}
	return cells, true, nil
}

func anyFilled(cells []string) bool {
	return slices.ContainsFunc(cells, func(cell string) bool { return cell != "" })
}

// findHeader returns the first line that has several cells and names a column. If there is none, header is nil.
func findHeader(lines []line, columns []string) (at int, header []string, separator rune) {
	for at, l := range lines[:min(len(lines), maxTitle+1)] {
		for _, separator := range separators {
			header, _ := cellsOf(l.text, separator)
			if len(header) > 1 && slices.ContainsFunc(header, func(heading string) bool { return names(columns, unquote(heading)) }) {
				return at, header, separator
			}
		}
	}
	return 0, nil, 0
}

// skipTitle checks the lines above a header. They may be another list that was pasted there, so they never go silently.
func skipTitle(title []line, header int, warn func(string)) error {
	if len(title) > 0 && strings.HasPrefix(title[0].text, "sep=") { // a hint for Excel
		title = title[1:]
	}
	for _, l := range title {
		if _, isNumber := phone.Strip(unquote(strings.Trim(l.text, separators+" "))); isNumber {
			return fault.Data("line %d looks like a value, but is above the header in line %d; move it below, or remove it", l.number, header)
		}
	}
	if len(title) > 0 {
		warn(fmt.Sprintf("skipped %s above the header in line %d; the first is %.60q", count(len(title), "line"), header, title[0].text))
	}
	return nil
}

// records joins the lines that break inside double quotes.
func records(lines []line) (joined []line) {
	for len(lines) > 0 {
		var parts []string
		for quotes := 0; len(parts) == 0 || quotes%2 == 1 && len(parts) < len(lines); {
			text := lines[len(parts)].text
			parts, quotes = append(parts, text), quotes+strings.Count(text, `"`)
		}
		joined, lines = append(joined, line{lines[0].number, strings.Join(parts, "\n")}), lines[len(parts):]
	}
	return joined
}

// cellsOf cuts a line at the separators outside double quotes. It leaves the quotes on, as they say
// that a value is meant as it stands. closed is false if the line ends inside them.
func cellsOf(text string, separator rune) (cells []string, closed bool) {
	start, quoted := 0, false
	for i, c := range text {
		if c == '"' {
			quoted = !quoted
		} else if c == separator && !quoted {
			cells, start = append(cells, strings.TrimSpace(text[start:i])), i+1
		}
	}
	return append(cells, strings.TrimSpace(text[start:])), !quoted
}
