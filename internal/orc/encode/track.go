package encode

import (
	"github.com/orcsmith/orcsmith/internal/orc/meta"
	"github.com/orcsmith/orcsmith/internal/orc/rle"
)

// form says which numbers locate a row group in a stream.
type form uint8

const (
	formWhole form = iota // none: a dictionary is read whole
	formRaw               // the stream position
	formRuns              // and the values to skip, always 0 since runs end with groups
	formBits              // and the bits used of the first byte
)

// minTrialValues is the smallest sample that says anything about an encoding.
const minTrialValues = 32

// track is a stream with its role in a column.
type track struct {
	*chunkedStream
	config *Config
	kind   meta.StreamKind
	form   form
	// bitsUsed has an entry for each row group of a bit stream.
	bitsUsed []uint8
}

func newTrack(config *Config, kind meta.StreamKind, f form) track {
	return track{chunkedStream: newChunkedStream(&config.Format), config: config, kind: kind, form: f}
}

func (t *track) appendPositions(dst []uint64, group int) []uint64 {
	switch t.form {
	case formWhole:
		return dst
	case formRaw:
		return t.AppendPosition(dst, group)
	case formRuns:
		return append(t.AppendPosition(dst, group), 0)
	default:
		return append(t.AppendPosition(dst, group), 0, uint64(t.bitsUsed[group]))
	}
}

// writeRaw appends bytes, without ever buffering much more than a chunk.
func (t *track) writeRaw(s *Scratch, data []byte) {
	for len(data) > 0 {
		n := min(len(data), t.config.Format.Buffer-len(t.Buf))
		t.Buf, data = append(t.Buf, data[:n]...), data[n:]
		t.Settle(&s.compressor)
	}
}

// cost is the price of a trial encoding.
func (t *track) cost(pricer *pricer, trial []byte) int {
	return pricer.Size(trial) + len(trial)/t.config.Format.RawBytesPerByte
}

// intTrack is a stream of integer RLE v2.
type intTrack struct {
	track
	signed bool
	plan   rle.Plan
	trials schedule
	// density is the uncompressed bytes for each value just after the last trial.
	density float64
	// drifts counts pieces whose density was far from that. Trials follow at
	// powers of two, so that data which never settles costs few of them.
	drifts int
}

func newIntTrack(config *Config, kind meta.StreamKind, f form, signed bool) *intTrack {
	return &intTrack{track: newTrack(config, kind, f), signed: signed, plan: rle.Plan{MinRepeat: 3, ShortRepeats: true}}
}

func (t *intTrack) write(s *Scratch, values []int64) {
	start := len(t.Buf)
	switch {
	case len(values) >= minTrialValues && rle.Constant(values):
		t.Buf = s.rle.AppendRepeat(t.Buf, values[0], len(values), t.signed)
	case len(values) < minTrialValues:
		t.Buf = s.rle.Append(t.Buf, values, t.signed, t.plan)
	case t.trials.Due() || t.config.Format.Thorough:
		t.tune(s, values)
	default:
		t.Buf = s.rle.Append(t.Buf, values, t.signed, t.plan)
		if t.drifted(len(t.Buf)-start, len(values)) {
			t.Buf = t.Buf[:start]
			t.tune(s, values)
		}
	}
	t.Settle(&s.compressor)
}

func (t *intTrack) writeRepeat(s *Scratch, value int64, count int) {
	t.Buf = s.rle.AppendRepeat(t.Buf, value, count, t.signed)
	t.Settle(&s.compressor)
}

func (t *intTrack) drifted(size, count int) bool {
	const slack = 0.05 // bytes for each value, below which nothing is at stake
	density := float64(size) / float64(count)
	if density < 1.5*t.density+slack && t.density < 1.5*density+slack {
		return false
	}
	t.drifts++
	return t.drifts&(t.drifts-1) == 0
}

// tune chooses a plan on a sample of the values, and encodes them all by it.
func (t *intTrack) tune(s *Scratch, values []int64) {
	sample := values[:sampleLength(values, t.config.SampleChanges)]
	var incumbent, least int
	pricer := t.Pricer(&s.compressor)
	price := func(plan rle.Plan) int {
		s.trial = s.rle.Append(s.trial[:0], sample, t.signed, plan)
		return t.cost(pricer, s.trial)
	}
	winner := rle.Search(sample, t.config.Format.Thorough, func(plan rle.Plan) int {
		cost := price(plan)
		if plan == t.plan {
			incumbent = cost
		}
		if least == 0 || cost < least {
			least = cost
		}
		return cost
	})
	// A change of plan splits a chunk's statistics, so it must be worth something.
	first := t.density == 0
	if incumbent == 0 && !first {
		incumbent = price(t.plan)
	}
	if first || least+least/100 < incumbent {
		t.plan = winner
		t.Retune()
	}
	t.trials.Tried(!first && least+least/16 < incumbent)

	start := len(t.Buf)
	t.Buf = s.rle.Append(t.Buf, values, t.signed, t.plan)
	t.density = float64(len(t.Buf)-start) / float64(len(values))
}

// sampleLength returns how many values it takes to see so many changes.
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

// byteRepeats are the shortest repeats to try giving a run of their own.
var byteRepeats = [...]int{3, 24, 130}

// byteTrack is a stream of byte RLE.
type byteTrack struct {
	track
	minRepeat int
	trials    schedule
}

func (t *byteTrack) write(s *Scratch, values []byte) {
	if len(values) >= minTrialValues && !uniform(values) && t.trials.Due() {
		before, least, pricer := t.minRepeat, 0, t.Pricer(&s.compressor)
		for _, minRepeat := range byteRepeats {
			s.trial = rle.AppendBytes(s.trial[:0], values, minRepeat)
			if cost := t.cost(pricer, s.trial); least == 0 || cost < least {
				t.minRepeat, least = minRepeat, cost
			}
		}
		if t.trials.Tried(false); t.minRepeat != before {
			t.Retune()
		}
	}
	t.Buf = rle.AppendBytes(t.Buf, values, t.minRepeat)
	t.Settle(&s.compressor)
}

func uniform(values []byte) bool { return string(values[1:]) == string(values[:len(values)-1]) }
