package sortplan_test

import (
	"bytes"
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/orcsmith/orcsmith/bench/cdrgen"
	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/plan/keysample"
	"github.com/orcsmith/orcsmith/internal/testing/columntest"
	"github.com/orcsmith/orcsmith/internal/value/widen"
)

// dataset generates rows in their natural order.
type dataset struct {
	name, key string
	generate  func(t testing.TB, rows int) *column.Batch
}

var unrelated = []dataset{
	{"calls", "caller", voiceCalls},
	{"flows", "src", networkFlows},
	{"lineitems", "orderkey", lineItems},
	{"lineitems by part", "partkey", lineItems},
	{"sensors", "site", sensorReadings},
}

// builder appends rows of ints, floats, strings and nils.
type builder struct{ *column.Batch }

func newBuilder(t testing.TB, schema string) builder {
	return builder{column.NewBatch(columntest.Schema(t, schema))}
}

func (b builder) add(values ...any) {
	for c, value := range values {
		switch v := b.Columns[c]; value := value.(type) {
		case nil:
			v.AppendNulls(1)
		case string:
			v.AppendBytes([]byte(value))
		case float64:
			v.AppendFloat(value)
		case int:
			if v.Type.Layout() == column.LayoutTime {
				v.AppendTime(int64(value), 0)
			} else {
				v.AppendInt(int64(value))
			}
		}
	}
	b.Len++
}

// trait is a fixed pseudo-random number below limit for each entity and salt.
func trait(entity, salt, limit int) int {
	return int(keysample.Mix(keysample.Mix(uint64(entity))+uint64(salt)) % uint64(limit))
}

const midnight = 1_772_409_600

// voiceCalls has callers who ring a few contacts, whose numbers fix carrier and rate.
func voiceCalls(t testing.TB, rows int) *column.Batch {
	b := newBuilder(t, "struct<at:timestamp,caller:string,sim:bigint,tariff:string,callee:string,carrier:string,"+
		"country:string,rate:int,seconds:int,cost:decimal(10,4),cell:int,outcome:string>")
	rng := rand.New(rand.NewPCG(1, 1))
	for row := range rows {
		caller := int(float64(rows/40+1) * rng.Float64() * rng.Float64())
		callee := trait(caller, min(rng.IntN(8), rng.IntN(8)), 50_000_000)
		rate, seconds, outcome := 10+trait(callee, 1, 40)*7, 1+int(rng.ExpFloat64()*110), "ANSWERED"
		if rng.IntN(4) == 0 {
			seconds, outcome = 0, []string{"BUSY", "NO ANSWER"}[rng.IntN(2)]
		}
		b.add(midnight+row*86400/rows, fmt.Sprintf("+3361%07d", trait(caller, 20, 1e7)), 208010000000000+trait(caller, 21, 1e10),
			fmt.Sprint("tariff-", trait(caller, 22, 6)), fmt.Sprintf("+%d%08d", 30+trait(callee, 1, 40), callee),
			fmt.Sprint("carrier-", trait(callee, 2, 90)), fmt.Sprint("country-", trait(callee, 1, 40)), rate, seconds,
			rate*seconds, 1000+trait(caller, 30+rng.IntN(2), 9000), outcome)
	}
	return b.Batch
}

// networkFlows has a few very busy hosts, and connections that are reported several times.
func networkFlows(t testing.TB, rows int) *column.Batch {
	b := newBuilder(t, "struct<start:bigint,src:string,vlan:int,dst:string,asn:int,dport:int,proto:string,sport:int,"+
		"packets:bigint,octets:bigint,flags:int,rtt:double>")
	rng := rand.New(rand.NewPCG(2, 2))
	hosts, servers := rand.NewZipf(rng, 1.2, 4, uint64(rows/20)), rand.NewZipf(rng, 1.1, 2, 3000)
	for b.Len < rows {
		host, server, port := int(hosts.Uint64()), int(servers.Uint64()), 32768+rng.IntN(28000)
		service, start := trait(server, 1, 6), midnight*1000+b.Len*86_400_000/rows
		var rtt any
		if service > 0 {
			rtt = float64(trait(server, 3, 2000)+rng.IntN(3)) / 10
		}
		for report := range min(1+int(rng.ExpFloat64()*2), rows-b.Len) {
			packets := 1 + int(math.Exp(2+1.5*rng.NormFloat64()))
			b.add(start+report*60_000, fmt.Sprintf("10.%d.%d.%d", trait(host, 1, 16), trait(host, 2, 256), trait(host, 3, 256)),
				100+trait(host, 1, 16), fmt.Sprintf("198.%d.%d.%d", trait(server, 4, 200), trait(server, 5, 256), trait(server, 6, 256)),
				64512+trait(server, 4, 200), []int{53, 443, 443, 80, 22, 993}[service], []string{"udp", "tcp"}[min(service, 1)],
				port, packets, packets*(60+rng.IntN(1400)), 16+8*min(report, 1), rtt)
		}
	}
	return b.Batch
}

