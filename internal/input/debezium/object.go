package debezium

import (
	"bytes"

	"github.com/orcsmith/orcsmith/internal/infer/jsonline"
	"github.com/orcsmith/orcsmith/internal/input/dialect"
	"github.com/orcsmith/orcsmith/internal/value/celltext"
)

// value is a JSON value. A string is without its quotes and escapes.
type value struct {
	text             []byte
	isString, isNull bool
}

var null = value{text: []byte("null"), isNull: true}

func (v value) isObject() bool { return !v.isString && len(v.text) > 0 && v.text[0] == '{' }

// isBlank reports whether v may be a mere default, which stands for a value that the log lacks.
func (v value) isBlank() bool {
	return v.isNull || len(v.text) == 0 || string(v.text) == "[]" || string(v.text) == "{}"
}

func (v value) appendTo(dst []byte) []byte {
	if v.isString {
		return celltext.AppendJSONString(dst, v.text)
	}
	return append(dst, v.text...)
}

// object is a JSON object whose members have been found. It keeps its buffers.
type object struct {
	buf     []byte
	members []jsonline.Member
}

func (o *object) parse(text []byte) (err error) {
	o.members, o.buf, err = jsonline.Split(o.members[:0], append(o.buf[:0], text...), 0, len(text), dialect.MaxNesting)
	return err
}

// open parses a value, and reports whether it is an object. Any other leaves o empty.
func (o *object) open(v value) bool {
	if v.isObject() && o.parse(v.text) == nil {
		return true
	}
	o.members = o.members[:0]
	return false
}

func (o *object) key(i int) []byte { return o.buf[o.members[i].KeyStart:o.members[i].KeyEnd] }

func (o *object) at(i int) value {
	m := &o.members[i]
	return value{o.buf[m.Start:m.End], m.IsString, m.IsNull}
}

func (o *object) index(key string) int {
	for i := range o.members {
		if string(o.key(i)) == key {
			return i
		}
	}
	return -1
}

// indexFold is index for a column, whose case does not matter.
func (o *object) indexFold(key []byte) int {
	for i := range o.members {
		if bytes.EqualFold(o.key(i), key) {
			return i
		}
	}
	return -1
}

// get returns a member, which is null if it is absent.
func (o *object) get(key string) value {
	if i := o.index(key); i >= 0 {
		return o.at(i)
	}
	return null
}

func (o *object) has(key string) bool { return !o.get(key).isNull }

// text is empty for null.
func (o *object) text(key string) []byte {
	if v := o.get(key); !v.isNull {
		return v.text
	}
	return nil
}
