package shape

import (
	"cmp"
	"fmt"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/base/fault"
	"github.com/orcsmith/orcsmith/internal/infer/spelling"
	"github.com/orcsmith/orcsmith/internal/value/widen"
)

// Convert appends every row of src to dst. It is safe for concurrent use.
type Convert func(dst, src *column.Vector) error

// note returns how a form's values were spelled, or nil if their type is final.
func (f Form) note() (*spelling.Note, error) {
	if f.Spelling == "" {
		return nil, nil
	}
	note, err := spelling.ParseNote(f.Spelling)
	if err != nil || note.Final {
		return nil, err
	}
	return note, nil
}

// Converter returns the function that converts values from one form to the form that [Unify] or
// [Likely] gave their column. It is nil if the values are the same in both.
func Converter(from, to Form) Convert {
	if from.Type.Equal(to.Type) {
		return nil
	}
	convert, err := converter(from, to)
	if err != nil {
		return func(_, _ *column.Vector) error { return err }
	}
	return convert
}

func converter(from, to Form) (Convert, error) {
	note, err := from.note()
	if note == nil {
		return widen.Append, err
	}
	if to.Type.Layout() == column.LayoutBytes {
		return func(dst, src *column.Vector) error {
			note.Notation.AppendAllText(dst, src)
			return nil
		}, nil
	}
	rules, err := note.Rules()
	if err != nil {
		return nil, err
	}
	if final, err := spelling.ParseNote(to.Spelling); err == nil {
		rules.MonthFirst = final.Evidence.MonthFirst()
	}
	return func(dst, src *column.Vector) error { return reparse(dst, src, &note.Notation, &rules, from.Name) }, nil
}

func reparse(dst, src *column.Vector, notation *spelling.Notation, rules *spelling.Rules, name string) error {
	var text []byte
	for i := range src.Len {
		if src.IsNull(i) {
			dst.AppendNulls(1)
		} else if text = notation.AppendText(text[:0], src, i); !rules.Append(dst, text) {
			return fault.Data("column %q: %q is not a %s", name, text, dst.Type)
		}
	}
	return nil
}

// settle returns the final form of a column.
func settle(parts []part, ended bool) (Form, error) {
	form := Form{Name: parts[0].Name}
	var typed []part
	var all, inferred spelling.Evidence
	var doubtful, origin string
	for _, p := range parts {
		note, err := p.note()
		switch {
		case err != nil:
			return form, err
		case note == nil:
			typed = append(typed, p)
			continue
		case note.Declared != nil:
			typed = append(typed, part{Form{Name: p.Name, Type: note.Declared}, p.origin})
		default:
			if inferred.Merge(note.Evidence); !note.Evidence.IsEmpty() {
				origin = p.origin
			}
		}
		all.Merge(note.Evidence)
		doubtful = cmp.Or(doubtful, note.Doubtful)
	}
	var err error
	if form.Type, err = chooseType(typed, &inferred, part{form, origin}); err != nil {
		return form, err
	}
	if !isTime(form.Type) || all.IsEmpty() {
		return form, nil
	}
	if all.MonthFirst() {
		form.Spelling = (&spelling.Note{Evidence: all, Final: true}).String()
	}
	return form, checkOrder(form.Name, &all, doubtful, ended)
}

// chooseType returns the best type for text with this evidence that also holds the typed parts.
func chooseType(typed []part, evidence *spelling.Evidence, text part) (*column.Type, error) {
	candidates := evidence.Types()
	if len(typed) == 0 {
		return candidates[0], nil
	}
	joined, err := joinTypes(typed)
	if err != nil || evidence.IsEmpty() {
		return joined, err
	}
	for _, candidate := range candidates {
		if wider, ok := widen.Join(joined, candidate); ok {
			return wider, nil
		}
	}
	text.Type = candidates[0]
	return joinTypes(append(typed, text))
}

func checkOrder(name string, evidence *spelling.Evidence, doubtful string, ended bool) error {
	advice := fmt.Sprintf("say which with --time-format '%[1]s=%[2]s' or --time-format '%[1]s=%[3]s'",
		name, spelling.Pattern(doubtful, "dd", "MM"), spelling.Pattern(doubtful, "MM", "dd"))
	switch {
	case !evidence.IsTime():
		return fault.Data("column %q has dates with the day first and dates with the month first: %s", name, advice)
	case ended && evidence.InDoubt():
		return fault.Usage("column %q: %q may have the day or the month first, and no other value tells: %s", name, doubtful, advice)
	}
	return nil
}