// lineItems follows the rules of TPC-H's table.
func lineItems(t testing.TB, rows int) *column.Batch {
	b := newBuilder(t, "struct<orderkey:bigint,partkey:bigint,suppkey:bigint,line:int,quantity:int,price:decimal(12,2),"+
		"discount:decimal(4,2),returned:string,status:string,shipped:date,received:date,mode:string,comment:string>")
	rng := rand.New(rand.NewPCG(3, 3))
	words := strings.Fields("quickly final deposits pending ironic packages sleep among the bold express accounts wake furiously")
	modes := []string{"AIR", "FOB", "MAIL", "RAIL", "REG AIR", "SHIP", "TRUCK"}
	const today = 9298
	for order := 1; b.Len < rows; order++ {
		ordered := 8035 + rng.IntN(2400)
		for line := range min(1+rng.IntN(7), rows-b.Len) {
			part, quantity, shipped := 1+rng.IntN(rows/30+1), 1+rng.IntN(50), ordered+1+rng.IntN(121)
			received, returned, status := shipped+1+rng.IntN(30), "N", "O"
			if received <= today {
				returned = []string{"R", "A"}[rng.IntN(2)]
			}
			if shipped <= today {
				status = "F"
			}
			b.add(order/8*32+order%8, part, 1+trait(part, rng.IntN(4), rows/600+1), line+1, quantity, quantity*(90000+trait(part, 9, 110000)),
				rng.IntN(11), returned, status, shipped, received, modes[rng.IntN(len(modes))],
				words[rng.IntN(len(words))]+" "+words[rng.IntN(len(words))]+" "+words[rng.IntN(len(words))])
		}
	}
	return b.Batch
}

// sensorReadings has a few sites, each too large for a sample, with many meters.
func sensorReadings(t testing.TB, rows int) *column.Batch {
	b := newBuilder(t, "struct<at:timestamp,site:string,meter:string,model:string,total:bigint,level:int,battery:int,alarm:boolean>")
	rng := rand.New(rand.NewPCG(4, 4))
	totals := make([]int, rows/96+1)
	for row := range rows {
		meter, turn := row%len(totals), row/len(totals)
		totals[meter] += rng.IntN(40)
		b.add(midnight+900*turn+trait(meter, 1, 900), fmt.Sprint("site-", trait(meter, 2, 5)), fmt.Sprintf("M%08x", trait(meter, 3, 1<<32)),
			fmt.Sprint("model-", trait(meter, 4, 12)), trait(meter, 5, 1e8)+totals[meter], rng.IntN(200), 100-trait(meter, 6, 60)-turn/40, rng.IntN(100)/99)
	}
	return b.Batch
}

func dataCDRs(t testing.TB, rows int) *column.Batch {
	var text bytes.Buffer
	if err := cdrgen.Write(t.Context(), &text, cdrgen.Options{Rows: int64(rows), Seed: 1}); err != nil {
		t.Fatal(err)
	}
	batch := column.NewBatch(columntest.Schema(t, cdrgen.Schema))
	_, records, _ := strings.Cut(text.String(), "\n")
	for line := range strings.Lines(records) {
		for c, field := range strings.Split(strings.TrimSuffix(line, "\n"), ",") {
			if field == "" {
				batch.Columns[c].AppendNulls(1)
			} else if err := widen.ParseValue(batch.Columns[c], field); err != nil {
				t.Fatal(err)
			}
		}
		batch.Len++
	}
	return batch
}

// disguise shuffles the rows and the columns, and gives the columns meaningless
// names. It returns the new name of each old one.
func disguise(batch *column.Batch) (*column.Batch, map[string]string) {
	rng := rand.New(rand.NewPCG(5, 5))
	rows := make([]int32, batch.Len)
	for i, row := range rng.Perm(batch.Len) {
		rows[i] = int32(row)
	}
	out := &column.Batch{Schema: &column.Schema{}, Len: batch.Len}
	names := map[string]string{}
	for i, c := range rng.Perm(len(batch.Columns)) {
		field := batch.Schema.Fields[c]
		names[field.Name] = fmt.Sprint("c", i)
		out.Schema.Fields = append(out.Schema.Fields, column.Field{Name: names[field.Name], Type: field.Type})
		out.Columns = append(out.Columns, column.NewVector(field.Type))
		out.Columns[i].AppendRows(batch.Columns[c], rows)
	}
	return out, names
}
