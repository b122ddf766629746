package spelling

import (
	"bytes"
	"math/bits"

	"github.com/orcsmith/orcsmith/column"
)

// traits are facts about at least one value of a column.
type traits uint32

const (
	hasValue traits = 1 << iota
	notBoolean
	notNumber
	notTime

	hasFinite
	hasNonFinite
	hasPoint
	hasComma
	hasClearComma // one that cannot set off thousands
	hasBareMark   // .5
	hasZeroWhole  // 0.5
	hasNegativeZero
	hasExponent
	hasPlainNumber
	notDouble

	hasClock
	notDayFirst
	notMonthFirst
	orderMatters

	onlyText = hasValue | notBoolean | notNumber | notTime
)

const (
	// idDigits is the length from which a number may be an id, such as the epoch
	// and sequence number 1700000000.10, and so must print as it came.
	idDigits = 9
	maxScale = 63
)

var (
	booleanType   = &column.Type{Kind: column.Boolean}
	bigintType    = &column.Type{Kind: column.BigInt}
	doubleType    = &column.Type{Kind: column.Double}
	dateType      = &column.Type{Kind: column.Date}
	timestampType = &column.Type{Kind: column.Timestamp}
	// StringType is the type of text.
	StringType = &column.Type{Kind: column.String}
)

// Evidence is what some values of a column have in common. The zero value has seen none.
type Evidence struct {
	Traits traits `json:"traits,omitempty"`
	// Scales has bit n set if some number has n digits after its decimal mark. Reach has it set if some
	// number would have n after dropping trailing zeros. Two spellings of one number, such as 1.1 and
	// 1.10, can occur only if the two share a bit.
	Scales uint64 `json:"scales,omitempty"`
	Reach  uint64 `json:"reach,omitempty"`
	// Digits is the largest number of digits before a decimal mark.
	Digits int `json:"digits,omitempty"`
}

// Text is the evidence of a column that can only be text.
var Text = Evidence{Traits: onlyText}

func (e *Evidence) has(t traits) bool { return e.Traits&t == t }

// IsEmpty reports whether there has been nothing but spellings of null.
func (e *Evidence) IsEmpty() bool { return !e.has(hasValue) }

// IsText reports whether the column is text whatever follows.
func (e *Evidence) IsText() bool { return e.has(onlyText) }

// Merge adds the values that another has seen.
func (e *Evidence) Merge(o Evidence) {
	e.Traits, e.Scales, e.Reach, e.Digits = e.Traits|o.Traits, e.Scales|o.Scales, e.Reach|o.Reach, max(e.Digits, o.Digits)
	e.normalise()
}

// normalise rules out the types that a combination of traits forbids. Once only text is left, it drops all detail.
func (e *Evidence) normalise() {
	if e.Scales&e.Reach != 0 || e.has(hasPoint|hasComma) || e.has(hasBareMark|hasZeroWhole) {
		e.Traits |= notNumber
	}
	if e.has(notDayFirst | notMonthFirst) {
		e.Traits |= notTime
	}
	if e.IsText() {
		*e = Text
	}
}

// AddString adds a JSON string, which may be a time but is never a number or null.
func (e *Evidence) AddString(text []byte, r *Rules) {
	if _, ok := nonFinite(text); ok {
		e.Add(text, r)
		return
	}
	e.Traits |= hasValue | notBoolean | notNumber
	e.addTime(text, r)
	e.normalise()
}

// Add adds a value that is not null.
func (e *Evidence) Add(text []byte, r *Rules) {
	if r.IsNullWord(text) {
		return
	}
	e.Traits |= hasValue
	if !e.has(notBoolean) && !bytes.EqualFold(text, []byte("true")) && !bytes.EqualFold(text, []byte("false")) {
		e.Traits |= notBoolean
	}
	if !e.has(notNumber) {
		e.addNumber(text, r)
	}
	if !e.has(notTime) {
		e.addTime(text, r)
	}
	e.normalise()
}

func (e *Evidence) addNumber(text []byte, r *Rules) {
	var n number
	if !n.scan(text) {
		if _, ok := nonFinite(text); ok {
			e.Traits |= hasNonFinite
		} else {
			e.Traits |= notNumber
		}
		return
	}
	if n.hasIDSpelling() || n.mark != 0 && r.Mark != 0 && n.mark != r.Mark {
		e.Traits |= notNumber
		return
	}
	whole, scale := n.size()
	e.Traits |= hasFinite | n.markTraits(r)
	e.Digits = max(e.Digits, 1, min(whole, column.MaxPrecision+1))
	if n.sign == '-' && whole+scale == 0 {
		e.Traits |= hasNegativeZero
	}
	if isLong := whole > doubleDigits && n.mark == 0 && n.exponentForm == 0; !e.has(notDouble) && (isLong || !n.roundTrips(64)) {
		e.Traits |= notDouble
	}
	if whole > shortDigits && n.mark == 0 && n.exponentForm == 0 {
		if _, ok := n.integer(64); !ok {
			e.Traits |= notNumber
		}
	}
	if n.exponentForm != 0 {
		e.Traits |= hasExponent
		e.Scales |= 1 << min(scale, maxScale)
		return
	}
	e.Traits |= hasPlainNumber
	written := min(len(n.fraction), maxScale)
	e.Scales |= 1 << written
	e.Reach |= 1<<written - 1<<min(scale, written)
}

