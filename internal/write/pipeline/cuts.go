package pipeline

import (
	"math"
	"sort"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/extsort"
	"github.com/orcsmith/orcsmith/internal/value/sortkey"
)

const (
	// slack is how far a size may differ from its setting, so that the last stripe or
	// file is not tiny.
	slack = 0.2
	// A stripe or file is not ended early until it has reached leastShare of its set size.
	leastShare = 0.74
	// nearlyFull is the share of its target at which a stripe ends.
	nearlyFull = 0.96
	// firstStep is how many rows are written before anything is known of their size.
	firstStep = 64
	// maxStripeRows bounds a stripe's row index, however well its rows compress.
	maxStripeRows = 1 << 25
)

// output is where a cutter puts rows. Sizes are compressed bytes.
type output interface {
	write(rows *column.Batch) error
	endStripe() error
	endFile() error
	// sizes returns the open file's ended stripes, and an estimate of the open one.
	sizes() (file, stripe int64)
}

// span is sorted rows of one partition.
type span struct {
	rows *column.Batch
	// key is the rows' key, or nil if they have none.
	key *column.Vector
	// If the whole span has one key, before and after count that key's rows in earlier and later spans.
	before, after int64
}

// keyAround returns where the key of row i starts and ends.
func (s span) keyAround(i int) (start, end int) {
	if s.key == nil {
		return i, i + 1
	}
	compare := func(j int) int { return sortkey.Compare(s.key, j, s.key, i) }
	return sort.Search(i, func(j int) bool { return compare(j) >= 0 }),
		i + sort.Search(s.rows.Len-i, func(j int) bool { return compare(i+j) > 0 })
}

// cutter ends stripes and files near their sizes, and between keys unless one
// key is larger than that size.
type cutter struct {
	out                  output
	fileSize, stripeSize float64

	// rowsLeft estimates what is still to come in this partition.
	rowsLeft int64
	// rowsSeen counts all rows so far, and stripeRows those of the open stripe.
	rowsSeen, stripeRows int64
	// firstWeight is the memory of the rows that were written before any was measured.
	firstWeight  int
	rowBytes     float64
	file, stripe float64
}

// evenPart returns the size of the equal parts, as near to size as they come,
// that total divides into.
func evenPart(total, size float64) float64 {
	few := max(1, math.Floor(total/size))
	if total/few-size <= size-total/(few+1) {
		return total / few
	}
	return total / (few + 1)
}

func withinSlack(target, size float64) float64 {
	return min(max(target, size*(1-slack)), size*(1+slack))
}

// targets returns the sizes at which the open file and stripe should end.
func (c *cutter) targets() (file, stripe float64) {
	// A file of few stripes can only be near a whole number of them.
	wholeStripes := c.fileSize / evenPart(c.fileSize, c.stripeSize) * c.stripeSize
	file = withinSlack(c.fileSize, wholeStripes)
	room := file - c.file
	if c.rowsLeft > 0 && c.rowBytes > 0 {
		rest := c.file + c.stripe + float64(c.rowsLeft)*c.rowBytes
		file = withinSlack(withinSlack(evenPart(rest, c.fileSize), c.fileSize), wholeStripes)
		room = min(file, rest) - c.file
		if rest <= c.fileSize*(1+slack) {
			// Estimates err, so the last file and stripe leave room for the last rows.
			if file = c.fileSize * (1 + slack); room <= c.stripeSize*(1+slack) {
				return file, min(c.stripeSize*(1+slack), file-c.file)
			}
		}
	}
	return file, min(withinSlack(evenPart(room, c.stripeSize), c.stripeSize), c.fileSize*(1+slack)-c.file)
}

func (c *cutter) add(s span) error {
	for pos := 0; pos < s.rows.Len; {
		to, err := c.nextStop(s, pos)
		if err != nil {
			return err
		}
		if to == pos {
			continue
		}
		if err := c.write(s, pos, to); err != nil {
			return err
		}
		pos = to
	}
	return nil
}

