package snapshot

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/orcsmith/orcsmith/internal/base/fault"
	"github.com/orcsmith/orcsmith/storage"
)

// ErrNoTable means that the store holds no snapshot.
var ErrNoTable = fault.ErrNoTable

// errAnchorGone means that the snapshot a search began from has expired.
var errAnchorGone = errors.New("the snapshot has expired")

const (
	// listings bounds the searches that one call lets vacuums spoil.
	listings = 10
	// parallelReads is how many snapshots are fetched at once.
	parallelReads = 16
)

// hint names a snapshot that was once the newest.
type hint struct {
	Number int64  `json:"number"`
	ID     string `json:"id"`
}

// Hint returns the bytes of a hint that names s.
func (s *Snapshot) Hint() []byte {
	return fmt.Appendf(nil, "{\"number\":%d,\"id\":%q}\n", s.Number, s.ID)
}

// Read returns the stored snapshot of that number, kept or not.
func Read(ctx context.Context, store storage.Store, number int64) (*Snapshot, error) {
	data, err := storage.ReadAll(ctx, store, Object(number))
	if err != nil {
		return nil, err
	}
	s, err := Decode(data)
	if err == nil && s.Number != number {
		err = fault.Data("damaged snapshot: it holds number %d", s.Number)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", storage.Locate(store, Object(number)), err)
	}
	return s, nil
}

// Latest returns the newest snapshot, or [ErrNoTable]. It takes three GETs, and
// one more for each commit that the hint lags by. It lists only if the hint is
// missing or names a snapshot that is gone.
func Latest(ctx context.Context, store storage.Store) (*Snapshot, error) {
	data, err := storage.ReadAll(ctx, store, HintObject)
	if err != nil && !errors.Is(err, storage.ErrNotFound) {
		return nil, err
	}
	var h hint
	if json.Unmarshal(data, &h) == nil && h.Number > 0 && h.ID != "" {
		if s, err := walk(ctx, store, h); !errors.Is(err, errAnchorGone) {
			return s, err
		}
	}
	return ByListing(ctx, store)
}

// Newer returns the newest snapshot, or known itself if that still is. That
// case takes two GETs.
func Newer(ctx context.Context, store storage.Store, known *Snapshot) (*Snapshot, error) {
	if known == nil {
		return Latest(ctx, store)
	}
	s, err := walk(ctx, store, hint{known.Number, known.ID})
	if errors.Is(err, errAnchorGone) {
		s, err = Latest(ctx, store)
	}
	if err == nil && s.ID == known.ID {
		return known, nil
	}
	return s, err
}

// SeemsNewest reports, in one round trip, that s has no successor and that the hint names it. A
// vacuum that deletes the successor rewrites the hint first. Only [Newer] is sure in every race.
func SeemsNewest(ctx context.Context, store storage.Store, s *Snapshot) bool {
	var named []byte
	var reading sync.WaitGroup
	reading.Go(func() { named, _ = storage.ReadAll(ctx, store, HintObject) })
	_, err := store.Stat(ctx, Object(s.Number+1))
	reading.Wait()
	return errors.Is(err, storage.ErrNotFound) && bytes.Equal(named, s.Hint())
}

// ByListing returns the newest snapshot without the help of the hint.
func ByListing(ctx context.Context, store storage.Store) (*Snapshot, error) {
	for range listings {
		var last int64
		err := store.List(ctx, Folder, "", func(object storage.Info) error {
			if number, ok := NumberOf(object.Name); ok {
				last = max(last, number)
			}
			return nil
		})
		if err != nil {
			return nil, err
		}
		if last == 0 {
			return nil, cmp.Or(CheckFinished(ctx, store), fmt.Errorf("%w at %s", ErrNoTable, store.Location()))
		}
		if s, err := walk(ctx, store, hint{Number: last}); !errors.Is(err, errAnchorGone) {
			return s, err
		}
	}
	return nil, fault.Conflict("%s: snapshots expire as fast as they are found: try again", store.Location())
}

// Vanished returns the number of a snapshot after latest that was committed and is gone, or 0. Nothing
// else shows that loss: the table would just seem older. A hint may be stale or unreadable, but it
// never names a snapshot that was not committed.
func Vanished(ctx context.Context, store storage.Store, latest *Snapshot) (int64, error) {
	data, err := storage.ReadAll(ctx, store, HintObject)
	if err != nil && !errors.Is(err, storage.ErrNotFound) {
		return 0, err
	}
	var h hint
	if readable := json.Unmarshal(data, &h) == nil; !readable || h.Number <= latest.Number {
		return 0, nil
	}
	// Another writer may have committed meanwhile.
	now, err := ByListing(ctx, store)
	if err != nil || now.Number >= h.Number {
		return 0, err
	}
	return h.Number, nil
}

