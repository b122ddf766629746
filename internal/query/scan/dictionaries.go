package scan

import (
	"slices"

	"github.com/orcsmith/orcsmith/internal/orc/decode"
	"github.com/orcsmith/orcsmith/internal/query/prune"
)

// dictionaryCache returns where the stripe's dictionaries are kept. Every row group needs them whole, so each
// lookup would otherwise fetch the same bytes. It is nil without an index, and on a local disk, which is as quick.
func (r *stripeReader) dictionaryCache() *prune.Stripe {
	if cache, ok := r.stripe.Metadata.(*prune.Stripe); ok && r.isRemote() {
		return cache
	}
	return nil
}

func (r *stripeReader) recallDictionaries() {
	if cache := r.dictionaryCache(); cache != nil {
		for _, stream := range cache.Dictionaries() {
			r.fetcher.hold(stream.Offset, stream.Stored)
		}
	}
}

// keepDictionaries offers the cache those that have been decoded, and so are sound.
func (r *stripeReader) keepDictionaries() {
	cache := r.dictionaryCache()
	if cache == nil {
		return
	}
	known := cache.Dictionaries()
	var more []prune.Stream
	for _, place := range r.dictionaries {
		isIt := func(s prune.Stream) bool { return s.Offset == place.Offset }
		if place.Length > prune.MaxDictionaryBytes || slices.ContainsFunc(known, isIt) || slices.ContainsFunc(more, isIt) {
			continue
		}
		stored := make([]byte, place.Length)
		if _, err := r.fetcher.ReadAt(stored, place.Offset); err == nil {
			more = append(more, prune.Stream{Offset: place.Offset, Stored: stored})
		}
	}
	if len(more) > 0 {
		cache.KeepDictionaries(more)
	}
}

// noteDictionaries records those of a plan, unless it is a scan, which would only flush the cache.
func (r *stripeReader) noteDictionaries(plan *decode.Plan) {
	if plan.Rows() <= r.orc.Info.Rows/2 {
		r.dictionaries = append(r.dictionaries, plan.Dictionaries()...)
	}
}
