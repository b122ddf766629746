package meta

import "google.golang.org/protobuf/encoding/protowire"

// Statistics describes one column of a row group, stripe or file. At most one
// of the typed parts is set; none means that there are no bounds.
type Statistics struct {
	// Values counts the values that are not null.
	Values      Optional[uint64]
	HasNull     Optional[bool]
	BytesOnDisk uint64

	Integer    *IntegerStatistics
	Double     *DoubleStatistics
	String     *StringStatistics
	Boolean    *BooleanStatistics
	Decimal    *DecimalStatistics
	Date       *DateStatistics
	Binary     *BinaryStatistics
	Timestamp  *TimestampStatistics
	Collection *CollectionStatistics
}

// IntegerStatistics has no sum if it overflowed.
type IntegerStatistics struct{ Min, Max, Sum Optional[int64] }

// DoubleStatistics serves floats and doubles.
type DoubleStatistics struct{ Min, Max, Sum Optional[float64] }

// StringStatistics has a shortened LowerBound or UpperBound in place of a long Min or Max.
type StringStatistics struct {
	Min, Max, LowerBound, UpperBound Optional[string]
	// Sum is the total length in bytes.
	Sum Optional[int64]
}

// BooleanStatistics is ORC's BucketStatistics.
type BooleanStatistics struct{ Trues Optional[uint64] }

// DecimalStatistics holds numbers as text.
type DecimalStatistics struct{ Min, Max, Sum Optional[string] }

// DateStatistics holds days since 1970, in the file's calendar.
type DateStatistics struct{ Min, Max Optional[int64] }

// BinaryStatistics holds the total length in bytes.
type BinaryStatistics struct{ Sum Optional[int64] }

// TimestampStatistics holds milliseconds since 1970, rounded down.
type TimestampStatistics struct {
	// Min and Max are the old fields, in the writer's local time.
	Min, Max       Optional[int64]
	MinUTC, MaxUTC Optional[int64]
	// MinNanos and MaxNanos are as stored: the nanoseconds within the
	// millisecond plus one, or zero if absent.
	MinNanos, MaxNanos int32
}

// CollectionStatistics counts the elements of lists or maps.
type CollectionStatistics struct{ MinChildren, MaxChildren, TotalChildren uint64 }

// Unmarshal reads a ColumnStatistics message.
func (s *Statistics) Unmarshal(data []byte) error {
	*s = Statistics{}
	return unmarshal(data, s)
}

func (s *Statistics) parse(p *parser) {
	for p.next() {
		switch p.field {
		case 1:
			s.Values = Some(p.uint())
		case 2:
			s.Integer = parseNew[IntegerStatistics](p)
		case 3:
			s.Double = parseNew[DoubleStatistics](p)
		case 4:
			s.String = parseNew[StringStatistics](p)
		case 5:
			s.Boolean = parseNew[BooleanStatistics](p)
		case 6:
			s.Decimal = parseNew[DecimalStatistics](p)
		case 7:
			s.Date = parseNew[DateStatistics](p)
		case 8:
			s.Binary = parseNew[BinaryStatistics](p)
		case 9:
			s.Timestamp = parseNew[TimestampStatistics](p)
		case 10:
			s.HasNull = Some(p.uint() != 0)
		case 11:
			s.BytesOnDisk = p.uint()
		case 12:
			s.Collection = parseNew[CollectionStatistics](p)
		}
	}
}

// Marshal appends a ColumnStatistics message.
func (s *Statistics) Marshal(dst []byte) []byte {
	if s.Values.Set {
		dst = putUint(dst, 1, s.Values.Value)
	}
	dst = putPart(dst, 2, s.Integer)
	dst = putPart(dst, 3, s.Double)
	dst = putPart(dst, 4, s.String)
	dst = putPart(dst, 5, s.Boolean)
	dst = putPart(dst, 6, s.Decimal)
	dst = putPart(dst, 7, s.Date)
	dst = putPart(dst, 8, s.Binary)
	dst = putPart(dst, 9, s.Timestamp)
	if s.HasNull.Set {
		dst = putUint(dst, 10, protowire.EncodeBool(s.HasNull.Value))
	}
	return putPart(putNonZero(dst, 11, s.BytesOnDisk), 12, s.Collection)
}

func putPart[T any, P interface {
	*T
	marshal([]byte) []byte
}](dst []byte, field protowire.Number, part P) []byte {
	if part == nil {
		return dst
	}
	return putNested(dst, field, part.marshal)
}

// parseFields reads fields 1, 2 and so on, which are all of one type.
func parseFields[T any](p *parser, read func() T, fields ...*T) {
	for p.next() {
		if int(p.field) <= len(fields) {
			*fields[p.field-1] = read()
		}
	}
}

func (s *IntegerStatistics) parse(p *parser) { parseFields(p, p.sint, &s.Min, &s.Max, &s.Sum) }

