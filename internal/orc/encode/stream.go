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

func newStream(config *Config, kind meta.StreamKind, positions positionKind, holds content) stream {
	return stream{chunkedStream: newChunkedStream(&config.Format, holds), config: config, kind: kind, positions: positions}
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

// intStream is a stream of integer RLE v2.
type intStream struct {
	stream
	signed bool
	plan   rle.Plan
	trials schedule
	// density is the uncompressed bytes per value just after the last trial.
	density float64
	drifts  drifts
}

func newIntStream(config *Config, kind meta.StreamKind, positions positionKind, signed bool) *intStream {
	return &intStream{stream: newStream(config, kind, positions, content{runs: true}), signed: signed, plan: rle.Plan{MinRepeat: 3, ShortRepeats: true}}
}

func (st *intStream) write(s *Scratch, values []int64) {
	start := len(st.buf)
	switch {
	case len(values) >= minTrialValues && rle.Constant(values):
		st.buf = s.rle.AppendRepeat(st.buf, values[0], len(values), st.signed)
	case len(values) < minTrialValues:
		st.buf = s.rle.Append(st.buf, values, st.signed, st.plan)
	case st.trials.due():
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
	return st.drifts.add()
}

// tune chooses a plan by a trial, and encodes the values by it.
func (st *intStream) tune(s *Scratch, values []int64) {
	first := st.density == 0
	trial := planTrial{intStream: st, scratch: s, pricer: st.newPricer(&s.compressor)}
	winner, overturned := trial.run(values, first)
	if first || winner != st.plan {
		st.plan = winner
		st.retune()
	}
	if st.trials.tried(overturned); st.config.Format.Thorough {
		st.trials.wait = min(st.trials.wait, maxThoroughInterval)
	}

	start := len(st.buf)
	st.buf = s.rle.Append(st.buf, values, st.signed, st.plan)
	st.density = float64(len(st.buf)-start) / float64(len(values))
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
			if cost := pricer.cost(s.trial); least == 0 || cost < least {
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
