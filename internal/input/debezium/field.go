package debezium

import (
	"bytes"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"strconv"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/input/dialect"
	"github.com/orcsmith/orcsmith/internal/layout"
)

// field says how a column's values are written in events.
type field struct {
	// declared is nil unless a schema gives the type.
	declared *column.Type
	// convert is nil if the values are taken as they are. It is given no null.
	convert conversion
}

type conversion func(dst []byte, v value) ([]byte, error)

func (f field) appendValue(dst []byte, v value) ([]byte, error) {
	if v.isNull || f.convert == nil {
		return v.appendTo(dst), nil
	}
	return f.convert(dst, v)
}

// schema is Kafka Connect's description of a value.
type schema struct {
	Type       string            `json:"type"`
	Name       string            `json:"name"`
	Field      string            `json:"field"`
	Parameters map[string]string `json:"parameters"`
	Fields     []schema          `json:"fields"`
	Items      *schema           `json:"items"`
}

// growingDecimal starts a column whose values bring their own scale, and widens with them.
var growingDecimal = &column.Type{Kind: column.Decimal, Precision: 10}

var plainKinds = map[string]column.Kind{
	"boolean": column.Boolean, "int8": column.TinyInt, "int16": column.SmallInt, "int32": column.Int, "int64": column.BigInt,
	"float": column.Float, "float32": column.Float, "double": column.Double, "float64": column.Double, "string": column.String,
}

// fieldsOf returns the columns that an envelope's schema describes.
func fieldsOf(envelope []byte, columns func(name string) Column) (map[string]field, error) {
	var whole schema
	if err := json.Unmarshal(envelope, &whole); err != nil {
		return nil, fmt.Errorf(`the event's "schema" is not Kafka Connect's: %w`, err)
	}
	fields := make(map[string]field)
	for _, part := range whole.Fields {
		if part.Field != "before" && part.Field != "after" {
			continue
		}
		for _, s := range part.Fields {
			f := s.field()
			if c := columns(s.Field); f.convert == nil && c.Type != nil && layout.IsTime(c.Type) && c.PerSecond > 0 {
				// The database holds a plain number, which the user says is an instant.
				f.convert = inRange(c.PerSecond, inUTC(timestamps(c.PerSecond)))
			}
			fields[s.Field] = f
		}
	}
	return fields, nil
}

func (s *schema) field() field {
	switch t, spell := Temporal(s.Name); {
	case spell != nil:
		return field{t, spelling(spell)}
	case t == dateType, s.Name == "io.debezium.time.IsoTimestamp":
		return field{t, withoutZ}
	case t != nil:
		return field{declared: t}
	case s.Name == "org.apache.kafka.connect.data.Decimal":
		return s.decimal()
	case s.Name == "io.debezium.data.VariableScaleDecimal":
		return field{growingDecimal, variableDecimal}
	case s.Type == "bytes":
		return field{&column.Type{Kind: column.Binary}, binary}
	case s.Type == "array" && s.Items != nil && s.Items.field().convert != nil:
		return field{stringType, arrayOf(s.Items.field())}
	case plainKinds[s.Type] != 0:
		return field{declared: &column.Type{Kind: plainKinds[s.Type]}}
	}
	return field{declared: stringType}
}

func (s *schema) decimal() field {
	scale, err := strconv.Atoi(s.Parameters["scale"])
	if err != nil || scale < -maxScale || scale > maxScale {
		return field{convert: func(dst []byte, _ value) ([]byte, error) {
			return dst, errors.New("its schema gives no scale")
		}}
	}
	precision, _ := strconv.Atoi(s.Parameters["connect.decimal.precision"])
	if precision <= 0 {
		precision = column.MaxPrecision
	}
	t := &column.Type{Kind: column.Decimal, Precision: min(max(precision-min(scale, 0), scale), column.MaxPrecision), Scale: max(scale, 0)}
	if scale > column.MaxPrecision {
		t = stringType
	}
	return field{t, decimals(scale, layout.DecimalsBase64)}
}

// guessedField is for a column that no schema describes.
func guessedField(c Column, decimalStyle string) field {
	t := c.Type
	switch {
	case c.HasScale:
		return field{convert: decimals(c.Scale, decimalStyle)}
	case t == nil:
		return field{convert: variableDecimal}
	case t.Kind == column.Decimal:
		return field{convert: decimals(unknownScale, decimalStyle)}
	case t.Kind == column.Binary:
		return field{convert: binary}
	case layout.IsTime(t) && c.PerSecond > 0:
		return field{convert: inRange(c.PerSecond, timestamps(c.PerSecond))}
	case layout.IsTime(t) && c.HasPattern:
		return field{}
	case t.Kind == column.Date:
		return field{convert: inRange(0, appendDate)}
	case layout.IsTime(t):
		return field{convert: onlyText}
	}
	return field{convert: variableDecimal}
}

func spelling(spell Speller) conversion {
	return func(dst []byte, v value) ([]byte, error) {
		if v.isString {
			return v.appendTo(dst), nil
		}
		n, err := strconv.ParseInt(string(v.text), 10, 64)
		if err != nil {
			return dst, fmt.Errorf("%s is not the whole number of a date or a time", dialect.Excerpt(v.text))
		}
		return spell(dst, n), nil
	}
}

