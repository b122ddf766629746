package stripecache

import (
	"context"
	"errors"

	"golang.org/x/sync/errgroup"

	"github.com/orcsmith/orcsmith/internal/index/segment"
	"github.com/orcsmith/orcsmith/internal/layout"
	"github.com/orcsmith/orcsmith/internal/meta/snapshot"
	"github.com/orcsmith/orcsmith/internal/query/prune"
	"github.com/orcsmith/orcsmith/storage"
)

// Result is the answer of [Cache.Prune].
type Result struct {
	// Table is the store's location, and Snapshot the number of the snapshot used.
	Table    string `json:"table"`
	Snapshot int64  `json:"snapshot"`
	// The totals are those of the whole snapshot.
	FilesTotal   int   `json:"files_total"`
	StripesTotal int   `json:"stripes_total"`
	RowsTotal    int64 `json:"rows_total"`
	// Splits are ordered by partition, key range, file and offset.
	Splits []Split `json:"splits"`
}

// Split is one stripe. ORC readers select exactly that stripe when they are
// given its offset and length as their range.
type Split struct {
	// File is the absolute path or URL to read. Path is its name in the table; a
	// commit that replaces it moves it to _orcsmith/replaced/ under that name.
	File string `json:"file"`
	Path string `json:"path"`
	// Stripe counts from 0 in the file.
	Stripe int   `json:"stripe"`
	Offset int64 `json:"offset"`
	Length int64 `json:"length"`
	Rows   int64 `json:"rows"`
	// DeletedRows are those of the stripe's Rows, counted from 0 and in order, that the
	// reader must leave out. Only [Cache.PruneWithDeleted] gives any.
	DeletedRows []int64 `json:"deleted_rows,omitempty"`
	// RowGroups, if a lookup index knows them, are the only ones that can match.
	RowGroups []int `json:"row_groups,omitempty"`
	FileSize  int64 `json:"file_size"`
	// Version is set in an adopted table: the split is right only for that
	// version of the object.
	Version string `json:"version,omitempty"`
	// Partition has the file's partition values as text, with nil for null. The
	// file itself does not hold those columns. Splits may share the map.
	Partition map[string]*string `json:"partition,omitempty"`
}

func (c *Cache) describe(v *prune.View, stripes []prune.Stripe) *Result {
	store := c.handle().Store()
	r := &Result{
		Table: store.Location(), Snapshot: v.Snapshot.Number, Splits: make([]Split, len(stripes)),
		FilesTotal: v.Totals.Files, StripesTotal: v.Totals.Stripes, RowsTotal: v.Totals.Rows,
	}
	var split Split
	for i, s := range stripes {
		if f := s.File; i == 0 || f != stripes[i-1].File {
			split.File, split.Path, split.FileSize, split.Version = storage.Locate(store, f.Path), f.Path, f.Size, f.Version
		}
		if i == 0 || s.File.Place != stripes[i-1].File.Place {
			split.Partition = byName(v.Snapshot.Definition.Partitions, s.File.Partition)
		}
		info := s.Info()
		split.Stripe, split.Offset, split.Length, split.Rows, split.RowGroups = s.Number, info.Offset, info.Length(), info.Rows, s.Groups
		r.Splits[i] = split
	}
	return r
}

func byName(partitions []layout.Partition, values layout.Values) map[string]*string {
	if len(partitions) == 0 {
		return nil
	}
	named := make(map[string]*string, len(partitions))
	for i, p := range partitions {
		if named[p.Name] = nil; values[i] != nil {
			named[p.Name] = new(layout.Shown(*values[i]))
		}
	}
	return named
}

// followMoves points the splits of an earlier snapshot at where their files now are.
func (c *Cache) followMoves(ctx context.Context, splits []Split) error {
	store := c.handle().Store()
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(segment.Parallel)
	for len(splits) > 0 {
		n := 1
		for n < len(splits) && splits[n].Path == splits[0].Path {
			n++
		}
		ofFile := splits[:n]
		splits = splits[n:]
		group.Go(func() error {
			found, err := snapshot.Find(ctx, store, ofFile[0].Path, ofFile[0].Version)
			if errors.Is(err, storage.ErrNotFound) {
				return nil
			}
			if err != nil || found.Name == ofFile[0].Path {
				return err
			}
			for i := range ofFile {
				ofFile[i].File, ofFile[i].Version = storage.Locate(store, found.Name), ""
			}
			return nil
		})
	}
	return group.Wait()
}
