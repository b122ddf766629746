package decode

import (
	"math/bits"
	"slices"
)

const (
	minRepeat  = 3
	maxByteRun = 127 + minRepeat
	maxIntRun  = 512
)

// runState is what a run-length stream has decoded but not yet handed out.
type runState struct {
	signed, version2 bool
	pendingInts      []int64
	pendingBytes     []byte
	// pendingBits holds bitCount bits, the next one lowest.
	pendingBits uint
	bitCount    int
}

// skipValues drops what is pending, then the values that a position says to skip.
func (s *stream) skipValues(p position) {
	s.pendingInts, s.pendingBytes, s.pendingBits, s.bitCount = nil, nil, 0, 0
	for n := int(p.skip); n > 0 && s.err == nil; {
		var step int
		if s.plan.coding == codingSigned || s.plan.coding == codingUnsigned {
			s.intRun(nil)
			step = min(n, len(s.pendingInts))
			s.pendingInts = s.pendingInts[step:]
		} else {
			s.byteRun()
			step = min(n, len(s.pendingBytes))
			s.pendingBytes = s.pendingBytes[step:]
		}
		n -= step
	}
	if p.bits > 0 {
		var skipped [1]byte
		s.readBits(skipped[:], int(p.bits))
	}
}

// readBytes fills dst from a byte run-length stream.
func (s *stream) readBytes(dst []byte) {
	for len(dst) > 0 && s.err == nil {
		if len(s.pendingBytes) == 0 {
			s.byteRun()
		}
		n := copy(dst, s.pendingBytes)
		dst, s.pendingBytes = dst[n:], s.pendingBytes[n:]
	}
}

func (s *stream) byteRun() {
	header := int(int8(s.byte()))
	if header < 0 {
		s.pendingBytes = s.take(-header)[:-header]
		return
	}
	s.pendingBytes = s.bytes[:header+minRepeat]
	fill(s.pendingBytes, s.byte())
}

// readBits writes the next n bits to the start of dst, the first one lowest,
// and clears the rest of their last byte.
func (s *stream) readBits(dst []byte, n int) {
	if n == 0 {
		return
	}
	dst = dst[:(n+7)>>3]
	fresh := (max(0, n-s.bitCount) + 7) >> 3
	s.readBytes(dst[:fresh])
	clear(dst[fresh:])
	carry, shift := s.pendingBits, s.bitCount&7
	for i, b := range dst {
		carry |= uint(bits.Reverse8(b)) << shift
		dst[i] = byte(carry)
		carry >>= 8
	}
	if last, used := &dst[len(dst)-1], n&7; used != 0 {
		carry = carry<<(8-used) | uint(*last>>used)
		*last &= 1<<used - 1
	}
	s.pendingBits, s.bitCount = carry, s.bitCount+8*fresh-n
}

// readInts fills dst from an integer run-length stream.
func (s *stream) readInts(dst []int64) {
	for len(dst) > 0 && s.err == nil {
		if len(s.pendingInts) == 0 {
			dst = dst[s.intRun(dst):]
			continue
		}
		n := copy(dst, s.pendingInts)
		dst, s.pendingInts = dst[n:], s.pendingInts[n:]
	}
}

// intRun decodes one run. If the run fits dst, it goes there and intRun returns
// its length; otherwise it becomes pending.
func (s *stream) intRun(dst []int64) int {
	header, n := s.runHeader()
	run, written := dst, n
	if n > len(dst) {
		s.ints = slices.Grow(s.ints[:0], maxIntRun)
		s.pendingInts = s.ints[:n]
		run, written = s.pendingInts, 0
	}
	run = run[:n]
	switch {
	case !s.version2:
		s.runV1(header, run)
	case header>>6 == shortRepeat:
		fill(run, s.value(s.bigEndian(int(header>>3&7)+1)))
	case header>>6 == direct:
		s.directRun(header, run)
	case header>>6 == patchedBase:
		s.patchedRun(header, run)
	default:
		s.deltaRun(header, run)
	}
	return written
}

// The kinds of run in version 2, from a header's top two bits. The fourth is delta.
const (
	shortRepeat = iota
	direct
	patchedBase
)

