package extsort

import (
	"slices"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/infer/shape"
	"github.com/orcsmith/orcsmith/internal/value/intern"
	"github.com/orcsmith/orcsmith/internal/value/sortkey"
)

// sharedDictionaries has, for some columns of the final shape, one sorted dictionary
// for all rows. Units then sort by its codes, and their consumer learns each string
// once, not once a unit.
type sharedDictionaries []*sharedDictionary

type sharedDictionary struct {
	dict *column.Strings
	// codes translates the codes of each of the pages' dictionaries.
	codes map[*column.Strings][]int32
}

// shareDictionaries covers the columns that are coded in every page, if no page is spilled.
func shareDictionaries(runs []Run, final *shape.Shape) sharedDictionaries {
	if isWide(final) || slices.ContainsFunc(runs, func(r Run) bool { return r.resident == nil }) {
		return nil
	}
	shared, a := make(sharedDictionaries, len(final.Forms)+1), newAssembler(final, nil, 0)
	for i := range final.Forms {
		if sources := a.dictionariesOf(i, runs); len(sources) > 0 {
			shared[i] = mergeDictionaries(sources)
		}
	}
	return shared
}

// dictionariesOf returns the pages' dictionaries of column i, or nil if a page has other values.
func (a *assembler) dictionariesOf(i int, runs []Run) (sources []*column.Strings) {
	for _, run := range runs {
		from := a.originsIn(run.Shape)[i]
		if from.vector < 0 {
			continue
		}
		dict := run.resident.vectors[from.vector].dict
		if dict == nil || from.convert != nil {
			return nil
		}
		if !slices.Contains(sources, dict) {
			sources = append(sources, dict)
		}
	}
	return sources
}

func mergeDictionaries(sources []*column.Strings) *sharedDictionary {
	shared, table := &sharedDictionary{codes: map[*column.Strings][]int32{}}, intern.New()
	for _, source := range sources {
		codes := make([]int32, source.Len())
		for code := range codes {
			codes[code] = table.Code(source.At(code))
		}
		shared.codes[source] = codes
	}
	entries, sorted := &column.Vector{Type: textType, Len: table.Len(), Strings: *table.Dict()}, column.NewVector(textType)
	order := new(sortkey.Sorter).Sort(nil, entries.Len, []sortkey.Column{{Vector: entries}})
	sorted.AppendRows(entries, order)
	ranks := make([]int32, len(order))
	for rank, code := range order {
		ranks[code] = int32(rank)
	}
	for _, codes := range shared.codes {
		for i, code := range codes {
			codes[i] = ranks[code]
		}
	}
	shared.dict = &sorted.Strings
	return shared
}

// share makes the assembler use the dictionaries.
func (a *assembler) share(shared sharedDictionaries) *assembler {
	a.shared = shared
	for n := range a.order.levels {
		if l := &a.order.levels[n]; shared != nil && l.vector >= 0 && shared[l.vector] != nil {
			l.sortedDict = shared[l.vector].dict
		}
	}
	return a
}

// unpackShared fills the empty dst with column i of the unit.
func (a *assembler) unpackShared(dst *column.Vector, i int, u unit) {
	dst.Dict = a.shared[i].dict
	for n, p := range u.parts {
		a.prefetch(i, u, n)
		from := a.partOrigins[n][i].vector
		if from < 0 || p.page.vectors[from].dict.Len() == 0 {
			dst.AppendNulls(p.to - p.from)
			continue
		}
		src := &p.page.vectors[from]
		dst.Codes = appendWide(dst.Codes, &src.first, p.from, p.to, 0)
		added, shared := dst.Codes[dst.Len:], a.shared[i].codes[src.dict]
		for row, code := range added {
			added[row] = shared[code]
		}
		src.extend(dst, p.from, p.to)
	}
	intern.ZeroNulls(dst.Codes, dst.Valid)
}
