// Package stats says what an ORC file's statistics and bloom filters prove.
// It is the one place that knows which writers got which of them wrong.
package stats

import (
	"math"
	"math/big"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/expr/filter"
	"github.com/orcsmith/orcsmith/internal/orc/meta"
)

// The versions of the Java writer that fixed what is named.
const (
	javaMergesMaxima = 1 // HIVE-8732
	javaUTF8Blooms   = 3 // HIVE-12055
	javaUTCTimes     = 6 // ORC-135
	javaBadDecimals  = 6 // until ORC-517
)

const (
	secondsPerDay = 24 * 60 * 60
	// gregorianStart is 15 October 1582, in days since 1970.
	gregorianStart = -141427
	maxBoundBytes  = 1024
)

// Column is a top-level column of one stripe.
type Column struct {
	Layout *meta.Layout
	Footer *meta.StripeFooter
	// ID is the column's id in the file.
	ID int
}

func (c Column) typ() *column.Type { return c.Layout.Columns[c.ID].Type }

func (c Column) ours() bool { return c.Layout.Writer == meta.WriterOrcsmith }

func (c Column) javaBefore(version int) bool {
	return c.Layout.Writer == meta.WriterJava && c.Layout.WriterVersion < version
}

// Stripe returns what the stripe's statistics prove, in the column's own type.
func (c Column) Stripe(s *meta.Statistics, rows int64) filter.Bounds {
	b := c.Group(s, rows)
	if c.javaBefore(javaMergesMaxima) {
		b.Max, b.HasMax = filter.Value{}, false
	}
	return b
}

// Groups returns what all the entries of a row index prove together.
func (c Column) Groups(index *meta.RowIndex, rows int64) filter.Bounds {
	if rows == 0 || c.Layout.Stride == 0 || len(index.Entries) != c.Layout.Groups(rows) {
		return filter.Bounds{}
	}
	stride := int64(c.Layout.Stride)
	all := c.Group(&index.Entries[0].Statistics, min(stride, rows))
	for i := 1; i < len(index.Entries); i++ {
		all = Union(all, c.Group(&index.Entries[i].Statistics, min(stride, rows-int64(i)*stride)))
	}
	return all
}

// Group returns what a row group's statistics prove, in the column's own type.
func (c Column) Group(s *meta.Statistics, rows int64) filter.Bounds {
	var b filter.Bounds
	c.setRange(&b, s)
	if b.HasMin && b.HasMax && b.Min.Compare(b.Max) > 0 {
		return filter.Bounds{}
	}
	switch count := s.Values.Value; {
	case !s.Values.Set:
	case count > uint64(rows):
		return filter.Bounds{}
	case count == 0:
		// Some Hive versions wrote zero counts for rows that they never looked at.
		deniesNulls := s.HasNull.Set && !s.HasNull.Value
		return filter.Bounds{NoValues: !deniesNulls && !b.HasMin && !b.HasMax}
	default:
		b.NoNulls = count == uint64(rows) && !s.HasNull.Value
	}
	return b
}

func (c Column) setRange(b *filter.Bounds, s *meta.Statistics) {
	switch t := c.typ(); t.Kind {
	case column.Boolean:
		if s.Boolean != nil && s.Boolean.Trues.Set && s.Values.Value > 0 && s.Boolean.Trues.Value <= s.Values.Value {
			trues := s.Boolean.Trues.Value
			setInts(b, meta.Some(int64(trues/s.Values.Value)), meta.Some(int64(min(trues, 1))))
		}
	case column.TinyInt, column.SmallInt, column.Int, column.BigInt:
		// Where char is unsigned, ORC C++ can take a negative tinyint for a large one.
		if s.Integer != nil && (t.Kind != column.TinyInt || s.Integer.Max.Value <= math.MaxInt8) {
			setInts(b, s.Integer.Min, s.Integer.Max)
		}
	case column.Date:
		if s.Date != nil {
			c.setDates(b, s.Date.Min, s.Date.Max)
		}
	case column.Float, column.Double:
		if s.Double != nil {
			c.setFloats(b, s.Double)
		}
	case column.Decimal:
		badWriter := c.Layout.Writer == meta.WriterJava && c.Layout.WriterVersion == javaBadDecimals
		if s.Decimal != nil && (!badWriter || t.Layout() == column.LayoutWide) {
			b.Min, b.HasMin = decimalBound(s.Decimal.Min.Value, t, false)
			b.Max, b.HasMax = decimalBound(s.Decimal.Max.Value, t, true)
		}
	case column.String, column.Varchar, column.Char:
		if s.String != nil {
			c.setStrings(b, s.String)
		}
	case column.Timestamp, column.Instant:
		if s.Timestamp != nil && !c.javaBefore(javaUTCTimes) {
			c.setTimes(b, s.Timestamp)
		}
	}
}

