package status

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/orcsmith/orcsmith/internal/base/fault"
	"github.com/orcsmith/orcsmith/internal/meta/commit"
	"github.com/orcsmith/orcsmith/internal/meta/ledger"
	"github.com/orcsmith/orcsmith/internal/meta/snapshot"
)

// All chooses every finding.
const All = "all"

// acceptance is the ledger's note of a finding, by its ID. One without a time has been taken back.
// The reason is in the audit trail alone, as an erasure reaches it there.
type acceptance struct {
	Time time.Time `json:"time,omitzero"`
}

func acceptances(ctx context.Context, reader *ledger.Reader, s ledger.State) (map[string]acceptance, error) {
	notes, err := reader.AllNotes(ctx, s, ledger.Accepted)
	all := make(map[string]acceptance, len(notes))
	for id, value := range notes {
		var a acceptance
		if err := json.Unmarshal([]byte(value), &a); err != nil {
			return nil, fault.Data("damaged ledger record of the finding %s: %w", id, err)
		}
		if !a.Time.IsZero() {
			all[id] = a
		}
	}
	return all, err
}

func (c *checker) markAccepted(ctx context.Context) error {
	if len(c.Findings) == 0 {
		return nil
	}
	all, err := acceptances(ctx, c.ledger, c.latest.Ledger)
	stretches := slices.DeleteFunc(slices.Sorted(maps.Keys(all)), func(id string) bool { _, isStretch := parseStretch(id); return !isStretch })
	for i := range c.Findings {
		f := &c.Findings[i]
		a, accepted := all[f.ID]
		if own, isStretch := parseStretch(f.ID); isStretch && !accepted {
			// What is left of a gap that a late file has partly filled is no news.
			if at := slices.IndexFunc(stretches, own.within); at >= 0 {
				a, accepted = all[stretches[at]], true
			}
		}
		if accepted {
			f.Level, f.AcceptedAt = Accepted, a.Time
		}
	}
	return err
}

// limitsOf returns the flags without which a check would not find the same again, so that it could not be accepted.
func (c *checker) limitsOf(check string) (flags []string) {
	add := func(needed bool, name, value string) {
		if needed {
			flags = append(flags, name, value)
		}
	}
	add((check == Load || check == Stream) && c.MaxAge != DefaultMaxAge, "--max-age", Span(c.MaxAge))
	add(check == Stream && c.MaxStreamAge > 0, "--max-stream-age", Span(c.MaxStreamAge))
	add(check == Event, "--max-event-age", Span(c.MaxEventAge))
	add(check == Event && c.TimeColumn != "", "--time-column", c.TimeColumn)
	return flags
}

// stretch is the ID of a finding about some hours: the check, and the first and last hour.
type stretch struct {
	check       string
	first, last time.Time
}

const hourFormat = "2006-01-02T15"

func parseStretch(id string) (s stretch, _ bool) {
	check, hours, _ := strings.Cut(id, ":")
	from, to, isRange := strings.Cut(hours, "..")
	if !isRange {
		to = from
	}
	first, firstErr := time.Parse(hourFormat, from)
	last, lastErr := time.Parse(hourFormat, to)
	return stretch{check, first, last}, (check == Gap || check == Volume) && firstErr == nil && lastErr == nil && !last.Before(first)
}

func (s stretch) within(id string) bool {
	other, ok := parseStretch(id)
	return ok && s.check == other.check && !s.first.Before(other.first) && !s.last.After(other.last)
}

// Choose returns the IDs that some words stand for. A word is an ID, or [All] or a check for those of the findings
// that fail. Hours may be accepted before they are found, as for a planned outage.
func Choose(findings []Finding, words []string) (ids []string, _ error) {
	for _, word := range words {
		if check, _, _ := strings.Cut(word, ":"); check == Erasure {
			return nil, fault.Usage("--accept %q: an unfinished erasure cannot be accepted. Finish it with the fix that `status` shows", word)
		}
		_, known := parseStretch(word)
		if known {
			ids = append(ids, word)
		}
		for _, f := range findings {
			if f.ID == word || f.Level == Failed && (word == All && f.Check != Erasure || word == f.Check) {
				ids, known = append(ids, f.ID), true
			}
		}
		if !known && word != All && !slices.Contains(Checks, word) {
			return nil, fault.Usage("--accept %q: the table has no such finding now. Give an ID that `status` shows with the same flags, hours such as gap:2026-03-02T01..2026-03-02T05, the name of a check, or %s", word, All)
		}
	}
	return ids, nil
}

// Record accepts findings by their IDs, and takes back the acceptances that the words of reopen stand for.
func Record(ctx context.Context, txn *commit.Txn, ids, reopen []string) error {
	reader := ledger.NewReader(txn.Store())
	_, err := txn.Commit(ctx, func(a *commit.Attempt) error {
		had, err := acceptances(ctx, reader, a.Next.Ledger)
		if err != nil {
			return err
		}
		changes, err := reopened(had, reopen)
		if err != nil {
			return err
		}
		for _, id := range ids {
			if _, done := had[id]; !done {
				changes[id] = acceptance{a.Next.Time}
			}
		}
		if len(changes) == 0 {
			return commit.ErrNothing
		}
		var notes []ledger.Note
		var asked []string
		for _, id := range slices.Sorted(maps.Keys(changes)) {
			change, verb := changes[id], "accept"
			if change.Time.IsZero() {
				verb = "reopen"
			}
			asked = append(asked, verb+" "+id)
			value, err := json.Marshal(change)
			if err != nil {
				return err
			}
			notes = append(notes, ledger.Note{Kind: ledger.Accepted, Name: id, Value: string(value)})
		}
		a.Describe(strings.Join(asked, ", "))
		a.Count("findings", int64(len(asked)))
		a.Next.Ledger, err = reader.Add(ctx, a.Next.Ledger, snapshot.NewID(), a.Next.Number, nil, "", notes...)
		return err
	})
	if errors.Is(err, commit.ErrNothing) {
		return nil
	}
	return err
}

func reopened(had map[string]acceptance, words []string) (map[string]acceptance, error) {
	changes := map[string]acceptance{}
	for _, word := range words {
		known := word == All || slices.Contains(Checks, word)
		hours, isStretch := parseStretch(word)
		for id := range had {
			if word == All || word == id || strings.HasPrefix(id, word+":") && slices.Contains(Checks, word) || isStretch && hours.within(id) {
				changes[id], known = acceptance{}, true
			}
		}
		if !known {
			return nil, fault.Usage("--reopen %q: no such finding is accepted. Give an ID that `status` shows, the name of a check, or %s", word, All)
		}
	}
	return changes, nil
}
