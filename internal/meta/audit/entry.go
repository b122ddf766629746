// Package audit is a table's record of who changed it, when and why. Each snapshot
// carries the entry of its own commit, chained by hash to the one before, and a vacuum
// saves the entries of those that it deletes. docs/audit.md says what the chain proves.
package audit

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/orcsmith/orcsmith/internal/meta/snapshot"
)

// The counts that every commit fills in.
const (
	// TableRows and TableBytes are the live rows, and the live data and index, after the commit.
	TableRows    = "table_rows"
	TableBytes   = "table_bytes"
	RowsBefore   = "rows_before"
	FilesDropped = "files_dropped"
)

// Entry is the record of one commit.
type Entry struct {
	Snapshot  int64     `json:"snapshot"`
	ID        string    `json:"id,omitempty"`
	Time      time.Time `json:"time,omitzero"`
	Operation string    `json:"operation,omitempty"`
	User      string    `json:"user,omitempty"`
	Host      string    `json:"host,omitempty"`
	Reason    Text      `json:"reason,omitzero"`
	// Condition says what was asked for.
	Condition Text `json:"condition,omitzero"`
	// Counts leave out what is zero, but for TableRows and TableBytes.
	Counts map[string]int64 `json:"counts,omitempty"`
	// Redactions vouch for changes to the texts of earlier entries.
	Redactions []Redaction `json:"redactions,omitempty"`
	Link
	// Hash is empty for a commit that has no entry. Only the first four members are then known.
	Hash string `json:"hash,omitempty"`
	// Damaged stands for a snapshot whose entry could not be read.
	Damaged bool `json:"damaged,omitempty"`
}

// Recorded reports whether the commit has an entry. Those of an older release have none.
func (e *Entry) Recorded() bool { return e.Hash != "" }

// Of returns a snapshot's entry, or what the snapshot itself says if it has none.
func Of(s *snapshot.Snapshot) Entry {
	var e Entry
	if len(s.Audit) > 0 && json.Unmarshal(s.Audit, &e) == nil {
		return e
	}
	return Entry{Snapshot: s.Number, ID: s.ID, Time: s.Time, Operation: s.Operation, Damaged: len(s.Audit) > 0}
}

func (e *Entry) texts() [2]*Text { return [2]*Text{&e.Reason, &e.Condition} }

// sum covers the members, and not their JSON, so that redaction and reformatting leave it alone.
func (e *Entry) sum() string {
	fields := []any{
		"orcsmith audit 1", e.Snapshot, e.ID, e.Time.UTC().Format(time.RFC3339Nano), e.Operation, e.User, e.Host,
		e.Reason.chained(), e.Condition.chained(), e.Follows, e.Previous, len(e.Counts),
	}
	for _, name := range slices.Sorted(maps.Keys(e.Counts)) {
		fields = append(fields, name, e.Counts[name])
	}
	fields = append(fields, len(e.Redactions))
	for _, r := range e.Redactions {
		fields = append(fields, r.Snapshot, r.From, r.To)
	}
	fields = append(fields, len(e.Lost))
	for _, span := range e.Lost {
		fields = append(fields, span.First, span.Last)
	}
	return digest(fields...)
}

// digest is the SHA-256 of the fields as netstrings.
func digest(fields ...any) string {
	var all []byte
	for _, field := range fields {
		text := fmt.Sprint(field)
		all = fmt.Appendf(all, "%d:%s,", len(text), text)
	}
	sum := sha256.Sum256(all)
	return hex.EncodeToString(sum[:])
}

// randomDigits is how many of a snapshot id's digits are random.
const randomDigits = 24

// NewID returns an id for a snapshot that will have an entry. Its last digits check the
// others, so a snapshot that has lost its entry does not pass for an older release's.
func NewID() string { return marked(snapshot.NewID()[:randomDigits]) }

func marked(random string) string { return random + digest(random)[:8] }

func isMarked(id string) bool { return len(id) > randomDigits && id == marked(id[:randomDigits]) }
