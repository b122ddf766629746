package columntest

import (
	"math"
	"math/rand/v2"
	"strconv"
	"strings"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/value/widen"
)

const (
	firstDay      = -719162 // 0001-01-01
	lastDay       = 2932896 // 9999-12-31
	secondsPerDay = 24 * 60 * 60
)

var (
	oddFloats  = []float64{0, math.Copysign(0, -1), math.NaN(), math.Inf(1), math.Inf(-1), math.MaxFloat32, math.SmallestNonzeroFloat32, 2.5}
	oddStrings = []string{"", "Al", "Al\t", "a\x00b", "\uff21", "\U0001f4de", "é", `say "hi", go`, strings.Repeat("long", 300)}
)

// RandomSchema returns columns named c0, c1 and so on, of any types but char
// and varchar. Nested types appear only if asked for.
func RandomSchema(rng *rand.Rand, columns int, nested bool) *column.Schema {
	depth := 0
	if nested {
		depth = 2
	}
	return &column.Schema{Fields: randomFields(rng, columns, "c", depth)}
}

func randomFields(rng *rand.Rand, n int, prefix string, depth int) []column.Field {
	fields := make([]column.Field, n)
	for i := range fields {
		fields[i].Type = randomType(rng, depth)
		if prefix != "" {
			fields[i].Name = prefix + strconv.Itoa(i)
		}
	}
	return fields
}

func randomType(rng *rand.Rand, depth int) *column.Type {
	last := column.Instant
	if depth > 0 {
		last = column.Union
	}
	t := &column.Type{Kind: column.Kind(1 + rng.IntN(int(last)))}
	switch t.Kind {
	case column.Char, column.Varchar:
		t.Kind = column.String
	case column.Decimal:
		t.Precision = 1 + rng.IntN(column.MaxPrecision)
		t.Scale = rng.IntN(t.Precision + 1)
	case column.Struct:
		t.Fields = randomFields(rng, 1+rng.IntN(3), "f", depth-1)
	case column.List:
		t.Fields = randomFields(rng, 1, "", depth-1)
	case column.Map, column.Union:
		t.Fields = randomFields(rng, 2, "", depth-1)
	}
	return t
}

// RandomBatch returns rows with extreme values, repeats and nulls, in amounts
// that differ from column to column. Some strings use a dictionary. Text is
// valid UTF-8, and times are ones that every ORC reader agrees on.
func RandomBatch(rng *rand.Rand, schema *column.Schema, rows int) *column.Batch {
	b := column.NewBatch(schema)
	b.Len = rows
	for _, v := range b.Columns {
		nulls := []float64{0, 0, 0, 0.02, 0.4, 0.99}[rng.IntN(6)]
		pool := column.NewVector(v.Type)
		for range []int{1 + rng.IntN(4), 1 + rng.IntN(50), 1 + rows}[rng.IntN(3)] {
			appendRandom(rng, pool, nulls)
		}
		if v.Type.Layout() == column.LayoutBytes && rng.IntN(2) == 0 {
			pool = withDictionary(pool)
		}
		picks, repeats := make([]int32, rows), []float64{0, 0.9}[rng.IntN(2)]
		for i := range picks {
			if picks[i] = rng.Int32N(int32(pool.Len)); i > 0 && rng.Float64() < repeats {
				picks[i] = picks[i-1]
			}
		}
		v.AppendRows(pool, picks)
	}
	return b
}

func withDictionary(v *column.Vector) *column.Vector {
	coded := &column.Vector{Type: v.Type, Len: v.Len, Valid: v.Valid, Dict: &v.Strings, Codes: make([]int32, v.Len)}
	for i := range coded.Codes {
		if !v.IsNull(i) {
			coded.Codes[i] = int32(i)
		}
	}
	return coded
}

