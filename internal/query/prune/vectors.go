package prune

import (
	"context"
	"encoding/binary"
	"maps"
	"slices"
	"sync"

	"github.com/RoaringBitmap/roaring/v2/roaring64"
	"golang.org/x/sync/errgroup"

	"github.com/orcsmith/orcsmith/internal/index/segment"
)

// openVectors has the group open the runs of deletion vectors that previous, which may be nil, lacks.
func (v *View) openVectors(ctx context.Context, group *errgroup.Group, previous *View) {
	v.vectorRuns = make(map[string]segment.VectorRun)
	var mu sync.Mutex
	for _, ref := range v.Snapshot.Index.Vectors {
		group.Go(func() (err error) {
			var run segment.VectorRun
			if previous != nil {
				run = previous.vectorRuns[ref.ID]
			}
			if run == nil {
				run, err = segment.OpenVectorRun(ctx, v.cache.store, v.cache.fetch, ref)
			}
			mu.Lock()
			defer mu.Unlock()
			v.vectorRuns[ref.ID] = run
			return err
		})
	}
}

// markFiles copies the files that have deleted rows, as other snapshots share the segments' own.
func (v *View) markFiles() {
	if len(v.vectorRuns) == 0 {
		return
	}
	vectors := segment.JoinVectors(slices.Collect(maps.Values(v.vectorRuns)))
	for i := range v.parts {
		p := &v.parts[i]
		p.marked = make(map[*segment.File]*segment.File)
		for _, file := range p.Live(p.ref) {
			if vector, has := vectors[file.Path]; has {
				p.marked[file] = new(*file)
				p.marked[file].Deleted = vector
			}
		}
	}
}

// file returns one of the segment's files as the snapshot has it.
func (p *part) file(f *segment.File) *segment.File {
	if marked := p.marked[f]; marked != nil {
		return marked
	}
	return f
}

// Deleted returns the positions, from 0, of the deleted rows of one of the view's files,
// or nil if it has none. The bitmap is shared, and must not be changed.
func (v *View) Deleted(ctx context.Context, file *segment.File) (*roaring64.Bitmap, error) {
	if file.Deleted.Rows == 0 {
		return nil, nil
	}
	c, key := v.cache, string(binary.LittleEndian.AppendUint64([]byte(file.Path), file.Deleted.Digest))
	value, err := c.value(ctx, key, func() (any, int64, error) {
		rows, err := file.Deleted.Read(ctx, c.store, c.fetch)
		if err != nil {
			return nil, 0, err
		}
		return rows, int64(rows.GetSizeInBytes()), nil
	})
	rows, _ := value.(*roaring64.Bitmap)
	return rows, err
}

// DeletedIn is [View.Deleted] for several files, side by side. The result is by path, and lacks the files without deleted rows.
func (v *View) DeletedIn(ctx context.Context, files []*segment.File) (map[string]*roaring64.Bitmap, error) {
	if len(v.vectorRuns) == 0 {
		return nil, nil
	}
	all := make(map[string]*roaring64.Bitmap)
	var mu sync.Mutex
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(segment.Parallel)
	for _, file := range files {
		if file.Deleted.Rows == 0 {
			continue
		}
		group.Go(func() error {
			rows, err := v.Deleted(ctx, file)
			mu.Lock()
			defer mu.Unlock()
			all[file.Path] = rows
			return err
		})
	}
	return all, group.Wait()
}

// MarkedFiles returns those files of some pruned stripes that have deleted rows.
func MarkedFiles(stripes []Stripe) (files []*segment.File) {
	for i := range stripes {
		if file := stripes[i].File; file.Deleted.Rows > 0 && (i == 0 || file != stripes[i-1].File) {
			files = append(files, file)
		}
	}
	return files
}
