package rle

const (
	minByteRun      = 3
	maxByteRun      = 130
	maxByteLiterals = 128
)

// AppendBytes appends the values to dst as whole byte-RLE runs. Equal
// neighbours get a run of their own if there are minRepeat or more, and at
// least three.
func AppendBytes(dst, values []byte, minRepeat int) []byte {
	minRepeat = max(minRepeat, minByteRun)
	done := 0
	for i := 0; i < len(values); {
		value, n := values[i], 1
		for rest := values[i:min(len(values), i+maxByteRun)]; n < len(rest) && rest[n] == value; {
			n++
		}
		if n >= minRepeat {
			dst = append(appendByteLiterals(dst, values[done:i]), byte(n-minByteRun), value)
			done = i + n
		}
		i += n
	}
	return appendByteLiterals(dst, values[done:])
}

// AppendByteRepeat appends count copies of one value.
func AppendByteRepeat(dst []byte, value byte, count int) []byte {
	for ; count >= minByteRun; count -= min(count, maxByteRun) {
		dst = append(dst, byte(min(count, maxByteRun)-minByteRun), value)
	}
	return appendByteLiterals(dst, []byte{value, value}[:count])
}

func appendByteLiterals(dst, values []byte) []byte {
	for len(values) > 0 {
		n := min(len(values), maxByteLiterals)
		dst = append(append(dst, byte(-n)), values[:n]...)
		values = values[n:]
	}
	return dst
}
