package zstdframe

import "math/bits"

// bit is the price of one bit.
const bit = 16

// prices say what each literal and each code of a sequence adds to a block.
type prices struct {
	literal [256]int32
	codes   [3][maxCodes]int32
}

// priceOf returns the price of a symbol that occurs count times in total.
func priceOf(count, total int) int32 {
	return int32(bit*(log2(2*total+2)-log2(2*count+1)) + 0.5)
}

// fitLiterals prices literals by their frequency among the given ones.
func (p *prices) fitLiterals(literals []byte) {
	const longestCode = 11 * bit
	for b, n := range countBytes(literals) {
		p.literal[b] = min(max(priceOf(int(n), len(literals)), bit), longestCode)
	}
}

// fitCodes prices codes by their frequency in the given sequences.
func (p *prices) fitCodes(sequences []sequence) {
	const dearest = 10 * bit
	for field, counts := range countCodes(sequences) {
		for code, n := range counts {
			p.codes[field][code] = min(priceOf(n, len(sequences)), dearest)
		}
	}
}

// guessCodes gives every code the same price.
func (p *prices) guessCodes(price int32) {
	for field := range p.codes {
		for code := range p.codes[field] {
			p.codes[field][code] = price
		}
	}
}

func (p *prices) literalCount(n int32) int32 {
	c := codeOf(int(n), literalCodes, longLiterals)
	return p.codes[literalsField][c.code%maxCodes] + bit*int32(c.extraBits)
}

func (p *prices) matchLength(n int32) int32 {
	c := codeOf(int(n-minMatch), matchCodes, longMatch)
	return p.codes[matchField][c.code%maxCodes] + bit*int32(c.extraBits)
}

// offset takes the number that stands for an offset.
func (p *prices) offset(value uint32) int32 {
	code := bits.Len32(value) - 1
	return p.codes[offsetField][code%maxCodes] + bit*int32(code)
}
