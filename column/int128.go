package column

import (
	"cmp"
	"math/big"
)

// Int128 is a two's complement integer: the unscaled value of a long decimal.
type Int128 struct {
	Lo uint64
	Hi int64
}

// Int128Of widens n.
func Int128Of(n int64) Int128 { return Int128{Lo: uint64(n), Hi: n >> 63} }

// Compare returns -1, 0 or 1 as x is less than, equal to or greater than y.
func (x Int128) Compare(y Int128) int {
	if x.Hi != y.Hi {
		return cmp.Compare(x.Hi, y.Hi)
	}
	return cmp.Compare(x.Lo, y.Lo)
}

// Big returns x as a new big integer.
func (x Int128) Big() *big.Int {
	n := big.NewInt(x.Hi)
	return n.Lsh(n, 64).Add(n, new(big.Int).SetUint64(x.Lo))
}
