//go:build interop

package fact_test

import (
	"fmt"
	"iter"
	"math/rand/v2"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/testing/columntest"
)

const (
	paymentsPerDay = 200_000
	secondsPerDay  = 24 * 60 * 60
	firstDay       = 20_000
)

const paymentsFact = `SELECT p.payment_id, p.at, p.order_id, p.method, p.amount, o.status, o.total, o.customer_id, c.country, c.tier,
  o.merchant_id, m.name AS merchant, m.category, s.state AS settlement_state, COALESCE(r.amount, 0) AS refunded, p.amount - p.fee AS net
FROM 'payments' p
JOIN 'orders' o ON o.order_id = p.order_id
JOIN 'customers' c ON c.customer_id = o.customer_id
JOIN 'merchants' m ON m.merchant_id = o.merchant_id
LEFT JOIN 'settlements' s ON s.settlement_id = p.settlement_id
LEFT JOIN 'refunds' r ON r.payment_id = p.payment_id`

// entity is a table that gains so many rows each day. A row is a function of its number and its version.
type entity struct {
	name, key, schema string
	perDay            int
	// fill gives the values after the id, the version and the time. A whole number may stand for a word.
	fill func(id int, rng *rand.Rand, version int) []int
}

// recent picks among the rows that a table has by a day. Any may be picked, and half of the picks are from its last tenth.
func recent(rng *rand.Rand, day, perDay int) int {
	all := (day + 1) * perDay
	if rng.IntN(2) == 0 {
		return all - 1 - rng.IntN(max(all/10, 1))
	}
	return rng.IntN(all)
}

// scattered spreads the ids, so that they are not consecutive numbers.
func scattered(id int) int { return 1_000_000_007 + 37*id + id%11 }

var entities = []entity{
	{"payments", "order_id", "payment_id:bigint,version:bigint,at:timestamp,order_id:bigint,settlement_id:bigint,method:string,amount:decimal(12,2),fee:decimal(12,2)", paymentsPerDay,
		func(id int, rng *rand.Rand, _ int) []int {
			return []int{scattered(max(0, id/2-rng.IntN(50_000))), scattered(id/paymentsPerDay*1000 + rng.IntN(1000)), rng.IntN(6), rng.IntN(50_000), rng.IntN(300)}
		}},
	{"orders", "order_id", "order_id:bigint,version:bigint,at:timestamp,customer_id:bigint,merchant_id:bigint,status:string,total:decimal(12,2)", 100_000,
		func(id int, rng *rand.Rand, version int) []int {
			return []int{scattered(recent(rng, id/100_000, 10_000)), scattered(recent(rng, id/100_000, 100)), rng.IntN(4) + version, rng.IntN(100_000)}
		}},
	{"customers", "customer_id", "customer_id:bigint,version:bigint,at:timestamp,country:string,tier:string", 10_000,
		func(_ int, rng *rand.Rand, version int) []int { return []int{rng.IntN(60), rng.IntN(3) + version} }},
	{"merchants", "merchant_id", "merchant_id:bigint,version:bigint,at:timestamp,name:string,category:string", 100,
		func(id int, rng *rand.Rand, version int) []int { return []int{id, rng.IntN(40) + version} }},
	{"settlements", "settlement_id", "settlement_id:bigint,version:bigint,at:timestamp,state:string", 1000,
		func(_ int, rng *rand.Rand, version int) []int { return []int{rng.IntN(3) + version} }},
	{"refunds", "payment_id", "refund_id:bigint,version:bigint,at:timestamp,payment_id:bigint,amount:decimal(12,2)", 10_000,
		func(id int, rng *rand.Rand, version int) []int {
			return []int{scattered(20*id + rng.IntN(20)), rng.IntN(5000) + version}
		}},
}

func (e entity) batches(l *paymentLake, ids iter.Seq[int], version int) iter.Seq2[*column.Batch, error] {
	return func(yield func(*column.Batch, error) bool) {
		b, source := column.NewBatch(columntest.Schema(l, "struct<"+e.schema+">")), new(rand.PCG)
		rng := rand.New(source)
		var word []byte
		for id := range ids {
			source.Seed(uint64(id), uint64(e.perDay))
			b.Columns[0].AppendInt(int64(scattered(id)))
			b.Columns[1].AppendInt(int64(version))
			b.Columns[2].AppendTime(firstDay*secondsPerDay+int64(id)*secondsPerDay/int64(e.perDay), 0)
			for i, n := range e.fill(id, rng, version) {
				if v := b.Columns[3+i]; v.Type.Kind == column.String {
					word = fmt.Appendf(word[:0], "%s-%d", b.Schema.Fields[3+i].Name, n)
					v.AppendBytes(word)
				} else {
					v.AppendInt(int64(n))
				}
			}
			if b.Len++; b.Len == 1<<16 {
				if !yield(b, nil) {
					return
				}
				b.Reset()
			}
		}
		yield(b, nil)
	}
}

func (e entity) days(from, to int) iter.Seq[int] {
	return func(yield func(int) bool) {
		for id := from * e.perDay; id < to*e.perDay; id++ {
			if !yield(id) {
				return
			}
		}
	}
}

// changed picks as many rows as are 0.1% of 100 days'. One in so many is from any day, and the others from the last three.
func (e entity) changed(rng *rand.Rand, days, oldEvery int) iter.Seq[int] {
	return func(yield func(int) bool) {
		for i := range e.perDay / 10 {
			id := days*e.perDay - 1 - rng.IntN(3*e.perDay)
			if i%oldEvery == oldEvery-1 {
				id = rng.IntN(days * e.perDay)
			}
			if !yield(id) {
				return
			}
		}
	}
}
