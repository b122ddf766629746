package segment

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/orcsmith/orcsmith/internal/base/fault"
	"github.com/orcsmith/orcsmith/internal/index/lookup"
	"github.com/orcsmith/orcsmith/internal/index/wire"
	"github.com/orcsmith/orcsmith/internal/layout"
	"github.com/orcsmith/orcsmith/storage"
)

// Parallel is how many index reads of one operation are in flight at once.
const Parallel = 16

// IsDamage reports whether an error means that an index object is lost or
// wrong, and not that the store failed to answer.
func IsDamage(err error) bool {
	return errors.Is(err, wire.ErrDamaged) || errors.Is(err, storage.ErrNotFound) || errors.Is(err, storage.ErrRange)
}

// Explain adds the object's location and the remedy to an error that means damage.
func Explain(store storage.Store, object string, err error) error {
	switch {
	case !IsDamage(err):
		return err
	case errors.Is(err, wire.ErrDamaged):
		err = fmt.Errorf("%s: %w", storage.Locate(store, object), err)
	default:
		err = fmt.Errorf("%w: %w", wire.ErrDamaged, err)
	}
	return fault.Data("%w; `orcsmith index %s` rebuilds it", err, store.Location())
}

// Fetch reads a range of an object and gives it to accept, which checks it. A cache
// may serve the range, and keeps it only if it is accepted.
type Fetch func(ctx context.Context, object string, e wire.Extent, accept func([]byte) error) error

// Direct returns a Fetch that always asks the store.
func Direct(store storage.Store) Fetch {
	return func(ctx context.Context, object string, e wire.Extent, accept func([]byte) error) error {
		data, _, err := storage.Read(ctx, store, object, storage.Range{Offset: e.Offset, Length: e.Length})
		if err != nil {
			return err
		}
		return accept(data)
	}
}

// Open reads a segment's head, with one request. If it has to use the spare head, it
// returns both the segment and an error that says what was wrong with the first.
func Open(ctx context.Context, fetch Fetch, ref Ref, def *layout.Definition) (s *Segment, damage, err error) {
	opening := wire.Extent{Offset: ref.Size - ref.Opening, Length: ref.Opening}
	if !validID(ref.ID) || !opening.Within(ref.Size) || ref.Head < wire.SumSize || ref.Head > ref.Opening {
		return nil, nil, wire.Damaged("the snapshot's entry for it is not valid")
	}
	err = fetch(ctx, ref.Object(), opening, func(data []byte) (err error) {
		if s, err = openHead(ref, data[ref.Opening-ref.Head:], def); err == nil {
			s.opened, s.openedAt = slices.Clone(data[:ref.Opening-ref.Head]), opening.Offset
		}
		return err
	})
	if !IsDamage(err) {
		return s, nil, err
	}
	s, spareErr := openSpare(ctx, fetch, ref, def)
	switch {
	case spareErr == nil:
		return s, err, nil
	case IsDamage(spareErr):
		return nil, nil, err
	default:
		return nil, nil, spareErr
	}
}

func openSpare(ctx context.Context, fetch Fetch, ref Ref, def *layout.Definition) (s *Segment, err error) {
	err = fetch(ctx, ref.Spare(), wire.Extent{Length: ref.Head}, func(data []byte) (err error) {
		s, err = openHead(ref, data, def)
		return err
	})
	return s, err
}

func openHead(ref Ref, block []byte, def *layout.Definition) (*Segment, error) {
	payload, err := wire.Unseal(block, ref.ID, ref.Size-ref.Head)
	if err != nil {
		return nil, err
	}
	return parseHead(ref, payload, def)
}

// OpenAll opens every segment of the state, in the order of its references.
func OpenAll(ctx context.Context, store storage.Store, state State, def *layout.Definition) ([]*Segment, error) {
	segments := make([]*Segment, len(state.Segments))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(Parallel)
	for i, ref := range state.Segments {
		group.Go(func() (err error) {
			segments[i], _, err = Open(ctx, Direct(store), ref, def)
			return Explain(store, ref.Object(), err)
		})
	}
	return segments, group.Wait()
}

// IsLive reports whether the segment's file at that position is in the table.
func (r Ref) IsLive(file int) bool {
	_, dropped := slices.BinarySearch(r.Dropped, file)
	return !dropped
}

// Live returns the files that ref has not dropped.
func (s *Segment) Live(ref Ref) []*File {
	var files []*File
	for i := range s.Files {
		if ref.IsLive(i) {
			files = append(files, &s.Files[i])
		}
	}
	return files
}

// Files lists the live files, in the order of [Compare].
func Files(ctx context.Context, store storage.Store, state State, def *layout.Definition) ([]File, error) {
	segments, err := OpenAll(ctx, store, state, def)
	if err != nil {
		return nil, err
	}
	vectors, err := Vectors(ctx, store, state)
	if err != nil {
		return nil, err
	}
	var files []File
	for i, s := range segments {
		for _, f := range s.Live(state.Segments[i]) {
			files = append(files, *f)
			files[len(files)-1].Deleted = vectors[f.Path]
		}
	}
	slices.SortFunc(files, func(a, b File) int { return Compare(&a, &b) })
	return files, nil
}

// OpenRoot reads a lookup run's directory, with one request.
func OpenRoot(ctx context.Context, fetch Fetch, ref LookupRef) (root *lookup.Root, err error) {
	e := wire.Extent{Offset: ref.Size - ref.Root, Length: ref.Root}
	if !validID(ref.ID) || !e.Within(ref.Size) {
		return nil, wire.Damaged("the snapshot's entry for it is not valid")
	}
	err = fetch(ctx, ref.Object(), e, func(block []byte) error {
		payload, err := wire.Unseal(block, ref.ID, e.Offset)
		if err == nil {
			root, err = lookup.ParseRoot(payload, e.Offset)
		}
		return err
	})
	return root, err
}

// readAhead is how much a pass over an object asks for at once.
const readAhead = 1 << 20

// blockReader serves the blocks of an object that is read mostly in order.
type blockReader struct {
	store      storage.Store
	id, object string
	size       int64

	window []byte
	start  int64
}

func (s *Segment) reader(store storage.Store) *blockReader {
	return &blockReader{store: store, id: s.ID, object: s.Object(), size: s.Size, window: s.opened, start: s.openedAt}
}

func (r LookupRef) reader(store storage.Store) *blockReader {
	return &blockReader{store: store, id: r.ID, object: r.Object(), size: r.Size}
}

func (r *blockReader) bytes(ctx context.Context, e wire.Extent) ([]byte, error) {
	if e.Offset < r.start || e.End() > r.start+int64(len(r.window)) {
		length := min(max(e.Length, readAhead), r.size-e.Offset)
		window, _, err := storage.Read(ctx, r.store, r.object, storage.Range{Offset: e.Offset, Length: length})
		if err != nil {
			return nil, err
		}
		r.window, r.start = window, e.Offset
	}
	return r.window[e.Offset-r.start:][:e.Length], nil
}

// read returns a block's payload.
func (r *blockReader) read(ctx context.Context, e wire.Extent) ([]byte, error) {
	block, err := r.bytes(ctx, e)
	if err != nil {
		return nil, err
	}
	return wire.Unseal(block, r.id, e.Offset)
}
