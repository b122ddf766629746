package cdrgen

import (
	"math"
	"math/rand/v2"
	"strconv"
	"time"
)

const (
	rowsPerSession = 12
	// An open session reports about this often in a day, until there are
	// maxOpenSessions of them.
	reportsPerDay   = 288
	maxOpenSessions = 1 << 16
	handoverOdds    = 12 // one record in so many comes from a new cell
	secondsPerDay   = 24 * 60 * 60
)

// hourlyLoad is the relative traffic in each hour of the day.
var hourlyLoad = [24]int64{4, 3, 2, 2, 2, 3, 5, 8, 10, 10, 10, 10, 11, 11, 10, 10, 11, 12, 13, 13, 13, 12, 9, 6}

// services gives each kind of session its access point, quality class and name,
// and the logarithm of its usual download in a record.
var services = []struct {
	fields string
	volume float64
}{
	{"internet.mnc015.gprs,9,web,", 10.5},
	{"internet.mnc015.gprs,9,web,", 10.5},
	{"internet.mnc015.gprs,9,social,", 11},
	{"internet.mnc015.gprs,9,messaging,", 9},
	{"internet.mnc015.gprs,8,video,", 12.5},
	{"internet.mnc015.gprs,8,music,", 11.5},
	{"ims.mnc015.gprs,5,signalling,", 8},
	{"corporate.mnc015.gprs,7,vpn,", 10.5},
}

var closeCauses = []string{"normalRelease", "normalRelease", "normalRelease", "normalRelease", "normalRelease", "normalRelease", "idleTimeout", "abnormalRelease"}

// session is one connection, which reports several times before it closes.
type session struct {
	fields   []byte // from msisdn to currency
	sequence int64  // of the last record; 0 while the slot is free
	reported int64  // the second of the last record
	cell     int
	rate     int64
	volume   float64
}

// traffic produces the records of one day.
type traffic struct {
	*network
	rng         *rand.Rand
	open        []session
	lastSession int64

	date      time.Time
	rows      int64
	second    int64   // of the day
	due       float64 // rows to be written by the end of that second
	totalLoad float64
	timeField []byte
}

func newTraffic(o Options, rng *rand.Rand) *traffic {
	t := &traffic{
		network:     newNetwork(o),
		rng:         rng,
		open:        make([]session, min(max(o.Rows/reportsPerDay, 1), maxOpenSessions)),
		lastSession: int64(o.Day+1) * 10_000_000_000,
		date:        o.Date(),
		rows:        o.Rows,
		second:      -1,
	}
	for _, load := range hourlyLoad {
		t.totalLoad += float64(load * 3600)
	}
	return t
}

// advance moves the clock to the second in which a row arrives.
func (t *traffic) advance(row int64) {
	before := t.second
	for t.due <= float64(row) && t.second < secondsPerDay-1 {
		t.second++
		t.due += float64(t.rows*hourlyLoad[t.second/3600]) / t.totalLoad
	}
	if t.second != before {
		t.timeField = t.date.Add(time.Duration(t.second)*time.Second).AppendFormat(t.timeField[:0], time.DateTime+",")
	}
}

// start opens a new session in a free slot.
func (t *traffic) start(s *session) {
	who := t.pickSubscriber(t.rng)
	service := services[t.rng.IntN(len(services))]
	s.cell, s.rate, s.volume = who.home, rates[who.plan], service.volume
	if t.rng.IntN(3) == 0 {
		s.cell = t.near(who.home, 2*cellsPerArea)
	}
	s.reported = t.second - t.rng.Int64N(300)
	t.lastSession++

	// Each gateway hands out addresses from a pool of its own.
	gateway := int64(s.cell*8/cellCount*2 + t.rng.IntN(2))
	f := appendNumber(t.appendFields(s.fields[:0], who), t.lastSession)
	f = append(strconv.AppendInt(append(f, "10."...), 64+gateway, 10), '.')
	f = append(strconv.AppendInt(f, t.rng.Int64N(256), 10), '.')
	f = appendNumber(f, 1+t.rng.Int64N(254))
	f = strconv.AppendInt(append(f, "pgw-"...), 101+gateway, 10)
	f = append(append(f, ".epc,"...), service.fields...)
	s.fields = append(f, "GBP,"...)
}

func (t *traffic) near(cell, reach int) int {
	return (cell + cellCount - reach + t.rng.IntN(2*reach+1)) % cellCount
}

// appendRecord appends the next record of some open session.
func (t *traffic) appendRecord(dst []byte, row int64) []byte {
	t.advance(row)
	s := &t.open[t.rng.IntN(len(t.open))]
	kind, cause := "INTERIM", ""
	if s.sequence == 0 {
		t.start(s)
		kind = "START"
	} else if t.rng.IntN(rowsPerSession-1) == 0 {
		kind, cause = "STOP", closeCauses[t.rng.IntN(len(closeCauses))]
	}
	if t.rng.IntN(handoverOdds) == 0 {
		s.cell = t.near(s.cell, 4)
	}
	s.sequence++
	volume := s.volume + 1.2*t.rng.NormFloat64()
	down := int64(math.Exp(volume))
	up := int64(math.Exp(volume - 2.5 + 0.6*t.rng.NormFloat64()))

	dst = append(appendText(dst, kind), t.timeField...)
	dst = appendNumber(dst, s.sequence)
	dst = appendNumber(dst, t.second-s.reported)
	dst = appendNumber(appendNumber(dst, up), down)
	dst = appendMoney(dst, (up+down)*s.rate>>20)
	dst = append(appendText(dst, cause), s.fields...)
	s.reported = t.second
	if cause != "" {
		s.sequence = 0
	}
	return append(dst, t.cells[s.cell]...)
}

// appendMoney appends ten-thousandths as a decimal field.
func appendMoney(dst []byte, n int64) []byte {
	dst = strconv.AppendInt(dst, n/10_000, 10)
	return append(dst, '.', byte('0'+n/1000%10), byte('0'+n/100%10), byte('0'+n/10%10), byte('0'+n%10), ',')
}
