package parquetflat

import (
	"io"

	"github.com/apache/arrow-go/v18/parquet/compress"
	"github.com/apache/arrow-go/v18/parquet/metadata"
)

// A page of over mostWholePage bytes is expanded streamStep at a time, if its codec allows.
// DuckDB makes one page of a column's whole chunk, up to 100 MB.
const mostWholePage, streamStep = 4 << 20, 128 << 10

// pager expands the pages of a column chunk.
type pager struct {
	chunk   window
	headers headerParser
	kind    compress.Compression
	codec   compress.Codec

	// body shows the current page. If that is streamed, expander fills it from stored.
	body     window
	stored   io.LimitedReader
	expander io.ReadCloser
}

func (p *pager) reset(source io.ReaderAt, chunk *metadata.ColumnChunkMetaData, step int) bool {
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
	p.chunk.stream(io.NewSectionReader(source, start, size), size, step)
	var err error
	p.kind = chunk.Compression()
	p.codec, err = compress.GetCodec(p.kind)
	return err == nil && start >= 0 && size >= 0
}

// open has body show the page that follows a header, and any levels that are not compressed.
func (p *pager) open(h header) bool {
	size, storedSize, kind := h.size-h.levelBytes, h.storedSize-h.levelBytes, p.kind
	if !h.compressed {
		kind = compress.Codecs.Uncompressed
	}
	if size > mostWholePage && canStream(kind) {
		p.stored = io.LimitedReader{R: &p.chunk, N: int64(storedSize)}
		switch kind {
		case compress.Codecs.Uncompressed:
			p.expander = io.NopCloser(&p.stored)
		case compress.Codecs.Snappy:
			p.expander = io.NopCloser(newSnappyStream(&p.stored, storedSize, size))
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
	expanded, err := compress.Decode(p.codec, room, stored)
	p.body.hold(room)
	return err == nil && len(expanded) == size
}

func canStream(kind compress.Compression) bool {
	codecs := &compress.Codecs
	return kind == codecs.Uncompressed || kind == codecs.Snappy || kind == codecs.Gzip || kind == codecs.Zstd || kind == codecs.Brotli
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

func (p *pager) release() {
	if p.expander != nil {
		p.expander.Close()
		p.expander, p.body.source = nil, nil
	}
}

// Memory estimates what a [Reader] holds of a column chunk, beside the bytes that it fetches at a time.
// pages is the number of its pages, or 0 if the file does not tell.
func Memory(chunk *metadata.ColumnChunkMetaData, pages int64) int64 {
	// A decoder of ZSTD or Brotli keeps megabytes of history.
	const dictionaryExpansion, usualPage, history = 4, 1 << 20, 6 << 20
	size := max(0, chunk.TotalUncompressedSize())
	var dictionary int64
	if offset := chunk.DictionaryPageOffset(); offset > 0 {
		dictionary = min(size, dictionaryExpansion*max(0, chunk.DataPageOffset()-offset))
	}
	page := min(size, 2*size/max(1, pages))
	switch kind := chunk.Compression(); {
	case page <= mostWholePage || !canStream(kind):
		page += max(0, min(page, chunk.TotalCompressedSize()/max(1, pages)))
	case kind == compress.Codecs.Zstd || kind == compress.Codecs.Brotli:
		page = history
	default:
		// Without a count of pages, there may as well be many of the usual size.
		page = usualPage
	}
	return dictionary + page
}
