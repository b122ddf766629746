package cdrgen

import (
	"fmt"
	"math"
	"math/rand/v2"
	"sort"
	"strconv"
)

const (
	rowsPerSubscriber = 60
	cellCount         = 20_000
	cellsPerArea      = 50
	// Subscribers fall in classes of equal size, one for each quantile of a
	// log-normal activity, so that none needs any memory.
	activityClasses = 256
	activitySigma   = 0.8
)

var (
	makers   = []string{"Aurora Phone", "Borealis Note", "Cirrus Edge", "Delta Mobile", "Ember Pro", "Fjord Lite", "Gale Ultra", "Helix Fold"}
	plans    = []string{"PREPAID_BASIC", "PREPAID_DATA_5GB", "POSTPAID_20GB", "POSTPAID_50GB", "UNLIMITED_PLUS", "FAMILY_SHARE", "BUSINESS_FLEX", "BUSINESS_GLOBAL"}
	segments = []string{"consumer", "consumer", "consumer", "consumer", "consumer", "family", "business", "business"}
	// rates holds each plan's price of a megabyte, in ten-thousandths.
	rates    = []int64{20, 8, 0, 0, 0, 0, 0, 0}
	partners = []string{"DEUD1", "FRAF2", "ESPTE", "ITASI", "NLDPT", "USACG"}
	regions  = []string{"North East", "North West", "Yorkshire", "East Midlands", "West Midlands", "East Anglia", "Greater London", "South East", "South West", "Wales", "Scotland", "Northern Ireland"}
	radios   = []string{"LTE", "LTE", "LTE", "NR", "NR", "UMTS"}
)

// network is what stays the same from day to day: the subscribers and the cells.
type network struct {
	seed        uint64
	subscribers uint64
	activity    []float64 // cumulative, by class
	cells       []string  // each cell's fields, which end the line
}

func newNetwork(o Options) *network {
	n := &network{seed: mix(o.Seed), subscribers: uint64(max(o.Rows/rowsPerSubscriber, 1))}
	total := 0.0
	for class := range min(activityClasses, n.subscribers) {
		// An odd multiplier spreads even a few classes over the quantiles.
		quantile := (float64(class*157%activityClasses) + 0.5) / activityClasses
		total += math.Exp(activitySigma * math.Sqrt2 * math.Erfinv(2*quantile-1))
		n.activity = append(n.activity, total)
	}
	for cell := range cellCount {
		radio := radios[mix(n.seed^uint64(cell))%uint64(len(radios))]
		n.cells = append(n.cells, fmt.Sprintf("%d,%d,%s,%s\n",
			2_100_000+cell*7, 4000+cell/cellsPerArea, regions[cell/cellsPerArea*len(regions)/(cellCount/cellsPerArea)], radio))
	}
	return n
}

// subscriber is a person with a SIM and a handset.
type subscriber struct {
	number  uint64
	traits  uint64 // random bits from which all else follows
	plan    int
	home    int // a cell
	visitor bool
}

// pickSubscriber draws a subscriber in proportion to activity.
func (n *network) pickSubscriber(rng *rand.Rand) subscriber {
	classes := uint64(len(n.activity))
	class := uint64(sort.SearchFloat64s(n.activity, rng.Float64()*n.activity[classes-1]))
	number := class + classes*rng.Uint64N((n.subscribers-class+classes-1)/classes)
	traits := mix(n.seed + number)
	return subscriber{
		number:  number,
		traits:  traits,
		plan:    int(traits % uint64(len(plans))),
		home:    int(traits >> 8 % cellCount),
		visitor: traits>>32%50 == 0,
	}
}

// appendFields appends the fields from msisdn to home_network.
func (n *network) appendFields(dst []byte, s subscriber) []byte {
	// Multipliers prime to the modulus scatter the identifiers and keep them distinct.
	const msisdns, serials = 1_000_000_000, 10_000_000_000
	index := s.number + n.seed%msisdns
	serial := index * 2_654_435_761 % serials
	model := min(mix(s.traits)%120, mix(s.traits+1)%120)
	dst = appendNumber(dst, int64(447*msisdns+index*387_420_489%msisdns))
	dst = appendNumber(dst, int64(23415*serials+serial))
	dst = appendNumber(append(dst, "894415000"...), int64(serials+serial))
	dst = appendNumber(dst, int64((35_000_000+model*7919)*10_000_000+mix(s.traits+2)%10_000_000))
	dst = append(append(dst, makers[model%uint64(len(makers))]...), ' ')
	dst = appendNumber(dst, int64(5+model/uint64(len(makers))))
	dst = appendText(dst, plans[s.plan])
	dst = appendText(dst, segments[s.plan])
	if s.visitor {
		return appendText(append(dst, "true,"...), partners[s.traits>>48%uint64(len(partners))])
	}
	return append(dst, "false,,"...)
}

func appendNumber(dst []byte, n int64) []byte { return append(strconv.AppendInt(dst, n, 10), ',') }

func appendText(dst []byte, text string) []byte { return append(append(dst, text...), ',') }

// mix is the SplitMix64 step.
func mix(x uint64) uint64 {
	x += 0x9e3779b97f4a7c15
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return x ^ x>>31
}
