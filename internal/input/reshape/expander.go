package reshape

import (
	"bytes"
	"errors"
	"fmt"
	"strings"

	"github.com/orcsmith/orcsmith/internal/infer/jsonline"
	"github.com/orcsmith/orcsmith/internal/input/dialect"
)

// Joint stands between the names of an object and of its member.
const Joint = "_"

// These bound what one record may grow to.
const (
	maxMembers = 2 << 20
	maxBytes   = 4 * dialect.MaxRecordBytes
)

// ErrTooLarge is the reason for a record whose rows would not fit in memory together.
var ErrTooLarge = errors.New("column 1: the record's rows together are larger than the limit: send it in parts")

// Unnest is the value of --unnest.
type Unnest struct {
	// Field is empty if only records that are arrays are unnested. Prefix goes before the names of an element's members.
	Field, Prefix string
}

// ParseUnnest reads FIELD[=PREFIX]. It returns nil for the empty text.
func ParseUnnest(text string) *Unnest {
	if text == "" {
		return nil
	}
	field, prefix, _ := strings.Cut(text, "=")
	if field == "." {
		field = ""
	}
	return &Unnest{field, prefix}
}

// Names reports whether a column, as flattening names it, is the field. Dots may stand for joints.
func (u *Unnest) Names(name []byte) bool {
	return u != nil && len(name) == len(u.Field) && len(name) > 0 &&
		(strings.EqualFold(string(name), u.Field) || strings.EqualFold(string(name), strings.ReplaceAll(u.Field, ".", Joint)))
}

// Member is a value of a row, with its column's name as the key.
type Member struct {
	jsonline.Member
	// Path tells apart the ways to one name, such as {"a_b":1} and {"a":{"b":1}}.
	Path uint32
}

// Expander flattens and unnests objects. It copies no value: its members point into the caller's buffer.
type Expander struct {
	Flatten bool
	Unnest  *Unnest
	// StaysWhole reports whether an object is a column as it is.
	StaysWhole func(name []byte) bool

	// Members are those of one record's rows, each of which ends at one of Ends.
	Members []Member
	Ends    []int
	// Nulls are the members that flattening left out, as a null may stand for an object.
	Nulls []Member
	// Unnested is set once some record has had an array to unnest.
	Unnested bool

	buf []byte
	// split is a stack with the members of the objects being read.
	split  []jsonline.Member
	parent []Member
	array  *jsonline.Member
	found  jsonline.Member
	bytes  int
}

// Reset starts a record.
func (x *Expander) Reset() {
	x.Members, x.Ends, x.Nulls, x.split, x.bytes = x.Members[:0], x.Ends[:0], x.Nulls[:0], x.split[:0], 0
}

// Add adds the rows of the JSON in buf[start:end]. It appends to buf the names that it makes and the strings that have escapes.
func (x *Expander) Add(buf []byte, start, end int) (_ []byte, err error) {
	if x.buf = buf; x.Unnest != nil && bytes.HasPrefix(bytes.TrimLeft(buf[start:end], " \t\r"), []byte("[")) {
		x.Unnested = true
		err = x.eachElement(start, end, func(element jsonline.Member) error {
			if !x.opens(element, '{') {
				return fmt.Errorf("column 1: the record is an array, and its element %s is no object", dialect.Excerpt(x.buf[element.Start:element.End]))
			}
			return x.addObject(int(element.Start), int(element.End))
		})
	} else {
		err = x.addObject(start, end)
	}
	return x.buf, err
}

func (x *Expander) opens(m jsonline.Member, bracket byte) bool {
	return !m.IsString && x.buf[m.Start] == bracket
}

func (x *Expander) eachElement(start, end int, visit func(jsonline.Member) error) (err error) {
	from := len(x.split)
	x.split, x.buf, err = jsonline.Elements(x.split, x.buf, start, end, dialect.MaxNesting)
	for i, to := from, len(x.split); i < to && err == nil; i++ {
		err = visit(x.split[i])
	}
	x.split = x.split[:from]
	return err
}

func (x *Expander) addObject(start, end int) error {
	first := len(x.Members)
	x.array = nil
	if err := x.addMembers(start, end, nil, "", 0, true); err != nil {
		return err
	}
	if x.array == nil {
		return x.endRow(first)
	}
	x.parent, x.Members, x.Unnested = append(x.parent[:0], x.Members[first:]...), x.Members[:first], true
	if !x.opens(*x.array, '[') {
		return x.addElement(*x.array)
	}
	return x.eachElement(int(x.array.Start), int(x.array.End), x.addElement)
}

// elementPath is where the paths in an element start.
const elementPath = 1

func (x *Expander) addElement(element jsonline.Member) (err error) {
	first := len(x.Members)
	x.Members = append(x.Members, x.parent...)
	switch {
	case x.opens(element, '{'):
		err = x.addMembers(int(element.Start), int(element.End), []byte(x.Unnest.Prefix), "", elementPath, false)
	case !element.IsNull:
		element.KeyStart, element.KeyEnd = x.array.KeyStart, x.array.KeyEnd
		x.Members = append(x.Members, Member{element, elementPath})
	}
	if err != nil {
		return err
	}
	return x.endRow(first)
}

func (x *Expander) endRow(first int) error {
	for _, m := range x.Members[first:] {
		x.bytes += int(m.End - m.Start)
	}
	if x.Ends = append(x.Ends, len(x.Members)); x.bytes > maxBytes || len(x.Members)+len(x.Ends) > maxMembers {
		return ErrTooLarge
	}
	return nil
}

// addMembers adds an object's members, with prefix and joint before their names. Only outside an element may one be unnested.
func (x *Expander) addMembers(start, end int, prefix []byte, joint string, path uint32, unnests bool) (err error) {
	from := len(x.split)
	x.split, x.buf, err = jsonline.Split(x.split, x.buf, start, end, dialect.MaxNesting)
	for i, to := from, len(x.split); i < to && err == nil; i++ {
		m := x.split[i]
		if at := len(x.buf); len(prefix)+len(joint) > 0 {
			x.buf = append(append(append(x.buf, prefix...), joint...), x.buf[m.KeyStart:m.KeyEnd]...)
			m.KeyStart, m.KeyEnd = int32(at), int32(len(x.buf))
			if x.bytes += len(x.buf) - at; x.bytes > maxBytes {
				return ErrTooLarge
			}
		}
		err = x.addMember(Member{m, path}, unnests)
	}
	x.split = x.split[:from]
	return err
}

func (x *Expander) addMember(m Member, unnests bool) error {
	const pathFactor = 16777619
	switch name := x.buf[m.KeyStart:m.KeyEnd]; {
	case unnests && x.Unnest.Names(name):
		if x.array != nil {
			return fmt.Errorf("column %q: the key comes twice, if case is ignored", name)
		}
		x.found, x.array = m.Member, &x.found
	case x.Flatten && m.IsNull:
		x.Nulls = append(x.Nulls, m)
	case x.Flatten && x.opens(m.Member, '{') && !x.StaysWhole(name):
		return x.addMembers(int(m.Start), int(m.End), name, Joint, (m.Path+uint32(len(name))+2)*pathFactor, unnests)
	default:
		x.Members = append(x.Members, m)
	}
	return nil
}
