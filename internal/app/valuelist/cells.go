package valuelist

import (
	"slices"
	"strings"

	"github.com/orcsmith/orcsmith/internal/base/fault"
)

// namedCells reads a file of several columns, if its header names any of the given ones. It returns the cells under those.
func namedCells(lines []line, columns []string) (cells []line, isTable bool, _ error) {
	if len(lines) == 0 {
		return nil, false, nil
	}
	for _, separator := range separators {
		header, _ := cellsOf(lines[0].text, separator)
		if len(header) < 2 || !slices.ContainsFunc(header, func(heading string) bool { return names(columns, unquote(heading)) }) {
			continue
		}
		for _, l := range lines[1:] {
			row, closed := cellsOf(l.text, separator)
			if !closed || slices.ContainsFunc(row[min(len(row), len(header)):], func(cell string) bool { return cell != "" }) {
				return nil, true, fault.Data("line %d does not fit the %d columns of the header; keep only the column of values", l.number, len(header))
			}
			for i, cell := range row {
				if cell != "" && names(columns, unquote(header[i])) {
					cells = append(cells, line{l.number, cell})
				}
			}
		}
		return cells, true, nil
	}
	return nil, false, nil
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
