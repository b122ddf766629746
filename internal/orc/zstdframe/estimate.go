package zstdframe

import (
	"math"
	"slices"
)

// Estimate returns about the size of the frame that [Encoder.Append] would give. It finds the
// same matches, but builds no code.
func (e *Encoder) Estimate(src []byte, search Search) int {
	const frameBytes, blockBytes, tablesBytes = 10, 7, 24
	size := float32(frameBytes)
	for b := range e.parseBlocks(src, search) {
		size += blockBytes + literalsSize(b.literals)
		if len(e.sequences) == 0 {
			continue
		}
		extra := 0
		for i := range e.sequences {
			extra += int(e.sequences[i].extraBits)
		}
		size += float32(extra)/8 + min(tablesBytes, 3*float32(len(e.sequences)))
		for _, counts := range countCodes(e.sequences) {
			size += entropy(counts[:], len(e.sequences)) / 8
		}
	}
	return int(size)
}

func literalsSize(literals []byte) float32 {
	const tableBytes, bytesPerSymbol = 12, 0.2
	counts, symbols := countBytes(literals), 0
	for _, n := range counts {
		symbols += int(min(n, 1))
	}
	return min(float32(len(literals)), tableBytes+bytesPerSymbol*float32(symbols)+counts.huffmanBits(len(literals))/8)
}

type byteCounts [256]int32

func countBytes(src []byte) byteCounts {
	// With one table, equal neighbours would each wait for the store of the one before.
	var counts [4]byteCounts
	for ; len(src) >= 4; src = src[4:] {
		counts[0][src[0]]++
		counts[1][src[1]]++
		counts[2][src[2]]++
		counts[3][src[3]]++
	}
	for _, b := range src {
		counts[0][b]++
	}
	for b := range counts[0] {
		counts[0][b] += counts[1][b] + counts[2][b] + counts[3][b]
	}
	return counts[0]
}

// huffmanBits estimates the bits of the counted bytes in a Huffman code. That is near their
// entropy, but for a very common byte, which takes a whole bit and half of all codes.
func (c *byteCounts) huffmanBits(total int) float32 {
	var bits float32
	counts := *c
	for total > 0 {
		most := slices.Max(counts[:])
		if 5*int(most) < 2*total || int(most) == total && bits > 0 {
			break
		}
		counts[slices.Index(counts[:], most)] = 0
		bits, total = bits+float32(total), total-int(most)
	}
	return bits + entropy(counts[:], total)
}

// entropy returns the least bits for symbols of the given counts.
func entropy[T int | int32](counts []T, total int) (bits float32) {
	all := log2(total)
	for _, n := range counts {
		bits += float32(n) * (all - log2(int(n)))
	}
	return bits
}

// log2 is right to within 0.006, and finite at 0.
func log2(n int) float32 {
	const mantissaBits = 23
	f := math.Float32bits(float32(n))
	return float32(int32(f>>mantissaBits)-127) + mantissaLogs[uint8(f>>(mantissaBits-8))]
}

var mantissaLogs = func() (logs [256]float32) {
	for i := range logs {
		logs[i] = float32(math.Log2(1 + float64(i)/256))
	}
	return logs
}()
