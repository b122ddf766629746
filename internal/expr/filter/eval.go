package filter

import (
	"bytes"
	"slices"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/value/clock"
)

// hashFrom is the number of strings from which a hash set beats a binary search.
const hashFrom = 32

// Evaluator applies filters to batches. It reuses its buffers and remembers
// what it learns of each dictionary, so each goroutine needs its own. The zero
// value is ready to use.
type Evaluator struct {
	masks        [][]byte // one for each level of the filter
	rows         []int32
	ranks        []int64
	text         []byte
	dictionaries map[*Leaf]*dictionaryMemo
}

// dictionaryMemo caches a leaf's result for each dictionary entry: 0 if no row has used the entry yet,
// and otherwise 2 plus the mask byte.
type dictionaryMemo struct {
	dict     *column.Strings
	outcomes []byte
}

// Select returns the rows that pass, in order, valid until the next call.
// Columns is indexed like the bound schema; those the filter does not read may be nil.
func (e *Evaluator) Select(n *Node, columns []*column.Vector, rows int) []int32 {
	mask := e.evaluate(n, columns, rows, 0)
	e.rows = slices.Grow(e.rows[:0], rows+1)[:rows+1]
	if bytes.IndexByte(mask, 1) < 0 {
		return e.rows[:0]
	}
	selected, count := e.rows, 0
	for i, pass := range mask {
		selected[count] = int32(i)
		count += int(pass)
	}
	return selected[:count]
}

// evaluate returns a byte for each row: 1 if it passes, and otherwise 0.
func (e *Evaluator) evaluate(n *Node, columns []*column.Vector, rows, level int) []byte {
	if level == len(e.masks) {
		e.masks = append(e.masks, nil)
	}
	e.masks[level] = slices.Grow(e.masks[level][:0], rows)[:rows]
	mask := e.masks[level]
	switch n.Op {
	case True, False:
		fill(mask, n.Op == True)
	case Test:
		e.test(n.Leaf, columns, mask)
	default:
		undecided := bit(n.Op == And)
		fill(mask, n.Op == And)
		for _, child := range n.Children {
			if bytes.IndexByte(mask, undecided) < 0 {
				break
			}
			merge(mask, e.evaluate(child, columns, rows, level+1), n.Op)
		}
	}
	return mask
}

func merge(mask, other []byte, op Op) {
	other = other[:len(mask)]
	if op == And {
		for i := range mask {
			mask[i] &= other[i]
		}
		return
	}
	for i := range mask {
		mask[i] |= other[i]
	}
}

func (e *Evaluator) test(l *Leaf, columns []*column.Vector, mask []byte) {
	v := columns[l.Column]
	switch layout := l.Type.Layout(); {
	case l.other != nil:
		w := columns[l.other.column]
		for i := range mask {
			mask[i] = bit(!v.IsNull(i) && !w.IsNull(i) && l.other.passes[l.other.order(v, w, i)+1])
		}
	case l.Exact() && (len(l.Ranges) == 0 || l.passesEveryValue()):
		fill(mask, len(l.Ranges) > 0)
	case layout == column.LayoutBytes && v.Dict != nil:
		e.testCodes(l, v, mask)
	case layout == column.LayoutBytes:
		for i := range mask {
			mask[i] = bit(l.passesBytes(v.Strings.At(i)))
		}
	case l.text != nil:
		v = clock.Unmarked(v)
		for i := range mask {
			e.text = v.Format(e.text[:0], i)
			mask[i] = bit(l.text.passes(e.text))
		}
	case layout == column.LayoutInt:
		l.testInts(v.Ints, mask)
	case layout == column.LayoutFloat:
		e.ranks = e.ranks[:0]
		for _, f := range v.Floats[:len(mask)] {
			e.ranks = append(e.ranks, FloatRank(f))
		}
		l.testInts(e.ranks, mask)
	case layout == column.LayoutTime:
		for i := range mask {
			mask[i] = bit(l.pass.admits(v.Nanos[i]) && l.containsNum(column.Int128{Hi: v.Ints[i], Lo: uint64(v.Nanos[i] &^ clock.SecondPass)}))
		}
	default:
		for i := range mask {
			mask[i] = bit(l.containsNum(v.Wide[i]))
		}
	}
	setNulls(mask, v.Valid, bit(l.Null))
}

