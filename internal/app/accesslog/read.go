package accesslog

import (
	"bufio"
	"bytes"
	"cmp"
	"compress/gzip"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/orcsmith/orcsmith/internal/base/charset"
	"github.com/orcsmith/orcsmith/internal/base/fault"
	"github.com/orcsmith/orcsmith/internal/base/lazy"
)

const (
	// maxLine bounds memory. It leaves room for a list of millions of values.
	maxLine  = 256 << 20
	headSize = 4096
)

var (
	// rotation is what logrotate and its like add to a name: a number or a date, and a compression's ending.
	rotation  = lazy.Regexp(`^([._-]\d[\dT._-]*)?(\.(gz|bz2|xz|zst))?$`)
	gzipMagic = []byte{0x1f, 0x8b}
)

// Find returns the files that some names stand for: a log with its rotated copies, all files of a folder, or a glob's matches.
func Find(names ...string) (files []string, _ error) {
	for _, name := range names {
		found, err := find(name)
		if err != nil {
			return nil, fmt.Errorf("find the access log %s: %w", name, err)
		}
		if len(found) == 0 {
			return nil, fault.Usage("there is no access log at %s: name the file that --access-log wrote, or a folder of them", name)
		}
		for _, file := range found {
			if file = filepath.Clean(file); !slices.Contains(files, file) {
				files = append(files, file)
			}
		}
	}
	return files, nil
}

func find(name string) (files []string, _ error) {
	dir, base := filepath.Split(name)
	info, err := os.Stat(name)
	switch {
	case err == nil && info.IsDir():
		dir, base = name, ""
	case err == nil && !info.Mode().IsRegular():
		return []string{name}, nil
	case err != nil && strings.ContainsAny(name, "*?["):
		return filepath.Glob(name)
	}
	entries, err := os.ReadDir(cmp.Or(dir, "."))
	for _, entry := range entries {
		rest, ok := strings.CutPrefix(entry.Name(), base)
		if !entry.IsDir() && (base == "" && rest[0] != '.' || base != "" && ok && rotation().MatchString(rest)) {
			files = append(files, filepath.Join(dir, entry.Name()))
		}
	}
	if errors.Is(err, os.ErrNotExist) {
		err = nil
	}
	return files, err
}

// Reader reads logs. Of two files that begin with the same entry, as a log and its compressed
// copy do during a rotation, it reads the common part once.
type Reader struct {
	// Visit gets each entry, and Warn hears of the lines that are none.
	Visit func(*Entry)
	Warn  func(message string)
	// Skipped counts those lines.
	Skipped int64

	// visited has the number of entries read so far, by the first of a file.
	visited map[[sha256.Size]byte]int64
}

// Read reads one file, which may be gzipped. It is an error if it has lines but no entry.
func (r *Reader) Read(ctx context.Context, name string) error {
	file, err := os.Open(name)
	if err != nil {
		return fmt.Errorf("read the access log: %w", err)
	}
	defer file.Close()
	text, err := decoded(file)
	if err == nil {
		err = r.readLines(ctx, name, text)
	}
	if _, fromDisk := errors.AsType[*os.PathError](err); err == nil || fromDisk || ctx.Err() != nil || errors.Is(err, fault.ErrData) {
		return err
	}
	return fault.Data("%s is damaged or cut short (%v): if it is being compressed, try again, and otherwise move it away", name, err)
}

func decoded(file io.Reader) (io.Reader, error) {
	in := bufio.NewReaderSize(file, headSize)
	head, _ := in.Peek(headSize) // Reading meets any error again.
	if bytes.HasPrefix(head, gzipMagic) {
		unpacked, err := gzip.NewReader(in)
		if err != nil {
			return nil, err
		}
		in = bufio.NewReaderSize(unpacked, headSize)
		head, _ = in.Peek(headSize)
	}
	if stream := charset.Detect(head).Stream; stream != nil {
		return stream.NewDecoder().Reader(in), nil
	}
	return in, nil
}

