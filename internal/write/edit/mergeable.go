package edit

import (
	"github.com/orcsmith/orcsmith/internal/index/segment"
	"github.com/orcsmith/orcsmith/internal/layout"
)

// SurplusFiles returns about how many fewer files a compaction would leave in a partition, or how many fewer that overlap.
func SurplusFiles(partition []*segment.File, def *layout.Definition) (surplus int) {
	for _, group := range mergeGroups(partition, def, func(*segment.File) bool { return false }) {
		needed := int(totalsOf(group).Bytes/max(def.FileSize, 1)) + 1
		surplus += max(len(group)-needed, overlaps(group, def))
	}
	return surplus
}
