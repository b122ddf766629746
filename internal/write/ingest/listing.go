package ingest

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/orcsmith/orcsmith/internal/base/fault"
	"github.com/orcsmith/orcsmith/internal/input/source"
	"github.com/orcsmith/orcsmith/internal/meta/commit"
	"github.com/orcsmith/orcsmith/internal/meta/ledger"
	"github.com/orcsmith/orcsmith/internal/write/load"
)

// keptFolders bounds what each snapshot repeats of the sources.
const keptFolders = 16

// listing is what one look at the sources found.
type listing struct {
	// pieces are the files to load.
	pieces []source.Piece
	// shortcuts are ledger entries that would spare later runs reading a file again.
	shortcuts []ledger.Entry
	// changed are the files to replace, by the snapshot that loaded them.
	changed map[int64][]source.Piece
	// seen are the loaded files whose entries are wrong about whether they have changed.
	seen map[string]sighting
	// folders are the first few sources that are more than one file.
	folders []string
	// marks become the watermarks once all pieces are loaded.
	marks map[string]ledger.Watermark
	// began is the number of the snapshot that was consulted.
	began int64
}

func (g *Ingester) findNew(ctx context.Context, l *load.Load) (*listing, error) {
	s := &listing{marks: make(map[string]ledger.Watermark), changed: make(map[int64][]source.Piece), seen: make(map[string]sighting)}
	if base := l.Txn.Base; base != nil {
		if s.began = base.Number; base.LastRollback != g.rollback {
			g.marks, g.rollback = nil, base.LastRollback
		}
	}
	if g.isShare {
		return s, g.findGiven(ctx, l, s)
	}
	taken := make(map[string]bool)
	for _, src := range g.sources {
		if err := g.findNewIn(ctx, l, s, src, taken); err != nil {
			return nil, err
		}
	}
	return s, nil
}

// listed is a file with its name in its source.
type listed struct {
	name string
	source.Piece
	// waiting is set if it is new but may still be growing.
	waiting bool
}

func (g *Ingester) findNewIn(ctx context.Context, l *load.Load, s *listing, src string, taken map[string]bool) error {
	key := absolute(src)
	mark, known := g.marks[key]
	if !known {
		mark = ledgerOf(l).Watermarks[key]
	}
	if g.LookBack == 0 || g.LookBack > mark.LookBack || g.RetrySetAside || time.Since(mark.Swept) >= g.SweepEvery {
		mark = ledger.Watermark{Swept: time.Now().UTC()}
	}
	files, err := g.list(ctx, src, mark.After)
	if err != nil {
		return err
	}
	if isFile := len(files) == 1 && files[0].Location == key; !isFile && len(s.folders) < keptFolders {
		s.folders = append(s.folders, key)
	}
	locations := make([]string, len(files))
	for i, file := range files {
		locations[i] = file.Location
	}
	recorded, err := l.Ledger.Files(ctx, ledgerOf(l), locations)
	if err != nil {
		return err
	}
	repeats, err := g.findRepeats(ctx, l, src, files, recorded)
	if err != nil {
		return err
	}
	for i, file := range files {
		isNew := true
		if entry, ok := recorded[file.Location]; ok {
			if isNew, err = g.reconsider(ctx, s, file.Piece, entry); err != nil {
				return err
			}
		} else if loaded := repeats[file.Location]; loaded != "" {
			isNew = false
			g.report(g.skipped(file.Piece, Changed, SwappedNote+loaded))
		}
		if files[i].waiting = isNew && !g.hasSettled(file.Piece); isNew && !files[i].waiting && !taken[file.Location] {
			s.pieces, taken[file.Location] = append(s.pieces, file.Piece), true
		}
	}
	if mark = g.advance(mark, files); mark.After != "" {
		s.marks[key] = mark
	}
	return nil
}

func absolute(src string) string {
	if path, err := filepath.Abs(src); err == nil && !strings.Contains(src, "://") {
		return path
	}
	return strings.TrimSuffix(src, "/")
}

func (g *Ingester) list(ctx context.Context, src, after string) ([]listed, error) {
	var files []listed
	err := load.WalkDeliveries(ctx, g.folder, src, after, g.Settings.Input, func(name string, p source.Piece) error {
		if p.Size < 0 {
			return fault.Usage("%s is a stream, and the ledger records only files: use rewrite --append, with --token to make a retry harmless", src)
		}
		files = append(files, listed{name: name, Piece: p})
		return nil
	})
	if err == nil && len(files) == 0 && !strings.Contains(src, "://") && !strings.ContainsAny(src, "*?[{") {
		if _, err := os.Stat(src); errors.Is(err, fs.ErrNotExist) {
			return nil, fault.Usage("%s: no such file or folder", src)
		}
	}
	return files, err
}

// reconsider reports whether a file that the ledger records is to be loaded after all.
func (g *Ingester) reconsider(ctx context.Context, s *listing, p source.Piece, entry ledger.Entry) (bool, error) {
	// A file that optimize wrote never changes, and a table that lists it gives it no version.
	untouched := p.Size == entry.Size && (p.Version == entry.Version || isOptimized(p.Location))
	switch {
	case entry.Status == ledger.SetAside:
		return !untouched || g.RetrySetAside, nil
	case untouched:
		s.sawOriginal(entry)
		return false, nil
	case entry.Status == ledger.Duplicate, !entry.HadRecords():
		// None of the table's rows came from it, so nothing can be doubled.
		return true, nil
	case p.Size == entry.Size:
		hash, err := g.hash(ctx, p)
		if err != nil && !isFlaw(ctx, err) {
			return false, err
		}
		if err == nil && hash == entry.Hash {
			s.sawOriginal(entry)
			entry.Version = p.Version
			s.shortcuts = append(s.shortcuts, entry)
			return false, nil
		}
	}
	g.noteChanged(s, p, entry)
	return false, nil
}

func (g *Ingester) hasSettled(p source.Piece) bool {
	since := p.Modified
	if g.Watching {
		since = g.notes(p).firstSeen
	}
	return g.Settle == 0 || time.Since(since) >= g.Settle
}

// advance moves a watermark forward through the files, in order of name. It stops at
// the first that is still waiting, or whose age is within the look-back of the newest file's.
func (g *Ingester) advance(mark ledger.Watermark, files []listed) ledger.Watermark {
	if g.LookBack == 0 || len(files) == 0 {
		return mark
	}
	newest := slices.MaxFunc(files, func(a, b listed) int { return a.Modified.Compare(b.Modified) }).Modified
	if now := time.Now(); newest.After(now) {
		newest = now
	}
	mark.LookBack = g.LookBack
	for _, file := range files {
		if file.waiting || newest.Sub(file.Modified) <= g.LookBack {
			break
		}
		mark.After = file.name
	}
	return mark
}

// stillNew returns a copy of the batch without the files that other ingests have
// recorded since the listing.
func (s *listing) stillNew(ctx context.Context, l *load.Load, batch []source.Piece) ([]source.Piece, error) {
	base, batch := l.Txn.Base, slices.Clone(batch)
	if base == nil || base.Number == s.began {
		return batch, nil
	}
	if base.LastRollback > s.began {
		return nil, commit.Overtaken("the table was rolled back")
	}
	// Another writer may have changed the entries that these would restore.
	s.shortcuts = slices.DeleteFunc(s.shortcuts, func(entry ledger.Entry) bool { return entry.Snapshot > 0 })
	recorded, err := l.Ledger.Files(ctx, base.Ledger, locationsOf(batch))
	return slices.DeleteFunc(batch, func(p source.Piece) bool { return recorded[p.Location].Snapshot > s.began }), err
}
