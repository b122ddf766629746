package textcol

import (
	"bytes"
	"encoding/json"
	"fmt"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/infer/spelling"
	"github.com/orcsmith/orcsmith/internal/layout"
	"github.com/orcsmith/orcsmith/internal/value/clock"
	"github.com/orcsmith/orcsmith/internal/value/widen"
)

// Checks reports whether the column can refuse a value. If so, it takes values
// through [Builder.Check] and [Builder.Accept], and otherwise through [Builder.Add].
func (b *Builder) Checks() bool { return b.spec.Type != nil && b.spec.Type.Kind != column.String }

// Expected describes, for a message, the values that the column accepts.
func (b *Builder) Expected() string {
	switch rules := b.spec.Rules; {
	case rules.OnlyFormat:
		return fmt.Sprintf("a %s in the format %s", b.spec.Type, rules.Format)
	case b.spec.Widens && rules.Format != nil && layout.IsTime(b.spec.Type):
		return fmt.Sprintf("a %s in the format %s", b.spec.Type, rules.Format)
	case rules.NoGuess && layout.IsTime(b.spec.Type):
		return fmt.Sprintf("a %s that starts with its year; any other needs a --time-format", b.spec.Type)
	case b.spec.Widens:
		return fmt.Sprintf("a value that the table's %s keeps as it is", b.spec.Type)
	default:
		return "a value of type " + b.spec.Type.String()
	}
}

// Check converts a block's values, and tells refuse of each row that does not fit.
func (b *Builder) Check(values Values, refuse func(row int)) {
	b.stage(b.vector.Type)
	notation, admitted := b.fastNotation(values)
	for at := 0; at < len(values.Spans); at++ {
		if notation.Kind != 0 {
			n := notation.AppendRun(b.staged, values.Data, values.Spans[at:], &admitted)
			extend(b.staged, values.Spans[at:at+n], values.HasNulls)
			if at += n; at == len(values.Spans) {
				return
			}
		}
		s, before := values.Spans[at], b.staged.Type
		if s.Len == spelling.Null {
			b.staged.AppendNulls(1)
		} else if !b.checkValue(s.Of(values.Data), len(values.Strings) > 0 && values.Strings[at]) {
			b.staged.AppendNulls(1)
			refuse(at)
		}
		if b.staged.Type != before {
			notation = spelling.Notation{}
		}
	}
}

// Accept adds the listed rows of the checked block, or all of them if rows is nil.
func (b *Builder) Accept(rows []int32) {
	if rows == nil {
		b.vector.AppendRange(b.staged, 0, b.staged.Len)
	} else {
		b.vector.AppendRows(b.staged, rows)
	}
}

// fastNotation returns a notation whose fast loop gives values of the declared type. Its Kind is 0 if
// there is none.
func (b *Builder) fastNotation(values Values) (spelling.Notation, spelling.Evidence) {
	t, rules := b.vector.Type, &b.spec.Rules
	notation := spelling.Notation{Kind: t.Kind, Scale: t.Scale, Mark: '.', Words: [2]string{"false", "true"}}
	switch t.Kind {
	case column.Boolean, column.TinyInt, column.SmallInt, column.Int, column.BigInt:
	case column.Decimal, column.Double:
		if t.Kind == column.Decimal && (t.Scale == 0 || t.Layout() != column.LayoutInt) || rules.Mark == ',' {
			notation.Kind = 0
		}
	case column.Date, column.Timestamp:
		notation.Kind = 0
		if examples, _ := values.examples(rules); len(examples) > 0 {
			if notation = spelling.TimeNotation(examples, &spelling.Evidence{}, rules); notation.Kind != t.Kind {
				notation.Kind = 0
			}
		}
	default:
		notation.Kind = 0
	}
	return notation, spelling.Admit(t)
}

func (b *Builder) checkValue(text []byte, isString bool) bool {
	if s := &b.spec; s.Rules.Exact && s.TrustsNumbers && (!isString || s.Type.Kind == column.Decimal && json.Valid(text)) {
		s.Rules.Exact = false
		defer func() { s.Rules.Exact = true }()
	}
	return b.checkOne(text)
}

func (b *Builder) checkOne(text []byte) bool {
	rules := &b.spec.Rules
	if layout.IsTime(b.declared) && !b.deferred && rules.NeedsOrder(text) {
		b.deferred = true
		b.vector, b.staged = b.timesAsText(b.vector), b.timesAsText(b.staged)
	}
	if b.deferred {
		return b.checkDeferred(bytes.TrimSpace(text))
	}
	mustWiden := b.spec.Widens && !rules.Exact && b.declared.Kind == column.Float && rules.RoundsAsFloat(text)
	if !mustWiden && rules.Append(b.staged, text) {
		return true
	}
	wider := b.widened(text)
	if wider == nil || !rules.Append(column.NewVector(wider), text) {
		return false
	}
	vector, staged := column.NewVector(wider), column.NewVector(wider)
	if widen.Append(vector, b.vector) != nil || widen.Append(staged, b.staged) != nil {
		return false
	}
	b.declared, b.vector, b.staged = wider, vector, staged
	return rules.Append(b.staged, text)
}

func (b *Builder) widened(text []byte) *column.Type {
	if !b.spec.Widens {
		return nil
	}
	return b.spec.Rules.Widen(b.declared, text)
}

// checkDeferred keeps the text of a time that is real with either its day or its month first.
func (b *Builder) checkDeferred(text []byte) bool {
	if b.spec.Rules.IsNullWord(text) {
		b.staged.AppendNulls(1)
		return true
	}
	if !b.fitsEitherOrder(b.declared, text) {
		wider := b.widened(text)
		if wider == nil || !b.fitsEitherOrder(wider, text) {
			return false
		}
		b.declared = wider
	}
	if b.spec.Rules.NeedsOrder(text) {
		if b.evidence.Add(text, &b.spec.Rules); b.doubtful == "" {
			b.doubtful = string(text)
		}
	}
	b.staged.AppendBytes(text)
	return true
}

func (b *Builder) fitsEitherOrder(t *column.Type, text []byte) bool {
	if b.spare == nil || b.spare.Type != t {
		b.spare = column.NewVector(t)
	}
	b.spare.Reset()
	monthFirst := b.spec.Rules
	monthFirst.MonthFirst = true
	return b.spec.Rules.Append(b.spare, text) || monthFirst.Append(b.spare, text)
}

func (b *Builder) timesAsText(v *column.Vector) *column.Vector {
	text := column.NewVector(spelling.StringType)
	for i := range v.Len {
		switch {
		case v.IsNull(i):
			text.AppendNulls(1)
		case v.Type.Kind == column.Instant:
			text.AppendBytes(append(v.Format(nil, i), 'Z'))
		default:
			text.AppendBytes(clock.In(b.spec.Rules.Zone).Format(nil, v, i))
		}
	}
	return text
}
