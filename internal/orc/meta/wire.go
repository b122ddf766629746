// Package meta holds the metadata of ORC files as plain structs, and
// converts it to and from protocol buffers.
//
// Every Marshal method appends to dst. Every Unmarshal method replaces its
// receiver, takes decompressed bytes, keeps no reference to them, and returns
// errors of class fault.ErrData. The Parse and Read functions also decompress,
// and check what they read against the limits.
package meta

import (
	"encoding/binary"
	"math"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/orcsmith/orcsmith/internal/base/fault"
)

// Optional is a field whose absence means something other than zero.
type Optional[T any] struct {
	Value T
	Set   bool
}

// Some returns an Optional that is set.
func Some[T any](value T) Optional[T] { return Optional[T]{Value: value, Set: true} }

// parser walks the fields of a message and remembers its first error. Fields
// that nobody asks for are skipped.
type parser struct {
	rest []byte
	err  error
	// room is how many more repeated items may be allocated. An item takes two
	// bytes on the wire and up to a hundred in memory.
	room int

	field  protowire.Number
	wire   protowire.Type
	scalar uint64
	body   []byte
}

type message interface{ parse(*parser) }

func unmarshal(data []byte, m message) error {
	p := parser{rest: data, room: MaxItems}
	m.parse(&p)
	return p.err
}

func (p *parser) fail(format string, args ...any) {
	if p.err == nil {
		p.err = fault.Data(format, args...)
	}
}

func (p *parser) next() bool {
	if p.err != nil || len(p.rest) == 0 {
		return false
	}
	var n int
	if p.field, p.wire, n = protowire.ConsumeTag(p.rest); n > 0 {
		p.rest = p.rest[n:]
		n = p.consumeValue()
	}
	if n < 0 {
		p.fail("malformed protocol buffer")
		return false
	}
	p.rest = p.rest[n:]
	return true
}

func (p *parser) consumeValue() (n int) {
	switch p.wire {
	case protowire.VarintType:
		p.scalar, n = protowire.ConsumeVarint(p.rest)
	case protowire.Fixed64Type:
		p.scalar, n = protowire.ConsumeFixed64(p.rest)
	case protowire.Fixed32Type:
		_, n = protowire.ConsumeFixed32(p.rest)
	case protowire.BytesType:
		p.body, n = protowire.ConsumeBytes(p.rest)
	default:
		n = -1
	}
	return n
}

func (p *parser) expect(wire protowire.Type) bool {
	if p.wire != wire {
		p.fail("malformed protocol buffer: field %d has wire type %d, want %d", p.field, p.wire, wire)
	}
	return p.err == nil
}

func (p *parser) uint() uint64 {
	p.expect(protowire.VarintType)
	return p.scalar
}

func (p *parser) atMost(limit uint64) uint64 {
	if p.uint() > limit {
		p.fail("field %d holds %d, over the limit of %d", p.field, p.scalar, limit)
		return 0
	}
	return p.scalar
}

// size reads an offset, length or count, small enough that sums cannot overflow.
func (p *parser) size() int64 { return int64(p.atMost(1 << 56)) }

func (p *parser) int() int { return int(p.atMost(math.MaxInt32)) }

func (p *parser) sint() Optional[int64] { return Some(protowire.DecodeZigZag(p.uint())) }

func (p *parser) double() Optional[float64] {
	p.expect(protowire.Fixed64Type)
	return Some(math.Float64frombits(p.scalar))
}

func (p *parser) bytes() []byte {
	if !p.expect(protowire.BytesType) {
		return nil
	}
	return p.body
}

func (p *parser) string() string { return string(p.bytes()) }

func (p *parser) nested(m message) {
	body, rest := p.bytes(), p.rest
	p.rest = body
	m.parse(p)
	p.rest = rest
}

func (p *parser) spend() {
	if p.room--; p.room < 0 {
		p.fail("it holds more than the limit of %d items", MaxItems)
	}
}

// uints appends a repeated integer field, packed or not.
func (p *parser) uints(dst []uint64) []uint64 {
	if p.wire == protowire.VarintType {
		p.spend()
		return append(dst, p.scalar)
	}
	packed := p.bytes()
	if dst == nil && len(packed) > 0 {
		dst = make([]uint64, 0, min(len(packed), 12))
	}
	for len(packed) > 0 && p.err == nil {
		value, n := protowire.ConsumeVarint(packed)
		if n < 0 {
			p.fail("malformed protocol buffer")
			break
		}
		p.spend()
		dst, packed = append(dst, value), packed[n:]
	}
	return dst
}

type messagePointer[T any] interface {
	*T
	message
}

func parseItem[T any, P messagePointer[T]](p *parser, list []T) []T {
	var zero T
	p.spend()
	list = append(list, zero)
	p.nested(P(&list[len(list)-1]))
	return list
}

func parseNew[T any, P messagePointer[T]](p *parser) *T {
	m := new(T)
	p.nested(P(m))
	return m
}

type integer interface {
	~int | ~int64 | ~uint8 | ~uint32 | ~uint64
}

func putUint[T integer](dst []byte, field protowire.Number, value T) []byte {
	return protowire.AppendVarint(protowire.AppendTag(dst, field, protowire.VarintType), uint64(value))
}

func putNonZero[T integer](dst []byte, field protowire.Number, value T) []byte {
	if value == 0 {
		return dst
	}
	return putUint(dst, field, value)
}

func putSint(dst []byte, field protowire.Number, o Optional[int64]) []byte {
	if !o.Set {
		return dst
	}
	return putUint(dst, field, protowire.EncodeZigZag(o.Value))
}

func putDouble(dst []byte, field protowire.Number, o Optional[float64]) []byte {
	if !o.Set {
		return dst
	}
	return protowire.AppendFixed64(protowire.AppendTag(dst, field, protowire.Fixed64Type), math.Float64bits(o.Value))
}

func putString(dst []byte, field protowire.Number, s string) []byte {
	return protowire.AppendString(protowire.AppendTag(dst, field, protowire.BytesType), s)
}

func putBytes(dst []byte, field protowire.Number, b []byte) []byte {
	return protowire.AppendBytes(protowire.AppendTag(dst, field, protowire.BytesType), b)
}

func putText(dst []byte, field protowire.Number, o Optional[string]) []byte {
	if !o.Set {
		return dst
	}
	return putString(dst, field, o.Value)
}

// putNested writes the body in place, then moves it if its length needs more than a byte.
func putNested(dst []byte, field protowire.Number, marshal func([]byte) []byte) []byte {
	dst = append(protowire.AppendTag(dst, field, protowire.BytesType), 0)
	start := len(dst)
	dst = marshal(dst)
	length := len(dst) - start
	if extra := protowire.SizeVarint(uint64(length)) - 1; extra > 0 {
		dst = append(dst, make([]byte, extra)...)
		copy(dst[start+extra:], dst[start:start+length])
	}
	binary.PutUvarint(dst[start-1:], uint64(length))
	return dst
}

func putPacked(dst []byte, field protowire.Number, values []uint64) []byte {
	if len(values) == 0 {
		return dst
	}
	return putNested(dst, field, func(dst []byte) []byte {
		for _, value := range values {
			dst = protowire.AppendVarint(dst, value)
		}
		return dst
	})
}
