package debezium

import (
	"bytes"
	"errors"
)

// A position is text that sorts as the source's log does. It is some numbers, each after a
// letter that grows with its length and before a dot, and then one of these ranks.
const (
	rankRead   = '0'
	rankCreate = '1'
	rankUpdate = '2'
	// rankDelete spares a row that was created at the same place. One that arrives after the create is noted as rankWipe.
	rankDelete = '3'
	rankWipe   = '4'
)

// Tombstone is the position of a row that deletes whatever arrived before it.
const Tombstone = string(rankWipe)

// Deletes reports whether the row at a position is a delete, a truncate or a tombstone.
func Deletes(position []byte) bool {
	return len(position) > 0 && position[len(position)-1] >= rankDelete
}

// Ends reports whether the delete at a position ends the row or the value that was written at another.
func Ends(deleted, written []byte) bool {
	if n := len(deleted) - 1; n > 0 && len(written) == n+1 && deleted[n] == rankDelete && written[n] == rankCreate {
		return bytes.Compare(deleted[:n], written[:n]) > 0
	}
	return bytes.Compare(deleted, written) > 0
}

// AppendWipe appends the first position that ends the row written at another, which may be empty.
func AppendWipe(dst, written []byte) []byte {
	return append(append(dst, written[:max(0, len(written)-1)]...), rankWipe)
}

var errNoPosition = errors.New(`the event's "source" has no log position (lsn, file and pos, commit_lsn or scn), and nothing else may decide its order`)

// place writes the numbers of a position.
type place struct {
	text    []byte
	damaged bool
}

// number adds a number of any base up to 16. An absent one is 0.
func (p *place) number(digits []byte) {
	digits = bytes.TrimLeft(whole(digits), "0")
	p.damaged = p.damaged || len(digits) > 'z'-'a'
	p.text = append(p.text, 'a'+byte(len(digits)))
	p.hex(digits)
}

func (p *place) hex(digits []byte) {
	for _, c := range digits {
		if c >= 'A' && c <= 'F' {
			c += 'a' - 'A'
		}
		p.damaged = p.damaged || (c < '0' || c > '9') && (c < 'a' || c > 'f')
		p.text = append(p.text, c)
	}
	p.text = append(p.text, '.')
}

// whole takes off the fraction that a tool has added in passing a number as a double.
func whole(number []byte) []byte { return bytes.TrimSuffix(number, []byte(".0")) }

// numbers adds each part of a spelling such as 00000027:00000758:0003.
func (p *place) numbers(text []byte) {
	for part := range bytes.FieldsFuncSeq(text, func(r rune) bool { return r == ':' || r == '/' }) {
		p.number(part)
	}
}

// appendPosition appends the position that an event's source block gives, without its rank.
// It appends to log the name of the log that the position is of.
func appendPosition(dst, log []byte, source *object) (_, _ []byte, _ error) {
	p := place{text: dst}
	switch {
	case len(source.text("file")) > 0 && source.has("pos"):
		// The number of a binary log has six digits until it needs more.
		file := source.text("file")
		stem := bytes.TrimRight(file, "0123456789")
		log = append(append(append(log, "file "...), stem...), '*')
		p.number(file[len(stem):])
		p.number(source.text("pos"))
		p.number(source.text("row"))
	case len(source.text("commit_lsn")) > 0:
		log = append(log, "commit_lsn"...)
		p.numbers(source.text("commit_lsn"))
		p.numbers(source.text("change_lsn"))
		p.numbers(source.text("event_serial_no"))
	case len(source.text("scn")) > 0:
		log = append(log, "scn"...)
		p.oracle(source)
	default:
		log = append(log, "lsn"...)
		p.postgres(source)
	}
	if p.damaged || len(p.text) == len(dst) {
		return dst, log, errNoPosition
	}
	return p.text, log, nil
}

// oracle puts the commit first, as a snapshot lacks the earlier changes of a transaction that was still open.
func (p *place) oracle(source *object) {
	scn := source.text("scn")
	p.number(greater(source.text("commit_scn"), scn))
	p.number(scn)
	if lcr := source.text("lcr_position"); len(lcr) > 0 {
		p.hex(lcr)
		return
	}
	p.number(source.text("txSeq"))
	for part := range bytes.SplitSeq(bytes.TrimPrefix(bytes.TrimSpace(source.text("rs_id")), []byte("0x")), []byte(".")) {
		p.number(part)
	}
	p.number(source.text("ssn"))
}

// postgres has the same need as oracle, but knows only the commit before the event's own. That is
// null at times, so it counts only where it is beyond the event. A lock keeps one row's changes in order either way.
func (p *place) postgres(source *object) {
	lastCommit, lsn, _ := bytes.Cut(source.text("sequence"), []byte(","))
	bare := func(item []byte) []byte { return bytes.TrimPrefix(bytes.Trim(item, `[]" `), []byte("null")) }
	lastCommit, lsn = bare(lastCommit), bare(lsn)
	if own := source.text("lsn"); len(own) > 0 {
		lsn = whole(own) // an incremental snapshot has only the sequence
	}
	if len(lsn) > 0 {
		p.numbers(greater(lastCommit, lsn))
		p.numbers(lsn)
	}
}

// greater compares numbers without leading zeros.
func greater(a, b []byte) []byte {
	if len(a) > len(b) || len(a) == len(b) && bytes.Compare(a, b) > 0 {
		return a
	}
	return b
}
