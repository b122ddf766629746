package source

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"sort"
	"strings"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/base/charset"
	"github.com/orcsmith/orcsmith/internal/base/fault"
	"github.com/orcsmith/orcsmith/internal/infer/textcol"
	"github.com/orcsmith/orcsmith/internal/input/dialect"
	"github.com/orcsmith/orcsmith/internal/meta/quarantine"
)

// Message is one record of a stream.
type Message struct {
	// Number takes the place of a line's number in errors and in the quarantine.
	Number int64
	Value  []byte
	// Fault, if set, is why the message is already known to be bad.
	Fault string
}

// Messages are a piece's records, if those are in memory. They are JSON, unless
// the options say delimited text.
type Messages struct {
	List []Message
	// Types are those that the messages' own schema gives to columns. They may widen.
	Types map[string]*column.Type
}

// Without returns the piece less some of its messages.
func (p Piece) Without(drop func(Message) bool) Piece {
	p.Messages, p.Share = &Messages{slices.DeleteFunc(slices.Clone(p.Messages.List), drop), p.Messages.Types}, 0
	return p
}

func (m *Messages) typeOf(key string) *column.Type {
	if m == nil {
		return nil
	}
	return m.Types[key]
}

// openMessages makes a text of the messages. Nothing is detected, as the way that a
// message is read must not depend on the others in its commit.
func (f *file) openMessages() (err error) {
	run, options := f.run, f.run.dialect
	options.JSON, options.NoHeader, options.Header = !options.Delimited, true, false
	options.SkipHead, options.SkipTail, options.KeepEmptyRows = -1, -1, true
	options.Syntax.Delimiter, options.Syntax.CR = cmp.Or(options.Syntax.Delimiter, ','), false
	if options.Width == 0 && run.Table != nil {
		options.Width = len(run.Table.Fields)
	}
	if !options.JSON && options.Width == 0 {
		return flagError{fault.Usage("delimited messages have no header: name their columns, as in --schema 'struct<caller:string,seconds:int>'")}
	}
	t := &text{file: f, name: f.name(), charset: cmp.Or(run.charset, charset.Undeclared)}
	if t.Table, err = dialect.Detect(nil, true, &options); err != nil {
		return err
	}
	if err := t.setColumns(); err != nil {
		return err
	}
	if err := t.takeMessages(); err != nil {
		return err
	}
	if len(t.messages) > 0 {
		t.measure(append(slices.Clone(t.messages[0].text), '\n'))
	}
	f.text, f.report.Dialect, t.stream = t, t.String(), &messageReader{rest: t.messages}
	t.begin()
	return nil
}

// suitToStream makes a bad record of a value that would otherwise fail the whole load: one that would rename
// the folders, or keep a column of times as text. And no commit guesses the order of day and month, as the next might guess another.
func (s *settings) suitToStream(spec *textcol.Spec) {
	spec.Rules.NoGuess = true
	for _, p := range s.Target.Partitions {
		switch {
		case !strings.EqualFold(p.Column, spec.Name):
		case p.Derived() && spec.Type == nil:
			spec.Type, spec.Widens = &column.Type{Kind: column.Date}, true
		case !p.Derived() && s.fieldOf(s.Table, spec.Name) != nil:
			spec.Widens = false
		}
	}
}

// folderClash says why a stream's message cannot have a key, if a partition has its name.
func (s *settings) folderClash(key string) (reason string) {
	for _, p := range s.Target.Partitions {
		if s.Stream && p.Derived() && strings.EqualFold(p.Name, key) {
			return fmt.Sprintf("column %q: a partition has that name; to keep the column, name the partition, as in --partition-by 'part_%s=%[2]s(%s)'", key, p.Unit, p.Column)
		}
	}
	return ""
}

// framed is a message that is exactly one record, and starts at a line of its text.
type framed struct {
	text         []byte
	line, number int64
}

// takeMessages rejects those that are not one record each, as they could swallow or shift the next.
func (t *text) takeMessages() error {
	f, line, size := t.file, int64(1), 0
	t.messages = make([]framed, 0, len(f.Messages.List))
	var bad []quarantine.Record
	var record dialect.Record
	for _, m := range f.Messages.List {
		size += len(m.Value)
		text, reason := m.Value, m.Fault
		if reason == "" {
			text, reason = t.frame(m.Value, &record)
		}
		if reason != "" && !f.run.takesRest() {
			f.report.Elsewhere++
			continue
		}
		if reason != "" {
			bad = append(bad, quarantine.Record{File: t.name, Line: m.Number, Reason: reason, Raw: m.Value[:min(len(m.Value), dialect.MaxRecordBytes)]})
			continue
		}
		t.messages = append(t.messages, framed{text, line, m.Number})
		if line++; !t.JSON {
			line += int64(t.CountLines(text))
		}
	}
	f.advance(int64(size))
	if f.report.Rejected += int64(len(bad)); len(bad) == 0 {
		return nil
	}
	return f.run.rejects.add(f.run.settings, f.Location, bad, "")
}

// frame returns a message as the text of one record, or says why it is none.
func (t *text) frame(value []byte, record *dialect.Record) (text []byte, reason string) {
	if stream := t.charset.Stream; stream != nil {
		var err error
		if value, err = stream.NewDecoder().Bytes(value); err != nil {
			return nil, "the message is not " + t.charset.Name
		}
	}
	text = bytes.TrimRight(bytes.TrimPrefix(value, []byte(charset.Mark)), "\r\n")
	switch {
	case t.IsBlank(text), t.JSON && isEmptyObject(text):
		return nil, "the message is empty"
	case len(text) > dialect.MaxRecordBytes:
		return nil, "the message is longer than the limit of a record"
	case text[0] == 0:
		return nil, "the message starts with a zero byte; if it is Avro, give --schema-registry"
	case !t.JSON:
		// Without its line end, a backslash at the end would seem harmless.
		line := append(slices.Clip(text), '\n')
		if t.Next(line, 0, true, record); record.Fault != "" {
			return nil, record.Fault
		} else if record.Next < len(line) || record.End == len(line) {
			return nil, "the message is not exactly one record"
		}
	case bytes.IndexByte(text, '\n') >= 0:
		var line bytes.Buffer
		if err := json.Compact(&line, text); err != nil {
			return nil, "the message is not one JSON value: " + err.Error()
		}
		text = line.Bytes()
	}
	return text, ""
}

func isEmptyObject(text []byte) bool {
	rest, opens := bytes.CutPrefix(bytes.TrimSpace(text), []byte("{"))
	return opens && string(bytes.TrimSpace(rest)) == "}"
}

// numberOf returns what the user knows a line by.
func (t *text) numberOf(line int64) int64 {
	if t.messages == nil {
		return line
	}
	return t.messages[sort.Search(len(t.messages), func(i int) bool { return t.messages[i].line > line })-1].number
}

// messageReader gives each message with a line end.
type messageReader struct {
	rest []framed
	// at is how much of the first has been read.
	at int
}

func (r *messageReader) Read(p []byte) (n int, _ error) {
	for n < len(p) {
		if len(r.rest) == 0 {
			return n, io.EOF
		}
		copied := copy(p[n:], r.rest[0].text[r.at:])
		if n, r.at = n+copied, r.at+copied; n < len(p) {
			p[n], n, r.rest, r.at = '\n', n+1, r.rest[1:], 0
		}
	}
	return n, nil
}
