package jsonscan

import "unsafe"

// maxLabelBytes is what two vector comparisons cover.
const maxLabelBytes = 64

// A label is the text from a member's start to its value's: a key as it is written, with its colon and spacing.
type label struct {
	text [maxLabelBytes]byte
	// mask has a bit for each byte of the text.
	mask           uint64
	length, column uint32
	// next is the label that followed this one last.
	next labelID
}

// labelID is a label's offset in bytes, which spares the assembly a multiplication between one member and the next.
type labelID uint32

const (
	labelSize = labelID(unsafe.Sizeof(label{}))
	// lineStart has no text. Its next is the first label of a line.
	lineStart labelID = 0
	// firstLabel is the next of a label that nothing has followed yet.
	firstLabel = labelSize
)

// labels are those that have been seen in a file.
type labels struct {
	list   []label
	byText map[string]labelID
}

func (l *labels) reset() {
	l.list, l.byText = append(l.list[:0], label{next: firstLabel}), map[string]labelID{}
}

func (l *labels) isEmpty() bool { return len(l.byText) == 0 }

func (l *labels) get(id labelID) *label { return &l.list[id/labelSize] }

// expected returns the label that followed last before, if the text starts with it and goes on with a value.
func (l *labels) expected(last labelID, text []byte) (labelID, bool) {
	if l.isEmpty() {
		return 0, false
	}
	id := l.get(last).next
	next := l.get(id)
	n := int(next.length)
	return id, n < len(text) && string(text[:n]) == string(next.text[:n]) && text[n] > ' '
}

// add learns a label, unless it is too long or the file spells its keys in too many ways for so many columns.
func (l *labels) add(text []byte, column, columns int) (labelID, bool) {
	const spellingsPerColumn, spare = 4, 64
	if len(text) > maxLabelBytes || len(l.list) > spellingsPerColumn*columns+spare {
		return 0, false
	}
	id := labelID(len(l.list)) * labelSize
	added := label{mask: 1<<len(text) - 1, length: uint32(len(text)), column: uint32(column), next: firstLabel}
	copy(added.text[:], text)
	l.list, l.byText[string(text)] = append(l.list, added), id
	return id, true
}
