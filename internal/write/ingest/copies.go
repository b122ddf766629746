package ingest

import (
	"context"
	"errors"
	"slices"

	"github.com/orcsmith/orcsmith/internal/input/source"
	"github.com/orcsmith/orcsmith/internal/meta/ledger"
	"github.com/orcsmith/orcsmith/internal/write/load"
)

// errAgain means that a batch is to begin again, without the files that have turned out to be copies or flawed.
var errAgain = errors.New("some files are to be left out")

// withoutCopies takes out the files whose content is loaded already, or comes
// earlier in the batch. Only a file of a familiar size is read to find out;
// checkForCopies catches the rest.
func (g *Ingester) withoutCopies(ctx context.Context, l *load.Load, batch []source.Piece) (fresh []source.Piece, copies []ledger.Entry, err error) {
	sizes, inBatch := make([]int64, len(batch)), make(map[int64]int)
	for i, p := range batch {
		sizes[i] = p.Size
		inBatch[p.Size]++
	}
	loadedSizes, err := l.Ledger.Sizes(ctx, ledgerOf(l), sizes)
	if err != nil {
		return nil, nil, err
	}
	hashes := make([]string, len(batch))
	for i, p := range batch {
		if p.Size > 0 && (loadedSizes[p.Size] || inBatch[p.Size] > 1) {
			if _, err = g.hash(ctx, p); err != nil {
				return nil, nil, &source.FileError{Location: p.Location, Err: err}
			}
		}
		hashes[i] = g.notes(p).hash
	}
	originals, err := l.Ledger.Hashes(ctx, ledgerOf(l), slices.DeleteFunc(slices.Clone(hashes), func(h string) bool { return h == "" }))
	if err != nil {
		return nil, nil, err
	}
	for i, p := range batch {
		if original, isCopy := originals[hashes[i]]; isCopy {
			copies = append(copies, g.skipped(p, ledger.Duplicate, original))
			continue
		}
		if fresh = append(fresh, p); hashes[i] != "" {
			originals[hashes[i]] = p.Location
		}
	}
	return fresh, copies, nil
}

// checkForCopies finds the copies that only reading shows: those that are compressed
// otherwise than their originals. It notes the hashes for withoutCopies.
func (g *Ingester) checkForCopies(ctx context.Context, l *load.Load, batch []source.Piece, read []ledger.Entry) error {
	for _, entry := range read {
		if entry.HadRecords() {
			g.notes(pieceOf(entry)).hash = entry.Hash
		}
	}
	_, copies, err := g.withoutCopies(ctx, l, batch)
	if len(copies) > 0 {
		return errAgain
	}
	return err
}
