package encode

import (
	"github.com/orcsmith/orcsmith/internal/orc/meta"
	"github.com/orcsmith/orcsmith/internal/orc/rle"
)

// positionKind says which numbers the row index stores to locate a row group in a
// stream.
type positionKind uint8

const (
	noPositions  positionKind = iota // none: a dictionary is read whole
	rawPositions                     // the place in the stream
	runPositions                     // also the values to skip: always 0, as runs end with their group
	bitPositions                     // also the bits of the first byte that earlier groups used
)

// minTrialValues is the smallest sample that says anything about an encoding.
const minTrialValues = 32

// stream is one of a column's ORC streams: its bytes, its kind, and how the row index
// points into it.
type stream struct {
	*chunkedStream
	config    *Config
	kind      meta.StreamKind
	positions positionKind
	// bitsUsed has an entry for each row group of a bit stream.
	bitsUsed []uint8
}

func newStream(config *Config, kind meta.StreamKind, positions positionKind) stream {
	return stream{chunkedStream: newChunkedStream(&config.Format), config: config, kind: kind, positions: positions}
}

func (st *stream) appendPositions(dst []uint64, group int) []uint64 {
	switch st.positions {
	case noPositions:
		return dst
	case rawPositions:
		return st.appendPosition(dst, group)
	case runPositions:
		return append(st.appendPosition(dst, group), 0)
	default:
		return append(st.appendPosition(dst, group), 0, uint64(st.bitsUsed[group]))
	}
}

// writeRaw appends bytes, without ever buffering much more than a chunk.
func (st *stream) writeRaw(s *Scratch, data []byte) {
	for len(data) > 0 {
		n := min(len(data), st.config.Format.Buffer-len(st.buf))
		st.buf, data = append(st.buf, data[:n]...), data[n:]
		st.compressFull(&s.compressor)
	}
}

// cost returns a trial encoding's compressed size, plus a charge for the time that its
// uncompressed bytes take to process.
func (st *stream) cost(pricer *pricer, trial []byte) int {
	return pricer.size(trial) + len(trial)/st.config.Format.RawBytesPerByte
}

// intStream is a stream of integer RLE v2.
type intStream struct {
	stream
	signed bool
	plan   rle.Plan
	trials schedule
	// density is the uncompressed bytes per value just after the last trial.
	density float64
	// drifts counts the pieces whose density was far from that. Only the 1st, 2nd, 4th,
	// 8th and so on start a trial, so data that keeps changing costs few trials.
	drifts int
}

func newIntStream(config *Config, kind meta.StreamKind, positions positionKind, signed bool) *intStream {
	return &intStream{stream: newStream(config, kind, positions), signed: signed, plan: rle.Plan{MinRepeat: 3, ShortRepeats: true}}
}

func (st *intStream) write(s *Scratch, values []int64) {
	start := len(st.buf)
	switch {
	case len(values) >= minTrialValues && rle.Constant(values):
		st.buf = s.rle.AppendRepeat(st.buf, values[0], len(values), st.signed)
	case len(values) < minTrialValues:
		st.buf = s.rle.Append(st.buf, values, st.signed, st.plan)
	case st.trials.due() || st.config.Format.Thorough:
		st.tune(s, values)
	default:
		st.buf = s.rle.Append(st.buf, values, st.signed, st.plan)
		if st.drifted(len(st.buf)-start, len(values)) {
			st.buf = st.buf[:start]
			st.tune(s, values)
		}
	}
	st.compressFull(&s.compressor)
}

func (st *intStream) writeRepeat(s *Scratch, value int64, count int) {
	st.buf = s.rle.AppendRepeat(st.buf, value, count, st.signed)
	st.compressFull(&s.compressor)
}

func (st *intStream) drifted(size, count int) bool {
	const slack = 0.05 // bytes for each value, below which nothing is at stake
	density := float64(size) / float64(count)
	if density < 1.5*st.density+slack && st.density < 1.5*density+slack {
		return false
	}
	st.drifts++
	return st.drifts&(st.drifts-1) == 0
}

// tune chooses a plan on a sample of the values, and encodes them all by it.
func (st *intStream) tune(s *Scratch, values []int64) {
	sample := values[:sampleLength(values, st.config.SampleChanges)]
	var current, least int
	pricer := st.newPricer(&s.compressor)
	price := func(plan rle.Plan) int {
		s.trial = s.rle.Append(s.trial[:0], sample, st.signed, plan)
		return st.cost(pricer, s.trial)
	}
	winner := rle.Search(sample, st.config.Format.Thorough, func(plan rle.Plan) int {
		cost := price(plan)
		if plan == st.plan {
			current = cost
		}
		if least == 0 || cost < least {
			least = cost
		}
		return cost
	})
	// A chunk that mixes two plans compresses worse, so a new plan must save over 1%.
	first := st.density == 0
	if current == 0 && !first {
		current = price(st.plan)
	}
	if first || least+least/100 < current {
		st.plan = winner
		st.retune()
	}
	st.trials.tried(!first && least+least/16 < current)

	start := len(st.buf)
	st.buf = s.rle.Append(st.buf, values, st.signed, st.plan)
	st.density = float64(len(st.buf)-start) / float64(len(values))
}

// sampleLength returns the length of the prefix that ends just before the given number
// of changes of value is reached.
func sampleLength(values []int64, changes int) int {
	for i := 1; i < len(values); i++ {
		if values[i] != values[i-1] {
			if changes--; changes == 0 {
				return i
			}
		}
	}
	return len(values)
}

// byteRepeats are the values of minRepeat that a trial compares.
var byteRepeats = [...]int{3, 24, 130}

// byteStream is a stream of byte RLE.
type byteStream struct {
	stream
	minRepeat int
	trials    schedule
}

func (st *byteStream) write(s *Scratch, values []byte) {
	if len(values) >= minTrialValues && !uniform(values) && st.trials.due() {
		before, least, pricer := st.minRepeat, 0, st.newPricer(&s.compressor)
		for _, minRepeat := range byteRepeats {
			s.trial = rle.AppendBytes(s.trial[:0], values, minRepeat)
			if cost := st.cost(pricer, s.trial); least == 0 || cost < least {
				st.minRepeat, least = minRepeat, cost
			}
		}
		if st.trials.tried(false); st.minRepeat != before {
			st.retune()
		}
	}
	st.buf = rle.AppendBytes(st.buf, values, st.minRepeat)
	st.compressFull(&s.compressor)
}

func uniform(values []byte) bool { return string(values[1:]) == string(values[:len(values)-1]) }
