// Package snapshot defines a table's numbered states and finds them in a store.
// It never writes; package commit does. docs/format-table.md gives the format.
package snapshot

import (
	"bytes"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"maps"
	"slices"
	"time"

	"github.com/orcsmith/orcsmith/internal/base/fault"
	"github.com/orcsmith/orcsmith/internal/index/segment"
	"github.com/orcsmith/orcsmith/internal/layout"
	"github.com/orcsmith/orcsmith/internal/meta/ledger"
	"github.com/orcsmith/orcsmith/internal/meta/quarantine"
)

// Format is the newest table format that this program reads.
const Format = 2

const (
	magic = "orcsmith snapshot"
	// keptAncestors is how many commits later a writer can still tell whether its own landed.
	keptAncestors = 16
)

// ErrNewerFormat means that a later version of orcsmith wrote the table.
var ErrNewerFormat = fault.ErrNewerFormat

// The operations that make snapshots.
const (
	Rewrite             = "rewrite"
	Append              = "append"
	Overwrite           = "overwrite"
	OverwritePartitions = "overwrite-partitions"
	Ingest              = "ingest"
	Delete              = "delete"
	Compact             = "compact"
	Alter               = "alter"
	Rollback            = "rollback"
	Vacuum              = "vacuum"
	Index               = "index"
	Export              = "export"
	Optimize            = "optimize"
	Refresh             = "refresh"
	AddHold             = "hold"
	ReleaseHold         = "release"
	Erase               = "erase"
	Redact              = "redact"
	Accept              = "accept"
)

// Operations lists them all.
func Operations() []string {
	return []string{
		Rewrite, Append, Overwrite, OverwritePartitions, Ingest, Delete, Compact, Alter, Rollback,
		Vacuum, Index, Export, Optimize, Refresh, AddHold, ReleaseHold, Erase, Redact, Accept,
	}
}

// Snapshot is one state of a table. It does not change once it is committed.
type Snapshot struct {
	// Number counts from 1, with no gap.
	Number int64 `json:"number"`
	// ID is random. It lets a writer recognise its own commit.
	ID string `json:"id"`
	// Ancestors are the IDs of the latest earlier snapshots, the parent first.
	Ancestors []string  `json:"ancestors,omitempty"`
	Time      time.Time `json:"time"`
	Operation string    `json:"operation"`
	// Features are what a program must know to use the table. None is ever taken out.
	Features []string `json:"features,omitempty"`

	Content
	Guards

	// Dropped are the data files that this commit took out of the table.
	Dropped []string `json:"dropped,omitempty"`
	// Restored are the data files that this commit brought back.
	Restored []string `json:"restored,omitempty"`
	// Released are files dropped earlier whose last export this commit expired.
	Released []string `json:"released,omitempty"`
	// Swaps are what this commit does to the folders of an adopted table.
	Swaps []Swap `json:"swaps,omitempty"`

	// Exports are the exports that must stay readable, oldest first.
	Exports []Pin `json:"exports,omitempty"`
	// LastRollback is the number of the latest rollback's snapshot.
	LastRollback int64 `json:"last_rollback,omitempty"`
	// Cutoff is what the vacuums so far may have deleted.
	Cutoff Cutoff `json:"cutoff,omitzero"`
	// Audit is this commit's entry, for package audit to read. No successor inherits it.
	Audit json.RawMessage `json:"audit,omitempty"`
}

// Content is the part of a snapshot that a rollback brings back.
type Content struct {
	Definition *layout.Definition  `json:"definition"`
	Index      segment.State       `json:"index"`
	Quarantine []quarantine.Object `json:"quarantine,omitempty"`
	Ledger     ledger.State        `json:"ledger,omitzero"`
	// Positions say how far each named stream has been read, in the caller's terms.
	Positions map[string]string `json:"positions,omitempty"`
}

// Pin is an export. The data files that it names are neither moved nor deleted.
type Pin struct {
	// Snapshot is the number of the snapshot whose files it names.
	Snapshot int64     `json:"snapshot"`
	Time     time.Time `json:"time"`
	// Metadata is the object that readers of the export start from.
	Metadata string `json:"metadata"`
	// Objects are all the objects under [ExportFolder] that the export needs, but for [DeleteFiles].
	Objects []string `json:"objects"`
	// Files is the object that lists the data files. The commit writes it.
	Files string `json:"files"`
}

// Needs names the objects that the export needs, apart from data files.
func (p Pin) Needs() []string {
	names := append([]string{p.Files, p.Metadata}, p.Objects...)
	for _, object := range p.Objects {
		names = append(names, DeleteFiles(object)...)
	}
	return names
}