// walk reads forward from a known snapshot, the anchor, to the first number that is
// free. Only then does it read the anchor itself. Vacuum deletes snapshots oldest first, so if the anchor
// is still there, the free number was never used.
func walk(ctx context.Context, store storage.Store, anchor hint) (*Snapshot, error) {
	var newest *Snapshot
	for number := anchor.Number + 1; ; number++ {
		s, err := Read(ctx, store, number)
		if errors.Is(err, storage.ErrNotFound) {
			break
		}
		if err != nil {
			return nil, err
		}
		newest = s
	}
	first, err := Read(ctx, store, anchor.Number)
	switch {
	case errors.Is(err, storage.ErrNotFound), err == nil && anchor.ID != "" && first.ID != anchor.ID:
		return nil, errAnchorGone
	case newest == nil:
		return first, err
	case errors.Is(err, fault.ErrData):
		// Damage to an older snapshot is no reason to refuse a whole newer one.
		return newest, nil
	default:
		return newest, err
	}
}

// At returns the kept snapshot of that number. latest is the newest.
func At(ctx context.Context, store storage.Store, latest *Snapshot, number int64) (*Snapshot, error) {
	switch {
	case number == latest.Number:
		return latest, nil
	case number < 1 || number > latest.Number:
		return nil, fault.Usage("there is no snapshot %d: the table keeps %d to %d (see `orcsmith history`)", number, latest.Oldest(), latest.Number)
	case number < latest.Oldest():
		return nil, fault.Usage("snapshot %d has expired: the table keeps %d to %d (see `orcsmith history`)", number, latest.Oldest(), latest.Number)
	}
	s, err := Read(ctx, store, number)
	if !errors.Is(err, storage.ErrNotFound) {
		return s, err
	}
	if now, nowErr := Newer(ctx, store, latest); nowErr == nil && number < now.Oldest() {
		return nil, fault.Conflict("a vacuum expired snapshot %d while it was in use", number)
	}
	return nil, fault.Data("snapshot %d is missing: %w", number, err)
}

// AtTime returns the last kept snapshot that was committed at or before t.
func AtTime(ctx context.Context, store storage.Store, latest *Snapshot, t time.Time) (*Snapshot, error) {
	if !latest.Time.After(t) {
		return latest, nil
	}
	var found *Snapshot
	earliest := latest
	for low, high := latest.Oldest(), latest.Number-1; low <= high; {
		s, err := At(ctx, store, latest, low+(high-low)/2)
		if err != nil {
			return nil, err
		}
		if s.Time.After(t) {
			earliest, high = s, s.Number-1
		} else {
			found, low = s, s.Number+1
		}
	}
	if found == nil {
		return nil, fault.Usage("no kept snapshot is as old as %s: the oldest is %d, of %s",
			t.UTC().Format(time.RFC3339Nano), earliest.Number, earliest.Time.Format(time.RFC3339Nano))
	}
	return found, nil
}

// Each reads the snapshots from first to latest, and gives each or its
// error to visit, one at a time and in no set order.
func Each(ctx context.Context, store storage.Store, latest *Snapshot, first int64, visit func(int64, *Snapshot, error) error) error {
	if err := visit(latest.Number, latest, nil); err != nil {
		return err
	}
	var mu sync.Mutex
	group, groupCtx := errgroup.WithContext(ctx)
	group.SetLimit(parallelReads)
	for number := first; number < latest.Number && groupCtx.Err() == nil; number++ {
		group.Go(func() error {
			s, err := Read(ctx, store, number)
			mu.Lock()
			defer mu.Unlock()
			return visit(number, s, err)
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	return ctx.Err()
}

// Pinned returns the data files that the given exports name.
func Pinned(ctx context.Context, store storage.Store, exports []Pin) (map[string]bool, error) {
	pinned := make(map[string]bool)
	for _, export := range exports {
		data, err := storage.ReadAll(ctx, store, export.Files)
		if err != nil {
			return nil, err
		}
		var list pinList
		if json.Unmarshal(data, &list) != nil || list.Magic != pinMagic || list.Checksum != list.sum() {
			return nil, fault.Data("%s: damaged list of exported files", storage.Locate(store, export.Files))
		}
		for _, path := range list.Files {
			pinned[path] = true
		}
	}
	return pinned, nil
}

const pinMagic = "orcsmith pins 1"

type pinList struct {
	Magic    string   `json:"magic"`
	Checksum string   `json:"crc32c"`
	Files    []string `json:"files"`
}

func (l pinList) sum() string {
	var lines []byte
	for _, path := range l.Files {
		lines = append(append(lines, path...), '\n')
	}
	return checksum(lines)
}

// EncodePins returns the object that [Pin.Files] names.
func EncodePins(paths []string) ([]byte, error) {
	list := pinList{Magic: pinMagic, Files: paths}
	list.Checksum = list.sum()
	return json.Marshal(list)
}