// runHeader returns a run's first byte and its number of values.
func (s *stream) runHeader() (header byte, n int) {
	if data := s.data; s.version2 && len(data) >= 2 && data[0]>>6 != shortRepeat {
		s.data = data[2:]
		return data[0], int(data[0]&1)<<8 + int(data[1]) + 1
	}
	switch header = s.byte(); {
	case s.version2 && header>>6 == shortRepeat:
		return header, int(header&7) + minRepeat
	case s.version2:
		return header, int(header&1)<<8 + int(s.byte()) + 1
	case header < 0x80:
		return header, int(header) + minRepeat
	default:
		return header, 0x100 - int(header)
	}
}

func (s *stream) value(n uint64) int64 {
	if s.signed {
		return unzigzag(n)
	}
	return int64(n)
}

func (s *stream) runV1(header byte, run []int64) {
	if header < 0x80 {
		step := int64(int8(s.byte()))
		fillSteps(run, s.value(s.uvarint()), step)
		return
	}
	for i := range run {
		run[i] = s.value(s.uvarint())
	}
}

// widths gives the bits that each five-bit width code stands for.
var widths = [32]int{
	1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23, 24, 26, 28, 30, 32, 40, 48, 56, 64,
}

func (s *stream) readPacked(dst []int64, width int) {
	unpack(dst, s.take((len(dst)*width+7)>>3), width)
}

func (s *stream) directRun(header byte, run []int64) {
	s.readPacked(run, widths[header>>1&31])
	if s.signed {
		for i, n := range run {
			run[i] = unzigzag(uint64(n))
		}
	}
}

func (s *stream) deltaRun(header byte, run []int64) {
	first := s.value(s.uvarint())
	step := unzigzag(s.uvarint())
	code := header >> 1 & 31
	if code == 0 {
		fillSteps(run, first, step)
		return
	}
	if len(run) < 2 {
		s.fail("a run of packed deltas has one value")
		return
	}
	n, rest := first+step, run[2:]
	run[0], run[1] = first, n
	s.readPacked(rest, widths[code])
	if step < 0 {
		for i, delta := range rest {
			n -= delta
			rest[i] = n
		}
		return
	}
	for i, delta := range rest {
		n += delta
		rest[i] = n
	}
}

func (s *stream) patchedRun(header byte, run []int64) {
	third, fourth := s.byte(), s.byte()
	width, baseBytes, patchWidth := widths[header>>1&31], int(third>>5)+1, widths[third&31]
	gapWidth, count := int(fourth>>5)+1, int(fourth&31)
	if count == 0 || gapWidth+patchWidth > 64 {
		s.fail("a patched run has %d patches of %d bits", count, gapWidth+patchWidth)
		return
	}
	magnitude, sign := s.bigEndian(baseBytes), uint64(1)<<(8*baseBytes-1)
	base := int64(magnitude &^ sign)
	if magnitude&sign != 0 {
		base = -base
	}
	s.readPacked(run, width)
	var list [31]int64
	code, _ := slices.BinarySearch(widths[:], gapWidth+patchWidth)
	s.readPacked(list[:count], widths[code])
	var at uint64
	for _, entry := range list[:count] {
		if at += uint64(entry) >> patchWidth; at >= uint64(len(run)) {
			s.fail("a patch lies outside its run")
			return
		}
		run[at] |= entry & (1<<patchWidth - 1) << width
	}
	for ; len(run) >= 4; run = run[4:] {
		run[0], run[1], run[2], run[3] = run[0]+base, run[1]+base, run[2]+base, run[3]+base
	}
	for i := range run {
		run[i] += base
	}
}

func fill[T any](dst []T, value T) {
	for ; len(dst) >= 4; dst = dst[4:] {
		dst[0], dst[1], dst[2], dst[3] = value, value, value, value
	}
	for i := range dst {
		dst[i] = value
	}
}

func fillSteps(dst []int64, first, step int64) {
	for ; len(dst) >= 4; dst = dst[4:] {
		dst[0], dst[1], dst[2], dst[3] = first, first+step, first+2*step, first+3*step
		first += 4 * step
	}
	for i := range dst {
		dst[i] = first
		first += step
	}
}
