package voicegen

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strconv"
	"time"
)

var (
	// Each type of record stands here as often as it occurs.
	recordTypes = []string{OutgoingCall, OutgoingCall, OutgoingCall, OutgoingCall, "MTC", "MTC", "MTC", OutgoingSMS, "SMT", "SMT"}
	radios      = []string{"VoLTE", "GSM", "VoWiFi", "VoNR"}
	// failures are the Q.850 causes of a call that nobody answered, the likeliest first.
	failures = []string{"19", "17", "21", "20", "31", "1", "34"}
)

// traffic produces the records of one day.
type traffic struct {
	*people
	rng  *rand.Rand
	date time.Time
}

// outcome holds the fields that depend on how a call or a message went. Empty is null.
type outcome struct {
	ring, duration, cause, parts, mos string
	// seconds is how long ago it began, and units what is paid for.
	seconds, units int
}

func (t *traffic) call() outcome {
	ring := 2 + int(7*t.rng.ExpFloat64())
	if t.rng.IntN(4) == 0 {
		return outcome{ring: strconv.Itoa(ring), duration: "0", cause: failures[skewed(t.rng, len(failures))], seconds: ring}
	}
	talk := min(1+int(math.Exp(4.1+1.3*t.rng.NormFloat64())), 7200)
	o := outcome{ring: strconv.Itoa(ring), duration: strconv.Itoa(talk), cause: "16", seconds: ring + talk, units: (talk + 59) / 60}
	o.mos = strconv.FormatFloat(max(4.45-0.35*t.rng.ExpFloat64(), 1), 'f', 2, 64)
	if dropped := t.rng.IntN(80) == 0; dropped {
		o.cause = "41"
	}
	return o
}

func (t *traffic) message() outcome {
	parts := 1 + int(0.5*t.rng.ExpFloat64())
	return outcome{parts: strconv.Itoa(parts), units: parts}
}

// cellOf says where a subscriber is at some hour.
func (t *traffic) cellOf(s *subscriber, hour int) int {
	switch luck := t.rng.IntN(10); {
	case luck < 3:
		return near(t.rng, s.home, 400)
	case luck < 8 && hour >= 8 && hour < 17:
		return near(t.rng, s.work, 1)
	}
	return near(t.rng, s.home, 1)
}

// appendRecord appends the record of a call or a message that ended in some second of the day.
func (t *traffic) appendRecord(dst []byte, second int) []byte {
	who, kind := t.pick(t.rng), recordTypes[t.rng.IntN(len(recordTypes))]
	s := &t.subscribers[who]
	caller := s.number
	callee, trunk := t.otherParty(t.rng, who)
	var o outcome
	if kind[0] == 'S' {
		o = t.message()
	} else {
		o = t.call()
	}
	if kind != OutgoingCall && kind != OutgoingSMS {
		caller, callee, o.units = callee, caller, 0
	}
	if kind == "SMT" && t.rng.IntN(2) == 0 {
		caller, trunk = senders[skewed(t.rng, len(senders))], "A2P"
	}
	first := t.cellOf(s, second/3600)
	last := first
	if t.rng.IntN(600) < o.seconds {
		last = near(t.rng, first, 12)
	}
	cents, roaming := o.units*tariffs[s.tariff].price, who%60 == 59
	if roaming {
		cents += o.units * 22
	}
	// A call that began on the day before is cut at midnight.
	start := t.date.Add(time.Duration(max(second-o.seconds, 0)) * time.Second)
	dst = fmt.Appendf(dst, "%016x", t.rng.Uint64())
	for _, field := range [...]string{
		kind, start.Format(time.DateTime), caller, callee, s.imsi, s.handsets[t.rng.IntN(2)], t.cells[first], t.cells[last],
		radios[skewed(t.rng, len(radios))], "MSC0" + strconv.Itoa(1+first/cellsPerSwitch), trunk, o.ring, o.duration, o.cause, o.parts, o.mos,
		tariffs[s.tariff].name, strconv.FormatFloat(float64(cents)/100, 'f', 2, 64), strconv.FormatBool(roaming),
	} {
		dst = append(append(dst, ','), field...)
	}
	return append(dst, '\n')
}
