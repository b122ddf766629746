package wide

import (
	"math/big"
	"math/rand/v2"
	"testing"

	"github.com/orcsmith/orcsmith/column"
)

func TestArithmeticAgreesWithBigIntegers(t *testing.T) {
	rng, limit := rand.New(rand.NewPCG(1, 2)), Pow10(column.MaxPrecision).Big()
	random := func() (n column.Int128) {
		for n = (column.Int128{Hi: -1 << 63}); n.Big().CmpAbs(limit) >= 0; {
			if n = (column.Int128{Lo: rng.Uint64(), Hi: rng.Int64() >> (rng.IntN(2) * rng.IntN(64))}); rng.IntN(2) == 0 {
				n = column.Int128{Lo: n.Lo >> rng.IntN(64)}
			}
		}
		if rng.IntN(2) == 0 {
			return Negate(n)
		}
		return n
	}
	for range 50_000 {
		x, y := random(), random()
		check := func(sign string, got column.Int128, ok bool, want *big.Int) {
			if ok != (want.CmpAbs(limit) < 0) || ok && got.Big().Cmp(want) != 0 {
				t.Fatalf("%v %s %v: got %v, %v, want %v", x.Big(), sign, y.Big(), got.Big(), ok, want)
			}
		}
		sum, ok := Add(x, y)
		check("+", sum, ok, new(big.Int).Add(x.Big(), y.Big()))
		product, ok := Mul(x, y)
		check("*", product, ok, new(big.Int).Mul(x.Big(), y.Big()))
		if y != (column.Int128{}) {
			check("%", Rem(x, y), true, new(big.Int).Rem(x.Big(), y.Big()))
		}
	}
}
