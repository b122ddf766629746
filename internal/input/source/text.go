package source

import (
	"bytes"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/base/charset"
	"github.com/orcsmith/orcsmith/internal/base/fault"
	"github.com/orcsmith/orcsmith/internal/base/nameindex"
	"github.com/orcsmith/orcsmith/internal/infer/textcol"
	"github.com/orcsmith/orcsmith/internal/input/dialect"
)

// text is a text file, or one member of an archive, that is being read.
type text struct {
	*dialect.Table
	file    *file
	name    string
	charset *charset.Charset
	// specs has an entry for each of the file's columns, then for each declared one that it and the table lack.
	specs []textcol.Spec
	// width is about the number of columns, as far as the head shows.
	width int
	// hasBulkyKeys says that values are the lesser part of the first JSON record.
	hasBulkyKeys bool

	// The records are in stream, or else between two offsets of the stored file.
	stream     io.Reader
	start, end int64
	// messages are those that stream gives, if the text is made of any.
	messages []framed
	// preamble is what precedes start, if the file is being hashed.
	preamble []byte
	// readAhead is what has been read from the stream but is in no section yet.
	readAhead []byte
	ended     bool
	// last is where the latest section will send its handoff.
	last chan handoff
	// sections is how many have been given to workers.
	sections int

	// These need no lock: a section touches them only between receiving its handoff and sending the next.
	skipped []dialect.Skip
	// skipCount, lines and records are totals over the sections so far.
	skipCount, lines, records int64
	// linesBefore counts the lines before the first section. For a piece that starts in mid-file it is -1
	// until needed, as counting means reading them.
	linesBefore int64
}

// openText finds out how a file is packed, encoded and written.
func (f *file) openText(name string, h *head, isStored bool) (*text, error) {
	t := &text{file: f, name: name, linesBefore: -1}
	stored, layers := h, []string(nil)
	if !isStored {
		layers = append(layers, "zip")
	}
	wrap := func(h *head, offset int) io.Reader {
		if h == stored && isStored {
			f.advance(int64(offset))
			return &countingReader{h.reader(offset), f}
		}
		return h.reader(offset)
	}
	for kind := container(h.data); kind != ""; kind = container(h.data) {
		if kind == "zip" || kind == "columnar" || len(layers) >= maxLayers {
			return nil, fault.Data("this holds an archive, or an ORC or Parquet file: unpack it first")
		}
		unpacked, release, err := unpack(kind, wrap(h, 0))
		if err != nil {
			return nil, err
		}
		f.releases, layers, h = append(f.releases, release), append(layers, kind), &head{rest: unpacked}
		if err := h.fill(headBytes); err != nil {
			return nil, err
		}
	}
	if isStored && h != stored && f.hasher != nil {
		f.hasher = &digest{}
		_, _ = f.hasher.Write(h.data)
		h.rest = io.TeeReader(h.rest, f.hasher)
	}
	if t.charset = f.run.charset; t.contradictsEncoding(h) {
		t.charset = nil
		t.warn("it is read as UTF-8, and not with the table's --encoding; give that flag if it applies")
	}
	if t.charset == nil {
		t.charset = charset.Detect(h.data)
	}
	if t.charset.Stream != nil {
		h = &head{rest: t.charset.Stream.NewDecoder().Reader(wrap(h, 0))}
	}
	start, err := t.detect(h)
	if err != nil {
		return nil, err
	}
	lines := h.data
	if !h.ended {
		lines = lines[:t.WholeLines(lines)] // The head may end inside a character.
	}
	layers = append(layers, t.decodeHead(lines))
	if err := t.setColumns(); err != nil {
		return nil, err
	}
	t.measure(lines[min(start, len(lines)):])
	t.Forget()
	f.report.Dialect = strings.Join(append(layers, t.String()), ", ")
	// Files with CR line ends are streamed, since a range could start between a CR and its LF.
	if h == stored && isStored && f.store != nil && !t.CR && (f.Length > 0 || !h.ended) {
		t.setRange(int64(start))
		if f.hasher != nil {
			*f.hasher, t.preamble = digest{}, slices.Clone(h.data[:start])
		}
	} else {
		t.stream = wrap(h, start)
	}
	t.begin()
	return t, nil
}

type countingReader struct {
	io.Reader
	file *file
}

func (r *countingReader) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p)
	r.file.advance(int64(n))
	return n, err
}

// detect reads the dialect from the head, and returns where the records start.
func (t *text) detect(h *head) (start int, err error) {
	const fewestLines = 8
	run := t.file.run
	if err := h.fill(headBytes); err != nil {
		return 0, err
	}
	if bytes.HasPrefix(h.data, []byte(charset.Mark)) {
		start = len(charset.Mark)
	}
	if run.charset == nil {
		if err := checkText(h.data[start:]); err != nil {
			return 0, err
		}
	}
	anyLineEnd := dialect.Syntax{CR: true}
	for !h.ended && anyLineEnd.CountLines(h.data) < fewestLines+run.SkipHead && len(h.data) <= dialect.MaxRecordBytes {
		if err := h.fill(min(4*len(h.data), dialect.MaxRecordBytes+headBytes)); err != nil {
			return 0, err
		}
	}
	if end, _ := anyLineEnd.Line(h.data, 0); end > dialect.MaxRecordBytes {
		return 0, errEndlessLine(1)
	}
	t.Table, err = dialect.Detect(h.data[start:], h.ended, &run.dialect)
	if own := t.otherLayout(h.data[start:], h.ended, t.Table); own != nil {
		t.Table = own
		t.Notes = append(t.Notes, "it is not laid out as the table remembers, so those flags are not used; give them if they apply")
	} else if err != nil {
		return 0, err
	}
	if !h.ended && !t.JSON && len(t.Names) == 0 {
		return 0, fault.Data("line %d: no whole record starts in the first %d bytes: check for an unclosed quote, or use --skip-head", t.Lines+1, len(h.data))
	}
	return start + t.Start, nil
}

