//go:build !purego

package unsnappy

// IsFast says whether [Expand] is faster than the libraries.
const IsFast = true

// element says what a tag stands for. A copy's offset is high, plus the bits in mask of the two bytes after the tag.
type element struct{ length, high, mask, _ uint16 }

// elements gives a short literal an offset that passes the kernel's tests, and the rare kinds 0, which stops it.
var elements = func() (all [256]element) {
	for tag := range uint16(len(all)) {
		switch length := tag>>2 + 1; {
		case tag&3 == 0 && length <= 60:
			all[tag] = element{length: length, high: longestCopy}
		case tag&3 == 1:
			all[tag] = element{length: tag>>2&7 + 4, high: tag >> 5 << 8, mask: 0xff}
		case tag&3 == 2:
			all[tag] = element{length: length, mask: 0xffff}
		default:
			all[tag] = element{length: 1}
		}
	}
	return all
}()

// runShort does the work of step for all usual elements, and leaves enough of in and out for one more.
func (e *expander) runShort() {
	const margin = 2*longestCopy + 2*longestHead
	if len(e.in) > margin && len(e.out)-e.at > margin {
		at, taken := expandShort(&e.out[0], e.at, len(e.out)-margin, &e.in[0], len(e.in)-margin, &elements)
		e.at, e.in = at, e.in[taken:]
	}
}

// expandShort starts no element at or after outEnd or inEnd. It moves up to 64 bytes for each.
//
//go:noescape
func expandShort(out *byte, at, outEnd int, in *byte, inEnd int, elements *[256]element) (newAt, taken int)
