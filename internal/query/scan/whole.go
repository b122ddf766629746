package scan

import (
	"context"

	"github.com/orcsmith/orcsmith/internal/layout"
	"github.com/orcsmith/orcsmith/internal/orc/decode"
	"github.com/orcsmith/orcsmith/internal/orc/meta"
	"github.com/orcsmith/orcsmith/internal/query/prune"
	"github.com/orcsmith/orcsmith/storage"
)

// This file reads the stripes of the lookup layout. One request brings such a stripe
// with its footer, and its neighbours too if they are wanted.

// Bundles cuts stripes into those that are best read together. A stripe that is not read whole is alone.
func Bundles(stripes []Stripe) [][]Stripe {
	return bundles(stripes, layout.BundleBytes, layout.BundleBytes)
}

// bundles lets the first bundle have so many bytes, and later ones more and more, up to most.
func bundles(stripes []Stripe, bytes, most int64) (all [][]Stripe) {
	for len(stripes) > 0 {
		n := 1
		for n < len(stripes) && shareRequest(stripes[n-1], stripes[n]) && extentOf(stripes[:n+1]).Length <= bytes {
			n++
		}
		bytes = min(most, max(bytes, 2*extentOf(stripes[:n]).Length))
		all, stripes = append(all, stripes[:n]), stripes[n:]
	}
	return all
}

func shareRequest(a, b Stripe) bool {
	gap := b.Info.Offset - a.Info.Offset - a.Info.Length()
	return a.Whole && b.Whole && a.File == b.File && gap >= 0 && gap <= remoteRequestCost
}

func extentOf(bundle []Stripe) decode.Range {
	first, last := bundle[0].Info, bundle[len(bundle)-1].Info
	return decode.Range{Offset: first.Offset, Length: last.Offset + last.Length() - first.Offset}
}

func (s *scanner) readBundle(ctx context.Context, bundle []Stripe, out *Output) error {
	extent, columns := extentOf(bundle), len(s.Columns)+len(bundle[0].Filter.Columns())
	if err := out.Reserve(ctx, extent.Length+int64(min(columns, len(s.schema.Fields)))*columnMemory); err != nil {
		return err
	}
	fetcher := s.newFetcher(bundle[0].File)
	if err := fetcher.fetch(ctx, []decode.Range{extent}); err != nil {
		return err
	}
	reading := s.startReading(fetcher, out)
	defer reading.end()
	for i := 0; i < len(bundle) && reading.wanted > 0; i++ {
		before := reading.wanted
		err := s.readFetched(ctx, bundle[i], reading)
		if index, ok := bundle[i].Metadata.(*prune.Stripe); ok && err == nil && reading.wanted == before {
			err = index.Missed(ctx)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (s *scanner) readFetched(ctx context.Context, stripe Stripe, reading *reading) error {
	stripe.Metadata = inMemory(storage.Locate(s.Store, stripe.File.Path), stripe, &reading.fetcher.Fetched)
	r, err := s.openStripe(ctx, stripe)
	if err != nil {
		return err
	}
	groups, err := r.chooseGroups(ctx)
	if err != nil || len(groups) == 0 {
		return err
	}
	r.reading = reading
	return r.readGroups(ctx, groups)
}

// inMemory returns the metadata of a stripe whose bytes have been fetched.
func inMemory(name string, s Stripe, bytes *decode.Fetched) Metadata {
	file := &decode.File{Tail: &meta.Tail{Layout: s.Layout}, Name: name, Source: bytes}
	return inFile{s.Number, s.Info, func(context.Context) *decode.File { return file }}
}