func appendRandom(rng *rand.Rand, v *column.Vector, nulls float64) {
	if rng.Float64() < nulls {
		v.AppendNulls(1)
		return
	}
	switch kind := v.Type.Kind; kind {
	case column.Boolean:
		v.AppendInt(rng.Int64N(2))
	case column.TinyInt, column.SmallInt, column.Int, column.BigInt:
		limit := int64(math.MaxInt64) >> (64 - 8<<(kind-column.TinyInt))
		v.AppendInt(randomInt(rng, ^limit, limit))
	case column.Float:
		v.AppendFloat(float64(float32(randomFloat(rng))))
	case column.Double:
		v.AppendFloat(randomFloat(rng))
	case column.Decimal:
		appendRandomDecimal(rng, v)
	case column.Date:
		v.AppendInt(randomInt(rng, firstDay, lastDay))
	case column.Timestamp, column.Instant:
		appendRandomTime(rng, v)
	case column.String, column.Char, column.Varchar, column.Binary:
		v.AppendBytes(randomBytes(rng, kind == column.Binary))
	default:
		appendRandomNested(rng, v, nulls/2)
	}
}

func randomInt(rng *rand.Rand, low, high int64) int64 {
	if rng.IntN(10) == 0 {
		return []int64{low, high, 0, -1}[rng.IntN(4)]
	}
	n := int64(rng.Uint64()) >> rng.IntN(64)
	for n < low || n > high {
		n >>= 1 + rng.IntN(8)
	}
	return n
}

func randomFloat(rng *rand.Rand) float64 {
	if rng.IntN(10) == 0 {
		return oddFloats[rng.IntN(len(oddFloats))]
	}
	return rng.NormFloat64() * math.Pow10(rng.IntN(12)-4)
}

func appendRandomDecimal(rng *rand.Rand, v *column.Vector) {
	digits := []byte(strings.Repeat("9", v.Type.Precision))
	if rng.IntN(10) > 0 {
		zeros := rng.IntN(len(digits) + 1)
		for i := range digits {
			if digits[i] = '0'; i >= zeros {
				digits[i] += byte(rng.IntN(10))
			}
		}
	}
	point := len(digits) - v.Type.Scale
	text := []string{"0", "-0"}[rng.IntN(2)] + string(digits[:point]) + "." + string(digits[point:])
	if err := widen.ParseValue(v, text); err != nil {
		panic(err)
	}
}

func appendRandomTime(rng *rand.Rand, v *column.Vector) {
	seconds := randomInt(rng, firstDay*secondsPerDay, lastDay*secondsPerDay)
	nanos := []int32{0, rng.Int32N(1000) * 1e6, rng.Int32N(1e9)}[rng.IntN(3)]
	if seconds == -1 || seconds < 0 && nanos < 1e6 {
		nanos = 0
	}
	v.AppendTime(seconds, nanos)
}

func randomBytes(rng *rand.Rand, binary bool) []byte {
	if rng.IntN(10) == 0 {
		return []byte(oddStrings[rng.IntN(len(oddStrings))])
	}
	b := make([]byte, rng.IntN(1+rng.IntN(40)))
	for i := range b {
		if b[i] = byte('a' + rng.IntN(4)); binary {
			b[i] = byte(rng.Uint32())
		}
	}
	return b
}

func appendRandomNested(rng *rand.Rand, v *column.Vector, nulls float64) {
	values, tag := 1, -1
	switch v.Type.Layout() {
	case column.LayoutList:
		if values = rng.IntN(4); len(v.Offsets) == 0 {
			v.Offsets = append(v.Offsets, 0)
		}
		v.Offsets = append(v.Offsets, int32(v.Children[0].Len+values))
	case column.LayoutUnion:
		tag = rng.IntN(len(v.Children))
		v.Tags = append(v.Tags, uint8(tag))
	}
	for c, child := range v.Children {
		for range values {
			switch {
			case tag >= 0 && c != tag:
				child.AppendNulls(1)
			case v.Type.Kind == column.Map && c == 0:
				appendRandom(rng, child, 0)
			default:
				appendRandom(rng, child, nulls)
			}
		}
	}
	v.Extend(1)
}
