package keysample

// Pieces returns the stored rows without trimming them first.
func (s *Sampler[T]) Pieces() []Piece[T] { return s.state.Pieces }