func setInts(b *filter.Bounds, lo, hi meta.Optional[int64]) {
	b.Min, b.HasMin, b.Max, b.HasMax = filter.Int(lo.Value), lo.Set, filter.Int(hi.Value), hi.Set
}

func (c Column) setDates(b *filter.Bounds, lo, hi meta.Optional[int64]) {
	if c.Layout.Hybrid() {
		// Julian days move when they are read.
		lo.Set, hi.Value = lo.Set && lo.Value >= gregorianStart, max(hi.Value, gregorianStart)
	}
	setInts(b, lo, hi)
}

// setFloats needs proof that there is no NaN. Most writers show one only in the
// sum; those that write no sum leave the whole message out instead.
func (c Column) setFloats(b *filter.Bounds, s *meta.DoubleStatistics) {
	omitsOnNaN := c.ours() || c.Layout.Writer == meta.WriterTrino || c.Layout.Writer == meta.WriterPresto
	lo, hi := s.Min.Value, s.Max.Value
	if !s.Min.Set || !s.Max.Set || !s.Sum.Set && !omitsOnNaN || math.IsNaN(lo) || math.IsNaN(hi) || !c.ours() && math.IsNaN(s.Sum.Value) {
		return
	}
	if c.typ().Kind == column.Float {
		lo, hi = float64(float32(lo)), float64(float32(hi))
	}
	b.Min, b.HasMin, b.Max, b.HasMax = filter.Float(lo), true, filter.Float(hi), true
}

// decimalBound reads a number at the type's scale, rounded up or down.
func decimalBound(text string, t *column.Type, up bool) (filter.Value, bool) {
	const maxDigits = 200
	mantissa, exponentText, scientific := strings.Cut(strings.ToLower(text), "e")
	exponent, err := strconv.Atoi(exponentText)
	if len(text) > maxDigits || scientific && (err != nil || exponent < -maxDigits || exponent > maxDigits) {
		return filter.Value{}, false
	}
	whole, fraction, _ := strings.Cut(mantissa, ".")
	n, ok := new(big.Int).SetString(whole+fraction, 10)
	if !ok {
		return filter.Value{}, false
	}
	if shift := t.Scale + exponent - len(fraction); shift >= 0 {
		n.Mul(n, powerOfTen(shift))
	} else if _, rest := n.DivMod(n, powerOfTen(-shift), new(big.Int)); up && rest.Sign() != 0 {
		n.Add(n, big.NewInt(1))
	}
	if n.CmpAbs(powerOfTen(t.Precision)) >= 0 {
		return filter.Value{}, false
	}
	low := new(big.Int).And(n, new(big.Int).SetUint64(math.MaxUint64))
	return filter.Wide(column.Int128{Lo: low.Uint64(), Hi: n.Rsh(n, 64).Int64()}), true
}

func powerOfTen(n int) *big.Int { return new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(n)), nil) }

func (c Column) setStrings(b *filter.Bounds, s *meta.StringStatistics) {
	lo, hi := s.Min, s.Max
	if !lo.Set {
		lo = s.LowerBound
	}
	if !hi.Set {
		hi = s.UpperBound
	}
	if lo.Set {
		prefix := lo.Value[:c.soundPrefix(lo.Value)]
		b.Min, b.HasMin = filter.Bytes([]byte(prefix)), true
	}
	// Trino's shortened maximum can come out empty.
	if !hi.Set || hi.Value == "" && !c.ours() {
		return
	}
	upper := []byte(hi.Value[:c.soundPrefix(hi.Value)])
	if len(upper) < len(hi.Value) || c.typ().Kind == column.Char {
		for len(upper) > 0 && upper[len(upper)-1] == 0xff {
			upper = upper[:len(upper)-1]
		}
		if len(upper) == 0 {
			return
		}
		upper[len(upper)-1]++
	}
	b.Max, b.HasMax = filter.Bytes(upper), true
}

