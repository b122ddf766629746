package status

import (
	"fmt"
	"math"
	"slices"

	"github.com/dustin/go-humanize"
)

const (
	// A period is compared with its like on up to so many days before and after, if at least leastPeers of those have rows.
	peerDays, leastPeers = 7, 3
	// Weekends differ, so it is also compared with its like in up to so many weeks before and after.
	peerWeeks = 4
	// An hour's rows vary little by chance once they are so many times the least volume.
	steadyTimes = 5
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
		} else {
			f.Message += ": if rows came twice, `orcsmith alter` with --record-key and --precombine drops the repeats"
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
		direction = 0
	}
	if direction == 0 && j.step == 1 && usual >= steadyTimes*least {
		return j.standsOut(i, peers, math.Sqrt(ratio))
	}
	return direction, usual
}

// standsOut judges an hour more strictly, against both its neighbours. Those say how busy its day was, so a
// quiet weekend is no finding, and a file that came twice or was cut short is.
func (j judged) standsOut(i int, peers []int64, ratio float64) (direction int, usual int64) {
	own := j.cells[i]
	if own.repeated || i-1 <= j.first || i+1 >= min(j.last, j.to) {
		return 0, 0
	}
	var expected []float64
	for _, at := range []int{i - 1, i + 1} {
		theirs, neighbour := j.peers(at, dayHours, peerDays), j.cells[at]
		if !neighbour.known || neighbour.rows == 0 || neighbour.repeated || len(theirs) < leastPeers {
			return 0, 0
		}
		expected = append(expected, float64(peers[len(peers)/2])*float64(neighbour.rows)/float64(theirs[len(theirs)/2]))
	}
	switch rows := float64(own.rows); {
	case rows*ratio < slices.Min(expected) && own.rows < peers[0]:
		direction = -1
	case rows > slices.Max(expected)*ratio && own.rows > peers[len(peers)-1]:
		direction = 1
	}
	return direction, int64(expected[0]+expected[1]) / 2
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