func setNulls(mask, valid []byte, to byte) {
	for i := 0; i < len(mask) && len(valid) > 0; i++ {
		if bits := valid[i>>3]; bits == 0xff {
			i |= 7
		} else if bits&(1<<(i&7)) == 0 {
			mask[i] = to
		}
	}
}

func (e *Evaluator) testCodes(l *Leaf, v *column.Vector, mask []byte) {
	if v.Dict.Len() == 0 {
		return // every row is null
	}
	outcomes := e.outcomes(l, v.Dict)
	for i, code := range v.Codes[:len(mask)] {
		if outcomes[code] == 0 {
			outcomes[code] = 2 + bit(l.passesBytes(v.Dict.At(int(code))))
		}
		mask[i] = outcomes[code] & 1
	}
}

func (e *Evaluator) outcomes(l *Leaf, dict *column.Strings) []byte {
	if e.dictionaries == nil {
		e.dictionaries = map[*Leaf]*dictionaryMemo{}
	}
	memo := e.dictionaries[l]
	if memo == nil {
		memo = &dictionaryMemo{}
		e.dictionaries[l] = memo
	}
	if memo.dict != dict {
		memo.dict, memo.outcomes = dict, memo.outcomes[:0]
	}
	memo.outcomes = append(memo.outcomes, make([]byte, dict.Len()-len(memo.outcomes))...)
	return memo.outcomes
}

func (l *Leaf) passesBytes(b []byte) bool {
	switch {
	case l.text != nil && l.Type.Kind == column.Char:
		return l.text.passes(bytes.TrimRight(b, " "))
	case l.text != nil:
		return l.text.passes(b)
	case l.Points != nil && l.Points.Len == 1:
		return bytes.Equal(b, l.Ranges[0].Lo.Bytes)
	case l.Points != nil && l.Points.Len >= hashFrom:
		l.hashOnce.Do(l.hashPoints)
		_, found := l.bytesSet[string(b)]
		return found
	}
	return l.Contains(Bytes(b))
}

func (l *Leaf) containsNum(n column.Int128) bool {
	if len(l.Ranges) > 1 {
		return l.Contains(Wide(n))
	}
	r := &l.Ranges[0]
	return !less(n, r.Lo.Num) && less(n, r.Hi.Num)
}

func less(a, b column.Int128) bool { return a.Hi < b.Hi || a.Hi == b.Hi && a.Lo < b.Lo }

func (l *Leaf) testInts(values []int64, mask []byte) {
	values = values[:len(mask)]
	if len(l.Ints) <= 4 {
		clear(mask)
		for _, r := range l.Ints {
			width := uint64(r.Max - r.Min)
			for i, n := range values {
				mask[i] |= bit(uint64(n-r.Min) <= width)
			}
		}
		return
	}
	for len(values) > 0 {
		const worthAPass = 64
		done := testAscending(l.Ints, values, mask)
		if values, mask = values[done:], mask[done:]; done < worthAPass {
			break
		}
	}
	if l.Points != nil && len(values) > 0 {
		l.hashOnce.Do(l.hashPoints)
		l.intSet.test(values, mask)
		return
	}
	for i, n := range values {
		if i > 0 && n == values[i-1] { // columns that depend on the key come in runs
			mask[i] = mask[i-1]
		} else {
			mask[i] = bit(containsInt(l.Ints, n))
		}
	}
}

func containsInt(ranges []IntRange, n int64) bool {
	for len(ranges) > 1 {
		if half := len(ranges) / 2; ranges[half].Min <= n {
			ranges = ranges[half:]
		} else {
			ranges = ranges[:half]
		}
	}
	return ranges[0].Min <= n && n <= ranges[0].Max
}

func (l *Leaf) hashPoints() {
	if l.Type.Layout() == column.LayoutBytes {
		l.bytesSet = make(map[string]struct{}, len(l.Ranges))
		for _, r := range l.Ranges {
			l.bytesSet[string(r.Lo.Bytes)] = struct{}{}
		}
		return
	}
	l.intSet = newIntSet(l.Ints)
}

func fill(mask []byte, pass bool) {
	b := bit(pass)
	for i := range mask {
		mask[i] = b
	}
}

func bit(b bool) byte {
	if b {
		return 1
	}
	return 0
}
