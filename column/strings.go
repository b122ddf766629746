package column

// Strings is a list of byte strings in one buffer of under 2 GiB. The zero
// value is empty.
type Strings struct {
	// Offsets is empty, or one longer than the list: string i is
	// Data[Offsets[i]:Offsets[i+1]]. It starts at 0, except in a [Vector.Slice].
	Offsets []int32
	Data    []byte
}

// Len returns the number of strings.
func (s *Strings) Len() int { return max(0, len(s.Offsets)-1) }

// At returns string i, without a copy.
func (s *Strings) At(i int) []byte { return s.Data[s.Offsets[i]:s.Offsets[i+1]] }

// Append adds a copy of b.
func (s *Strings) Append(b []byte) {
	if len(s.Offsets) == 0 {
		s.Offsets = append(s.Offsets, 0)
	}
	s.Data = append(s.Data, b...)
	s.Offsets = append(s.Offsets, int32(len(s.Data)))
}

// Reset empties the list and keeps its buffers.
func (s *Strings) Reset() { s.Offsets, s.Data = s.Offsets[:0], s.Data[:0] }
