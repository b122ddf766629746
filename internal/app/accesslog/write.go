package accesslog

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"sync"
	"sync/atomic"

	"github.com/orcsmith/orcsmith/internal/app/users"
)

// maxNote bounds the text that a client without a token can put in the log. What a query
// asked for is never cut, or padding could hide it.
const maxNote = 500

// Log appends entries, each with one write, so that processes can share a file. It is safe for concurrent use.
type Log struct {
	// name is empty for a stream.
	name   string
	failed atomic.Bool

	mu     sync.Mutex
	out    io.Writer
	file   *os.File
	opened os.FileInfo
	// torn is set if the last line lacks its end.
	torn bool
}

// Open opens a file, which it makes with mode 0600 if need be.
func Open(name string) (*Log, error) {
	l := &Log{name: name}
	if err := l.follow(); err != nil {
		return nil, fmt.Errorf("open the access log: %w", err)
	}
	return l, nil
}

// To returns a log on a stream.
func To(w io.Writer) *Log { return &Log{out: w} }

// follow opens the file anew if it has been renamed or deleted, so rotation needs no signal.
func (l *Log) follow() error {
	if l.name == "" {
		return nil
	}
	if now, err := os.Stat(l.name); err == nil && l.file != nil && os.SameFile(now, l.opened) {
		return nil
	}
	file, err := os.OpenFile(l.name, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	opened, err := file.Stat()
	if err != nil {
		file.Close()
		return err
	}
	if l.file != nil {
		l.file.Close()
	}
	l.out, l.file, l.opened, l.torn = file, file, opened, endsTorn(l.name, opened)
	return nil
}

// endsTorn reports whether a crash has left half a line. A shared log may not be readable.
func endsTorn(name string, info os.FileInfo) bool {
	if !info.Mode().IsRegular() || info.Size() == 0 {
		return false
	}
	file, err := os.Open(name)
	if err != nil {
		return false
	}
	defer file.Close()
	var last [1]byte
	_, err = file.ReadAt(last[:], info.Size()-1)
	return err == nil && last[0] != '\n'
}

// Line returns an entry as it is logged. The secrets, and all that looks like a token, are taken
// out of whatever a client may have typed.
func (e *Entry) Line(secrets ...string) []byte {
	hide := func(text *string) { *text = users.HideTokens(*text, secrets...) }
	hideAll := func(texts []string) {
		for i := range texts {
			hide(&texts[i])
		}
	}
	note := func(text *string) {
		if hide(text); len(*text) > maxNote {
			*text = (*text)[:maxNote] + "..."
		}
	}
	hide(&e.Condition)
	hide(&e.Filter)
	note(&e.Error)
	for i := range e.Lists {
		hideAll(e.Lists[i].Columns)
		hideAll(e.Lists[i].Values)
	}
	for _, t := range e.Tables {
		if t.Location == "" {
			note(&t.Name)
		}
	}
	e.Time = e.Time.UTC()
	var line bytes.Buffer
	encoder := json.NewEncoder(&line)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(e) // It has only text and finite numbers.
	return line.Bytes()
}

// Append writes a line that [Entry.Line] made.
func (l *Log) Append(line []byte) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	err := l.follow()
	if err == nil {
		if l.torn {
			line = append([]byte{'\n'}, line...)
		}
		var n int
		if n, err = l.out.Write(line); n > 0 {
			l.torn = line[n-1] != '\n'
		}
	}
	if l.failed.Store(err != nil); err != nil {
		return fmt.Errorf("write the access log: %w", err)
	}
	return nil
}

// Failing reports whether the last write failed.
func (l *Log) Failing() bool { return l.failed.Load() }

// Close closes the file.
func (l *Log) Close() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.file == nil {
		return nil
	}
	return l.file.Close()
}
