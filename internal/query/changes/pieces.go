package changes

import (
	"context"
	"slices"

	"github.com/RoaringBitmap/roaring/v2/roaring64"

	"github.com/orcsmith/orcsmith/internal/index/segment"
	"github.com/orcsmith/orcsmith/internal/layout"
	"github.com/orcsmith/orcsmith/internal/query/prune"
)

// piece is some rows of a file, which one of two snapshots has and the other lacks.
type piece struct {
	view *prune.View
	file *segment.File
	// skipped, unless nil, has the positions of the file's other rows.
	skipped *roaring64.Bitmap
	rows    int64
	sign    Sign
}

// compare returns what differs between two views. The earlier may be nil.
func compare(ctx context.Context, earlier, later *prune.View) ([]piece, error) {
	gone, err := onlyIn(ctx, earlier, later, Deleted)
	if err != nil {
		return nil, err
	}
	come, err := onlyIn(ctx, later, earlier, Inserted)
	return append(gone, come...), err
}

func onlyIn(ctx context.Context, v, other *prune.View, sign Sign) (pieces []piece, _ error) {
	if v == nil {
		return nil, nil
	}
	twins := map[string]*segment.File{}
	if other != nil {
		for _, file := range other.Files() {
			twins[file.Path] = file
		}
	}
	for _, file := range v.Files() {
		twin := twins[file.Path]
		if twin != nil && (twin.Version != file.Version || twin.Size != file.Size) {
			twin = nil // Another engine has written it again.
		}
		if twin != nil && (twin.Deleted.Rows == 0 || twin.Deleted.Rows == file.Deleted.Rows && twin.Deleted.Digest == file.Deleted.Digest) {
			continue
		}
		p, err := piece{view: v, file: file, sign: sign}.without(ctx, other, twin)
		if err != nil {
			return nil, err
		}
		if p.rows > 0 {
			pieces = append(pieces, p)
		}
	}
	return pieces, nil
}

// without leaves out the file's deleted rows, and those that another view has too. twin is the file there, or nil.
func (p piece) without(ctx context.Context, other *prune.View, twin *segment.File) (_ piece, err error) {
	if p.skipped, err = p.view.Deleted(ctx, p.file); err != nil || twin == nil {
		p.rows = p.file.LiveRows()
		return p, err
	}
	lacking, err := other.Deleted(ctx, twin)
	if err != nil {
		return p, err
	}
	shared := roaring64.Flip(lacking, 0, uint64(p.file.Rows))
	if p.skipped != nil {
		shared.Or(p.skipped)
	}
	p.skipped, p.rows = shared, p.file.Rows-int64(shared.GetCardinality())
	return p, nil
}

// byPartition keeps apart the pieces that can have no row in common.
func byPartition(pieces []piece) (partitions [][]piece) {
	places := map[string]int{}
	for _, p := range pieces {
		at, known := places[p.file.Place]
		if !known {
			at, partitions = len(partitions), append(partitions, nil)
			places[p.file.Place] = at
		}
		partitions[at] = append(partitions[at], p)
	}
	return partitions
}

func samePartitions(a, b *layout.Definition) bool {
	return slices.EqualFunc(a.Partitions, b.Partitions, func(x, y layout.Partition) bool { return x == y && a.PartitionType(x).Equal(b.PartitionType(y)) })
}
