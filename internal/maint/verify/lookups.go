package verify

import (
	"context"
	"encoding/binary"

	"github.com/zeebo/xxh3"

	"github.com/orcsmith/orcsmith/internal/index/lookup"
	"github.com/orcsmith/orcsmith/internal/index/segment"
)

// lookupRun is a run of a lookup index, reduced to a sum of hashes for each stripe. If
// the stripe's rows give the same sum, the run has every entry that it should and no
// other. This saves sorting the rows.
type lookupRun struct {
	segment.LookupRef
	// sums has the stripes of each file, by the file's id.
	sums map[uint64][]uint64
}

func entryHash(code uint64, group int) uint64 {
	var entry [16]byte
	binary.LittleEndian.PutUint64(entry[:], code)
	binary.LittleEndian.PutUint64(entry[8:], uint64(group))
	return xxh3.Hash(entry[:])
}

// readLookups returns the runs that are sound and in use.
func (v *verifier) readLookups(ctx context.Context, refs []segment.LookupRef) ([]*lookupRun, error) {
	var runs []*lookupRun
	for _, ref := range refs {
		run, err := v.readLookup(ctx, ref)
		if err == nil && ref.Serves(v.definition) {
			runs = append(runs, run)
		}
		if err := v.note(ref.Object(), err); err != nil {
			return nil, err
		}
	}
	return runs, nil
}

func (v *verifier) readLookup(ctx context.Context, ref segment.LookupRef) (*lookupRun, error) {
	type place struct{ file, stripe int }
	sums := make(map[place]uint64)
	root, err := segment.CheckRun(ctx, v.store, ref, func(root *lookup.Root, entries []lookup.Entry) {
		for _, e := range entries {
			file, stripe, group := root.Locate(e.Group)
			sums[place{file, stripe}] += entryHash(e.Code, group)
		}
	})
	if err != nil {
		return nil, err
	}
	run := &lookupRun{LookupRef: ref, sums: make(map[uint64][]uint64)}
	for i, f := range root.Files {
		run.sums[f.ID] = make([]uint64, len(f.Groups))
		for stripe := range f.Groups {
			run.sums[f.ID][stripe] = sums[place{i, stripe}]
		}
	}
	return run, nil
}
