// Package dialect works out how a text file is written, and splits its records.
package dialect

import (
	"bytes"
	"fmt"
	"strings"
)

// The limits of text input.
const (
	// MaxRecordBytes bounds a record, and so a field.
	MaxRecordBytes = 16 << 20
	MaxColumns     = 16384
	// MaxNesting bounds the depth of a JSON value.
	MaxNesting = 64
)

// Blanks is the delimiter that stands for runs of spaces and tabs.
const Blanks = ' '

// Escape is a way to write a quote inside quotes.
type Escape uint8

// The escapes. With Unescaped, only a quote before a delimiter or a line end
// closes a field, which cannot span lines. Loose is Doubled, except that a field
// with text after its closing quote, such as "Ann" <2001>, is kept as it stands.
const (
	Doubled Escape = iota
	Backslash
	Unescaped
	Loose
)

// Syntax says how records and fields are set apart.
type Syntax struct {
	Delimiter byte
	// Quote is 0 if fields are never quoted.
	Quote  byte
	Escape Escape
	// CR says that a bare CR ends a line, as LF and CRLF always do.
	CR bool
	// Trim drops the spaces around fields.
	Trim bool
}

// Field locates a value, without its quotes or padding.
type Field struct {
	Start, End int32
	// Escaped means that the bytes need [Syntax.Unescape].
	Quoted, Escaped bool
	// SpaceBefore and SpaceAfter say which padding was dropped.
	SpaceBefore, SpaceAfter bool
}

// Record is one record of delimited text.
type Record struct {
	Fields []Field
	// End is where its bytes end, and Next is past its line end.
	End, Next int
	// Fault says why the field after Fields is malformed. The record is then its
	// first line alone, so that one stray quote costs one line.
	Fault string
}

const (
	unclosedQuote = "the quote is never closed; if quotes are plain text, use --quote none"
	strayQuote    = "text follows the closing quote; if quotes inside fields are not doubled, use --escape none or --escape backslash; to keep the field as it stands, --escape loose"
)

// Line returns where the line that holds position at ends, and where the next starts.
func (s *Syntax) Line(data []byte, at int) (end, next int) {
	if s.CR {
		for end = at; end < len(data) && data[end] != '\r' && data[end] != '\n'; {
			end++
		}
		return end, end + s.lineEndAt(data, end)
	}
	n := bytes.IndexByte(data[at:], '\n')
	if end, next = at+n, at+n+1; n < 0 {
		end, next = len(data), len(data)
	}
	if end > at && data[end-1] == '\r' {
		end--
	}
	return end, next
}

// lineEndAt returns the length of the line end at position i, or 0.
func (s *Syntax) lineEndAt(data []byte, i int) int {
	switch {
	case i >= len(data):
		return 0
	case data[i] == '\r' && i+1 < len(data) && data[i+1] == '\n':
		return 2
	case data[i] == '\n', data[i] == '\r' && (s.CR || i+1 == len(data)):
		return 1
	}
	return 0
}

// WholeLines returns the length of the data up to its last complete line end.
func (s *Syntax) WholeLines(data []byte) int {
	n := bytes.LastIndexByte(data, '\n') + 1
	if s.CR && n < len(data) {
		// An LF may yet follow a CR in the last byte.
		n += bytes.LastIndexByte(data[n:len(data)-1], '\r') + 1
	}
	return n
}

// CountLines returns the number of line ends.
func (s *Syntax) CountLines(data []byte) int {
	n := bytes.Count(data, []byte("\n"))
	if s.CR {
		n += bytes.Count(data, []byte("\r")) - bytes.Count(data, []byte("\r\n"))
	}
	return n
}

// Next reads the record that starts at position at. The data must be whole lines. It reports false if
// the record continues past the data; if final is set, that is a Fault instead.
func (s *Syntax) Next(data []byte, at int, final bool, r *Record) bool {
	r.Fields, r.Fault = r.Fields[:0], ""
	for i := at; ; i++ {
		var f Field
		var complete bool
		if i, complete = s.field(data[:min(len(data), at+MaxRecordBytes+2)], i, &f, r); !complete {
			if !final && len(data)-at <= MaxRecordBytes {
				return false
			}
			if r.Fault = unclosedQuote; len(data)-at > MaxRecordBytes {
				r.Fault = fmt.Sprintf("within %d MiB, the limit of a record, %s", MaxRecordBytes>>20, unclosedQuote)
			}
		}
		if len(r.Fields) > MaxColumns {
			r.Fault = fmt.Sprintf("the record has more than %d fields, which is the limit", MaxColumns)
		} else if i-at > MaxRecordBytes && r.Fault == "" {
			r.Fault = fmt.Sprintf("the record is longer than %d MiB, which is the limit", MaxRecordBytes>>20)
		}
		if r.Fault != "" {
			r.End, r.Next = s.Line(data, at)
			return true
		}
		r.Fields = append(r.Fields, f)
		if n := s.lineEndAt(data, i); n > 0 || i == len(data) {
			r.End, r.Next = i, i+n
			return true
		}
		if s.Delimiter == Blanks {
			i--
		}
	}
}