// splitLines also ends a line at a carriage return, which JSON never holds bare.
func splitLines(data []byte, atEOF bool) (int, []byte, error) {
	if at := bytes.IndexAny(data, "\r\n"); at >= 0 && at+1 < len(data) && data[at] == '\r' && data[at+1] != '\n' {
		return at + 1, data[:at], nil
	}
	return bufio.ScanLines(data, atEOF)
}

func (r *Reader) readLines(ctx context.Context, name string, text io.Reader) error {
	var first [sha256.Size]byte
	var number, entries, skipped, firstSkipped int64
	lastIsTorn, firstFlaw := false, ""
	if r.visited == nil {
		r.visited = map[[sha256.Size]byte]int64{}
	}
	lines := bufio.NewScanner(text)
	lines.Buffer(make([]byte, 64<<10), maxLine)
	lines.Split(splitLines)
	for ctx.Err() == nil && lines.Scan() {
		number++
		// A crash can leave zeros, and joined files their marks.
		line := bytes.Trim(lines.Bytes(), "\x00\x1a \t\u00a0"+charset.Mark)
		if len(line) == 0 {
			continue
		}
		e, err := parseEntry(line)
		if lastIsTorn = errors.Is(err, io.ErrUnexpectedEOF); err != nil {
			if skipped++; skipped == 1 {
				firstSkipped, firstFlaw = number, flawOf(err)
			}
			continue
		}
		if entries++; entries == 1 {
			first = sha256.Sum256(line)
		}
		if entries > r.visited[first] {
			r.visited[first] = entries
			r.Visit(e)
		}
	}
	if err := cmp.Or(ctx.Err(), lines.Err()); err != nil {
		return err
	}
	switch r.Skipped += skipped; {
	case skipped == 1 && lastIsTorn:
		r.Warn(fmt.Sprintf("%s, line %d: the last line is cut short, and is left out", name, firstSkipped))
	case skipped > 0 && entries == 0:
		return fault.Data("%s is not an access log, as no line is an entry (line %d: %s): name the files that --access-log wrote, plain or gzipped", name, firstSkipped, firstFlaw)
	case skipped > 0:
		r.Warn(fmt.Sprintf("%s, line %d: %s. Lines that are no entries are left out, %d in all, so the figures may be too low", name, firstSkipped, firstFlaw, skipped))
	}
	return nil
}

// flawOf says why a line is no entry. It quotes no value, as that may be a subscriber's.
func flawOf(err error) string {
	if misfit, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		kind, number, _ := strings.Cut(misfit.Value, " ")
		if number != "" {
			return misfit.Field + " must be a whole number, without a point"
		}
		return fmt.Sprintf("%s cannot be a JSON %s", cmp.Or(misfit.Field, "an entry"), kind)
	}
	if _, ok := errors.AsType[*time.ParseError](err); ok {
		return "time must be written like 2026-03-02T10:00:00Z"
	}
	if _, ok := errors.AsType[*json.SyntaxError](err); ok || errors.Is(err, io.ErrUnexpectedEOF) {
		return "it is not one whole JSON object"
	}
	return err.Error()
}

func parseEntry(line []byte) (*Entry, error) {
	e := new(Entry)
	if err := json.Unmarshal(charset.Undeclared.Append(nil, line), e); err != nil {
		// Only a decoder tells a line that ends early from a wrong one.
		return nil, cmp.Or(json.NewDecoder(bytes.NewReader(line)).Decode(new(json.RawMessage)), err)
	}
	impossible := func(t *Table) bool {
		return t == nil || min(t.ListsAndWrites, t.Requests-t.ListsAndWrites, t.BytesRead, t.EngineRequests, t.EngineBytes) < 0
	}
	switch {
	case e.Time.IsZero() || e.User == "" || e.Route == "":
		return nil, errors.New("it lacks time, user or route")
	case slices.ContainsFunc(e.Tables, impossible):
		return nil, errors.New("one of its tables has impossible counts")
	}
	return e, nil
}
