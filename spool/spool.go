// Package spool appends events to rotating files on a local disk, from which
// `orcsmith forward` ships them. A producer therefore never waits for the network.
//
// An event outlasts the death of its process once [Writer.Append] has returned. It
// outlasts a loss of power after [Writer.Sync], which also runs by itself each second.
//
// Any number of goroutines may share a writer, and any number of writers and processes
// may share a folder. docs/producers.md has the whole path from here to a table.
package spool

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/orcsmith/orcsmith/internal/base/disk"
	"github.com/orcsmith/orcsmith/internal/base/eventfile"
	"github.com/orcsmith/orcsmith/internal/base/fault"
	"github.com/orcsmith/orcsmith/internal/base/topicname"
)

// The reasons for which [Writer.Append] refuses an event, for [errors.Is].
var (
	// ErrFull means that the folder is at [Options.MaxBytes], or that the disk is full.
	// The same event may be appended again once there is room.
	ErrFull = errors.New("the spool is full")
	// ErrTooLarge means that the event is over [Options.MaxEventBytes]. It will never fit.
	ErrTooLarge = errors.New("the event is too large")
	// ErrClosed means that the writer was closed.
	ErrClosed = errors.New("the spool's writer is closed")
)

// Options configure a writer. A zero field means its default.
type Options struct {
	// MaxBytes limits the folder's files of events, whoever wrote them. The default is 1 GiB.
	// Each further writer may pass it by a 64th.
	MaxBytes int64
	// MaxEventBytes limits one event. The default is 1,000,000, which Kafka takes by default.
	MaxEventBytes int
	// FileBytes is the size at which a file is closed. Only a closed file can be deleted.
	// The default is 16 MiB or an eighth of MaxBytes, whichever is less.
	FileBytes int64
	// FileAge is the age at which a file is closed. The default is 10 minutes.
	FileAge time.Duration
	// SyncEvery is the time between syncs, and so what a loss of power may take. The default is 1 s.
	SyncEvery time.Duration
}

func (o *Options) complete() error {
	const maxFileBytes = 1 << 30
	switch {
	case min(o.MaxBytes, int64(o.MaxEventBytes), o.FileBytes, int64(o.FileAge), int64(o.SyncEvery)) < 0:
		return fault.Usage("no option of a spool can be negative: %+v", *o)
	case o.MaxEventBytes > eventfile.MaxEventBytes || o.FileBytes > maxFileBytes:
		return fault.Usage("a spool's MaxEventBytes can be at most 64 MiB, and its FileBytes 1 GiB: %+v", *o)
	case o.MaxBytes > 0 && o.MaxBytes <= overhead:
		return fault.Usage("a spool's MaxBytes must be over %d, which one event takes besides its own bytes", overhead)
	}
	o.MaxBytes = cmp.Or(o.MaxBytes, 1<<30)
	o.MaxEventBytes = int(min(int64(cmp.Or(o.MaxEventBytes, eventfile.DefaultMaxEventBytes)), o.MaxBytes-overhead))
	o.FileBytes = cmp.Or(o.FileBytes, min(16<<20, o.MaxBytes/8))
	o.FileAge, o.SyncEvery = cmp.Or(o.FileAge, 10*time.Minute), cmp.Or(o.SyncEvery, time.Second)
	return nil
}

// overhead is what the first event of a file takes besides its own bytes.
const overhead = eventfile.HeaderBytes + eventfile.FrameBytes

// Writer appends the events of one topic. It is safe for concurrent use.
type Writer struct {
	dir, topic string
	options    Options
	stop       chan struct{}
	tending    sync.WaitGroup
	// syncing makes a sync wait for one that is under way, and see its failure.
	syncing sync.Mutex

	mu     sync.Mutex
	file   *openFile
	room   room
	record []byte
	closed bool
	// unreported is a failure to sync that no caller has been told of.
	unreported error
}

// openFile is the file that is being written. No file is ever opened again, so an index
// that may have been shipped is never given to another event.
type openFile struct {
	*os.File
	header       eventfile.Header
	created      time.Time
	size, synced int64
	events       uint32
}

// Open returns a writer of events for a Kafka topic. It makes the folder if need be.
func Open(dir, topic string, options Options) (*Writer, error) {
	if err := topicname.Check(topic); err != nil {
		return nil, err
	}
	if dir == "" {
		return nil, fault.Usage("a spool needs a folder")
	}
	if err := options.complete(); err != nil {
		return nil, err
	}
	dir, err := filepath.Abs(dir)
	if err == nil {
		err = makeFolder(dir)
	}
	if err != nil {
		return nil, explainFull(err)
	}
	w := &Writer{dir: dir, topic: topic, options: options, stop: make(chan struct{}), room: room{dir: dir, limit: options.MaxBytes}}
	w.tending.Go(w.tend)
	return w, nil
}