func (s *IntegerStatistics) marshal(dst []byte) []byte {
	return putSint(putSint(putSint(dst, 1, s.Min), 2, s.Max), 3, s.Sum)
}

func (s *DoubleStatistics) parse(p *parser) { parseFields(p, p.double, &s.Min, &s.Max, &s.Sum) }

func (s *DoubleStatistics) marshal(dst []byte) []byte {
	return putDouble(putDouble(putDouble(dst, 1, s.Min), 2, s.Max), 3, s.Sum)
}

func (s *StringStatistics) parse(p *parser) {
	for p.next() {
		switch p.field {
		case 1:
			s.Min = Some(p.string())
		case 2:
			s.Max = Some(p.string())
		case 3:
			s.Sum = p.sint()
		case 4:
			s.LowerBound = Some(p.string())
		case 5:
			s.UpperBound = Some(p.string())
		}
	}
}

func (s *StringStatistics) marshal(dst []byte) []byte {
	dst = putSint(putText(putText(dst, 1, s.Min), 2, s.Max), 3, s.Sum)
	return putText(putText(dst, 4, s.LowerBound), 5, s.UpperBound)
}

func (s *BooleanStatistics) parse(p *parser) {
	var counts []uint64
	for p.next() {
		if p.field == 1 {
			counts = p.uints(counts)
		}
	}
	if len(counts) > 0 {
		s.Trues = Some(counts[0])
	}
}

func (s *BooleanStatistics) marshal(dst []byte) []byte {
	if !s.Trues.Set {
		return dst
	}
	return putPacked(dst, 1, []uint64{s.Trues.Value})
}

func (s *DecimalStatistics) parse(p *parser) {
	parseFields(p, func() Optional[string] { return Some(p.string()) }, &s.Min, &s.Max, &s.Sum)
}

func (s *DecimalStatistics) marshal(dst []byte) []byte {
	return putText(putText(putText(dst, 1, s.Min), 2, s.Max), 3, s.Sum)
}

func (s *DateStatistics) parse(p *parser) { parseFields(p, p.sint, &s.Min, &s.Max) }

func (s *DateStatistics) marshal(dst []byte) []byte {
	return putSint(putSint(dst, 1, s.Min), 2, s.Max)
}

func (s *BinaryStatistics) parse(p *parser) { parseFields(p, p.sint, &s.Sum) }

func (s *BinaryStatistics) marshal(dst []byte) []byte { return putSint(dst, 1, s.Sum) }

func (s *TimestampStatistics) parse(p *parser) {
	for p.next() {
		switch p.field {
		case 1:
			s.Min = p.sint()
		case 2:
			s.Max = p.sint()
		case 3:
			s.MinUTC = p.sint()
		case 4:
			s.MaxUTC = p.sint()
		case 5:
			s.MinNanos = int32(p.uint())
		case 6:
			s.MaxNanos = int32(p.uint())
		}
	}
}

func (s *TimestampStatistics) marshal(dst []byte) []byte {
	dst = putSint(putSint(putSint(putSint(dst, 1, s.Min), 2, s.Max), 3, s.MinUTC), 4, s.MaxUTC)
	return putNonZero(putNonZero(dst, 5, int64(s.MinNanos)), 6, int64(s.MaxNanos))
}

func (s *CollectionStatistics) parse(p *parser) {
	parseFields(p, p.uint, &s.MinChildren, &s.MaxChildren, &s.TotalChildren)
}

func (s *CollectionStatistics) marshal(dst []byte) []byte {
	return putUint(putUint(putUint(dst, 1, s.MinChildren), 2, s.MaxChildren), 3, s.TotalChildren)
}

// StripeStatistics has one entry for each column id.
type StripeStatistics struct{ Columns []Statistics }

func (s *StripeStatistics) parse(p *parser) {
	for p.next() {
		if p.field == 1 {
			s.Columns = parseItem(p, s.Columns)
		}
	}
}

func (s *StripeStatistics) marshal(dst []byte) []byte {
	for i := range s.Columns {
		dst = putNested(dst, 1, s.Columns[i].Marshal)
	}
	return dst
}

// Metadata is the section before the footer. It has one entry for each stripe.
type Metadata struct{ Stripes []StripeStatistics }

// Unmarshal reads a Metadata message.
func (m *Metadata) Unmarshal(data []byte) error {
	*m = Metadata{}
	return unmarshal(data, m)
}

func (m *Metadata) parse(p *parser) {
	for p.next() {
		if p.field == 1 {
			m.Stripes = parseItem(p, m.Stripes)
		}
	}
}

// Marshal appends a Metadata message.
func (m *Metadata) Marshal(dst []byte) []byte {
	for i := range m.Stripes {
		dst = putNested(dst, 1, m.Stripes[i].marshal)
	}
	return dst
}
