package source

import (
	"archive/zip"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/orcsmith/orcsmith/internal/base/fault"
	"github.com/orcsmith/orcsmith/internal/input/orcparquet"
	"github.com/orcsmith/orcsmith/storage"
)

// headBytes is how much of a file detection looks at, unless its lines are very long.
const headBytes = 256 << 10

// file is a piece that is being read.
type file struct {
	Piece
	run    *run
	report *FileReport
	// position is the piece's among the run's.
	position int
	// store is nil for a pipe.
	store  storage.Store
	object string
	// hasher, if set, is fed by the stream, or else by each section in file order.
	hasher *digest
	// bytes counts the stored bytes that have been read, and rows those of a columnar file.
	bytes, rows atomic.Int64
	// kept counts the rows that a fan-out has left, good or bad.
	kept atomic.Int64

	// drained means that a worker found no task left. It is guarded by run.mu.
	drained bool

	// mu guards the fields below, from which tasks are made.
	mu       sync.Mutex
	opened   bool
	text     *text
	members  []*zip.File
	columnar *orcparquet.File
	table    *tableReading
	nextPart int
	// readings are the parts of columnar that have begun, and hashing says that a task takes its hash.
	readings []*orcparquet.Reading
	hashing  bool
	// givenNames, if set, are those that --schema gives to ORC columns that have none.
	givenNames []string
	// nameless is set if the table has no use for the file's columns until they are named.
	nameless bool
	// tasks counts the unfinished tasks, and exhausted says that no more will come.
	tasks     int
	exhausted bool
	releases  []func()
}

// task is a part of a file for one worker.
type task func(context.Context, *worker) error

func (f *file) name() string {
	if f.Location == stdinName {
		return "standard input"
	}
	return f.Location
}

// blame names the file in an error that arose in reading it.
func (f *file) blame(name string, err error) error {
	var blamed *FileError
	if err == nil || errors.As(err, &blamed) || errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded) {
		return err
	}
	if !strings.Contains(err.Error(), f.name()) {
		err = fmt.Errorf("%s: %w", name, err)
	}
	if errors.As(err, new(flagError)) {
		return err
	}
	return &FileError{Location: f.Location, Err: err}
}

// next returns the file's next task, or nil. Each must be followed by a call of done.
func (f *file) next(ctx context.Context, w *worker) (t task, err error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.exhausted {
		return nil, nil
	}
	if !f.opened {
		f.opened, err = true, cmp.Or(f.checkWindowFolders(), f.open(ctx))
	}
	if err == nil && w.isSurplus(f) {
		return nil, errSurplus
	}
	if err == nil {
		t, err = f.nextTask(ctx, w)
	}
	if t != nil {
		f.tasks++
		return t, nil
	}
	if f.exhausted = true; err == nil && f.tasks == 0 {
		err = f.finish(ctx)
	}
	return nil, f.blame(f.name(), err)
}

func (f *file) done(ctx context.Context) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.tasks--; f.tasks > 0 || !f.exhausted {
		return nil
	}
	return f.blame(f.name(), f.finish(ctx))
}

func (f *file) nextTask(ctx context.Context, w *worker) (task, error) {
	if f.table != nil {
		return f.nextTableTask(), nil
	}
	if f.columnar != nil {
		return f.nextColumnarTask(), nil
	}
	for {
		if f.text != nil {
			if s := f.text.nextSection(w); s != nil {
				return func(ctx context.Context, w *worker) error { return w.readSection(ctx, s) }, nil
			}
		}
		if len(f.members) == 0 {
			return nil, nil
		}
		if err := f.openMember(ctx); err != nil {
			return nil, err
		}
	}
}

func (f *file) open(ctx context.Context) error {
	if f.Table != nil {
		return f.openTableFile(ctx)
	}
	if f.Messages != nil {
		return f.openMessages()
	}
	body, err := f.openStored(ctx)
	if err != nil {
		return err
	}
	f.releases = append(f.releases, func() { body.Close() })
	var stored io.Reader = body
	if f.run.Hash && f.Length == 0 {
		f.hasher = &digest{}
		stored = io.TeeReader(body, f.hasher)
	}
	head := &head{rest: stored}
	if f.Size >= 0 {
		head.data = make([]byte, 0, min(f.Size+1, headBytes))
	}
	if err := head.fill(headBytes); err != nil {
		return err
	}
	kind := container(head.data)
	if kind == "columnar" && f.run.changes != nil {
		return errNotEvents
	}
	if kind == "zip" || kind == "columnar" {
		return f.openSeekable(ctx, kind, head)
	}
	if f.text, err = f.openText(f.name(), head, true); err == nil && f.text.stream == nil {
		body.Close()
	}
	return err
}

func (f *file) openStored(ctx context.Context) (body io.ReadCloser, err error) {
	switch {
	case f.Location == stdinName && f.run.Stdin != nil:
		return newPipe(ctx, io.NopCloser(f.run.Stdin)), nil
	case f.Location == stdinName:
		return newPipe(ctx, io.NopCloser(os.Stdin)), nil
	case f.Size < 0:
		if body, err = os.Open(f.Location); err != nil {
			return nil, err
		}
		return newPipe(ctx, body), nil
	}
	if f.store, f.object, err = f.run.openObject(ctx, f.Location); err != nil {
		return nil, err
	}
	body, info, err := f.store.Get(ctx, f.object, storage.Range{Version: f.Version})
	f.Size, f.Version = info.Size, info.Version
	return body, err
}

