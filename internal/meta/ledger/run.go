package ledger

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"slices"
	"sort"
	"strings"
	"sync"

	"github.com/klauspost/compress/zstd"

	"github.com/orcsmith/orcsmith/internal/base/fault"
	"github.com/orcsmith/orcsmith/storage"
)

const (
	// magic ends a run, and its last byte is the version.
	magic = "OSLEDGR\x01"
	// blockSize is the plain size at which a block ends.
	blockSize = 64 << 10
	// openingRead is the size of the first read, which gets the directory, or all of a small run.
	openingRead   = 256 << 10
	blocksPerRead = 64
	// largestFrame caps what damage can make the decoder allocate.
	largestFrame = 256 << 20
)

// With these constant options the constructors cannot fail.
var (
	encoder = sync.OnceValue(func() *zstd.Encoder {
		e, _ := zstd.NewWriter(nil, zstd.WithEncoderConcurrency(1), zstd.WithWindowSize(2*blockSize))
		return e
	})
	decoder = sync.OnceValue(func() *zstd.Decoder {
		d, _ := zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxMemory(largestFrame))
		return d
	})
)

type record struct {
	key   string
	value []byte
}

func appendRecord(dst []byte, r record) []byte {
	dst = append(binary.AppendUvarint(dst, uint64(len(r.key))), r.key...)
	return append(binary.AppendUvarint(dst, uint64(len(r.value))), r.value...)
}

// decodeRecords reads checksummed ZSTD frames of records.
func decodeRecords(frames []byte) ([]record, error) {
	data, err := decoder().DecodeAll(frames, nil)
	if err != nil {
		return nil, err
	}
	var records []record
	for len(data) > 0 {
		var parts [2][]byte
		for i := range parts {
			size, n := binary.Uvarint(data)
			if n <= 0 || size == 0 || size > uint64(len(data)-n) {
				return nil, errors.New("a record is cut short")
			}
			parts[i], data = data[n:n+int(size)], data[n+int(size):]
		}
		records = append(records, record{string(parts[0]), parts[1]})
	}
	if len(records) == 0 {
		return nil, errors.New("a block is empty")
	}
	return records, nil
}

type runWriter struct {
	upload           storage.Upload
	run              Run
	firstKey         string
	block, directory []byte
}

func newRunWriter(ctx context.Context, store storage.Store, id string) (*runWriter, error) {
	run := Run{ID: id}
	upload, err := store.Create(ctx, run.Object())
	return &runWriter{upload: upload, run: run}, err
}

func (w *runWriter) add(r record) error {
	if len(w.block) == 0 {
		w.firstKey = r.key
	}
	w.block = appendRecord(w.block, r)
	w.run.Records++
	if len(w.block) < blockSize {
		return nil
	}
	return w.endBlock()
}

func (w *runWriter) endBlock() error {
	if len(w.block) == 0 {
		return nil
	}
	frame := encoder().EncodeAll(w.block, nil)
	w.block = w.block[:0]
	w.directory = appendRecord(w.directory, record{w.firstKey, binary.AppendUvarint(nil, uint64(len(frame)))})
	w.run.Size += int64(len(frame))
	_, err := w.upload.Write(frame)
	return err
}

func (w *runWriter) finish() (Run, error) {
	if err := w.endBlock(); err != nil {
		return Run{}, err
	}
	end := append(encoder().EncodeAll(w.directory, nil), magic...)
	w.run.Directory = int64(len(end))
	w.run.Size += w.run.Directory
	if _, err := w.upload.Write(end); err != nil {
		return Run{}, err
	}
	_, err := w.upload.Commit()
	return w.run, err
}

type block struct {
	firstKey   string
	start, end int64
}

type openRun struct {
	Run
	store  storage.Store
	blocks []block
	tail   []byte // the object's last bytes
}

func (r *Reader) open(ctx context.Context, run Run) (*openRun, error) {
	if open := r.runs[run.ID]; open != nil {
		return open, nil
	}
	open := &openRun{Run: run, store: r.store}
	tail, info, err := storage.Read(ctx, r.store, run.Object(), storage.Range{Offset: -max(run.Directory, openingRead)})
	if err != nil {
		return nil, err
	}
	if info.Size != run.Size || run.Directory < int64(len(magic)) || run.Directory > int64(len(tail)) || !bytes.HasSuffix(tail, []byte(magic)) {
		return nil, open.damaged(errors.New("its size or its magic is wrong"))
	}
	open.tail = tail
	if err := open.readDirectory(tail[len(tail)-int(run.Directory) : len(tail)-len(magic)]); err != nil {
		return nil, open.damaged(err)
	}
	r.runs[run.ID] = open
	return open, nil
}

func (r *openRun) readDirectory(frame []byte) error {
	records, err := decodeRecords(frame)
	if err != nil {
		return err
	}
	var offset int64
	for _, rec := range records {
		size, n := binary.Uvarint(rec.value)
		if n <= 0 || size > uint64(r.Size-r.Directory-offset) {
			return errors.New("a block lies outside the object")
		}
		r.blocks = append(r.blocks, block{rec.key, offset, offset + int64(size)})
		offset += int64(size)
	}
	return nil
}

func (r *openRun) damaged(cause error) error {
	return fault.Data("%s: damaged ledger: %w", storage.Locate(r.store, r.Object()), cause)
}

// read returns the records of blocks from to to, in at most one request.
func (r *openRun) read(ctx context.Context, from, to int) ([]record, error) {
	start, end := r.blocks[from].start, r.blocks[to-1].end
	var frames []byte
	if held := r.Size - int64(len(r.tail)); start >= held {
		frames = r.tail[start-held : end-held]
	} else {
		frames = make([]byte, end-start)
		if err := storage.ReadAt(ctx, r.store, r.Object(), "", frames, start); err != nil {
			return nil, err
		}
	}
	records, err := decodeRecords(frames)
	if err != nil {
		return nil, r.damaged(err)
	}
	return records, nil
}

// blockOf returns the only block that may hold the key.
func (r *openRun) blockOf(key string) int {
	return max(sort.Search(len(r.blocks), func(i int) bool { return r.blocks[i].firstKey > key })-1, 0)
}

// find visits the records of the sorted keys, and returns the keys that have none.
func (r *openRun) find(ctx context.Context, keys []string, visit func(record) error) (absent []string, err error) {
	for len(keys) > 0 {
		from := r.blockOf(keys[0])
		count := sort.Search(len(keys), func(i int) bool { return r.blockOf(keys[i]) >= from+blocksPerRead })
		records, err := r.read(ctx, from, r.blockOf(keys[count-1])+1)
		if err != nil {
			return nil, err
		}
		for _, key := range keys[:count] {
			i, found := slices.BinarySearchFunc(records, key, func(rec record, key string) int { return strings.Compare(rec.key, key) })
			if !found {
				absent = append(absent, key)
			} else if err := visit(records[i]); err != nil {
				return nil, err
			}
		}
		keys = keys[count:]
	}
	return absent, nil
}
