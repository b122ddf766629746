package segment

import "slices"

// Rebase makes the edit that turned before into after on a newer state instead. It
// reads nothing, so a slow edit need not race with other writers. It fails if newer
// has changed an object that the edit changed. The vectors are newer's: see [EditVectors].
func Rebase(before, after, newer State) (State, bool) {
	type version struct {
		id      string
		dropped int
		digest  uint64
	}
	segments, segmentsFit := rebase(before.Segments, after.Segments, newer.Segments, func(r Ref) version { return version{r.ID, len(r.Dropped), r.Digest} })
	runs, runsFit := rebase(before.Lookups, after.Lookups, newer.Lookups, func(r LookupRef) string { return r.ID })
	return State{Segments: segments, Lookups: runs, Vectors: newer.Vectors}, segmentsFit && runsFit
}

func rebase[R any, K comparable](before, after, newer []R, key func(R) K) ([]R, bool) {
	except := func(refs, others []R) []R {
		other := make(map[K]bool, len(others))
		for _, ref := range others {
			other[key(ref)] = true
		}
		return slices.DeleteFunc(slices.Clone(refs), func(ref R) bool { return other[key(ref)] })
	}
	removed := except(before, after)
	kept := except(newer, removed)
	return append(kept, except(after, before)...), len(kept)+len(removed) == len(newer)
}
