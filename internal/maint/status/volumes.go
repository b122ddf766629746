package status

import (
	"fmt"
	"slices"

	"github.com/dustin/go-humanize"
)

const (
	// A period is compared with its like on up to so many days before and after, if at least leastPeers of those have rows.
	peerDays, leastPeers = 7, 3
	// Weekends differ, so it is also compared with its like in up to so many weeks before and after.
	peerWeeks = 4
)

// findVolumes reports the stretches of the wanted cells that have far fewer or more rows than is usual.
func (c *checker) findVolumes(e *evidence, j judged, wanted func(i int) bool) {
	verdict := func(i int) (direction int, usual int64) {
		if i < j.first || i >= j.to || !wanted(i) {
			return 0, 0
		}
		return j.judge(i, c.VolumeRatio, c.MinVolume)
	}
	for first := j.from; first < j.to; first++ {
		direction, _ := verdict(first)
		if direction == 0 {
			continue
		}
		last := first - 1
		var rows, usual int64
		for next, more := verdict(first); next == direction; next, more = verdict(last + 1) {
			last++
			rows, usual = rows+j.cells[last].rows, usual+more
		}
		f, when := j.over(e, Volume, first, last)
		f.Message = fmt.Sprintf("%s in %s, where %s are usual (--volume-ratio %g)", countOf(rows, "row"), when, humanize.Comma(usual), c.VolumeRatio)
		if direction < 0 {
			f.Message, f.Fix = "only "+f.Message, c.reload()
		}
		c.add(f)
		first = last
	}
}

// findTrickle reports the strays from the feed's last cell up to another. They may have wrong times, but
// may also be all that is left of the feed, and then they keep the load and the newest event looking fresh.
func (c *checker) findTrickle(e *evidence, j judged, to int) {
	var rows int64
	for i := j.last + 1; i < to; i++ {
		rows += j.cells[i].rows
	}
	if rows > 0 {
		f, when := j.over(e, Volume, j.last+1, to-1)
		f.Message, f.Fix = fmt.Sprintf("only %s in %s: the feed has almost stopped, or those times are wrong", countOf(rows, "row"), when), c.reload()
		c.add(f)
	}
}

// judge returns -1 for a cell with too few rows, 1 for one with too many, and else 0.
func (j judged) judge(i int, ratio float64, least int64) (direction int, usual int64) {
	own := j.cells[i]
	if !own.known || own.rows == 0 || own.skipped {
		return 0, 0
	}
	against := func(usual int64) int {
		switch rows := float64(own.rows); {
		case usual >= least && rows*ratio < float64(usual) && i > j.first && i < j.last:
			return -1
		// A repeated hour holds two hours' rows.
		case own.rows >= least && rows > float64(usual)*ratio && (!own.repeated || rows > 2*float64(usual)*ratio):
			return 1
		}
		return 0
	}
	perDay := int(dayHours / j.step)
	peers := j.peers(i, perDay, peerDays)
	if len(peers) < leastPeers {
		// In a young table a period can only stand out from both its neighbours.
		if peers = j.peers(i, 1, 1); len(peers) < 2 || against(peers[0]) != against(peers[1]) {
			return 0, 0
		}
		return against(peers[0]), (peers[0] + peers[1]) / 2
	}
	usual = peers[len(peers)/2]
	direction = against(usual)
	if weekly := j.peers(i, 7*perDay, peerWeeks); len(weekly) > 1 && against(weekly[len(weekly)/2]) != direction {
		return 0, 0
	}
	return direction, usual
}

// peers returns, in order, the rows of the whole cells that are up to count strides from cell i.
func (j judged) peers(i, stride, count int) (rows []int64) {
	for at := i - count*stride; at <= i+count*stride; at += stride {
		if at != i && at > j.first && at < min(j.last, j.to) && j.cells[at].known && j.cells[at].rows > 0 && !j.cells[at].repeated {
			rows = append(rows, j.cells[at].rows)
		}
	}
	slices.Sort(rows)
	return rows
}
