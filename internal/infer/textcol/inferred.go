package textcol

import (
	"bytes"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/infer/spelling"
)

const (
	// maxMisses is how often a column may fall back to text before it stays so.
	maxMisses = 3
	// examined is how many values are looked at to choose a notation or to explain a type.
	examined = 64
)

// Add adds values to a column that refuses none: see [Builder.Checks]. If one value forces a column
// that looked typed to be text, Add returns its row, and otherwise -1.
func (b *Builder) Add(values Values) (misfit int) {
	if b.declared != nil || b.evidence.IsText() && b.notation.Kind == 0 {
		b.strings.add(b.vector, values)
		return -1
	}
	if values.HasNulls {
		b.notePlainNulls()
	}
	if len(values.Strings) == 0 || b.notation.Kind == 0 || !b.evidence.IsOnlyTime() {
		return b.infer(values)
	}
	// That a time came as a JSON string is no news, so those that fit the notation need not be observed.
	n := b.notation.AppendRun(b.vector, values.Data, values.Spans, &b.evidence)
	extend(b.vector, values.Spans[:n], values.HasNulls)
	values.Spans, values.Strings = values.Spans[n:], values.Strings[n:]
	if misfit = b.infer(values); misfit < 0 {
		return misfit
	}
	return n + misfit
}

func (b *Builder) infer(values Values) (misfit int) {
	before := b.evidence
	if b.notation.Kind == 0 || len(values.Strings) > 0 {
		b.observe(values, 0)
	}
	if b.notation.Kind == 0 {
		b.tryNotation(values, before.IsEmpty())
	}
	rest := values
	if b.notation.Kind != 0 {
		taken := b.addTyped(values)
		b.observe(values, taken)
		rest.Spans = values.Spans[taken:]
	}
	if len(rest.Spans) > 0 {
		b.strings.add(b.vector, rest)
	}
	if b.evidence == before || b.evidence.IsEmpty() || !isText(b.evidence) {
		return -1
	}
	return b.findMisfit(values, before)
}

func isText(e spelling.Evidence) bool { return len(e.Types()) == 1 }

// IsText reports whether the column is text, as declared or as far as its values show.
func (b *Builder) IsText() bool {
	if b.declared != nil {
		return b.declared.Layout() == column.LayoutBytes
	}
	return !b.evidence.IsEmpty() && isText(b.evidence)
}

// observe adds the values from a row on to the evidence.
func (b *Builder) observe(values Values, from int) {
	for i := from; i < len(values.Spans) && !b.evidence.IsText(); i++ {
		values.addTo(&b.evidence, i, &b.spec.Rules)
		if b.doubtful == "" && b.evidence.InDoubt() {
			b.doubtful = string(values.Spans[i].Of(values.Data))
		}
	}
}

func (v *Values) addTo(e *spelling.Evidence, row int, rules *spelling.Rules) {
	switch s := v.Spans[row]; {
	case s.Len == spelling.Null:
	case len(v.Strings) > 0 && v.Strings[row]:
		e.AddString(s.Of(v.Data), rules)
	default:
		e.Add(s.Of(v.Data), rules)
	}
}

// examples returns the first values that are not null.
func (v *Values) examples(rules *spelling.Rules) (texts [][]byte, rows []int) {
	for i, s := range v.Spans {
		if s.Len != spelling.Null && !rules.IsNullWord(s.Of(v.Data)) && len(rows) < examined {
			texts, rows = append(texts, s.Of(v.Data)), append(rows, i)
		}
	}
	return texts, rows
}

// tryNotation switches to storing typed values, if the batch has only nulls so far.
func (b *Builder) tryNotation(values Values, wasEmpty bool) {
	v := b.vector
	if b.misses >= maxMisses || b.evidence.IsEmpty() || v.Len > 0 && !wasEmpty {
		return
	}
	for i := range v.Len {
		if !v.IsNull(i) {
			return
		}
	}
	examples, _ := values.examples(&b.spec.Rules)
	if b.notation = spelling.ChooseNotation(&b.evidence, examples, &b.spec.Rules); b.notation.Kind != 0 {
		b.swap(b.notation.Type())
		b.vector.AppendNulls(v.Len)
	}
}

// notePlainNulls is called before nulls are added. A typed vector cannot tell
// them from those that were spelled by a word.
func (b *Builder) notePlainNulls() {
	if b.plainNulls = true; !b.notation.HasNullWord {
		return
	}
	if len(b.vector.Valid) > 0 {
		b.revertToText()
	} else {
		b.notation.NullWord, b.notation.HasNullWord = "", false
	}
}

// addTyped adds values until one does not fit the notation, and returns their number.
func (b *Builder) addTyped(values Values) int {
	at := 0
	for fits := !isText(b.evidence); fits; {
		n := b.notation.AppendRun(b.vector, values.Data, values.Spans[at:], &b.evidence)
		extend(b.vector, values.Spans[at:at+n], values.HasNulls)
		if at += n; at == len(values.Spans) {
			return at
		}
		before := b.evidence
		if fits = b.addOne(values.Spans[at].Of(values.Data)); fits {
			at++
			fits = b.evidence == before || !isText(b.evidence)
		}
	}
	b.revertToText()
	return at
}

// addOne adds a value that the notation's fast loop left, if it can be rebuilt.
func (b *Builder) addOne(text []byte) bool {
	rules := b.spec.Rules
	if rules.IsNullWord(text) {
		if b.plainNulls || b.notation.HasNullWord && b.notation.NullWord != string(text) {
			return false
		}
		if !b.notation.HasNullWord {
			b.notation.NullWord, b.notation.HasNullWord = string(text), true
		}
		b.vector.AppendNulls(1)
		return true
	}
	b.evidence.Add(text, &b.spec.Rules)
	one := b.stage(b.vector.Type)
	rules.Mark, rules.MonthFirst = b.notation.Mark, b.evidence.MonthFirst()
	if !rules.Append(one, text) || one.IsNull(0) {
		return false
	}
	if b.scratch = b.notation.AppendText(b.scratch[:0], one, 0); !bytes.Equal(b.scratch, text) {
		return false
	}
	b.vector.AppendRange(one, 0, 1)
	return true
}

// stage returns the builder's empty vector for work in progress.
func (b *Builder) stage(t *column.Type) *column.Vector {
	if b.staged == nil || b.staged.Type != t {
		b.staged = column.NewVector(t)
	}
	b.staged.Reset()
	return b.staged
}

// revertToText turns the batch's values back into their text.
func (b *Builder) revertToText() {
	typed := b.swap(spelling.StringType)
	b.notation.AppendAllText(b.vector, typed)
	b.notation = spelling.Notation{}
	b.misses++
}

// findMisfit returns the row that made the column text, given the evidence before the block. It
// returns -1 if the column looked like text anyway.
func (b *Builder) findMisfit(values Values, e spelling.Evidence) int {
	if e.IsEmpty() {
		anyMark := spelling.Rules{}
		_, rows := values.examples(&b.spec.Rules)
		typed := 0
		for _, row := range rows {
			var one spelling.Evidence
			if values.addTo(&one, row, &anyMark); !isText(one) {
				typed++
			}
		}
		if typed == 0 || 2*typed < len(rows) {
			return -1
		}
	} else if isText(e) {
		return -1
	}
	for row := range values.Spans {
		if values.addTo(&e, row, &b.spec.Rules); !e.IsEmpty() && isText(e) {
			return row
		}
	}
	return -1
}
