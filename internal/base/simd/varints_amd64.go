//go:build !purego

package simd

// varintWindow says how to decode the varints that end within eight bytes.
type varintWindow struct {
	// shuffle gives each of them four bytes of a register.
	shuffle      [registerBytes]byte
	count, bytes uint8
	_            [registerBytes - 2]byte
}

// varintWindows is indexed by the top bits of the eight bytes.
var varintWindows = func() (all [256]varintWindow) {
	const zero = 0x80
	for continues := range all {
		w := &all[continues]
		for i := range w.shuffle {
			w.shuffle[i] = zero
		}
		for at := uint8(0); at < 8 && at-w.bytes < maxSmallVarint; at++ {
			if continues>>at&1 != 0 {
				continue
			}
			for lane := 4 * w.count; w.bytes <= at; lane, w.bytes = lane+1, w.bytes+1 {
				w.shuffle[lane] = w.bytes
			}
			w.count++
		}
	}
	return all
}()

// SmallVarints decodes zigzag varints of up to four bytes, and returns how many values and bytes those were. It
// stops at a longer one, or a few before the end of either slice. It may change the values after those.
func SmallVarints(values []int64, data []byte) (count, used int) {
	if !hasAVX2 || len(values) < 8 || len(data) < 8 {
		return smallVarintsPortable(values, data)
	}
	return smallVarints(&values[0], len(values)-8, &data[0], len(data)-8, &varintWindows)
}

//go:noescape
func smallVarints(values *int64, lastValue int, data *byte, lastByte int, windows *[256]varintWindow) (count, used int)
