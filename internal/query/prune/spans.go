package prune

// span is the half-open range of positions [from, to).
type span struct{ from, to int }

// spans are in order, and neither overlap nor touch. A set of stripes in this
// form costs nothing for those that are not in it.
type spans []span

// add adds positions that start no earlier than the last span does.
func (s spans) add(from, to int) spans {
	switch last := len(s) - 1; {
	case from >= to:
		return s
	case last >= 0 && from <= s[last].to:
		s[last].to = max(s[last].to, to)
		return s
	default:
		return append(s, span{from, to})
	}
}

func (s spans) count() (n int) {
	for _, r := range s {
		n += r.to - r.from
	}
	return n
}

func union(a, b spans) spans {
	if len(a) == 0 {
		return b
	}
	if len(b) == 0 {
		return a
	}
	both := make(spans, 0, max(len(a), len(b)))
	for len(a) > 0 || len(b) > 0 {
		if len(a) == 0 || len(b) > 0 && b[0].from < a[0].from {
			a, b = b, a
		}
		both, a = both.add(a[0].from, a[0].to), a[1:]
	}
	return both
}

func intersect(a, b spans) (both spans) {
	for len(a) > 0 && len(b) > 0 {
		both = both.add(max(a[0].from, b[0].from), min(a[0].to, b[0].to))
		if a[0].to < b[0].to {
			a = a[1:]
		} else {
			b = b[1:]
		}
	}
	return both
}

// gaps returns the positions below n that s lacks.
func (s spans) gaps(n int) (rest spans) {
	from := 0
	for _, r := range s {
		rest, from = rest.add(from, r.from), r.to
	}
	return rest.add(from, n)
}
