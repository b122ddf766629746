// Package jsonscan is the fast path from JSON Lines to columns of spans. It takes the sound lines whose keys
// are known, with their members in any order, and gives what [jsonline.Split] would. Other lines are the caller's.
//
// It remembers which key followed each, and so checks a key with one comparison. Assembly takes the members with plain
// values, and Go takes each of the others.
package jsonscan

import (
	"slices"

	"github.com/orcsmith/orcsmith/internal/infer/jsonline"
	"github.com/orcsmith/orcsmith/internal/infer/spelling"
	"github.com/orcsmith/orcsmith/internal/input/dialect"
)

// Scanner reads one block of lines after another. [Scanner.Reset] must come first.
type Scanner struct {
	cells
	labels   labels
	syntax   *dialect.Syntax
	columnOf func(key []byte) (int, bool)

	// at is the start of a line or, if inLine, the place after a brace or a comma. last is the label before it.
	at     int
	inLine bool
	last   labelID
	// lineEnd and nextLine belong to the line of the last member that Go took.
	lineEnd, nextLine int

	// portable leaves every member to Go.
	portable bool
	// commas has the positions of the block's commas, for the assembly. Those before the index comma are behind at.
	commas []int32
	comma  int
}

// Reset starts a file. columnOf returns a key's column, if it has one yet.
func (s *Scanner) Reset(syntax *dialect.Syntax, columnOf func(key []byte) (int, bool)) {
	s.syntax, s.columnOf, s.portable = syntax, columnOf, !hasAssembly
	s.labels.reset()
}

// Begin starts a block of at most so many lines. It is full at about maxCells values.
func (s *Scanner) Begin(data []byte, columns, lines, maxCells int) {
	s.reset(columns, lines, maxCells)
	if s.lineEnd = 0; !s.portable {
		s.findCommas(data)
	}
}

// Scan adds a row for each line of buf[at:end], which ends with a line end. It stops when it is full or at a line that it
// leaves, and returns that position. It appends to buf the strings that have escapes.
func (s *Scanner) Scan(buf []byte, at, end int) (next int, _ []byte) {
	s.at, s.inLine = at, false
	for {
		if !s.portable && !s.labels.isEmpty() {
			buf = slices.Grow(buf, spelling.Slack)
			s.takePlain(buf, end)
		}
		if !s.inLine {
			if s.at >= end || s.IsFull() || buf[s.at] != '{' {
				return s.at, buf
			}
			s.starts[s.rows] = int32(s.at)
			s.at, s.inLine, s.last = s.at+1, true, lineStart
		}
		if s.at >= s.lineEnd {
			s.lineEnd, s.nextLine = s.syntax.Line(buf[:end], s.at)
		}
		var ok bool
		if buf, ok = s.takeMember(buf); !ok {
			s.dropRow()
			return s.Start(s.rows), buf
		}
	}
}

// takeMember takes one member, and the comma or the line's end after it.
func (s *Scanner) takeMember(buf []byte) (_ []byte, ok bool) {
	column, valueAt, ok := s.takeLabel(buf)
	if !ok || s.isSet(column) {
		return buf, false
	}
	var m jsonline.Member
	if s.at, buf, ok = jsonline.Value(&m, buf, valueAt, s.lineEnd, dialect.MaxNesting); !ok {
		return buf, false
	}
	if s.Set(column, &m); buf[s.at-1] != ',' {
		s.at, s.inLine = s.nextLine, false
		s.rows++
	}
	return buf, true
}

func (s *Scanner) takeLabel(buf []byte) (column, valueAt int, ok bool) {
	id, ok := s.labels.expected(s.last, buf[s.at:s.lineEnd])
	if !ok {
		var key []byte
		if key, valueAt, ok = jsonline.Key(buf, s.at, s.lineEnd); !ok {
			return 0, 0, false
		}
		text := buf[s.at:valueAt]
		if id, ok = s.labels.byText[string(text)]; !ok {
			if column, ok = s.columnOf(key); !ok {
				return 0, 0, false
			}
			if id, ok = s.labels.add(text, column, s.columns); !ok {
				return column, valueAt, true
			}
		}
		s.labels.get(s.last).next = id
	}
	s.last = id
	found := s.labels.get(id)
	return int(found.column), s.at + int(found.length), true
}
