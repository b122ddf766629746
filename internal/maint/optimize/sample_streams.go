package optimize

import (
	"bytes"
	"encoding/binary"
	"io"
	"slices"

	"github.com/klauspost/compress/flate"
	"github.com/klauspost/compress/zstd"

	"github.com/orcsmith/orcsmith/internal/base/fault"
	"github.com/orcsmith/orcsmith/internal/orc/codec"
	"github.com/orcsmith/orcsmith/internal/orc/decode"
	"github.com/orcsmith/orcsmith/internal/orc/meta"
)

// A decoder fetches a whole chunk of every stream before it gives one row, which comes to megabytes.
// This file lets it read a stripe's first rows for no more than their share of the bytes.

// streamSpan is the room that each stream has among openStreams.
const streamSpan = 1 << 40

// openStreams is a stripe's streams without their compression. Each must be read in order.
type openStreams []*openStream

// unpacked returns a stripe as if it had no codec, and the source for it. About share of each stream will be read.
func unpacked(stripe decode.Stripe, source io.ReaderAt, share float64) (decode.Stripe, openStreams) {
	const leastStep = 256
	layout, footer := *stripe.Layout, *stripe.Footer
	layout.Codec, footer.Streams = codec.Codec{}, slices.Clone(footer.Streams)
	var streams openStreams
	for i, s := range stripe.Footer.Streams {
		expected := int64(share * float64(s.Length))
		if isDictionary(stripe.Footer, s) {
			expected = s.Length
		}
		streams = append(streams, &openStream{
			codec: stripe.Layout.Codec, source: source, left: decode.Range{Offset: stripe.Info.Offset + s.Offset, Length: s.Length},
			nextFetch: max(leastStep, expected*7/8), step: max(leastStep, expected/24),
		})
		footer.Streams[i].Offset, footer.Streams[i].Length = int64(i)*streamSpan, streamSpan
	}
	stripe.Layout, stripe.Footer, stripe.Info.Offset = &layout, &footer, 0
	return stripe, streams
}

func isDictionary(footer *meta.StripeFooter, s meta.Stream) bool {
	return s.Kind == meta.StreamDictionaryData || s.Kind == meta.StreamLength && footer.Encodings[s.Column].Kind.HasDictionary()
}

// ReadAt pads a stream's last bytes with zeros, as the decoder cannot be told its length.
func (streams openStreams) ReadAt(dst []byte, offset int64) (int, error) {
	s := streams[offset/streamSpan]
	for len(s.ready) < len(dst) && (s.left.Length > 0 || len(s.stored) > 0) {
		if err := s.advance(); err != nil {
			return 0, err
		}
	}
	if len(s.ready) == 0 {
		return 0, fault.Data("it ends before its last value")
	}
	n := copy(dst, s.ready)
	s.ready = s.ready[n:]
	clear(dst[n:])
	return len(dst), nil
}

type openStream struct {
	codec           codec.Codec
	source          io.ReaderAt
	left            decode.Range
	nextFetch, step int64
	// stored starts with the current chunk. The first taken bytes of its content have gone to ready.
	stored, ready []byte
	taken         int
}

// advance decompresses what has been fetched, or else fetches more.
func (s *openStream) advance() error {
	if s.codec.Kind == codec.None && len(s.stored) > 0 {
		s.ready, s.stored = append(s.ready, s.stored...), nil
		return nil
	}
	if s.left.Length == 0 || len(s.stored) >= codec.HeaderSize && len(s.stored) >= codec.ChunkSize(s.stored) {
		content, rest, err := s.codec.Next(new([]byte), s.stored)
		s.ready, s.stored, s.taken = append(s.ready, content[min(s.taken, len(content)):]...), rest, 0
		return err
	}
	if content := startOfChunk(s.codec, s.stored); len(content) > s.taken {
		s.ready, s.taken = append(s.ready, content[s.taken:]...), len(content)
		return nil
	}
	n := min(s.nextFetch, s.left.Length)
	more, err := meta.ReadRange(s.source, s.left.Offset, n)
	s.stored, s.left = append(s.stored, more...), decode.Range{Offset: s.left.Offset + n, Length: s.left.Length - n}
	// Growing steps keep the requests few where far more is needed than was expected.
	s.nextFetch, s.step = s.step, s.step+s.step/4
	return err
}

// startOfChunk returns as much of a chunk's content as its first bytes give. With some codecs that is nothing.
func startOfChunk(c codec.Codec, stored []byte) []byte {
	if len(stored) <= codec.HeaderSize {
		return nil
	}
	switch raw, body := stored[0]&1 != 0, stored[codec.HeaderSize:]; {
	case raw:
		return body
	case c.Kind == codec.Zlib:
		content, _ := io.ReadAll(io.LimitReader(flate.NewReader(bytes.NewReader(body)), int64(c.BlockSize))) // It ends too soon.
		return content
	case c.Kind == codec.Zstd:
		// A frame gives its whole blocks, of up to 128 KiB each.
		frame, err := zstd.NewReader(bytes.NewReader(body), zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxMemory(codec.MaxBlockSize+1))
		if err != nil {
			return nil
		}
		defer frame.Close()
		content, _ := io.ReadAll(io.LimitReader(frame, int64(c.BlockSize)))
		return content
	case c.Kind == codec.Snappy:
		return startOfSnappy(body, c.BlockSize)
	}
	return nil
}

// startOfSnappy decodes a block up to where it is cut short or damaged.
func startOfSnappy(block []byte, limit int) (content []byte) {
	const longestTag = 5
	_, at := binary.Uvarint(block)
	for at > 0 && at+longestTag <= len(block) && len(content) < limit {
		tag, operand := int(block[at]), int64(binary.LittleEndian.Uint32(block[at+1:]))
		length, back := tag>>2+1, operand
		switch tag & 3 {
		case 0:
			if extra := length - 60; extra > 0 {
				length, at = int(min(operand&(1<<(8*extra)-1), int64(limit)))+1, at+extra
			}
			content, at = append(content, block[at+1:min(at+1+length, len(block))]...), at+1+length
			continue
		case 1:
			length, back, at = tag>>2&7+4, int64(tag>>5<<8)|operand&0xff, at+2
		case 2:
			back, at = operand&0xffff, at+3
		default:
			at += longestTag
		}
		if back == 0 || back > int64(len(content)) {
			break
		}
		for range length {
			content = append(content, content[len(content)-int(back)])
		}
	}
	return content
}
