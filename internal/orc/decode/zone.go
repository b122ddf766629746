package decode

import (
	"math"
	"regexp"
	"strconv"
	"sync"
	"time"
	_ "time/tzdata" // A file's zone must be known on machines without a zone database.

	"github.com/orcsmith/orcsmith/internal/base/fault"
	"github.com/orcsmith/orcsmith/internal/orc/meta"
)

// zone turns the instants that a stripe stores back into the writer's wall clock.
type zone struct {
	location *time.Location
	java     bool
	// epoch is the instant at which 2015 began there.
	epoch int64
	// offset is in force from instant from until instant to.
	offset, from, to int64
}

func newZone(name string, writer meta.Writer) (*zone, error) {
	location, err := findLocation(name)
	if err != nil {
		return nil, err
	}
	epoch := time.Date(2015, time.January, 1, 0, 0, 0, 0, location).Unix()
	// Our own files name a zone only if their times were copied, and early ones are copied only from Java's.
	return &zone{location: location, java: writer == meta.WriterJava || writer == meta.WriterOrcsmith, epoch: epoch}, nil
}

func (z *zone) toWallClock(seconds []int64) {
	if z.location == time.UTC {
		return
	}
	for i, s := range seconds {
		if s < z.from || s >= z.to {
			z.lookUp(s)
		}
		seconds[i] = s + z.offset
	}
}

// ProlepticInstants converts instants that Java made in the hybrid calendar, so that each
// keeps its date and time on the clock of the named zone. Only those before 1900 can change.
func ProlepticInstants(instants []int64, zoneName string) (err error) {
	var z *zone
	for i, instant := range instants {
		if instant >= javaHistoryStart {
			continue
		}
		if z == nil {
			if z, err = newZone(zoneName, meta.WriterJava); err != nil {
				return err
			}
			z.lookUp(instant)
		}
		wall := time.Unix(ProlepticSeconds(instant+z.offset), 0).UTC()
		year, month, day := wall.Date()
		instants[i] = time.Date(year, month, day, wall.Hour(), wall.Minute(), wall.Second(), 0, z.location).Unix()
	}
	return nil
}

// javaHistoryStart is 1900. java.util.TimeZone knows nothing earlier, and
// applies the zone's present standard offset there.
const javaHistoryStart = -2208988800

func (z *zone) lookUp(instant int64) {
	if z.java && instant < javaHistoryStart {
		_, january := time.Date(2037, time.January, 15, 0, 0, 0, 0, z.location).Zone()
		_, july := time.Date(2037, time.July, 15, 0, 0, 0, 0, z.location).Zone()
		z.offset, z.from, z.to = int64(min(january, july)), math.MinInt64, javaHistoryStart
		return
	}
	t := time.Unix(instant, 0).In(z.location)
	_, offset := t.Zone()
	z.offset, z.from, z.to = int64(offset), math.MinInt64, math.MaxInt64
	start, end := t.ZoneBounds()
	if !start.IsZero() {
		z.from = start.Unix()
	}
	if !end.IsZero() {
		z.to = end.Unix()
	}
	if z.java {
		z.from = max(z.from, javaHistoryStart)
	}
}

// javaShortNames are the three-letter ids that Java still accepts.
var javaShortNames = map[string]string{
	"ACT": "Australia/Darwin", "AET": "Australia/Sydney", "AGT": "America/Argentina/Buenos_Aires",
	"ART": "Africa/Cairo", "AST": "America/Anchorage", "BET": "America/Sao_Paulo", "BST": "Asia/Dhaka",
	"CAT": "Africa/Harare", "CNT": "America/St_Johns", "CST": "America/Chicago", "CTT": "Asia/Shanghai",
	"EAT": "Africa/Addis_Ababa", "ECT": "Europe/Paris", "IET": "America/Indiana/Indianapolis",
	"IST": "Asia/Kolkata", "JST": "Asia/Tokyo", "MIT": "Pacific/Apia", "NET": "Asia/Yerevan",
	"NST": "Pacific/Auckland", "PLT": "Asia/Karachi", "PNT": "America/Phoenix", "PRT": "America/Puerto_Rico",
	"PST": "America/Los_Angeles", "SST": "Pacific/Guadalcanal", "VST": "Asia/Ho_Chi_Minh",
}

var (
	fixedOffset = regexp.MustCompile(`^(?:GMT|UTC|UT)?([+-])(\d\d?)(?::?(\d\d))?$`)
	locations   sync.Map
)

// findLocation takes a missing name as UTC, where Apache's readers take their
// own zone, so that a file reads the same on every machine.
func findLocation(name string) (*time.Location, error) {
	switch name {
	case "", "UTC", "GMT", "Etc/UTC", "Z":
		return time.UTC, nil
	}
	if known, ok := locations.Load(name); ok {
		return known.(*time.Location), nil
	}
	if parts := fixedOffset.FindStringSubmatch(name); parts != nil {
		hours, _ := strconv.Atoi(parts[1] + parts[2])
		minutes, _ := strconv.Atoi(parts[1] + "0" + parts[3])
		return time.FixedZone(name, hours*3600+minutes*60), nil
	}
	if full, ok := javaShortNames[name]; ok {
		return findLocation(full)
	}
	location, err := time.LoadLocation(name)
	if err != nil || name == "Local" || name == "localtime" {
		return nil, fault.Data("the writer's time zone %q is unknown", name)
	}
	locations.Store(name, location)
	return location, nil
}
