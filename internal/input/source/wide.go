package source

import (
	"errors"
	"strings"
	"sync"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/base/budget"
	"github.com/orcsmith/orcsmith/internal/base/nameindex"
	"github.com/orcsmith/orcsmith/internal/infer/textcol"
)

// blockSize is how much text to parse at a time. A block of long records is larger, as
// a column costs more to reach than its one or two values cost to convert.
func (p *parser) blockSize() int {
	const bytesPerColumn = 192
	return max(blockBytes, min(bytesPerColumn*len(p.columns), p.chunkBytes()/4))
}

// boundDictionaries lets the worker's dictionaries take as much as a few chunks.
func (p *parser) boundDictionaries() {
	const chunks = 3
	textcol.BoundDictionaries(p.columns, chunks*p.worker.run.ChunkBytes)
}

// schemaIndexes has an index of names for each schema that has been asked about.
type schemaIndexes struct{ indexes sync.Map }

// fieldOf returns the named field of a schema, or nil if there is no such field or no schema.
func (s *schemaIndexes) fieldOf(schema *column.Schema, name string) *column.Field {
	if schema == nil {
		return nil
	}
	index, ok := s.indexes.Load(schema)
	if !ok {
		index, _ = s.indexes.LoadOrStore(schema, nameindex.New(schema.Names()))
	}
	if i := index.(*nameindex.Index).Find(name); i >= 0 {
		return &schema.Fields[i]
	}
	return nil
}

// errSurplus tells a worker to stop. The others take over its file.
var errSurplus = errors.New("the input is too wide for so many workers")

// workersFor returns how many workers can read so many columns. Each keeps a few kilobytes
// for every column, out of the memory that their chunks together stand for.
func (s *settings) workersFor(columns int) int {
	const chunkBytesPerColumn = 1 << 10
	if columns <= budget.WideColumns {
		return s.Threads
	}
	return min(s.Threads, max(1, s.Threads*s.ChunkBytes/(chunkBytesPerColumn*columns)))
}

// measure counts the columns. For JSON those are the keys of the first of the records.
func (t *text) measure(records []byte) {
	if t.width = len(t.specs); !t.JSON {
		return
	}
	keys := firstKeys(t.Table, records)
	end, _ := t.Line(records, 0)
	// A key comes with quotes, a colon and a comma, and its value usually with quotes.
	keyBytes := len(strings.Join(keys, "")) + len(keys)*len(`"":"",`)
	t.width, t.hasBulkyKeys = max(len(keys), t.width), 2*keyBytes > end
}

// chunkBytes gives the workers that remain the share of those that stopped.
func (t *text) chunkBytes() int {
	run := t.file.run
	return max(run.ChunkBytes, min(run.ChunkBytes*run.Threads/run.workersFor(t.width), DefaultChunkBytes))
}

func (w *worker) isSurplus(f *file) bool {
	if f.text != nil && w.id >= w.run.workersFor(f.text.width) {
		return true
	}
	w.run.mu.Lock()
	defer w.run.mu.Unlock()
	return w.id >= w.run.workersFor(len(w.run.columns))
}

func unlessSurplus(err error) error {
	if errors.Is(err, errSurplus) {
		return nil
	}
	return err
}