// keyBytes estimates the size of the key that rows start to end have.
func (c *cutter) keyBytes(s span, start, end int) float64 {
	return float64(s.before+int64(end-start)+s.after) * c.rowBytes
}

// nextStop returns the row up to which to write next. It returns pos, having
// ended the stripe or file, if that is better done before the key at pos.
func (c *cutter) nextStop(s span, pos int) (int, error) {
	fileTarget, stripeTarget := c.targets()
	room, step := stripeTarget-c.stripe, float64(firstStep+c.rowsSeen)
	if c.rowBytes > 0 {
		// Approach the target in halves, as rows differ in size.
		step = min(step, max(room/2, min(room, stripeTarget/8))/c.rowBytes)
	}
	to := min(pos+max(1, int(step)), s.rows.Len)
	if to == s.rows.Len && s.before+s.after == 0 {
		return to, nil
	}
	start, end := s.keyAround(min(to, s.rows.Len-1))
	if start > pos {
		return start, nil
	}
	size := c.keyBytes(s, start, end)
	if pos == start && s.before == 0 {
		if c.file+c.stripe > 0 && size <= c.fileSize && size > 2*(fileTarget-c.file-c.stripe) {
			return pos, c.endFile()
		}
		if c.stripeRows > 0 && size <= c.stripeSize && size > 2*room {
			return pos, c.endStripe(fileTarget)
		}
	}
	return min(to, end), nil
}

func (c *cutter) write(s span, from, to int) error {
	part := s.rows.Slice(from, to)
	if err := c.out.write(part); err != nil {
		return err
	}
	rows := int64(to - from)
	c.rowsSeen, c.stripeRows, c.rowsLeft = c.rowsSeen+rows, c.stripeRows+rows, c.rowsLeft-rows
	// Measuring the first rows means encoding them twice, and while they are so few they can fill nothing.
	if c.rowBytes == 0 {
		if c.firstWeight += extsort.Weight(part.Columns); float64(c.firstWeight) < c.stripeSize/4 {
			return nil
		}
	}
	c.measure()
	// A stripe's first rows carry its dictionaries and say little of the rest.
	if c.rowBytes == 0 || c.stripe > c.stripeSize/4 || c.stripeRows >= c.rowsSeen/2 {
		c.rowBytes = max(c.stripe, 1) / float64(c.stripeRows)
	}
	fileTarget, stripeTarget := c.targets()
	restFits := c.rowsLeft > 0 && c.stripe+float64(c.rowsLeft)*c.rowBytes <= stripeTarget
	if (c.stripe < stripeTarget*nearlyFull || restFits) && c.stripeRows < maxStripeRows {
		return nil
	}
	start, end := s.keyAround(to - 1)
	switch size := c.keyBytes(s, start, end); {
	case to == end && s.after == 0, size > c.fileSize:
		return c.endStripe(fileTarget)
	case size > c.stripeSize && c.stripe >= c.stripeSize*(1-slack), c.stripeRows >= maxStripeRows:
		return c.endStripe(math.Inf(1))
	default:
		return nil
	}
}

// endStripe ends the file too, if it has no room for another.
func (c *cutter) endStripe(fileTarget float64) error {
	if err := c.out.endStripe(); err != nil {
		return err
	}
	before := c.file
	c.measure()
	c.rowBytes, c.stripeRows = max(c.file-before, 1)/float64(c.stripeRows), 0
	room := fileTarget - c.file
	restFits := c.rowsLeft > 0 && float64(c.rowsLeft)*c.rowBytes < room
	if !restFits && room < c.stripeSize*leastShare && c.file >= c.fileSize*leastShare || c.file > c.fileSize*(1+slack) && !math.IsInf(fileTarget, 1) {
		return c.endFile()
	}
	return nil
}

func (c *cutter) endFile() error {
	c.file, c.stripe, c.stripeRows = 0, 0, 0
	return c.out.endFile()
}

func (c *cutter) measure() {
	file, stripe := c.out.sizes()
	c.file, c.stripe = float64(file), float64(stripe)
}
