package audit

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/orcsmith/orcsmith/internal/meta/snapshot"
	"github.com/orcsmith/orcsmith/storage"
)

// Edits are the changes that a scrub makes to a trail's texts.
type Edits struct {
	// InSnapshots is set if a snapshot has such a text. It never changes, so it must expire.
	InSnapshots bool
	scrub       func(string) string
	texts       map[version]Text
	// broken is set if a line that is no entry has something to scrub.
	broken bool
}

// FindEdits tries scrub on every stored copy of every text. It changes nothing. An archive
// that a vacuum merges meanwhile gives [storage.ErrNotFound].
func FindEdits(ctx context.Context, store storage.Store, scrub func(string) string) (*Edits, error) {
	latest, err := snapshot.Latest(ctx, store)
	if err != nil {
		return nil, err
	}
	edits := &Edits{scrub: scrub, texts: make(map[version]Text)}
	err = eachStored(ctx, store, latest, func(_ int64, s *snapshot.Snapshot, err error) error {
		switch {
		case errors.Is(err, storage.ErrNotFound):
		case isDamage(err):
			// What it says cannot be known.
			edits.InSnapshots = true
		case err != nil:
			return err
		default:
			e := Of(s)
			edits.InSnapshots = edits.add(&e) || e.Damaged || edits.InSnapshots
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return edits, eachArchive(ctx, store, func(_ archive, lines []line) error {
		for i, l := range lines {
			edits.add(&lines[i].Entry)
			edits.broken = edits.broken || len(l.raw) > 0 && scrub(string(l.raw)) != string(l.raw)
		}
		return nil
	})
}

func eachArchive(ctx context.Context, store storage.Store, visit func(archive, []line) error) error {
	archives, err := listArchives(ctx, store)
	if err != nil {
		return err
	}
	for _, a := range archives {
		lines, err := a.read(ctx, store)
		if err == nil {
			err = visit(a, lines)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (d *Edits) add(e *Entry) (changed bool) {
	for _, text := range e.texts() {
		if text.Text == "" {
			continue
		}
		if clean := valid(d.scrub(text.Text)); clean != text.Text {
			// The new text is salted too, as it may hold a value that is erased later.
			d.texts[version{e.Snapshot, text.digest()}] = Text{Text: clean, Salt: snapshot.NewID(), Original: text.chained()}
			changed = true
		}
	}
	return changed
}

// None reports whether the trail is clean.
func (d *Edits) None() bool { return len(d.texts) == 0 && !d.InSnapshots && !d.broken }

// Redactions are for the commit that vouches for the edits, which must come before Apply.
func (d *Edits) Redactions() (all []Redaction) {
	for old, text := range d.texts {
		all = append(all, Redaction{old.snapshot, old.digest, text.digest()})
	}
	slices.SortFunc(all, func(a, b Redaction) int {
		return cmp.Or(cmp.Compare(a.Snapshot, b.Snapshot), cmp.Compare(a.From, b.From))
	})
	return all
}

// Apply replaces the archives that have the old texts. by is the snapshot that vouches for the
// edits. All else stays as it is, signs of tampering too. It may fail as [FindEdits] does.
func (d *Edits) Apply(ctx context.Context, store storage.Store, by int64) error {
	return eachArchive(ctx, store, func(a archive, lines []line) error {
		changed := false
		for i := range lines {
			changed = d.edit(&lines[i], by) || changed
		}
		if !changed {
			return nil
		}
		if err := writeArchive(ctx, store, a.Span, lines); err != nil {
			return err
		}
		return store.Delete(ctx, a.name)
	})
}

func (d *Edits) edit(l *line, by int64) (changed bool) {
	if old := string(l.raw); old != "" {
		l.raw = append([]byte{}, d.scrub(old)...)
		return string(l.raw) != old
	}
	for _, text := range l.texts() {
		if clean, found := d.texts[version{l.Snapshot, text.digest()}]; found {
			clean.By, changed = by, true
			*text = clean
		}
	}
	return changed
}
