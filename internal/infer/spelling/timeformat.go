package spelling

import (
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/orcsmith/orcsmith/internal/base/lazy"
)

const (
	// A two-digit year below pivotYear is in this century, as POSIX has it.
	pivotYear = 69
	// excelEpoch is the serial number of 1970-01-01. Serials before March 1900
	// count a leap day that never was.
	excelEpoch, firstExcelSerial = 25569, 61
)

var epochScales = map[string]int{
	"epoch": 0, "epoch_s": 0, "epoch_seconds": 0, "unix": 0, "%s": 0,
	"epoch_ms": 3, "epoch_millis": 3, "unix_ms": 3, "epoch_us": 6, "epoch_micros": 6, "epoch_ns": 9, "epoch_nanos": 9,
}

// Other notations are rewritten as patterns of letters.
var (
	fromStrftime = strings.NewReplacer("%Y", "yyyy", "%y", "yy", "%m", "MM", "%-m", "M", "%d", "dd", "%-d", "d", "%e", "d",
		"%H", "HH", "%-H", "H", "%I", "hh", "%M", "mm", "%S", "ss", "%f", "S", "%p", "a", "%b", "MMM", "%B", "MMM", "%a", "E", "%A", "E",
		"%z", "X", "%:z", "X", "%Z", "X", "%F", "yyyy-MM-dd", "%T", "HH:mm:ss", "Z", "X")
	fromGo = strings.NewReplacer("2006", "yyyy", "January", "MMM", "Jan", "MMM", "Monday", "E", "Mon", "E", "Z07:00", "X", "Z0700", "X",
		"-07:00", "X", "-0700", "X", ".000000000", ".S", ".000000", ".S", ".000", ".S", "01", "MM", "02", "dd", "_2", "d", "15", "HH",
		"03", "hh", "04", "mm", "05", "ss", "06", "yy", "PM", "a", "1", "M", "2", "d", "3", "h")
	fromSQL = strings.NewReplacer("HH24", "HH", "HH12", "hh", "MI", "mm", "MON", "MMM", ":MM", ":mm", ":SS", ":ss", "MISS", "mmss",
		"mmSS", "mmss", "HHMMSS", "HHmmss", "Y", "y", "D", "d")
)

// formatPart is a run of one pattern letter, or else a literal byte.
type formatPart struct {
	letter, literal byte
	count           int
}

// TimeFormat is a user's description of how times are written.
type TimeFormat struct {
	text  string
	parts []formatPart
	// order has the pattern's letters, once each.
	order string
	// scale is the number of digits after the second in an epoch number.
	scale int
}

// ParseTimeFormat takes a pattern in the notation of Java, strftime, SQL or Go,
// one of epoch, epoch_ms, epoch_us and epoch_ns, or excel for serial days.
func ParseTimeFormat(text string) (*TimeFormat, error) {
	if scale, ok := epochScales[strings.ReplaceAll(text, "-", "_")]; ok || text == "excel" {
		return &TimeFormat{text: text, scale: scale}, nil
	}
	f, pattern := &TimeFormat{text: text}, asLetters(text)
	if !f.compile(pattern) || !f.has("y") || !f.has("M") || !f.has("d") {
		return nil, fmt.Errorf("%q is not a time format: write a year, month and day like dd/MM/yyyy HH:mm:ss or %%d/%%m/%%Y, "+
			"or one of epoch, epoch_ms, epoch_us, epoch_ns and excel", text)
	}
	return f, nil
}

// asLetters rewrites a format in Java's notation. Text in single quotes stays as it is.
func asLetters(text string) string {
	// The parts of even number are outside the quotes.
	parts := strings.Split(text, "'")
	var outside string
	for i := 0; i < len(parts); i += 2 {
		outside += parts[i] + " "
	}
	notation := fromSQL
	if strings.Contains(outside, "%") {
		notation = fromStrftime
	} else if strings.Contains(outside, "06") {
		notation = fromGo
	}
	for i := 0; i < len(parts); i += 2 {
		parts[i] = notation.Replace(parts[i])
	}
	return strings.Join(parts, "'")
}

func (f *TimeFormat) compile(pattern string) bool {
	quoted, doubled := false, false
	for i := range len(pattern) {
		c, last := pattern[i], len(f.parts)-1
		switch isLetter := (c|0x20)-'a' < 26; {
		case c == '\'' && i > 0 && pattern[i-1] == c && !doubled:
			// Two quotes stand for one.
			f.parts, quoted, doubled = append(f.parts, formatPart{literal: c}), !quoted, true
			continue
		case c == '\'':
			quoted = !quoted
		case quoted || !isLetter || c == 'T':
			f.parts = append(f.parts, formatPart{literal: c})
		case last >= 0 && f.parts[last].letter == c:
			f.parts[last].count++
		case !strings.Contains("yMdHhmsSaEXxZz", string(c)) || f.has(string(c)):
			return false
		default:
			f.parts, f.order = append(f.parts, formatPart{letter: c, count: 1}), f.order+string(c)
		}
		doubled = false
	}
	return !quoted
}

func (f *TimeFormat) has(letters string) bool { return strings.ContainsAny(f.order, letters) }

func (f *TimeFormat) String() string { return f.text }

