package audit

import (
	"context"
	"errors"
	"slices"

	"github.com/orcsmith/orcsmith/internal/base/fault"
	"github.com/orcsmith/orcsmith/internal/meta/snapshot"
	"github.com/orcsmith/orcsmith/storage"
)

// readings is how many times the trail is read while other commands rearrange it.
const readings = 5

// Options choose what [Read] returns. The whole trail is checked, whatever they say.
type Options struct {
	// Keep, if set, chooses the entries. It may see one more than once.
	Keep func(*Entry) bool
	// Last, if positive, asks for only that many of the newest of those.
	Last int
	// Head, if set, is a hash that some entry must have.
	Head string
}

// Trail is a table's entries, and what a check of their chain found.
type Trail struct {
	// Entries are oldest first. They include the commits that are not [Entry.Recorded].
	Entries []Entry
	// Recorded and Unrecorded count all commits with and without an entry, chosen or not.
	Recorded, Unrecorded int64
	// Head is the hash of the newest entry, and HeadSnapshot its number.
	Head         string
	HeadSnapshot int64
	// Lost is as in [Link].
	Lost     []Span
	Problems []Problem
}

// Problem is a sign of tampering or damage.
type Problem struct {
	// Span is the entries concerned. It is zero for a head that no entry has.
	Span
	Object, Detail string
	// Expired is set if a damaged snapshot has gone, so that nothing is left to mend.
	Expired bool
}

// Read returns the trail. It reads every stored snapshot and archive, and no data.
// Tampering goes in the result: an error means that the trail could not be read.
func Read(ctx context.Context, store storage.Store, options Options) (*Trail, error) {
	for reading := 1; ; reading++ {
		latest, err := snapshot.Latest(ctx, store)
		if err != nil {
			return nil, err
		}
		c := newChecker(latest, options)
		archives, err := c.read(ctx, store)
		merged := errors.Is(err, storage.ErrNotFound)
		switch {
		case merged && reading < readings:
			continue
		case merged:
			return nil, fault.Conflict("%s: vacuums merge the audit trail as fast as it is read: try again", store.Location())
		case err != nil:
			return nil, err
		case len(c.Problems) == 0 || reading == readings:
			return &c.Trail, nil
		}
		// Only a vacuum or a redaction can make a sound trail look broken, and both change the archives.
		now, err := listArchives(ctx, store)
		if err != nil {
			return nil, err
		}
		overtaken := slices.ContainsFunc(archives, func(a archive) bool { return a.Last >= latest.Number }) || c.ahead
		if slices.Equal(now, archives) && !overtaken {
			return &c.Trail, nil
		}
	}
}

// eachStored visits the kept snapshots up to latest, and those expired ones that no vacuum has deleted yet.
func eachStored(ctx context.Context, store storage.Store, latest *snapshot.Snapshot, visit func(int64, *snapshot.Snapshot, error) error) error {
	var expired []int64
	err := store.List(ctx, snapshot.Folder, "", func(object storage.Info) error {
		number, ok := snapshot.NumberOf(object.Name)
		if ok && number >= latest.Oldest() {
			return errListed
		}
		if ok {
			expired = append(expired, number)
		}
		return nil
	})
	if err != nil && !errors.Is(err, errListed) {
		return err
	}
	// Those next to the kept ones are read with them. Any others are few.
	first := latest.Oldest()
	for len(expired) > 0 && expired[len(expired)-1] == first-1 {
		first, expired = first-1, expired[:len(expired)-1]
	}
	for _, number := range expired {
		s, err := snapshot.Read(ctx, store, number)
		if err := visit(number, s, err); err != nil {
			return err
		}
	}
	return snapshot.Each(ctx, store, latest, first, visit)
}

var errListed = errors.New("the listing need not go on")

// read goes through the trail in order, with few archives in memory at a time. Snapshots
// are read first: a vacuum archives an entry before it deletes the snapshot.
func (c *checker) read(ctx context.Context, store storage.Store) ([]archive, error) {
	link, err := new(Linker).After(ctx, store, c.latest)
	if err != nil {
		return nil, err
	}
	c.Lost = link.Lost
	if err := eachStored(ctx, store, c.latest, c.addSnapshot); err != nil {
		return nil, err
	}
	archives, err := listArchives(ctx, store)
	if err != nil {
		return nil, err
	}
	for _, a := range archives {
		c.checkBefore(a.First)
		lines, err := a.read(ctx, store)
		if err != nil {
			return nil, err
		}
		c.addArchive(a, lines)
	}
	c.checkBefore(c.latest.Number + 1)
	gone, err := snapshot.Vanished(ctx, store, c.latest)
	c.finish(gone)
	return archives, err
}
