package ledger

import (
	"context"
	"errors"
	"iter"
	"slices"
)

// DeletedKey is the kind that says where in its source's log a record key was last deleted.
const DeletedKey NoteKind = "d"

var errNoMore = errors.New("no more notes are wanted")

// AddSorted returns s with notes that may be too many to hold. fill gives about count of them, in
// order of kind and name and with no name twice. It writes one run, named by id.
func (r *Reader) AddSorted(ctx context.Context, s State, id string, count int64, fill func(add func(Note) error) error) (State, error) {
	var fillErr error
	next, stop := iter.Pull(func(yield func(record) bool) {
		fillErr = fill(func(n Note) error {
			if !yield(record{string(n.Kind) + n.Name, []byte(n.Value)}) {
				return errNoMore
			}
			return nil
		})
	})
	defer stop()
	kept := s.runsToKeep(count)
	run, err := r.writeRun(ctx, id, func(add func(record) error) error {
		fresh, more := next()
		err := r.merge(ctx, s.Runs[kept:], nil, func(old record) error {
			for ; more && fresh.key < old.key; fresh, more = next() {
				if err := add(fresh); err != nil {
					return err
				}
			}
			if more && fresh.key == old.key {
				return nil
			}
			return add(old)
		})
		for ; more && err == nil; fresh, more = next() {
			err = add(fresh)
		}
		return errors.Join(err, fillErr)
	})
	if err != nil || run.Records == 0 {
		return s, err
	}
	s.Runs = append(slices.Clone(s.Runs[:kept]), run)
	return s, nil
}