// inRange is spelling for numbers whose unit is the user's word, and so may be the mistake. A perSecond of 0 means days.
func inRange(perSecond int64, spell Speller) conversion {
	convert := spelling(spell)
	return func(dst []byte, v value) ([]byte, error) {
		start := len(dst)
		dst, err := convert(dst, v)
		if err != nil || v.isString || !bytes.Contains(dst[start:], []byte("infinity")) {
			return dst, err
		}
		unit, finer := "days", "epoch_ms"
		switch perSecond {
		case 1:
			unit = "seconds"
		case 1e3:
			unit, finer = "milliseconds", "epoch_us"
		case 1e6:
			unit, finer = "microseconds", "epoch_ns"
		case 1e9:
			return dst, fmt.Errorf("%s stands for infinity, which no column of times can hold", v.text)
		}
		return dst, fmt.Errorf("%s %s from 1970 is outside the years 1 to 9999: if it counts a finer unit, give --time-format COL=%s", v.text, unit, finer)
	}
}

// Respelling returns for an alteration what a load does to a value of an event without a schema. The
// function appends the text of a time that was stored as a number, or of a decimal or bytes that were stored as text.
func Respelling(c Column, decimalStyle string) func(dst, text []byte) ([]byte, error) {
	f := guessedField(c, decimalStyle)
	return func(dst, text []byte) ([]byte, error) {
		if c.Type.Kind == column.Binary && len(text) > 0 && len(bytes.Trim(text, "0123456789abcdef")) == 0 {
			return dst, fmt.Errorf("%s may be hexadecimal and not base64: load the events anew with --overwrite and --type", dialect.Excerpt(text))
		}
		spelled, err := f.appendValue(dst, value{text: text, isString: !layout.IsTime(c.Type)})
		return append(dst, bytes.Trim(spelled[len(dst):], `"`)...), err
	}
}

// withoutZ is for the ISO types, which end in Z although they have no zone.
func withoutZ(dst []byte, v value) ([]byte, error) {
	v.text = bytes.TrimSuffix(v.text, []byte("Z"))
	return v.appendTo(dst), nil
}

func onlyText(dst []byte, v value) ([]byte, error) {
	if !v.isString {
		return dst, fmt.Errorf("no schema gives the unit of %s: give --time-format COL=epoch_ms, epoch_us or epoch_ns", dialect.Excerpt(v.text))
	}
	return v.appendTo(dst), nil
}

func fromBase64(v value) ([]byte, error) {
	data, err := base64.StdEncoding.Strict().AppendDecode(nil, v.text)
	if err != nil || !v.isString {
		return nil, fmt.Errorf("%s is not base64", dialect.Excerpt(v.text))
	}
	return data, nil
}

func binary(dst []byte, v value) ([]byte, error) {
	data, err := fromBase64(v)
	return append(hex.AppendEncode(append(dst, '"'), data), '"'), err
}

// unknownScale is for decimals whose bytes cannot be read.
const unknownScale = math.MinInt

// decimals takes a string in the given style. Without one, it takes either, unless it could be both.
func decimals(scale int, style string) conversion {
	return func(dst []byte, v value) ([]byte, error) {
		// A double's infinity happens to be base64, and its column may have been taken for decimals.
		if !v.isString || style == layout.DecimalsText || string(v.text) == "Infinity" {
			return variableDecimal(dst, v)
		}
		unscaled, err := fromBase64(v)
		switch {
		case style == "" && (err != nil || len(unscaled) == 0):
			return v.appendTo(dst), nil
		case style == "" && len(bytes.Trim(v.text, "0123456789")) == 0:
			return dst, fmt.Errorf("%s is both a number and base64: give a load --cdc-decimals text or base64", dialect.Excerpt(v.text))
		case err != nil:
			return dst, err
		case scale == unknownScale:
			return dst, fmt.Errorf("%s is base64, which does not carry its scale: give the source's with --type 'COL=decimal(PRECISION,SCALE)'", dialect.Excerpt(v.text))
		}
		return AppendDecimal(dst, unscaled, scale), nil
	}
}

// variableDecimal spells a decimal that brings its own scale. It passes on any other value.
func variableDecimal(dst []byte, v value) ([]byte, error) {
	if !v.isObject() || !bytes.Contains(v.text, []byte(`"scale"`)) {
		return v.appendTo(dst), nil
	}
	var o object
	o.open(v)
	scale, scaleErr := strconv.Atoi(string(o.text("scale")))
	unscaled, err := fromBase64(o.get("value"))
	if len(o.members) != 2 || scaleErr != nil || err != nil || len(unscaled) == 0 || scale < -maxScale || scale > maxScale {
		return v.appendTo(dst), nil
	}
	// 1.5 and 1.50 are one value. Without a schema, two spellings would make the column text.
	if dst = AppendDecimal(dst, unscaled, scale); scale > 0 {
		dst = bytes.TrimSuffix(bytes.TrimRight(dst, "0"), []byte("."))
	}
	return dst, nil
}

func arrayOf(item field) conversion {
	return func(dst []byte, v value) (_ []byte, err error) {
		var items []json.RawMessage
		if v.isString || json.Unmarshal(v.text, &items) != nil {
			return dst, fmt.Errorf("%s is not an array", dialect.Excerpt(v.text))
		}
		var wrapper object
		dst = append(dst, '[')
		for i, text := range items {
			if i > 0 {
				dst = append(dst, ',')
			}
			if err = wrapper.parse(fmt.Appendf(nil, `{"":%s}`, text)); err == nil {
				dst, err = item.appendValue(dst, wrapper.at(0))
			}
			if err != nil {
				return dst, err
			}
		}
		return append(dst, ']'), nil
	}
}
