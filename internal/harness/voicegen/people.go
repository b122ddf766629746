package voicegen

import (
	"fmt"
	"math"
	"math/rand/v2"
	"sort"
	"strconv"
)

const (
	rowsPerSubscriber = 12
	cellCount         = 9000
	cellsPerArea      = 150
	cellsPerSwitch    = 1500
	handsetModels     = 400
	mostContacts      = 40
)

// tariffs gives each one's price of a minute or a message, in cents.
var tariffs = []struct {
	name  string
	price int
}{{"FLAT_M", 0}, {"PREPAID", 9}, {"FLAT_L", 0}, {"FLAT_S", 0}, {"BUSINESS", 0}, {"BASIC", 19}, {"YOUTH", 6}}

// networks are where a contact who is no subscriber may be, the likeliest first.
var networks = []struct {
	prefix string
	digits int
	trunk  string
}{
	{"+49171", 7, "MOB-A"}, {"+49152", 8, "MOB-B"}, {"+4930", 8, "FIX-N"}, {"+49160", 7, "MOB-A"}, {"+4989", 7, "FIX-S"}, {"+49173", 7, "MOB-B"},
	{"+49221", 7, "FIX-W"}, {"+49800", 7, "SVC"}, {"+905", 9, "INT-2"}, {"+486", 8, "INT-1"}, {"+4366", 8, "INT-1"}, {"+1212", 7, "INT-2"},
}

// senders are the firms that send messages under a name or a short code.
var senders = []string{"Verify", "MyBank", "Parcel", "Mailbox", "22022", "Tickets", "Clinic", "80808", "Airline", "Taxi"}

type subscriber struct {
	number, imsi string
	// handsets has the same one twice, unless the SIM moves between two.
	handsets   [2]string
	home, work int // cells
	tariff     int
}

// people is what stays the same from day to day.
type people struct {
	seed        uint64
	subscribers []subscriber
	activity    []float64 // cumulative
	cells       []string
}

// skewed picks one of n, with a chance that falls as 1/rank.
func skewed(rng *rand.Rand, n int) int { return int(math.Pow(float64(n+1), rng.Float64())) - 1 }

func near(rng *rand.Rand, cell, reach int) int {
	return (cell + cellCount - reach + rng.IntN(2*reach+1)) % cellCount
}

func newPeople(o Options) *people {
	p, rng := &people{seed: o.Seed}, rand.New(rand.NewPCG(o.Seed, 0))
	for cell := range cellCount {
		// A site has three sectors.
		p.cells = append(p.cells, fmt.Sprintf("262-07-%d-%d", 20100+cell/cellsPerArea*10, 10000+cell/3*7919%5000*10+cell%3+1))
	}
	var models [handsetModels]int
	for i := range models {
		models[i] = []int{35, 35, 86, 1}[i%4]*1_000_000 + rng.IntN(1_000_000)
	}
	handset := func() string {
		return fmt.Sprintf("%08d%07d", models[skewed(rng, handsetModels)], rng.IntN(10_000_000))
	}
	var total float64
	var serial int
	for range max(o.Rows/rowsPerSubscriber, 1) {
		// Numbers are handed out in blocks, with gaps, and have nothing to do with the SIM.
		serial += 1 + rng.IntN(20)
		s := subscriber{
			number: fmt.Sprintf("+49%d%08d", []int{176, 176, 179, 159}[rng.IntN(4)], 20_000_000+serial),
			imsi:   fmt.Sprintf("26207%010d", rng.Int64N(4_000_000_000)),
			home:   rng.IntN(cellCount), tariff: skewed(rng, len(tariffs)),
		}
		s.work, s.handsets[0] = near(rng, s.home, 300), handset()
		if s.handsets[1] = s.handsets[0]; rng.IntN(25) == 0 {
			s.handsets[1] = handset()
		}
		total += math.Exp(rng.NormFloat64())
		p.subscribers, p.activity = append(p.subscribers, s), append(p.activity, total)
	}
	return p
}

// pick draws a subscriber in proportion to activity, which is log-normal.
func (p *people) pick(rng *rand.Rand) int {
	return sort.SearchFloat64s(p.activity, rng.Float64()*p.activity[len(p.activity)-1])
}

// otherParty returns a number that a subscriber talks to, and the trunk that leads there if it is
// in another network. It is mostly one of a few contacts, who are the same on every day.
func (p *people) otherParty(rng *rand.Rand, who int) (number, trunk string) {
	if stranger := rng.IntN(7) == 0; !stranger {
		contact := uint64(who*mostContacts + skewed(rng, mostContacts))
		rng = rand.New(rand.NewPCG(p.seed+contact*0x9e3779b97f4a7c15, contact))
	}
	if rng.IntN(3) == 0 {
		return p.subscribers[p.pick(rng)].number, ""
	}
	network := networks[skewed(rng, len(networks))]
	least := int(math.Pow10(network.digits - 1))
	return network.prefix + strconv.Itoa(least+rng.IntN(9*least)), network.trunk
}
