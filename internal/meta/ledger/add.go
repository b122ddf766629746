package ledger

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"strconv"
	"strings"
)

const (
	// A run with fewer than smallRun records is always merged with the next addition.
	smallRun = 256
	// growth is the least ratio between the sizes of a run and the next.
	growth = 16
)

// Add returns s with the entries, the token, which may be empty, and the notes recorded
// as of the given snapshot. It writes one run, named by id.
func (r *Reader) Add(ctx context.Context, s State, id string, snapshot int64, entries []Entry, token string, notes ...Note) (State, error) {
	fresh, err := recordsOf(snapshot, entries, token, notes)
	if err != nil || len(fresh) == 0 {
		return s, err
	}
	kept := s.runsToKeep(int64(len(fresh)))
	run, err := r.writeRun(ctx, id, func(add func(record) error) error { return r.merge(ctx, s.Runs[kept:], fresh, add) })
	if err != nil {
		return s, err
	}
	s.Runs = append(slices.Clone(s.Runs[:kept]), run)
	return s, nil
}

// runsToKeep returns how many of the oldest runs are too large to merge with so many new records.
func (s State) runsToKeep(records int64) int {
	kept := len(s.Runs)
	for kept > 0 && s.Runs[kept-1].Records < max(smallRun, records*growth) {
		kept--
		records += s.Runs[kept].Records
	}
	return kept
}

// writeRun stores the records that fill adds in order, unless there are none.
func (r *Reader) writeRun(ctx context.Context, id string, fill func(add func(record) error) error) (Run, error) {
	writer, err := newRunWriter(ctx, r.store, id)
	if err != nil {
		return Run{}, err
	}
	defer writer.upload.Abort()
	if err := fill(writer.add); err != nil || writer.run.Records == 0 {
		return Run{}, err
	}
	return writer.finish()
}

func recordsOf(snapshot int64, entries []Entry, token string, notes []Note) ([]record, error) {
	var records []record
	for _, note := range notes {
		records = append(records, record{string(note.Kind) + note.Name, []byte(note.Value)})
	}
	for _, entry := range entries {
		entry.Snapshot = cmp.Or(entry.Snapshot, snapshot)
		value, err := json.Marshal(entry)
		if err != nil {
			return nil, err
		}
		records = append(records, record{fileKey + entry.File, value})
		if entry.Hash != "" && entry.HadRecords() {
			records = append(records, record{hashKey + entry.Hash, []byte(entry.File)}, record{sizeKey + strconv.FormatInt(entry.Size, 10), []byte{1}})
		}
	}
	if token != "" {
		records = append(records, record{tokenKey + token, strconv.AppendInt(nil, snapshot, 10)})
	}
	slices.SortStableFunc(records, func(a, b record) int { return strings.Compare(a.key, b.key) })
	return slices.CompactFunc(records, func(a, b record) bool { return a.key == b.key }), nil
}

// cursor steps through a run, a span of blocks at a time.
type cursor struct {
	run     *openRun // nil if all records are in hand
	block   int
	records []record
}

func (c *cursor) fill(ctx context.Context) (err error) {
	if len(c.records) == 0 && c.run != nil && c.block < len(c.run.blocks) {
		end := min(c.block+blocksPerRead, len(c.run.blocks))
		c.records, err = c.run.read(ctx, c.block, end)
		c.block = end
	}
	return err
}

// merge visits the newest record of each key in order. fresh is newer than any run.
func (r *Reader) merge(ctx context.Context, runs []Run, fresh []record, visit func(record) error) error {
	var cursors []*cursor
	for _, run := range runs {
		open, err := r.open(ctx, run)
		if err != nil {
			return err
		}
		cursors = append(cursors, &cursor{run: open})
	}
	cursors = append(cursors, &cursor{records: fresh})
	for {
		var least *record
		for _, c := range cursors {
			if err := c.fill(ctx); err != nil {
				return err
			}
			if len(c.records) > 0 && (least == nil || c.records[0].key <= least.key) {
				least = &c.records[0]
			}
		}
		if least == nil {
			return nil
		}
		if err := visit(*least); err != nil {
			return err
		}
		for _, c := range cursors {
			if len(c.records) > 0 && c.records[0].key == least.key {
				c.records = c.records[1:]
			}
		}
	}
}