func errEndlessLine(line int64) error {
	return fault.Data("line %d has no end within %d MiB, the limit of a record: check --line-end and --encoding", line, dialect.MaxRecordBytes>>20)
}

func (t *text) setRange(start int64) {
	t.start, t.end = max(start, t.file.Offset), t.file.Size
	if t.file.Length > 0 {
		t.end = t.file.Offset + t.file.Length
	}
}

// begin sends the first section its handoff, and tells the user what was detected.
func (t *text) begin() {
	if t.file.Offset == 0 {
		t.linesBefore = t.Lines
		for _, skip := range t.Skipped {
			t.skip(skip)
		}
		for _, note := range t.Notes {
			t.warn(note)
		}
	}
	t.last = make(chan handoff, 1)
	t.last <- handoff{arrival: t.file.Offset}
}

func (t *text) warn(note string) { t.file.run.warnings.add(t.name, note) }

// setColumns names the file's columns and says how to read each.
func (t *text) setColumns() error {
	run := t.file.run
	if err := t.takeDeclaredNames(); err != nil {
		return err
	}
	for i, name := range t.Names {
		if run.isArrival(name) {
			return fault.Data("%s", run.arrivalClash())
		} else if run.unnest.Names([]byte(name)) {
			return fault.Usage("--unnest takes JSON Lines, ORC or Parquet, and column %q is in delimited text", name)
		}
		spec := run.spec(name, t.Table, func() []string { return t.Examples(i) })
		if spec.Rules.Mark == 0 && t.GroupsWithPoints(i) {
			spec.Rules.Mark = ','
		}
		if i < len(t.Types) && spec.Type == nil {
			if spec.Text = t.Types[i] == "string"; t.Types[i] == "boolean" {
				spec.Type = &column.Type{Kind: column.Boolean}
			}
		}
		t.specs = append(t.specs, spec)
	}
	if run.Schema != nil {
		present := nameindex.New(slices.Concat(t.Names, t.file.folderNames()))
		for _, field := range run.Schema.Fields {
			// A table that has the column fills in the nulls itself, and must see that it is missing.
			if present.Find(field.Name) < 0 && run.fieldOf(run.Table, field.Name) == nil {
				t.specs = append(t.specs, run.spec(field.Name, t.Table, nil))
			}
		}
	}
	err := run.sawColumns(t.file, t.Names, !t.JSON)
	if err != nil && t.MayBeJSON {
		return fmt.Errorf("%w\n%s", err, dialect.JSONAdvice)
	}
	return err
}

// takeDeclaredNames names by position the columns of a file that has no header, or
// whose header has none of the declared names.
func (t *text) takeDeclaredNames() error {
	run := t.file.run
	if t.takeRememberedNames() {
		return nil
	}
	if run.Schema == nil {
		if table := run.Table; table != nil && t.Header == nil && len(t.Names) > 0 && table.Index(t.Names[0]) < 0 && run.FanOut == "" {
			names := slices.DeleteFunc(table.Names(), run.isArrival)
			if len(t.Names) != len(names) {
				return fault.Data("it has no header and %d columns, but the table has %d: name them with --schema", len(t.Names), len(names))
			}
			t.Names = names
		}
		return nil
	}
	unknown := slices.DeleteFunc(slices.Clone(t.Names), func(name string) bool { return run.fieldOf(run.Schema, name) != nil })
	switch {
	case len(unknown) == 0:
	case t.Header == nil || len(unknown) == len(t.Names) && len(t.Names) == len(run.Schema.Fields):
		if t.Header != nil && !run.Header {
			t.warn("the header has none of the names in --schema, so columns are matched by position; use --no-header if it is data")
		}
		t.Names = run.Schema.Names()
	default:
		return fault.Usage("--schema lacks a column of the header (to rename columns by position, add --skip-head 1 --no-header): %w",
			fault.UnknownColumn(unknown[0], run.Schema.Names()))
	}
	return nil
}

// maxSkipRuns bounds how many runs of skipped lines are listed for a file.
const maxSkipRuns = 30

func (t *text) skip(s dialect.Skip) {
	t.skipCount += s.Lines
	if t.skipped = dialect.AddSkip(t.skipped, s); len(t.skipped) > maxSkipRuns {
		// The last run is kept, as it may be the trailer.
		t.skipped = slices.Delete(t.skipped, maxSkipRuns-1, maxSkipRuns)
	}
}