// Cutoff bounds what vacuums have deleted, or are about to.
type Cutoff struct {
	// Vacuum is the number of the latest vacuum's snapshot.
	Vacuum int64 `json:"vacuum"`
	// Oldest is the first snapshot that is kept.
	Oldest int64 `json:"oldest"`
	// Orphans is the time, by the store's clock, of the newest uncommitted object deleted.
	Orphans time.Time `json:"orphans,omitzero"`
}

// Oldest returns the number of the first snapshot that is kept, as of s.
func (s *Snapshot) Oldest() int64 { return max(s.Cutoff.Oldest, 1) }

// Next returns a successor with the same content, which shares nothing with s
// that a writer may change. The successor of nil is an empty first snapshot.
func (s *Snapshot) Next(operation string, now time.Time) *Snapshot {
	next := &Snapshot{Number: 1, ID: NewID(), Time: now.UTC(), Operation: operation}
	if s == nil {
		return next
	}
	next.Number = s.Number + 1
	next.Ancestors = append([]string{s.ID}, s.Ancestors[:min(len(s.Ancestors), keptAncestors-1)]...)
	// Finding a snapshot by time needs times in order, whatever the writers' clocks say.
	if next.Time.Before(s.Time) {
		next.Time = s.Time
	}
	next.Content, next.Guards, next.Features = s.Content, s.Guards, s.Features
	next.Quarantine = slices.Clone(s.Quarantine)
	next.Positions = maps.Clone(s.Positions)
	next.Ledger.Watermarks = maps.Clone(s.Ledger.Watermarks)
	next.Exports, next.LastRollback, next.Cutoff = slices.Clone(s.Exports), s.LastRollback, s.Cutoff
	if operation == Rollback {
		next.LastRollback = next.Number
	}
	return next
}

// IDOf returns the ID of the given snapshot in s's line, if s still records it.
func (s *Snapshot) IDOf(number int64) (string, bool) {
	switch back := s.Number - number; {
	case back == 0:
		return s.ID, true
	case back > 0 && back <= int64(len(s.Ancestors)):
		return s.Ancestors[back-1], true
	default:
		return "", false
	}
}

// Objects names what the content needs, apart from data files.
func (c *Content) Objects() []string {
	names := append(c.Index.Objects(), c.Ledger.Objects()...)
	for _, q := range c.Quarantine {
		names = append(names, q.Name)
	}
	return names
}

// Quarantined counts the records in quarantine.
func (c *Content) Quarantined() (records int64) {
	for _, q := range c.Quarantine {
		records += q.Records
	}
	return records
}

// envelope is the same in every format, so that any version can refuse a newer one.
type envelope struct {
	Magic    string          `json:"magic"`
	Format   int             `json:"format"`
	Checksum string          `json:"crc32c"`
	Snapshot json.RawMessage `json:"snapshot"`
}

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

func checksum(body []byte) string { return fmt.Sprintf("%08x", crc32.Checksum(body, castagnoli)) }

// Encode returns the snapshot's stored bytes.
func (s *Snapshot) Encode() ([]byte, error) {
	body, err := json.Marshal(s)
	if err != nil {
		return nil, fmt.Errorf("encode snapshot %d: %w", s.Number, err)
	}
	return fmt.Appendf(nil, "{\"magic\":%q,\"format\":%d,\"crc32c\":%q,\"snapshot\":%s}\n", magic, s.Format(), checksum(body), body), nil
}

// Decode reads what Encode wrote.
func Decode(data []byte) (*Snapshot, error) {
	var e envelope
	if err := json.Unmarshal(data, &e); err != nil {
		return nil, fault.Data("damaged snapshot: %w", err)
	}
	if e.Magic != magic || e.Format < 1 {
		return nil, fault.Data("damaged snapshot: it lacks the magic or the format version")
	}
	if e.Format > Format {
		return nil, fmt.Errorf("%w: it has format version %d, and this orcsmith reads up to version %d: upgrade orcsmith", ErrNewerFormat, e.Format, Format)
	}
	// White space is left out of the sum, so a snapshot survives a pretty-printer.
	var body bytes.Buffer
	if err := json.Compact(&body, e.Snapshot); err != nil {
		return nil, fault.Data("damaged snapshot: %w", err)
	}
	if got := checksum(body.Bytes()); got != e.Checksum {
		return nil, fault.Data("damaged snapshot: its checksum is %s, want %s", got, e.Checksum)
	}
	// An unknown feature may have changed the other members, so it is looked for first.
	if e.Format > 1 {
		if err := checkFeatures(body.Bytes()); err != nil {
			return nil, err
		}
	}
	s := new(Snapshot)
	if err := json.Unmarshal(body.Bytes(), s); err != nil {
		return nil, fault.Data("damaged snapshot: %w", err)
	}
	if s.Number < 1 || s.ID == "" || s.Definition == nil || s.Cutoff.Oldest > s.Number {
		return nil, fault.Data("damaged snapshot: its number, id, definition or cut-off is not valid")
	}
	return s, nil
}
