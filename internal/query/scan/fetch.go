package scan

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/orcsmith/orcsmith/internal/base/fault"
	"github.com/orcsmith/orcsmith/internal/meta/snapshot"
	"github.com/orcsmith/orcsmith/internal/orc/decode"
	"github.com/orcsmith/orcsmith/storage"
)

const (
	// To save requests, a fetch may read wasteFloor bytes, or one byte in
	// wasteShare, that it does not need.
	wasteFloor = 96 << 10
	wasteShare = 16
	// On a remote store, one more request costs more than reading remoteGap more bytes.
	// So a lookup there reads through gaps of up to that size. It stops doing so once it has
	// read lookupBytes of its stripe, or has wasted 1/lookupShare of the stripe.
	remoteGap   = 128 << 10
	lookupBytes = 960 << 10
	lookupShare = 32
	// partSize splits a long range, as one connection gives limited throughput.
	partSize = 8 << 20
)

// fetcher keeps the bytes that it has read of one file, and reads no byte twice until it is reset.
type fetcher struct {
	decode.Fetched
	store    storage.Store
	file     *File
	requests chan struct{}
	fetched  []decode.Range // sorted and apart
	// remoteWaste is the most that a lookup may waste, or 0 on a local disk.
	remoteWaste int64
}

func (r *stripeReader) isRemote() bool { return !filepath.IsAbs(r.Store.Location()) }

func (r *stripeReader) newFetcher() fetcher {
	f := fetcher{store: r.Store, file: r.stripe.File, requests: r.requests}
	if r.isRemote() {
		f.remoteWaste = r.stripe.Info.Length() / lookupShare
	}
	return f
}

func (f *fetcher) reset() {
	f.Reset()
	f.fetched = nil
}

// fetch reads what it lacks of the ranges, with all requests in flight at once.
func (f *fetcher) fetch(ctx context.Context, ranges []decode.Range) error {
	missing := subtract(decode.Coalesce(ranges, 0), f.fetched)
	needed := totalLength(missing)
	gap := max(widestGap(missing, max(wasteFloor, needed/wasteShare)),
		min(remoteGap, widestGap(missing, min(f.remoteWaste, lookupBytes-totalLength(f.fetched)-needed))))
	missing = subtract(decode.Coalesce(missing, gap), f.fetched)
	group, ctx := errgroup.WithContext(ctx)
	for _, r := range missing {
		data := make([]byte, r.Length)
		f.Add(r.Offset, data)
		for at := int64(0); at < r.Length; at += partSize {
			group.Go(func() error {
				return withSlot(ctx, f.requests, func() error {
					return readAt(ctx, f.store, f.file, data[at:min(at+partSize, r.Length)], r.Offset+at)
				})
			})
		}
	}
	f.fetched = decode.Coalesce(append(f.fetched, missing...), 0)
	return group.Wait()
}

func totalLength(ranges []decode.Range) (total int64) {
	for _, r := range ranges {
		total += r.Length
	}
	return total
}

// widestGap returns the size up to which the gaps between sorted ranges can all
// be read, within so many wasted bytes.
func widestGap(ranges []decode.Range, waste int64) (widest int64) {
	var gaps []int64
	for i := 1; i < len(ranges); i++ {
		gaps = append(gaps, ranges[i].Offset-ranges[i-1].End())
	}
	slices.Sort(gaps)
	for _, gap := range gaps {
		if waste -= gap; waste < 0 {
			return min(widest, gap-1) // gaps of one size go together
		}
		widest = gap
	}
	return widest
}

// subtract returns the parts of ranges that are not in fetched. Both are sorted and apart.
func subtract(ranges, fetched []decode.Range) []decode.Range {
	var rest []decode.Range
	for _, r := range ranges {
		for len(fetched) > 0 && fetched[0].End() <= r.Offset {
			fetched = fetched[1:]
		}
		at := r.Offset
		for _, h := range fetched {
			if h.Offset >= r.End() {
				break
			}
			if h.Offset > at {
				rest = append(rest, decode.Range{Offset: at, Length: h.Offset - at})
			}
			at = h.End()
		}
		if at < r.End() {
			rest = append(rest, decode.Range{Offset: at, Length: r.End() - at})
		}
	}
	return rest
}

// readAt fills dst from a file, provided that it is still the one described.
func readAt(ctx context.Context, store storage.Store, file *File, dst []byte, offset int64) error {
	if len(dst) == 0 {
		return nil
	}
	body, info, err := store.Get(ctx, file.Path, storage.Range{Offset: offset, Length: int64(len(dst)), Version: file.Version})
	if err != nil {
		return explain(err, file)
	}
	defer body.Close()
	if info.Size != file.Size {
		return explain(fmt.Errorf("%s: %w from %d to %d bytes", storage.Locate(store, file.Path), storage.ErrChanged, file.Size, info.Size), file)
	}
	_, err = io.ReadFull(body, dst)
	return explain(err, file)
}

// explain adds the fix to the error of a file that is not as it was described.
func explain(err error, file *File) error {
	switch {
	case !errors.Is(err, storage.ErrNotFound) && !errors.Is(err, storage.ErrChanged) && !errors.Is(err, storage.ErrRange):
		return err
	case file.listed:
		return fault.Data("%w, since the query began; run it again", err)
	case snapshot.InLake(file.Path, file.Version):
		return fault.Data("stale index: %w; run `orcsmith index` on the table to bring its index up to date", err)
	}
	return fault.Data("%w; if the snapshot has not just been vacuumed, `orcsmith verify` shows what is damaged", err)
}

// fileReader reads a file with one request for each call.
type fileReader struct {
	ctx   context.Context
	store storage.Store
	file  *File
}

func (r fileReader) ReadAt(dst []byte, offset int64) (int, error) {
	if err := readAt(r.ctx, r.store, r.file, dst, offset); err != nil {
		return 0, err
	}
	return len(dst), nil
}
