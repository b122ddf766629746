package render

import (
	"bytes"
	"io"
	"unicode/utf8"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/value/celltext"
)

const (
	byteOrderMark = "\ufeff"
	// Excel rounds a number to this many digits, and refuses a longer string in a formula.
	excelDigits, excelStringLength = 15, 255
)

func newCSV(w io.Writer, schema *column.Schema, spreadsheet bool) Writer {
	lines := &lineWriter{out: w, end: "\n"}
	if spreadsheet {
		lines.buffer, lines.end = []byte(byteOrderMark), "\r\n"
	}
	for i, f := range schema.Fields {
		before := ","[:min(i, 1)]
		lines.before = append(lines.before, before)
		lines.buffer = append(lines.buffer, before...)
		if spreadsheet {
			lines.cells = append(lines.cells, spreadsheetCell(f.Type))
			lines.buffer = appendSpreadsheetText(lines.buffer, []byte(f.Name))
		} else {
			lines.cells = append(lines.cells, csvCell(f.Type))
			lines.buffer = appendField(lines.buffer, []byte(f.Name))
		}
	}
	lines.buffer = append(lines.buffer, lines.end...)
	return lines
}

func csvCell(t *column.Type) cell {
	switch {
	case celltext.IsText(t):
		return func(dst []byte, v *column.Vector, row int) []byte { return appendField(dst, v.Bytes(row)) }
	case t.Nested():
		return through(celltext.JSON(t), appendField)
	case t.Kind == column.Binary:
		return through(celltext.Plain(t), appendField)
	default:
		return celltext.Plain(t)
	}
}

// through passes a cell's text through an escaping function.
func through(inner cell, escape func(dst, text []byte) []byte) cell {
	var text []byte
	return func(dst []byte, v *column.Vector, row int) []byte {
		text = inner(text[:0], v, row)
		return escape(dst, text)
	}
}

var needsQuotes = [256]bool{',': true, '"': true, '\n': true, '\r': true}

// isAmbiguous reports text that a reader might take, without quotes, for a null,
// a comment or padding.
func isAmbiguous(text []byte) bool {
	if len(text) == 0 {
		return true
	}
	first, last := text[0], text[len(text)-1]
	return first == ' ' || first == '\t' || first == '#' || last == ' ' || last == '\t' ||
		string(text) == `\N` || len(text) == 4 && first|0x20 == 'n' && bytes.EqualFold(text, []byte("null"))
}

func appendField(dst, text []byte) []byte {
	for _, c := range text {
		if needsQuotes[c] {
			return appendQuoted(dst, text)
		}
	}
	if isAmbiguous(text) {
		return appendQuoted(dst, text)
	}
	return append(dst, text...)
}

func appendQuoted(dst, text []byte) []byte {
	dst = append(dst, '"')
	for _, c := range text {
		if dst = append(dst, c); c == '"' {
			dst = append(dst, '"')
		}
	}
	return append(dst, '"')
}

func spreadsheetCell(t *column.Type) cell {
	switch {
	case celltext.IsText(t) || t.Kind == column.Binary:
		return through(celltext.Plain(t), appendSpreadsheetText)
	case t.Nested():
		return through(celltext.JSON(t), appendField)
	case t.Kind == column.Float || t.Kind == column.Double:
		return through(celltext.Plain(t), appendSpreadsheetFloat)
	case celltext.IsNumber(t):
		return through(celltext.Plain(t), appendSpreadsheetNumber)
	default:
		return celltext.Plain(t)
	}
}

func appendSpreadsheetFloat(dst, text []byte) []byte {
	if string(text) == "-Infinity" {
		return appendFormula(dst, text)
	}
	return append(dst, text...)
}

// appendSpreadsheetNumber keeps as text the numbers that Excel would round, or show
// and save with an exponent, as it does from 12 digits on.
func appendSpreadsheetNumber(dst, text []byte) []byte {
	whole, fraction, _ := bytes.Cut(bytes.TrimPrefix(text, []byte("-")), []byte("."))
	if len(whole) >= 12 || len(whole)+len(bytes.TrimRight(fraction, "0")) > excelDigits {
		return appendFormula(dst, text)
	}
	return append(dst, text...)
}

// appendSpreadsheetText guards all but words, since Excel reads much else as a
// formula, number, date or truth value.
func appendSpreadsheetText(dst, text []byte) []byte {
	first, _ := utf8.DecodeRune(text)
	startsWithLetter := first|0x20 >= 'a' && first|0x20 <= 'z'
	switch {
	// Where the list separator is not a comma, a formula could follow a semicolon or tab.
	case bytes.ContainsAny(text, "0123456789;\t"), len(text) > 0 && !startsWithLetter,
		bytes.EqualFold(text, []byte("true")), bytes.EqualFold(text, []byte("false")):
		return appendFormula(dst, text)
	default:
		return appendField(dst, text)
	}
}

// appendFormula writes ="text", a formula whose value is the text itself.
func appendFormula(dst, text []byte) []byte {
	formula := []byte{'='}
	for len(text) > excelStringLength {
		// Half the limit leaves room for doubled quotes.
		cut := excelStringLength / 2
		for back := 1; back < utf8.UTFMax && !utf8.RuneStart(text[cut]); back++ {
			cut--
		}
		formula, text = append(appendQuoted(formula, text[:cut]), '&'), text[cut:]
	}
	return appendQuoted(dst, appendQuoted(formula, text))
}
