package join

import (
	"slices"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/query/scan"
	"github.com/orcsmith/orcsmith/internal/value/intern"
)

const (
	// buildRowOverhead allows for a row's place in the sort or hash table.
	buildRowOverhead = 64
	// maxBuildStrings keeps one column's strings within their 32-bit offsets.
	maxBuildStrings = 1 << 30

	maxDictionary, maxDictionaryBytes = 1 << 12, 256 << 10
)

// buildSide is the rows of one side that are in memory.
type buildSide struct {
	*input
	batch *column.Batch
	// order lists the rows so that those of one key are together.
	order []int32
	index index
}

func newBuildSide(in *input) *buildSide {
	return &buildSide{input: in, batch: in.newBatch()}
}

// exceeds reports whether the rows take more than a budget. Half of it is
// room for buffers to grow.
func (h *buildSide) exceeds(budget int64) bool {
	return h.size() > budget || h.batch.Len > maxBuildStrings || slices.ContainsFunc(h.batch.Columns, hasTooManyStrings)
}

func (h *buildSide) size() int64 { return 2*scan.Size(h.batch) + buildRowOverhead*int64(h.batch.Len) }

func hasTooManyStrings(v *column.Vector) bool {
	return len(v.Strings.Data) > maxBuildStrings || slices.ContainsFunc(v.Children, hasTooManyStrings)
}

// arrange builds the index, and adds the row of nulls that unmatched rows join with.
func (h *buildSide) arrange(j *Join) error {
	keys, err := j.newKeyMaker(h.input).keys(h.batch)
	if err != nil {
		return err
	}
	h.order, h.index = newIndex(keys, j.merges())
	for _, v := range h.batch.Columns {
		encodeIfFew(v)
		v.AppendNulls(1)
	}
	return nil
}

// encodeIfFew gives strings a dictionary if that is small, as codes are quicker to copy, group and write.
func encodeIfFew(v *column.Vector) {
	if v.Type.Layout() != column.LayoutBytes || v.Dict != nil || v.Len == 0 {
		return
	}
	known, codes := intern.NewDense(), make([]int32, 0, min(v.Len, maxDictionary))
	for i := range v.Len {
		if codes = append(codes, known.Code(v.Strings.At(i))); known.Len() > maxDictionary || known.Len() > 1 && len(known.Dict().Data) > maxDictionaryBytes {
			return
		}
	}
	intern.ZeroNulls(codes, v.Valid)
	v.Dict, v.Codes, v.Strings = known.Dict(), codes, column.Strings{}
}

func (h *buildSide) nullRow() int32 { return int32(h.batch.Len) }
