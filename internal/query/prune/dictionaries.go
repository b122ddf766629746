package prune

import (
	"slices"

	"github.com/orcsmith/orcsmith/internal/index/wire"
)

// MaxDictionaryBytes is the most that is cached of one stripe's dictionaries. Our own take less.
const MaxDictionaryBytes = 1 << 20

// Stream is a stream's bytes as they are stored, and their place in the data file.
type Stream struct {
	Offset int64
	Stored []byte
}

func (s *Stripe) dictionaryKey() string { return s.key("dictionaries", 0) }

// Dictionaries returns the streams that [Stripe.KeepDictionaries] was given, if they are
// still in memory or on disk. It sends no request.
func (s *Stripe) Dictionaries() []Stream {
	key := s.dictionaryKey()
	if streams, ok := s.cache.cached(key).([]Stream); ok {
		return streams
	}
	block := s.cache.disk.get(key)
	if block == nil {
		return nil
	}
	var streams []Stream
	d := wire.Decoder{Data: block}
	for len(d.Data) > 0 && d.Err == nil {
		streams = append(streams, Stream{d.Int(s.File.Size), d.Bytes()})
	}
	if d.Err != nil {
		return nil
	}
	s.cache.keep(key, streams, int64(len(block)))
	return streams
}

// KeepDictionaries adds streams to the cached ones, as far as they fit. A stripe's are
// one entry, as most are far smaller than a file of the disk cache.
func (s *Stripe) KeepDictionaries(more []Stream) {
	known := s.Dictionaries()
	var streams []Stream
	var block []byte
	for _, stream := range slices.Concat(known, more) {
		repeated := slices.ContainsFunc(streams, func(kept Stream) bool { return kept.Offset == stream.Offset })
		if !repeated && len(block)+len(stream.Stored) <= MaxDictionaryBytes {
			streams, block = append(streams, stream), wire.AppendBytes(wire.AppendInt(block, stream.Offset), stream.Stored)
		}
	}
	if len(streams) > len(known) {
		s.cache.keep(s.dictionaryKey(), streams, int64(len(block)))
		s.cache.disk.put(s.dictionaryKey(), block)
	}
}
