// Package textcol builds a typed column from blocks of text values.
package textcol

import (
	"slices"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/infer/shape"
	"github.com/orcsmith/orcsmith/internal/infer/spelling"
)

// Spec says how to read a column.
type Spec struct {
	Name string
	// Type is nil if it is to be inferred.
	Type *column.Type
	// Widens lets a value widen Type, where that loses nothing.
	Widens bool
	// Text says that the source itself calls an inferred column text.
	Text  bool
	Rules spelling.Rules
	// TrustsNumbers spares from Rules.Exact a JSON number, and in a decimal column also a string that holds one.
	TrustsNumbers bool
}

// Values are one column's values in a block of records.
type Values struct {
	// Data ends with [spelling.Slack] spare bytes.
	Data  []byte
	Spans []spelling.Span
	// HasNulls is false only if no span is null.
	HasNulls bool
	// Strings marks the values that are JSON strings. It is empty if none is.
	Strings []bool
}

// state is what a builder has learned from its values. [Builder.Undo] restores an earlier one.
type state struct {
	evidence spelling.Evidence
	notation spelling.Notation
	// declared is the spec's type, as widened so far.
	declared *column.Type
	// deferred means that a declared time column is stored as text until the order of day and month is known.
	deferred bool
	doubtful string
	// misses counts how often a value did not fit the notation, and the batch went back to text.
	misses int
}

// Builder builds the batches of one column for one worker.
type Builder struct {
	spec Spec
	state
	saved state

	vector *column.Vector
	// spare keeps the buffers of the other layout, for when the notation changes.
	spare   *column.Vector
	staged  *column.Vector
	strings dictionary
	// plainNulls says whether the batch has a null that was not spelled by a word.
	plainNulls bool
	scratch    []byte

	form      shape.Form
	formState state
}

// New returns a builder with an empty batch.
func New(spec Spec) *Builder {
	b := &Builder{spec: spec, state: state{declared: spec.Type}}
	t := spelling.StringType
	if spec.Type != nil {
		t = spec.Type
	} else if spec.Text {
		b.evidence = spelling.Text
	}
	b.vector, b.saved = column.NewVector(t), b.state
	return b
}

// Name returns the column's name.
func (b *Builder) Name() string { return b.spec.Name }

// Vector returns the batch's values.
func (b *Builder) Vector() *column.Vector { return b.vector }

// Form describes the batch's values.
func (b *Builder) Form() shape.Form {
	if b.form.Type != nil && b.formState == b.state {
		return b.form
	}
	b.form, b.formState = shape.Form{Name: b.spec.Name, Type: b.vector.Type}, b.state
	if b.declared == nil || b.deferred {
		note := spelling.Note{Evidence: b.evidence, Notation: b.notation, Declared: b.declared, Doubtful: b.doubtful}
		if !b.evidence.IsText() {
			note.Zone = spelling.ZoneName(b.spec.Rules.Zone)
			if format := b.spec.Rules.Format; format != nil {
				note.Format = format.String()
			}
		}
		b.form.Spelling = note.String()
	}
	return b.form
}

// Reset starts the next batch.
func (b *Builder) Reset() {
	b.saved, b.plainNulls = b.state, false
	b.vector.Reset()
}

// Undo drops the batch, and all that was learned from it.
func (b *Builder) Undo() {
	b.state, b.staged = b.saved, nil
	t := b.notation.Type()
	if b.declared != nil && !b.deferred {
		t = b.declared
	}
	b.vector = column.NewVector(t)
	b.Reset()
}

// AddNulls adds n null rows.
func (b *Builder) AddNulls(n int) {
	if n == 0 {
		return
	}
	b.notePlainNulls()
	if b.vector.Type.Layout() == column.LayoutBytes {
		b.strings.attach(b.vector)
	}
	b.vector.AppendNulls(n)
}

// swap gives the builder an empty vector of the type, and returns the old one.
func (b *Builder) swap(t *column.Type) *column.Vector {
	old := b.vector
	if b.vector, b.spare = b.spare, old; b.vector == nil {
		b.vector = column.NewVector(t)
	}
	b.vector.Reset()
	b.vector.Type = t
	return old
}

// extend completes the rows whose values were put in v's buffers for the spans.
func extend(v *column.Vector, spans []spelling.Span, hasNulls bool) {
	first := v.Len
	v.Extend(len(spans))
	if !hasNulls {
		return
	}
	at := slices.IndexFunc(spans, func(s spelling.Span) bool { return s.Len == spelling.Null })
	if at < 0 {
		return
	}
	v.SetNull(first + at)
	for row := first; len(spans) > 0; {
		n := min(len(spans), 8-row&7)
		var nulls uint32
		for _, s := range spans[:n] {
			nulls = nulls>>1 | uint32(s.Len)&(1<<31)
		}
		v.Valid[row>>3] &^= byte(nulls>>(32-n)) << (row & 7)
		row, spans = row+n, spans[n:]
	}
}