// IsNumber reports whether times are written as a count of seconds or days.
func (f *TimeFormat) IsNumber() bool { return len(f.parts) == 0 }

// PerSecond returns how many units of an epoch number make a second, and 0 for any other format.
func (f *TimeFormat) PerSecond() int64 {
	if !f.IsNumber() || f.text == "excel" {
		return 0
	}
	return int64(math.Pow10(f.scale))
}

// HasClock reports whether the format has a time of day.
func (f *TimeFormat) HasClock() bool { return f.IsNumber() || f.has("Hh") }

// Resembles reports whether text is meant as a time in this format, even if it
// is one like 30 February.
func (f *TimeFormat) Resembles(text []byte) bool {
	c, ok := f.scan(text)
	return ok && c.year >= 1900 && c.year <= lastLikelyYear && c.month <= 12 && c.day <= 31
}

// ruledOut returns the order of day and month that the format excludes. A format with its year first
// excludes neither.
func (f *TimeFormat) ruledOut() traits {
	switch {
	case f == nil:
		return 0
	case strings.HasPrefix(f.order, "dM"):
		return notMonthFirst
	case strings.HasPrefix(f.order, "Md"):
		return notDayFirst
	}
	return 0
}

// scan reads text in the format. It does not check ranges.
func (f *TimeFormat) scan(text []byte) (c civil, ok bool) {
	if f.IsNumber() {
		return f.scanNumber(text)
	}
	r := cursor{rest: text}
	c.hasClock = f.HasClock()
	for i, p := range f.parts {
		// A number may be short only where something other than a number follows.
		fewest := 1
		if i+1 < len(f.parts) && f.parts[i+1].letter != 0 || i > 0 && f.parts[i-1].letter != 0 {
			fewest = min(2, p.count)
		}
		r.part(&c, p, fewest)
	}
	return c, r.done()
}

func (r *cursor) part(c *civil, p formatPart, fewest int) {
	switch p.letter {
	case 0:
		r.expect(p.literal)
	case 'y':
		if p.count != 2 {
			c.year = r.number(4, 4)
		} else if c.year = 1900 + r.number(2, 2); c.year < 1900+pivotYear {
			c.year += 100
		}
	case 'M':
		if p.count > 2 {
			c.month = r.monthName()
		} else {
			c.month = r.number(fewest, 2)
		}
	case 'd':
		r.accept(' ')
		c.day = r.number(fewest, 2)
	case 'H', 'h':
		c.hour = r.number(fewest, 2)
	case 'm':
		c.minute = r.number(fewest, 2)
	case 's':
		c.second = r.number(fewest, 2)
	case 'S':
		c.nanos = r.nanos()
	case 'a':
		r.failed = !r.meridiem(c) || r.failed
	case 'E':
		for (r.peek()|0x20)-'a' < 26 {
			r.rest = r.rest[1:]
		}
	default:
		r.offset(c)
	}
}

func (f *TimeFormat) scanNumber(text []byte) (civil, bool) {
	var n number
	if !n.scan(text) {
		return civil{}, false
	}
	if f.text == "excel" {
		// A serial is a rounded fraction of a day, which is good to the millisecond.
		serial, ok := n.float(64)
		millis := math.Round((serial - excelEpoch) * secondsPerDay * 1000)
		return civilOf(time.UnixMilli(int64(millis))), ok && serial >= firstExcelSerial && serial < 3e6
	}
	if len(n.whole) > shortDigits+1 || n.exponentForm != 0 {
		return civil{}, false
	}
	// Seconds and nanoseconds are read apart, as together they can exceed 64 bits.
	var buf [48]byte
	cut := max(0, len(n.whole)-f.scale)
	part := number{whole: append(buf[:0], n.whole[cut:]...), fraction: n.fraction, exponent: -f.scale}
	nanos, ok := part.unscaled(nanoDigits, nanoDigits)
	seconds, sign := int64(digitsValue(n.whole[:cut])), int64(1)
	if n.sign == '-' {
		sign = -1
	}
	c := civilOf(time.Unix(sign*seconds, sign*int64(nanos.Lo)))
	c.hasOffset = true
	return c, ok && cut <= 12
}

func civilOf(t time.Time) civil {
	t = t.UTC()
	year, month, day := t.Date()
	hour, minute, second := t.Clock()
	return civil{year: year, month: int(month), day: day, hour: hour, minute: minute, second: second, nanos: t.Nanosecond(), hasClock: true}
}

var yearLastTime = lazy.Regexp(`^\d+(\D)\d+\D\d{4}(?:(\D+)\d+:\d\d(:\d\d)?([.,]\d+)?( ?[AaPp][Mm])?( ?)(.*))?$`)

// Pattern returns the format of a date with its year last, given the letters of
// its first and second numbers.
func Pattern(example, first, second string) string {
	match := yearLastTime().FindStringSubmatch(example)
	if match == nil {
		return first + "/" + second + "/yyyy"
	}
	pattern := first + match[1] + second + match[1] + "yyyy"
	for i, part := range []string{match[2] + "HH:mm", ":ss", match[4][:min(1, len(match[4]))] + "S", strings.TrimRight(match[5], "AaPpMm") + "a", " ", "X"} {
		if match[i+2] != "" {
			pattern += part
		}
	}
	return pattern
}
