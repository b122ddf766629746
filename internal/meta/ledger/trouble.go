package ledger

import (
	"bytes"
	"context"
	"maps"
	"slices"
	"sync"
	"time"
)

// Change is a version of a loaded file that an ingest has seen, and has not loaded.
type Change struct {
	Time    time.Time `json:"time"`
	Size    int64     `json:"size"`
	Version string    `json:"version,omitempty"`
	// Note says why it cannot be replaced, if that is known.
	Note string `json:"note,omitempty"`
}

// Troubles finds the files that are set aside or have changed. It remembers where each run has such
// entries, so a later call reads only the new runs. The zero value is ready, and safe for concurrent use.
type Troubles struct {
	mu    sync.Mutex
	byRun map[string][]string
}

// Find returns their entries, in order of name.
func (t *Troubles) Find(ctx context.Context, r *Reader, s State) (found []Entry, _ error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	var suspects []string
	byRun := make(map[string][]string, len(s.Runs))
	for _, run := range s.Runs {
		files, known := t.byRun[run.ID]
		if !known {
			// Decoding every entry would take most of the time.
			err := r.eachOfKind(ctx, run, fileKey, func(file string, value []byte) {
				if bytes.Contains(value, []byte(SetAside)) || bytes.Contains(value, []byte(`"changed":`)) {
					files = append(files, file)
				}
			})
			if err != nil {
				return nil, err
			}
		}
		byRun[run.ID], suspects = files, append(suspects, files...)
	}
	t.byRun = byRun
	entries, err := r.Files(ctx, s, suspects)
	for _, file := range slices.Sorted(maps.Keys(entries)) {
		if entry := entries[file]; entry.Status == SetAside || entry.Changed != nil {
			found = append(found, entry)
		}
	}
	return found, err
}
