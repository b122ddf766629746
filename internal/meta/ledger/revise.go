package ledger

import (
	"context"
	"encoding/json"
)

// Revise writes the whole ledger again as one run, named by id, with each file's entry as change leaves it.
// Unlike [Reader.Add], it leaves no earlier version of a record behind.
func (r *Reader) Revise(ctx context.Context, s State, id string, change func(*Entry)) (State, error) {
	run, err := r.writeRun(ctx, id, func(add func(record) error) error {
		return r.merge(ctx, s.Runs, nil, func(rec record) error {
			if rec.key[:1] != fileKey {
				return add(rec)
			}
			entry, err := decodeEntry(rec.key[1:], rec.value)
			if err != nil {
				return err
			}
			change(&entry)
			if rec.value, err = json.Marshal(entry); err != nil {
				return err
			}
			return add(rec)
		})
	})
	if err == nil && run.Records > 0 {
		s.Runs = []Run{run}
	}
	return s, err
}

// EachStored is [Reader.Each] with the entries that later ones have replaced, which their runs still store.
func (r *Reader) EachStored(ctx context.Context, s State, visit func(Entry) error) error {
	for _, run := range s.Runs {
		if err := r.Each(ctx, State{Runs: []Run{run}}, visit); err != nil {
			return err
		}
	}
	return nil
}
