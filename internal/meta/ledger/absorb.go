package ledger

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"strconv"

	"github.com/orcsmith/orcsmith/storage"
)

// absorbBatch is how many records of another ledger are compared with ours at a time.
const absorbBatch = 16 << 10

// Stamp is what the entries of another ledger are given as they are absorbed.
type Stamp struct {
	Snapshot int64
	// Zone is the other table's, for entries that name none.
	Zone string
}

// Absorb returns s with the records of another table's ledger, as of the stamp's snapshot: the
// other's own numbers mean nothing here. Where both know a file, the entry that brought rows
// counts. If both did, ours counts, or with replace the other's. newID names the runs.
func (r *Reader) Absorb(ctx context.Context, s State, from storage.Store, other State, stamp Stamp, replace bool, newID func() string) (State, error) {
	if len(other.Runs) == 0 {
		return s, nil
	}
	var batch []record
	added, err := r.writeRun(ctx, newID(), func(add func(record) error) error {
		flush := func() error {
			records, err := r.newsIn(ctx, s, batch, stamp, replace)
			for i := 0; i < len(records) && err == nil; i++ {
				err = add(records[i])
			}
			batch = batch[:0]
			return err
		}
		err := NewReader(from).merge(ctx, other.Runs, nil, func(rec record) error {
			if batch = append(batch, rec); len(batch) < absorbBatch {
				return nil
			}
			return flush()
		})
		if err != nil {
			return err
		}
		return flush()
	})
	if err != nil || added.Records == 0 {
		return s, err
	}
	kept := s.runsToKeep(added.Records)
	if small := append(slices.Clone(s.Runs[kept:]), added); len(small) > 1 {
		added, err = r.writeRun(ctx, newID(), func(add func(record) error) error { return r.merge(ctx, small, nil, add) })
	}
	s.Runs = append(slices.Clone(s.Runs[:kept]), added)
	return s, err
}

// newsIn returns those of another ledger's records that s is to take, renumbered.
func (r *Reader) newsIn(ctx context.Context, s State, records []record, stamp Stamp, replace bool) (news []record, err error) {
	keys := make([]string, len(records))
	for i, rec := range records {
		keys[i] = rec.key
	}
	ours := make(map[string][]byte)
	err = r.findKeys(ctx, s, keys, func(rec record) error {
		ours[rec.key] = rec.value
		return nil
	})
	if err != nil {
		return nil, err
	}
	for _, rec := range records {
		own, known := ours[rec.key]
		switch kind := rec.key[:1]; {
		case kind == fileKey:
			rec.value, err = entryToTake(rec, own, stamp, replace)
		case NoteKind(kind) == dayCounts: // The rows are counted again as they are loaded.
			continue
		case known && (!replace || NoteKind(kind) != DeletedKey):
			continue
		case kind == tokenKey:
			rec.value = strconv.AppendInt(nil, stamp.Snapshot, 10)
		}
		if err != nil {
			return nil, err
		}
		if rec.value != nil {
			news = append(news, rec)
		}
	}
	return news, nil
}

// entryToTake returns the other ledger's entry of a file, or nil if our own, which may be nil, stays.
func entryToTake(other record, own []byte, stamp Stamp, replace bool) ([]byte, error) {
	theirs, err := decodeEntry(other.key[1:], other.value)
	if err != nil {
		return nil, err
	}
	if own != nil {
		ours, err := decodeEntry(theirs.File, own)
		if err != nil || !theirs.HadRecords() || ours.HadRecords() && ours.HasRows() && !replace {
			return nil, err
		}
	}
	// Parts name the other table's data files.
	theirs.Snapshot, theirs.Zone, theirs.Parts = stamp.Snapshot, cmp.Or(theirs.Zone, stamp.Zone), ""
	return json.Marshal(theirs)
}