// makeFolder syncs each name that it makes, as the events are no safer than their path.
func makeFolder(dir string) error {
	existing := dir
	for _, err := os.Stat(existing); err != nil && existing != filepath.Dir(existing); _, err = os.Stat(existing) {
		existing = filepath.Dir(existing)
	}
	err := os.MkdirAll(dir, 0o777)
	for ; err == nil && dir != existing; dir = filepath.Dir(dir) {
		err = disk.SyncFolder(filepath.Dir(dir))
	}
	return err
}

// Append writes one event, which becomes one Kafka message. It may be any bytes, but not
// none. After an error, the event is not in the spool.
func (w *Writer) Append(event []byte) error {
	if len(event) == 0 {
		return fault.Usage("an event for %s is empty", w.topic)
	}
	if len(event) > w.options.MaxEventBytes {
		return fmt.Errorf("%w: it has %d bytes, and the limit is %d (MaxEventBytes, within MaxBytes)", ErrTooLarge, len(event), w.options.MaxEventBytes)
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.closed {
		return ErrClosed
	}
	size := int64(eventfile.FrameBytes + len(event))
	if w.file != nil && w.file.size+size > w.options.FileBytes {
		w.finish()
	}
	if err := w.takeUnreported(); err != nil {
		return err
	}
	if w.file == nil {
		size += eventfile.HeaderBytes
	}
	err := w.room.take(size)
	if err == nil {
		err = w.write(event)
	}
	if err != nil {
		// Once the file is closed, shipping it makes room.
		w.finish()
	}
	return explainFull(err)
}

func (w *Writer) write(event []byte) error {
	if w.file == nil {
		file, header, err := eventfile.Create(w.dir, w.topic)
		if err != nil {
			return err
		}
		w.file = &openFile{File: file, header: header, created: time.Now(), size: eventfile.HeaderBytes}
	}
	f := w.file
	w.record = f.header.AppendRecord(w.record[:0], f.events, event)
	if _, err := f.Write(w.record); err != nil {
		// If this fails too, the reader finds a torn record.
		_ = f.Truncate(f.size)
		return err
	}
	f.size, f.events = f.size+int64(len(w.record)), f.events+1
	return nil
}

// finish closes the open file, if there is one.
func (w *Writer) finish() {
	if f := w.file; f != nil {
		w.file = nil
		w.noteFailedSync(errors.Join(f.checkedSync(), f.Close()))
	}
}

// checkedSync also notices a file that was deleted, as writes to one still succeed.
func (f *openFile) checkedSync() error {
	if err := f.Sync(); err != nil {
		return err
	}
	_, err := os.Stat(f.Name())
	return err
}

func (w *Writer) noteFailedSync(err error) {
	if err != nil && w.unreported == nil {
		w.unreported = fmt.Errorf("earlier events for %s may not have reached the disk: %w", w.topic, err)
	}
}

func (w *Writer) takeUnreported() (err error) {
	err, w.unreported = w.unreported, nil
	return err
}

// Sync returns once the events appended so far would outlast a loss of power.
func (w *Writer) Sync() error {
	w.sync()
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.takeUnreported()
}

// sync lets appends go on while it waits for the disk.
func (w *Writer) sync() {
	w.syncing.Lock()
	defer w.syncing.Unlock()
	w.mu.Lock()
	defer w.mu.Unlock()
	f := w.file
	if f == nil || f.synced == f.size {
		return
	}
	size := f.size
	w.mu.Unlock()
	err := f.checkedSync()
	w.mu.Lock()
	switch {
	case err == nil:
		f.synced = size
	case w.file == f:
		w.noteFailedSync(err)
		w.finish()
	case !errors.Is(err, os.ErrClosed) && !errors.Is(err, os.ErrNotExist):
		// The file was finished meanwhile, but the system reports a failed write only once.
		w.noteFailedSync(err)
	}
}

// tend syncs and closes files in time, even if no more events come.
func (w *Writer) tend() {
	syncs, checks := time.Tick(w.options.SyncEvery), time.Tick(min(time.Second, w.options.FileAge))
	for {
		select {
		case <-w.stop:
			return
		case <-syncs:
			w.sync()
		case <-checks:
			w.finishIfDue()
		}
	}
}

func (w *Writer) finishIfDue() {
	w.mu.Lock()
	f, size := w.file, int64(0)
	if f != nil {
		size = f.size
	}
	w.mu.Unlock()
	if f == nil || time.Since(f.created) < w.options.FileAge && !w.room.needs(size) {
		return
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.file == f {
		w.finish()
	}
}

// Close syncs and closes the open file. A second call does nothing.
func (w *Writer) Close() error {
	w.mu.Lock()
	if !w.closed {
		w.closed = true
		close(w.stop)
		w.finish()
	}
	w.mu.Unlock()
	w.tending.Wait()
	return w.Sync()
}
