package columntest

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/orcsmith/orcsmith/column"
)

// Recurring returns rows whose values come back, just after or at a distance, as in real tables.
func Recurring(t testing.TB, rows int) *column.Batch {
	b := column.NewBatch(Schema(t, "struct<id:int,hour:timestamp,port:int,price:double,fee:decimal(12,2),cell:string>"))
	rng, port := rand.New(rand.NewPCG(4, 1)), int64(0)
	for c := b.Columns; b.Len < rows; b.Len++ {
		if rng.IntN(2) == 0 {
			port = rng.Int64N(30_000)
		}
		c[0].AppendInt(int64(b.Len))
		c[1].AppendTime(1_360_000_000+3600*rng.Int64N(6000), 0)
		c[2].AppendInt(port)
		c[3].AppendFloat(float64(rng.IntN(3000)) / 100)
		c[4].AppendInt(rng.Int64N(300) * 999_983)
		c[5].AppendBytes(fmt.Appendf(nil, "CELL-%013x", uint64(b.Len/6*3+rng.IntN(3))*0x9e3779b97f4a7c15>>12))
	}
	return b
}
