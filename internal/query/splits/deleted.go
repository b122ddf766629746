package splits

import (
	"encoding/binary"

	"github.com/orcsmith/orcsmith/internal/query/scan"
)

// deletedRows is in the Requires of a snapshot whose splits may have Deleted.
const deletedRows = "deleted-rows"

// maxPageDeleted ends a page early, as a deleted row takes up to a few bytes of it.
const maxPageDeleted = 4 << 20

// deletions spells the deleted ones among the rows that a split's reader gives: as varints,
// so many live rows, so many deleted ones, and so on.
type deletions struct {
	lengths []byte
	count   int64
	// live and deleted are the pair that is not in lengths yet.
	live, deleted int64
}

// deletionsOf takes the row groups of a split of one stripe, or nil for whole stripes.
func deletionsOf(stripes []scan.Stripe, groups []int) (lengths []byte, count int64) {
	var d deletions
	if groups == nil {
		for _, s := range stripes {
			d.add(s, 0, s.Info.Rows)
		}
	}
	for _, g := range groups {
		s, stride := stripes[0], int64(stripes[0].Layout.Stride)
		d.add(s, int64(g)*stride, min(int64(g+1)*stride, s.Info.Rows))
	}
	d.endPair()
	return d.lengths, d.count
}

// add takes in a range of a stripe's rows.
func (d *deletions) add(s scan.Stripe, from, to int64) {
	for row := range s.DeletedRows(from, to) {
		d.addLive(row - from)
		d.deleted, d.count, from = d.deleted+1, d.count+1, row+1
	}
	d.addLive(to - from)
}

func (d *deletions) addLive(rows int64) {
	if rows > 0 {
		d.endPair()
		d.live += rows
	}
}

func (d *deletions) endPair() {
	if d.deleted > 0 {
		d.lengths = binary.AppendUvarint(binary.AppendUvarint(d.lengths, uint64(d.live)), uint64(d.deleted))
		d.live, d.deleted = 0, 0
	}
}