// soundPrefix returns the length of the prefix of a string bound that can be trusted
// to compare in byte order.
func (c Column) soundPrefix(bound string) int {
	end := min(len(bound), maxBoundBytes)
	cutAt := func(i int) {
		if i >= 0 {
			end = min(end, i)
		}
	}
	switch {
	case c.javaBefore(javaMergesMaxima):
		// The first writer compared decoded UTF-16.
		cutAt(strings.IndexFunc(bound, func(r rune) bool { return r >= utf8.RuneSelf }))
	case c.Layout.Writer == meta.WriterJava:
		// Bytes that are not UTF-8 were replaced on their way through a Java string.
		cutAt(strings.Index(bound, "\uFFFD"))
	case c.Layout.Writer == meta.WriterCPP:
		cutAt(strings.IndexByte(bound, 0))
	}
	if c.typ().Kind == column.Char {
		// Writers disagree on whether bounds and values are padded.
		cutAt(strings.IndexFunc(bound, func(r rune) bool { return r <= ' ' }))
	}
	return end
}

func (c Column) setTimes(b *filter.Bounds, s *meta.TimestampStatistics) {
	const wholeMillisecond = 999_999
	loNanos, hiNanos := int32(0), int32(wholeMillisecond)
	if c.ours() && s.MinNanos > 0 && s.MinNanos <= wholeMillisecond+1 {
		loNanos = s.MinNanos - 1
	}
	if c.ours() && s.MaxNanos > 0 && s.MaxNanos <= wholeMillisecond+1 {
		hiNanos = s.MaxNanos - 1
	}
	loSeconds, loFraction := splitMillis(s.MinUTC.Value)
	hiSeconds, hiFraction := splitMillis(s.MaxUTC.Value)
	loSeconds, hiSeconds = loSeconds-c.slack(loSeconds), hiSeconds+c.slack(hiSeconds)
	b.HasMin, b.HasMax = s.MinUTC.Set, s.MaxUTC.Set
	if c.Layout.Hybrid() {
		const start = (gregorianStart + 2) * secondsPerDay
		b.HasMin, hiSeconds = b.HasMin && loSeconds >= start, max(hiSeconds, start)
	}
	b.Min, b.Max = filter.Time(loSeconds, loFraction+loNanos), filter.Time(hiSeconds, hiFraction+hiNanos)
}

func splitMillis(millis int64) (seconds int64, nanos int32) {
	seconds, rest := millis/1000, millis%1000
	if rest < 0 {
		seconds, rest = seconds-1, rest+1000
	}
	return seconds, int32(rest * 1e6)
}

// slack returns how many seconds a time near this one may lie from what its
// writer believed. The writer's zone rules may differ from ours, and writers
// disagree on fractions before 1970.
func (c Column) slack(seconds int64) int64 {
	local := c.typ().Kind == column.Timestamp && !isUTC(c.Footer.Timezone)
	switch {
	case local && seconds < secondsPerDay:
		return secondsPerDay + 60*60
	case local:
		return 2 * 60 * 60
	case seconds < 1 && !c.ours():
		return 2
	default:
		return 0
	}
}

func isUTC(zone string) bool {
	zone = strings.TrimPrefix(zone, "Etc/")
	return zone == "UTC" || zone == "GMT"
}

// Union returns the bounds of the rows of a and b together.
func Union(a, b filter.Bounds) filter.Bounds {
	if a.NoValues {
		a, b = b, a
	}
	a.NoNulls = a.NoNulls && b.NoNulls
	if b.NoValues {
		return a
	}
	a.HasMin, a.HasMax = a.HasMin && b.HasMin, a.HasMax && b.HasMax
	if b.Min.Compare(a.Min) < 0 {
		a.Min = b.Min
	}
	if b.Max.Compare(a.Max) > 0 {
		a.Max = b.Max
	}
	return a
}
