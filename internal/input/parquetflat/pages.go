package parquetflat

import (
	"io"

	"github.com/apache/arrow-go/v18/parquet/compress"
	"github.com/apache/arrow-go/v18/parquet/metadata"

	"github.com/orcsmith/orcsmith/internal/base/unsnappy"
)

// streamStep is how much of a large page is expanded at a time.
const streamStep = 128 << 10

// Buffers are the bytes that a [Reader] may hold beside its [Memory].
type Buffers struct {
	// Window is how much it fetches at a time.
	Window int
	// Spare lets it hold larger pages whole, as a stream costs two more copies.
	Spare int64
}

// pager expands the pages of a column chunk.
type pager struct {
	chunk   window
	headers headerParser
	kind    compress.Compression
	codec   compress.Codec
	// spare is the size up to which any page is held whole.
	spare int

	// body shows the current page. If that is streamed, expander fills it from stored.
	body     window
	stored   io.LimitedReader
	expander io.ReadCloser
}

func (p *pager) reset(source io.ReaderAt, chunk *metadata.ColumnChunkMetaData, buffers Buffers) bool {
	start, size := chunk.DataPageOffset(), chunk.TotalCompressedSize()
	if dictionary := chunk.DictionaryPageOffset(); dictionary > 0 {
		start = min(start, dictionary)
	}
	// A buffer that served a larger column would stay out of all accounts.
	for _, w := range []*window{&p.chunk, &p.body} {
		if int64(cap(w.buffer)) > 2*chunk.TotalUncompressedSize()+streamStep {
			w.buffer = nil
		}
	}
	p.chunk.stream(io.NewSectionReader(source, start, size), size, buffers.Window)
	// This much covers short strings in DuckDB's default row groups. Larger pages would only miss the cache.
	const mostSpare = 4 << 20
	var err error
	p.kind, p.spare = chunk.Compression(), int(min(buffers.Spare/4, mostSpare))
	p.codec, err = compress.GetCodec(p.kind)
	return err == nil && start >= 0 && size >= 0
}

// open has body show the page that follows a header, and any levels that are not compressed.
func (p *pager) open(h header) bool {
	size, storedSize, kind := h.size-h.levelBytes, h.storedSize-h.levelBytes, p.kind
	if !h.compressed {
		kind = compress.Codecs.Uncompressed
	}
	if size > max(mostWhole(kind), p.spare) {
		p.stored = io.LimitedReader{R: &p.chunk, N: int64(storedSize)}
		switch kind {
		case compress.Codecs.Uncompressed:
			p.expander = io.NopCloser(&p.stored)
		case compress.Codecs.Snappy:
			p.expander = io.NopCloser(unsnappy.NewReader(&p.stored))
		default:
			p.expander = p.codec.(compress.StreamingCodec).NewReader(&p.stored)
		}
		p.body.stream(p.expander, int64(size), streamStep)
		return true
	}
	stored := p.chunk.take(storedSize)
	if stored == nil || size > mostHeld {
		return false
	}
	if kind == compress.Codecs.Uncompressed {
		p.body.hold(stored)
		return size == storedSize
	}
	room := p.body.room(size)
	p.body.hold(room)
	if unsnappy.IsFast && kind == compress.Codecs.Snappy && size > 0 {
		return unsnappy.Expand(room, stored)
	}
	expanded, err := compress.Decode(p.codec, room, stored)
	return err == nil && len(expanded) == size
}

// mostWhole is the size above which a page takes less memory as a stream. DuckDB makes one page of
// a column's whole chunk, up to 100 MB, while other writers end a page at about 1 MiB.
func mostWhole(kind compress.Compression) int {
	switch kind {
	case compress.Codecs.Uncompressed, compress.Codecs.Snappy, compress.Codecs.Gzip:
		return 3 << 19
	case compress.Codecs.Zstd, compress.Codecs.Brotli:
		// Their decoders keep megabytes of history.
		return 5 << 20
	default:
		return mostHeld
	}
}

// finish reports whether a streamed page ends where it should. Only there is its checksum tested.
func (p *pager) finish() bool {
	if p.expander == nil {
		return true
	}
	defer p.release()
	unread, err := io.Copy(io.Discard, io.LimitReader(p.expander, p.body.left+1))
	return err == nil && unread == p.body.left && p.stored.N == 0
}

// shrink frees the buffers that a large dictionary has grown, since its codes need far less.
func (p *pager) shrink() {
	if cap(p.body.buffer) > max(p.chunk.step, p.spare) {
		p.body.buffer, p.body.data = nil, nil
	}
	if rest := p.chunk.data; cap(p.chunk.buffer) > max(2*p.chunk.step, p.spare) {
		p.chunk.buffer = nil
		p.chunk.data = append(p.chunk.room(len(rest))[:0], rest...)
	}
}

func (p *pager) release() {
	if p.expander != nil {
		p.expander.Close()
		p.expander, p.body.source = nil, nil
	}
}

// Memory estimates what a [Reader] holds of a column chunk, beside the bytes that it fetches at a time.
// pages is the number of its pages, or 0 if the file does not tell.
func Memory(chunk *metadata.ColumnChunkMetaData, pages int64) int64 {
	const dictionaryExpansion = 4
	size := max(0, chunk.TotalUncompressedSize())
	var dictionary int64
	if offset := chunk.DictionaryPageOffset(); offset > 0 {
		dictionary = min(size, dictionaryExpansion*max(0, chunk.DataPageOffset()-offset))
	}
	// Pages differ in size, and a whole one is held both stored and expanded.
	page, most := min(size, 2*size/max(1, pages)), int64(mostWhole(chunk.Compression()))
	if page > most {
		return dictionary + most
	}
	return dictionary + page + max(0, min(page, chunk.TotalCompressedSize()/max(1, pages)))
}
