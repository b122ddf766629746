package extsort

const cacheLine = 64

// touch reads a byte of each cache line. The loads do not wait for each other, so
// this costs less than the misses that it spares the real reader.
func touch(data []byte) (sum byte) {
	for i := 0; i < len(data); i += cacheLine {
		sum += data[i]
	}
	return sum
}

// touch brings values from to to into the cache.
func (v *packed) touch(from, to int) byte {
	sum := touch(v.first.data[from*v.first.width : to*v.first.width]) + touch(v.second.data[from*v.second.width:to*v.second.width])
	if len(v.data) > 0 {
		sum += touch(v.data[v.first.at(from):v.first.at(to)])
	}
	return sum
}