func (n *number) markTraits(r *Rules) (t traits) {
	switch {
	case n.mark == 0:
		return 0
	case n.mark == '.':
		t = hasPoint
	case r.Mark == ',' || !n.mayBeGrouped():
		t = hasComma | hasClearComma
	default:
		t = hasComma
	}
	if len(n.whole) == 0 {
		return t | hasBareMark
	}
	if n.whole[0] == '0' {
		return t | hasZeroWhole
	}
	return t
}

func (e *Evidence) addTime(text []byte, r *Rules) {
	c, ok := r.scanTime(text)
	dayFirst, other := ok && c.valid(), c.swapped()
	monthFirst := ok && c.unordered && other.valid()
	switch {
	case !dayFirst && !monthFirst:
		e.Traits |= notTime
	case !c.unordered:
	case !dayFirst:
		e.Traits |= notDayFirst
	case !monthFirst:
		e.Traits |= notMonthFirst
	case c.day != c.month:
		e.Traits |= orderMatters
	}
	if c.hasClock {
		e.Traits |= hasClock
	}
}

// IsTime reports whether every value is a time, in one order of day and month.
func (e *Evidence) IsTime() bool { return e.has(hasValue) && !e.has(notTime) }

// IsOnlyTime reports whether the values are times that cannot be numbers or booleans instead.
func (e *Evidence) IsOnlyTime() bool { return e.IsTime() && e.has(notNumber|notBoolean) }

// InDoubt reports whether the values are times that read both day first and month first.
func (e *Evidence) InDoubt() bool {
	return e.IsTime() && e.has(orderMatters) && e.Traits&(notDayFirst|notMonthFirst) == 0
}

// MonthFirst reports whether a date has shown that months come before days.
func (e *Evidence) MonthFirst() bool { return e.has(notDayFirst) }

// Types returns the types that keep the values apart, best first. The last is string.
func (e *Evidence) Types() []*column.Type {
	switch {
	case e.IsEmpty():
	case !e.has(notBoolean):
		return []*column.Type{booleanType, StringType}
	case e.IsTime() && e.has(hasClock):
		return []*column.Type{timestampType, StringType}
	case e.IsTime():
		return []*column.Type{dateType, StringType}
	case !e.has(notNumber) && e.has(hasFinite) && (!e.has(hasComma) || e.has(hasClearComma)):
		return append(e.numberTypes(), StringType)
	}
	return []*column.Type{StringType}
}

func (e *Evidence) scale() int { return bits.Len64(e.Scales) - 1 }

func (e *Evidence) numberTypes() []*column.Type {
	var exact, double []*column.Type
	if !e.has(notDouble) {
		double = append(double, doubleType)
	}
	isWhole := e.Scales == 1 && !e.has(hasExponent)
	switch scale := e.scale(); {
	case e.Traits&(hasNonFinite|hasNegativeZero) != 0, e.Digits+scale > column.MaxPrecision:
	case isWhole:
		exact = append(exact, bigintType)
	default:
		exact = append(exact, decimalType(e.Digits, scale))
	}
	oneScale := bits.OnesCount64(e.Scales) == 1
	switch {
	case e.Scales == 1 && (e.has(hasExponent|hasPlainNumber) || e.has(hasNegativeZero) && !e.has(hasNonFinite)):
		// Among whole numbers, 4.47E+11 is what a spreadsheet left of an id.
		return nil
	case e.Digits >= idDigits && !oneScale && !e.has(hasExponent) && (e.Reach != 0 || e.has(notDouble)):
		return nil
	case !e.has(hasExponent) && (oneScale || e.Reach > 1):
		return append(exact, double...)
	default:
		return append(double, exact...)
	}
}

func decimalType(whole, scale int) *column.Type {
	if whole+scale > shortDigits {
		return &column.Type{Kind: column.Decimal, Precision: column.MaxPrecision, Scale: scale}
	}
	return &column.Type{Kind: column.Decimal, Precision: shortDigits, Scale: scale}
}