func (s *Syntax) isPadding(c byte) bool {
	if s.Delimiter == Blanks {
		return c == ' ' || c == '\t'
	}
	return s.Trim && (c == ' ' || c == '\t' && s.Delimiter != '\t')
}

func (s *Syntax) skipPadding(data []byte, i int) int {
	for i < len(data) && s.isPadding(data[i]) {
		i++
	}
	return i
}

// fieldEnd skips padding from position i, and reports whether a field can end there.
func (s *Syntax) fieldEnd(data []byte, i int) (int, bool) {
	j := s.skipPadding(data, i)
	return j, j == len(data) || data[j] == s.Delimiter || s.lineEndAt(data, j) > 0 || s.Delimiter == Blanks && j > i
}

// field reads the field at position i, and returns the position of its separator.
func (s *Syntax) field(data []byte, i int, f *Field, r *Record) (next int, complete bool) {
	start := s.skipPadding(data, i)
	f.SpaceBefore = start > i
	if s.Quote != 0 && start < len(data) && data[start] == s.Quote {
		if i, complete = s.quoted(data, start+1, f, r); s.Escape != Loose || r.Fault != strayQuote {
			return i, complete
		}
		r.Fault, f.Quoted, f.Escaped = "", false, false
	}
	for i = max(i, start); i < len(data); i++ {
		c := data[i]
		if c == s.Delimiter || c <= '\r' && (s.lineEndAt(data, i) > 0 || c == '\t' && s.Delimiter == Blanks) {
			break
		}
		if c == '\\' && s.Escape == Backslash && i+1 < len(data) && s.lineEndAt(data, i+1) == 0 {
			f.Escaped = true
			i++
		}
	}
	end := i
	for end > start && s.isPadding(data[end-1]) {
		end--
	}
	f.Start, f.End, f.SpaceAfter = int32(start), int32(end), end < i
	return s.skipPadding(data, i), true
}

func (s *Syntax) quoted(data []byte, start int, f *Field, r *Record) (next int, complete bool) {
	f.Start, f.Quoted = int32(start), true
	for i := start; i < len(data); i++ {
		switch c := data[i]; {
		case c == '\\' && s.Escape == Backslash:
			f.Escaped = true
			i++
		case s.Escape == Unescaped && s.lineEndAt(data, i) > 0:
			r.Fault = unclosedQuote
			return i, true
		case c != s.Quote:
		case s.Escape != Unescaped && i+1 < len(data) && data[i+1] == s.Quote:
			f.Escaped = true
			i++
		default:
			if next, ends := s.fieldEnd(data, i+1); ends {
				f.End, f.SpaceAfter = int32(i), next > i+1
				return next, true
			}
			if s.Escape != Unescaped {
				if r.Fault = strayQuote; s.CountLines(data[start:i]) > 0 {
					r.Fault = unclosedQuote
				}
				return i, true
			}
		}
	}
	return len(data), false
}

// Unescape appends the value of an escaped field to dst. A backslash before an
// ordinary character is kept.
func (s *Syntax) Unescape(dst, text []byte, quoted bool) []byte {
	for i := 0; i < len(text); i++ {
		c := text[i]
		switch {
		case i+1 == len(text):
		case c == s.Quote && quoted:
			i++
		case c == '\\' && s.Escape == Backslash:
			i++
			if control := strings.IndexByte("nrt0", text[i]); control >= 0 {
				c = "\n\r\t\x00"[control]
			} else if c = text[i]; c != s.Delimiter && strings.IndexByte("\\\"'\n", c) < 0 && c != s.Quote {
				dst = append(dst, '\\')
			}
		}
		dst = append(dst, c)
	}
	return dst
}

func (s *Syntax) String() string {
	names := map[byte]string{',': "commas", ';': "semicolons", '\t': "tabs", '|': "pipes", Blanks: "blanks"}
	parts := []string{names[s.Delimiter]}
	if parts[0] == "" {
		parts[0] = fmt.Sprintf("delimiter %q", s.Delimiter)
	}
	if s.Trim {
		parts = append(parts, "padded")
	}
	if s.Quote == 0 {
		parts = append(parts, "no quoting")
	} else {
		parts = append(parts, fmt.Sprintf("quote %c %s", s.Quote, [...]string{"doubled", "escaped by backslash", "not escaped", "doubled or loose"}[s.Escape]))
	}
	if s.CR {
		parts = append(parts, "CR line ends")
	}
	return strings.Join(parts, ", ")
}

// TrimPadding returns the bounds of an unquoted field without its padding.
func (s *Syntax) TrimPadding(data []byte, start, end int32) (int32, int32) {
	for start < end && s.isPadding(data[start]) {
		start++
	}
	for end > start && s.isPadding(data[end-1]) {
		end--
	}
	return start, end
}