// openSeekable opens a format that is read from its end.
func (f *file) openSeekable(ctx context.Context, kind string, head *head) (err error) {
	var whole *io.SectionReader
	switch {
	case head.ended:
		whole = io.NewSectionReader(bytes.NewReader(head.data), 0, int64(len(head.data)))
	case f.store != nil:
		whole, f.hasher = storage.NewReaderAt(ctx, f.store, storage.Info{Name: f.object, Size: f.Size, Version: f.Version}), nil
	default:
		var release func()
		if whole, release, err = copyToDisk(head.reader(0), f.run.SpillDir); err != nil {
			return err
		}
		f.releases = append(f.releases, release)
	}
	if f.Size = whole.Size(); kind == "zip" {
		f.members, err = zipMembers(whole, f.Size)
		return err
	}
	if f.columnar, err = orcparquet.Open(f.name(), f.Number, whole, f.Size); err != nil {
		return err
	}
	f.columnar.SpillDir, f.report.Dialect = f.run.SpillDir, f.columnar.Dialect()
	f.columnar.KeepStoredTypes(f.run.Table)
	f.run.sawColumnar(f)
	return nil
}

func (f *file) openMember(ctx context.Context) error {
	member := f.members[0]
	f.members = f.members[1:]
	name := f.name() + "!" + member.Name
	body, err := member.Open()
	if err != nil {
		return f.blame(name, fault.Data("cannot unpack it: %v", err))
	}
	head := &head{rest: &unpacked{Reader: body, kind: "zip", source: &errorKeeper{}}}
	previous := f.text
	if err = head.fill(headBytes); err == nil {
		f.text, err = f.openText(name, head, false)
	}
	if err != nil {
		return errors.Join(ctx.Err(), f.blame(name, err))
	}
	if previous != nil {
		// Rows are numbered on from the member before.
		f.text.last = previous.last
	}
	f.advance(int64(member.CompressedSize64))
	return nil
}

// advance counts stored bytes as read.
func (f *file) advance(n int64) {
	if f.bytes.Add(n); f.run.Progress != nil && n > 0 {
		f.run.Progress(n)
	}
}

// finish completes the report of a file that has been read.
func (f *file) finish(ctx context.Context) (err error) {
	f.close()
	f.run.finished(f)
	if f.Length > 0 {
		f.advance(f.Length - f.bytes.Load())
	} else if f.Size >= 0 {
		f.advance(f.Size - f.bytes.Load())
	}
	f.report.Bytes = f.bytes.Load()
	f.report.Rows += f.rows.Load()
	if f.hasher != nil {
		f.report.Hash = f.hasher.text()
	} else if f.run.Hash && f.Length == 0 && f.Table == nil && !f.hashing {
		f.report.Hash, err = hashObject(ctx, f.store, f.object, f.Version)
	}
	return cmp.Or(err, f.checkShare())
}

func (f *file) close() {
	for _, release := range f.releases {
		release()
	}
	f.releases, f.text, f.columnar, f.readings = nil, nil, nil, nil
}

// head is the buffered start of a stream, with a reader for the rest.
type head struct {
	data  []byte
	rest  io.Reader
	ended bool
}

// fill reads until there are n bytes or no more.
func (h *head) fill(n int) (err error) {
	if !h.ended {
		h.data, h.ended, err = readUpTo(h.rest, h.data, n)
	}
	return err
}

// reader returns the stream from an offset in the head.
func (h *head) reader(offset int) io.Reader {
	if h.ended {
		return bytes.NewReader(h.data[offset:])
	}
	return io.MultiReader(bytes.NewReader(h.data[offset:]), h.rest)
}

// readUpTo extends buf from r to n bytes, and says whether r ended first.
func readUpTo(r io.Reader, buf []byte, n int) (_ []byte, ended bool, _ error) {
	for len(buf) < n {
		if len(buf) == cap(buf) {
			buf = append(make([]byte, 0, min(n, max(16*len(buf), 64<<10))), buf...)
		}
		read, err := r.Read(buf[len(buf):min(n, cap(buf))])
		if buf = buf[:len(buf)+read]; err == io.EOF { // Only a bare EOF is a clean end.
			return buf, true, nil
		} else if err != nil {
			return buf, false, err
		}
	}
	return buf, false, nil
}

// pipe lets the context cancel a read that might block for ever.
type pipe struct {
	io.ReadCloser
	ctx context.Context
	// buf belongs to the read under way, which may outlive its caller.
	buf     []byte
	results chan pipeResult
}

type pipeResult struct {
	n   int
	err error
}

func newPipe(ctx context.Context, r io.ReadCloser) *pipe {
	return &pipe{ReadCloser: r, ctx: ctx, buf: make([]byte, headBytes), results: make(chan pipeResult, 1)}
}

func (p *pipe) Read(dst []byte) (int, error) {
	if err := p.ctx.Err(); err != nil {
		return 0, err
	}
	buf := p.buf[:min(len(dst), len(p.buf))]
	go func() {
		n, err := p.ReadCloser.Read(buf)
		p.results <- pipeResult{n, err}
	}()
	select {
	case r := <-p.results:
		return copy(dst, buf[:r.n]), r.err
	case <-p.ctx.Done():
		return 0, p.ctx.Err()
	}
}
