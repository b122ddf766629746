package avro

import (
	"encoding/base64"
	"encoding/binary"
	"errors"
	"math"
	"strconv"

	"github.com/hamba/avro/v2"

	"github.com/orcsmith/orcsmith/internal/input/debezium"
	"github.com/orcsmith/orcsmith/internal/input/dialect"
	"github.com/orcsmith/orcsmith/internal/value/celltext"
)

// maxDecimalDigits bounds a decimal's bytes and scale, so that a damaged one takes no long time.
const maxDecimalDigits = 1 << 15

var (
	errShort    = errors.New("it ends early")
	errLong     = errors.New("bytes are left after its last field")
	errChoice   = errors.New("a union, an enum or a boolean has no such choice")
	errTooLarge = errors.New("it is nested too deeply, or too large")
)

// speller writes a value as it reads it. The library's decoder would first build maps,
// which lose the order of fields, and wraps the value of a union in its type's name.
type speller struct {
	in, out []byte
	err     error
}

func appendJSON(dst []byte, s avro.Schema, value []byte) ([]byte, error) {
	p := speller{in: value, out: dst}
	if p.value(s, 0); p.err == nil && len(p.in) > 0 {
		p.err = errLong
	}
	return p.out, p.err
}

func (p *speller) fail(err error) {
	if p.in = nil; p.err == nil {
		p.err = err
	}
}

func (p *speller) long() int64 {
	n, size := binary.Varint(p.in)
	if size <= 0 {
		p.fail(errShort)
		return 0
	}
	p.in = p.in[size:]
	return n
}

func (p *speller) take(n int64) []byte {
	if n < 0 || n > int64(len(p.in)) {
		p.fail(errShort)
		return nil
	}
	taken := p.in[:n]
	p.in = p.in[n:]
	return taken
}

// choice reads which of so many alternatives follows.
func (p *speller) choice(alternatives int) (int, bool) {
	n := p.long()
	if n < 0 || n >= int64(alternatives) {
		p.fail(errChoice)
	}
	return int(n), p.err == nil
}

func (p *speller) value(s avro.Schema, depth int) {
	if depth > dialect.MaxNesting || len(p.out) > dialect.MaxRecordBytes {
		p.fail(errTooLarge)
	}
	if p.err != nil {
		return
	}
	switch s := s.(type) {
	case *avro.RefSchema:
		p.value(s.Schema(), depth)
	case *avro.UnionSchema:
		if i, ok := p.choice(len(s.Types())); ok {
			p.value(s.Types()[i], depth)
		}
	case *avro.EnumSchema:
		if i, ok := p.choice(len(s.Symbols())); ok {
			p.out = strconv.AppendQuote(p.out, s.Symbols()[i])
		}
	case *avro.RecordSchema:
		p.record(s, depth+1)
	case *avro.ArraySchema:
		p.items("[]", func() { p.value(s.Items(), depth+1) })
	case *avro.MapSchema:
		p.items("{}", func() {
			p.out = append(celltext.AppendJSONString(p.out, p.take(p.long())), ':')
			p.value(s.Values(), depth+1)
		})
	case *avro.FixedSchema:
		p.bytes(s, p.take(int64(s.Size())))
	default:
		p.primitive(s)
	}
}

func (p *speller) record(s *avro.RecordSchema, depth int) {
	if s.FullName() == "io.debezium.data.VariableScaleDecimal" {
		scale := p.long()
		p.decimal(p.take(p.long()), scale)
		return
	}
	p.out = append(p.out, '{')
	for i, f := range s.Fields() {
		// The library accepts only names that need no escapes.
		p.out = append(append(append(append(p.out, ","[:min(i, 1)]...), '"'), f.Name()...), `":`...)
		p.value(f.Type(), depth)
	}
	p.out = append(p.out, '}')
}

func (p *speller) items(brackets string, item func()) {
	p.out = append(p.out, brackets[0])
	for n, first := p.long(), true; n != 0; n = p.long() {
		if n < 0 {
			n, _ = -n, p.long() // A negative count is followed by the block's size.
		}
		for ; n > 0 && p.err == nil; n, first = n-1, false {
			if !first {
				p.out = append(p.out, ',')
			}
			item()
		}
	}
	p.out = append(p.out, brackets[1])
}

func (p *speller) primitive(s avro.Schema) {
	switch s.Type() {
	case avro.Boolean:
		if b := p.take(1); len(b) == 1 && b[0] <= 1 {
			p.out = strconv.AppendBool(p.out, b[0] == 1)
		} else {
			p.fail(errChoice)
		}
	case avro.Int, avro.Long:
		if _, spell := temporal(s); spell != nil {
			p.out = spell(p.out, p.long())
		} else {
			p.out = strconv.AppendInt(p.out, p.long(), 10)
		}
	case avro.Float:
		if b := p.take(4); b != nil {
			p.float(float64(math.Float32frombits(binary.LittleEndian.Uint32(b))), 32)
		}
	case avro.Double:
		if b := p.take(8); b != nil {
			p.float(math.Float64frombits(binary.LittleEndian.Uint64(b)), 64)
		}
	case avro.String:
		p.out = celltext.AppendJSONString(p.out, p.take(p.long()))
	case avro.Bytes:
		p.bytes(s, p.take(p.long()))
	default:
		p.out = append(p.out, "null"...)
	}
}

func (p *speller) float(f float64, bits int) {
	if math.IsNaN(f) || math.IsInf(f, 0) {
		p.out = strconv.AppendQuote(p.out, strconv.FormatFloat(f, 'g', -1, bits))
	} else {
		p.out = strconv.AppendFloat(p.out, f, 'g', -1, bits)
	}
}

func (p *speller) bytes(s avro.Schema, value []byte) {
	if d, ok := logical(s).(*avro.DecimalLogicalSchema); ok {
		p.decimal(value, int64(d.Scale()))
	} else {
		p.out = append(base64.StdEncoding.AppendEncode(append(p.out, '"'), value), '"')
	}
}

func (p *speller) decimal(unscaled []byte, scale int64) {
	if scale < -maxDecimalDigits || scale > maxDecimalDigits || len(unscaled) > maxDecimalDigits {
		p.fail(errTooLarge)
	} else {
		p.out = debezium.AppendDecimal(p.out, unscaled, int(scale))
	}
}
