// Package wide does arithmetic on the unscaled values of decimals, and says when a result has over 38 digits.
package wide

import (
	"math/big"
	"math/bits"

	"github.com/orcsmith/orcsmith/column"
)

var powers = func() (all [column.MaxPrecision + 1]column.Int128) {
	all[0].Lo = 1
	for i := 1; i < len(all); i++ {
		carry, lo := bits.Mul64(all[i-1].Lo, 10)
		all[i] = column.Int128{Lo: lo, Hi: all[i-1].Hi*10 + int64(carry)}
	}
	return all
}()

// Pow10 returns ten to the power of n, which is from 0 to 38.
func Pow10(n int) column.Int128 { return powers[n] }

// Negate returns -x.
func Negate(x column.Int128) column.Int128 {
	lo, borrow := bits.Sub64(0, x.Lo, 0)
	return column.Int128{Lo: lo, Hi: -x.Hi - int64(borrow)}
}

func abs(x column.Int128) column.Int128 {
	if x.Hi < 0 {
		return Negate(x)
	}
	return x
}

// fits takes a magnitude, whose top bit is no sign.
func fits(x column.Int128) bool {
	limit := &powers[column.MaxPrecision]
	return uint64(x.Hi) < uint64(limit.Hi) || x.Hi == limit.Hi && x.Lo < limit.Lo
}

// Add returns x + y. A sum that wraps around still has over 38 digits, as x and y have at most so many.
func Add(x, y column.Int128) (sum column.Int128, ok bool) {
	lo, carry := bits.Add64(x.Lo, y.Lo, 0)
	sum = column.Int128{Lo: lo, Hi: x.Hi + y.Hi + int64(carry)}
	return sum, fits(abs(sum))
}

// Mul returns x * y.
func Mul(x, y column.Int128) (product column.Int128, ok bool) {
	a, b := abs(x), abs(y)
	if b.Hi != 0 {
		a, b = b, a
	}
	middle, lo := bits.Mul64(a.Lo, b.Lo)
	over, upper := bits.Mul64(uint64(a.Hi), b.Lo)
	hi, carry := bits.Add64(middle, upper, 0)
	product = column.Int128{Lo: lo, Hi: int64(hi)}
	ok = b.Hi == 0 && over == 0 && carry == 0 && fits(product)
	if x.Hi^y.Hi < 0 {
		product = Negate(product)
	}
	return product, ok
}

// Rem returns the remainder of x / y, with the sign of x. y is not zero.
func Rem(x, y column.Int128) column.Int128 {
	a, b := abs(x), abs(y)
	var rest column.Int128
	if b.Hi == 0 {
		rest.Lo = bits.Rem64(uint64(a.Hi), a.Lo, b.Lo)
	} else {
		n := new(big.Int).Rem(a.Big(), b.Big())
		rest.Hi = new(big.Int).Rsh(n, 64).Int64()
		rest.Lo = n.Sub(n, column.Int128{Hi: rest.Hi}.Big()).Uint64()
	}
	if x.Hi < 0 {
		return Negate(rest)
	}
	return rest
}

// Int64 returns x, if 64 bits hold it.
func Int64(x column.Int128) (n int64, ok bool) { return int64(x.Lo), x.Hi == int64(x.Lo)>>63 }

// Float returns the double that is nearest to x.
func Float(x column.Int128) float64 {
	if n, ok := Int64(x); ok {
		return float64(n)
	}
	f, _ := x.Big().Float64()
	return f
}
