package scan

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"

	"golang.org/x/sync/errgroup"

	"github.com/orcsmith/orcsmith/internal/base/fault"
	"github.com/orcsmith/orcsmith/internal/layout"
	"github.com/orcsmith/orcsmith/internal/meta/snapshot"
	"github.com/orcsmith/orcsmith/internal/orc/decode"
	"github.com/orcsmith/orcsmith/storage"
)

const (
	// A request costs as much as reading so many more bytes. A fetch therefore reads through any
	// smaller gap, and takes a stripe whole when its gaps are all that small.
	localRequestCost  = 16 << 10
	remoteRequestCost = 64 << 10
	// queuedRequestCost applies to more than fewStripes, where a request also holds up others.
	queuedRequestCost = layout.RequestCost
	// partSize splits a long range, as one connection gives limited throughput.
	partSize = 8 << 20
)

// fetcher keeps the bytes that it has read of one file, until it is reset.
type fetcher struct {
	decode.Fetched
	store       storage.Store
	file        *File
	requests    chan struct{}
	requestCost int64
	fetched     []decode.Range // sorted and apart
}

// IsRemote reports whether a store is anything but a local disk.
func IsRemote(store storage.Store) bool { return !filepath.IsAbs(store.Location()) }

func (s *scanner) isRemote() bool { return IsRemote(s.Store) }

// costOfRequest returns that in a scan of so many stripes.
func (s *scanner) costOfRequest(stripes int) int64 {
	switch {
	case !s.isRemote():
		return localRequestCost
	case stripes <= fewStripes:
		return remoteRequestCost
	}
	return queuedRequestCost
}

func (s *scanner) newFetcher(file *File) *fetcher {
	return &fetcher{store: s.Store, file: file, requests: s.requests, requestCost: s.requestCost}
}

func (f *fetcher) reset() {
	f.Reset()
	f.fetched = nil
}

// hold keeps what it lacks of some bytes of the file.
func (f *fetcher) hold(offset int64, data []byte) {
	whole := decode.Range{Offset: offset, Length: int64(len(data))}
	for _, r := range subtract([]decode.Range{whole}, f.fetched) {
		f.Add(r.Offset, data[r.Offset-offset:][:r.Length])
	}
	f.fetched = decode.Coalesce(append(f.fetched, whole), 0)
}

// fetch reads what it lacks of the ranges, with all requests in flight at once.
func (f *fetcher) fetch(ctx context.Context, ranges []decode.Range) error {
	missing := decode.Coalesce(subtract(decode.Coalesce(ranges, 0), f.fetched), f.requestCost)
	group, ctx := errgroup.WithContext(ctx)
	for _, r := range missing {
		data := make([]byte, r.Length)
		f.hold(r.Offset, data)
		for at := int64(0); at < r.Length; at += partSize {
			group.Go(func() error {
				return withSlot(ctx, f.requests, func() error {
					return readAt(ctx, f.store, f.file, data[at:min(at+partSize, r.Length)], r.Offset+at)
				})
			})
		}
	}
	return group.Wait()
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
