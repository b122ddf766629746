package segment

import (
	"math"
	"slices"
	"testing"
)

func TestMergingKeepsFewObjectsAndRewritesLittle(t *testing.T) {
	const commits = 5000
	policy := mergePolicy{tolerated: 4, limit: 2000}
	var sizes []int64
	var written int64
	for range commits {
		sizes = append(sizes, 1)
		for _, group := range policy.groups(sizes, len(sizes)-1) {
			var merged int64
			for _, i := range group {
				merged, sizes[i] = merged+sizes[i], 0
			}
			sizes, written = append(sizes, merged), written+merged
		}
		sizes = slices.DeleteFunc(sizes, func(size int64) bool { return size == 0 })
		if len(sizes) > 16 || slices.Max(sizes) > policy.limit {
			t.Fatalf("got objects of the sizes %v", sizes)
		}
	}
	if rewrites := float64(written) / commits; rewrites > 1.5*math.Log2(commits) {
		t.Errorf("a byte was written %.1f times", rewrites)
	}
}
