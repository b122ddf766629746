package table

import (
	"context"
	"encoding/hex"
	"slices"
	"strings"
	"time"

	"github.com/orcsmith/orcsmith/internal/base/fault"
	"github.com/orcsmith/orcsmith/internal/meta/audit"
	"github.com/orcsmith/orcsmith/storage"
)

// WithReason returns a context under which each commit records the reason in the table's
// audit trail. A reason of more than 2,000 bytes is cut.
func WithReason(ctx context.Context, reason string) context.Context {
	return audit.WithReason(ctx, reason)
}

// AuditOptions choose the entries that [Audit] lists. The zero value lists all. Only
// From narrows what is checked.
type AuditOptions struct {
	// Since is the earliest time to list, and Until the first not to.
	Since, Until time.Time
	// Users and Operations, if not empty, are those to list.
	Users, Operations []string
	// Last, if positive, asks for only that many of the newest entries that the others choose.
	Last int
	// From leaves out the entries before that snapshot, and their problems too.
	From int64
	// Head, if set, is an [AuditReport.Head] that was noted earlier. It is a problem if no entry has it.
	Head string
}

// AuditReport is a table's audit trail, and what a check of its hash chain found.
type AuditReport struct {
	// Entries are oldest first.
	Entries []AuditEntry `json:"entries"`
	// Head is the hash of the newest entry, that of HeadSnapshot. It covers all earlier ones.
	Head         string `json:"head"`
	HeadSnapshot int64  `json:"head_snapshot"`
	// Checked counts all entries, listed or not. Unrecorded counts the commits of older releases, which have none.
	Checked    int64 `json:"checked"`
	Unrecorded int64 `json:"unrecorded"`
	// Lost are the snapshots that the vacuum of an older release has expired, which saves no entry.
	Lost []AuditSpan `json:"lost"`
	// Problems are signs of tampering or damage.
	Problems []AuditProblem `json:"problems"`
}

// AuditEntry is the record of one commit.
type AuditEntry struct {
	Snapshot  int64     `json:"snapshot"`
	ID        string    `json:"id"`
	Time      time.Time `json:"time"`
	Operation string    `json:"operation"`
	// Recorded is false for a commit by an older release, of which no more is known.
	Recorded bool `json:"recorded"`
	// User is $ORCSMITH_USER, or else the user of the operating system.
	User   string `json:"user,omitempty"`
	Host   string `json:"host,omitempty"`
	Reason string `json:"reason,omitempty"`
	// Condition says what was asked for.
	Condition string `json:"condition,omitempty"`
	// RedactedBy is the latest snapshot that took an erased value out of Reason or Condition.
	RedactedBy int64 `json:"redacted_by,omitempty"`
	// Counts are by name. One that is absent is 0.
	Counts   map[string]int64 `json:"counts,omitempty"`
	Previous string           `json:"previous,omitempty"`
	Hash     string           `json:"hash,omitempty"`
}

// AuditSpan is the snapshots from First to Last.
type AuditSpan struct {
	First int64 `json:"first"`
	Last  int64 `json:"last"`
}

// AuditProblem says what is wrong with some entries. Their span is zero for a head that no entry has.
type AuditProblem struct {
	AuditSpan
	// Object is relative to the table.
	Object string `json:"object,omitempty"`
	Detail string `json:"detail"`
}

// Audit lists who changed a table, when and why, and checks that no entry has been edited,
// removed, reordered or inserted. It covers expired snapshots too, and reads no data.
// Whoever can write to the store can rebuild the chain, which only [AuditOptions.Head] shows.
//
// Tampering goes in the report. An error means that the check could not be made.
func Audit(ctx context.Context, store storage.Store, options AuditOptions) (*AuditReport, error) {
	if hash, err := hex.DecodeString(options.Head); err != nil || len(hash) != 0 && len(hash) != 32 {
		return nil, fault.Usage("the head %.80q is no hash: give the 64 hexadecimal digits that `orcsmith audit` printed", options.Head)
	}
	trail, err := audit.Read(ctx, store, audit.Options{Keep: options.chooses, Last: options.Last, Head: strings.ToLower(options.Head)})
	if err != nil {
		return nil, err
	}
	report := &AuditReport{
		Entries: make([]AuditEntry, len(trail.Entries)), Head: trail.Head, HeadSnapshot: trail.HeadSnapshot,
		Checked: trail.Recorded, Unrecorded: trail.Unrecorded, Lost: []AuditSpan{}, Problems: []AuditProblem{},
	}
	for i, e := range trail.Entries {
		report.Entries[i] = AuditEntry{
			Snapshot: e.Snapshot, ID: e.ID, Time: e.Time, Operation: e.Operation, Recorded: e.Recorded(),
			User: e.User, Host: e.Host, Reason: e.Reason.Text, Condition: e.Condition.Text,
			RedactedBy: max(e.Reason.By, e.Condition.By), Counts: e.Counts, Previous: e.Previous, Hash: e.Hash,
		}
	}
	for _, span := range trail.Lost {
		report.Lost = append(report.Lost, AuditSpan(span))
	}
	for _, p := range trail.Problems {
		if p.Last == 0 || p.Last >= options.From {
			report.Problems = append(report.Problems, AuditProblem{AuditSpan(p.Span), p.Object, p.String()})
		}
	}
	return report, nil
}

func (o AuditOptions) chooses(e *audit.Entry) bool {
	return e.Snapshot >= o.From && !e.Time.Before(o.Since) && (o.Until.IsZero() || e.Time.Before(o.Until)) &&
		(len(o.Users) == 0 || slices.Contains(o.Users, e.User)) && (len(o.Operations) == 0 || slices.Contains(o.Operations, e.Operation))
}
