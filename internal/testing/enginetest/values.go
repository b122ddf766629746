package enginetest

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/value/sortkey"
	"github.com/orcsmith/orcsmith/internal/value/widen"
)

const (
	poolSize   = 120
	timeLayout = "2006-01-02 15:04:05.999999999"
)

// filler adds rows to an empty vector.
type filler func(rng *rand.Rand, v *column.Vector, rows int)

// speller returns the text of value n of a pool. The odd values come first.
type speller func(rng *rand.Rand, t *column.Type, n int) string

var (
	oddFloats = []string{"NaN", "Infinity", "-Infinity", "0", "-0", "0.1", "-2.5", "1e-30", "3e38", "16777216"}
	oddTexts  = []string{
		"", " ", "it's", `say "hi"`, "100%", "100% sure", "a_b", "a!b", `back\slash`, "Al", "Al ", "al", "NULL", "007",
		"é", "Zoë", "東京", "\uff21", "\U0001f4de", strings.Repeat("long", 300),
	}
	oddDates = []string{"0001-01-01", "1000-03-01", "1500-02-28", "1582-10-04", "1582-10-15", "1899-12-31", "1969-12-31", "1970-01-01", "9999-12-31"}
	// ORC's readers disagree on a time before 1970 whose fraction is under a millisecond, and none can hold
	// one in the last second of 1969, so there are none of those.
	oddTimes = []string{
		"1700-01-01 00:00:00", "1899-12-31 23:59:59.999999999", "1969-12-31 23:59:58.5", "1969-07-20 20:17:40.123456789",
		"1970-01-01 00:00:00", "1970-01-01 00:00:00.000000001", "2015-01-01 00:00:00", "2026-03-02 10:00:00.000001",
		"2026-03-02 10:00:00.000001001", "2026-03-02 10:00:00.000001999", "2026-03-02 23:59:59.999999999", "2200-01-01 00:00:00",
	}
	oddFarTimes = []string{"0001-01-02 00:00:00", "1500-02-28 12:00:00.25", "1582-10-04 23:59:59", "1582-10-15 00:00:00", "9999-12-30 23:59:59.999999"}
)

func usual(rng *rand.Rand, t *column.Type, n int) string {
	oddOr := func(odd []string, other string) string {
		if n < len(odd) {
			return odd[n]
		}
		return other
	}
	switch t.Kind {
	case column.Boolean:
		return strconv.FormatBool(n%2 == 0)
	case column.TinyInt, column.SmallInt, column.Int, column.BigInt:
		bits := 8 << (t.Kind - column.TinyInt)
		limit := int64(math.MaxInt64) >> (64 - bits)
		return oddOr([]string{"0", "-1", fmt.Sprint(limit), fmt.Sprint(^limit)}, fmt.Sprint(int64(rng.Uint64())>>(64-bits+rng.IntN(bits-4))))
	case column.Float, column.Double:
		digits := map[column.Kind]int{column.Float: 5, column.Double: 15}[t.Kind]
		return oddOr(oddFloats, strconv.FormatFloat(rng.NormFloat64()*math.Pow10(rng.IntN(9)-3), 'g', digits, 64))
	case column.Decimal:
		greatest := strings.Repeat("9", t.Precision-t.Scale) + "." + strings.Repeat("9", t.Scale)
		other := []string{"", "-"}[n%2] + randomText(rng, "0123456789", 1+rng.IntN(t.Precision-t.Scale)) + "." + randomText(rng, "0123456789", t.Scale)
		return oddOr([]string{"0", "1.5", "100", greatest, "-" + greatest}, other)
	case column.Binary:
		return oddOr([]string{"", "00", "ff", "ff00", "80", "27"}, randomText(rng, "0123456789abcdef", 2+2*rng.IntN(8)))
	case column.Date:
		return oddOr(oddDates, time.Unix(rng.Int64N(4e9)-1e9, 0).UTC().Format(time.DateOnly))
	case column.Timestamp, column.Instant:
		return oddOr(oddTimes, time.Unix(rng.Int64N(3e9)-1e9, []int64{0, 1e6 * rng.Int64N(1e3), 1e6 + rng.Int64N(999e6)}[n%3]).UTC().Format(timeLayout))
	default:
		return fitted(t, oddOr(oddTexts, randomText(rng, "abcd", 1+rng.IntN(16))))
	}
}

// farTimes are whole microseconds, of which many are out of the reach of 64 bits of nanoseconds.
func farTimes(rng *rand.Rand, _ *column.Type, n int) string {
	if n < len(oddFarTimes) {
		return oddFarTimes[n]
	}
	return time.Date(1600+rng.IntN(2000), 1, 1, 0, 0, rng.IntN(3e7), 1e6+1e3*rng.IntN(999e3), time.UTC).Format(timeLayout)
}

func quarters(_ *rand.Rand, _ *column.Type, n int) string {
	return fmt.Sprint(float64(n-poolSize/2) / 4)
}

func randomText(rng *rand.Rand, alphabet string, length int) string {
	text := make([]byte, length)
	for i := range text {
		text[i] = alphabet[rng.IntN(len(alphabet))]
	}
	return string(text)
}

// fitted cuts text to the type's length, and pads it for a char.
func fitted(t *column.Type, text string) string {
	if t.Length > 0 && utf8.RuneCountInString(text) > t.Length {
		return string([]rune(text)[:t.Length])
	}
	if t.Kind == column.Char {
		return text + strings.Repeat(" ", t.Length-utf8.RuneCountInString(text))
	}
	return text
}

func mustParse(v *column.Vector, text string) {
	if err := widen.ParseValue(v, text); err != nil {
		panic(err)
	}
}

// pooled draws from a window that moves through a sorted pool, so that stripes and
// row groups differ in their bounds. Long stretches have no nulls, a few, or nothing else.
func pooled(spell speller) filler {
	const stretch, window = 15_000, poolSize / 10
	return func(rng *rand.Rand, v *column.Vector, rows int) {
		pool := column.NewVector(v.Type)
		for n := range poolSize {
			appendValue(rng, pool, spell, n)
		}
		order := make([]int32, poolSize)
		for i := range order {
			order[i] = int32(i)
		}
		if !v.Type.Nested() {
			order = new(sortkey.Sorter).Sort(nil, poolSize, []sortkey.Column{{Vector: pool}})
		}
		pool.AppendNulls(1)
		picks, start, nulls := make([]int32, rows), rng.IntN(poolSize), 0.0
		startsNull := rng.IntN(8) == 0 && rows > stretch
		for i := range picks {
			if i%stretch == 0 {
				nulls = []float64{0, 0.05}[rng.IntN(2)]
			}
			picks[i] = order[(start+i*poolSize/rows+rng.IntN(window))%poolSize]
			if rng.Float64() < nulls || startsNull && i < stretch {
				picks[i] = poolSize
			}
		}
		v.AppendRows(pool, picks)
	}
}

func appendValue(rng *rand.Rand, v *column.Vector, spell speller, n int) {
	if !v.Type.Nested() {
		mustParse(v, spell(rng, v.Type, n))
		return
	}
	members := 1
	if v.Type.Layout() == column.LayoutList {
		if members = n % 4; v.Len == 0 {
			v.Offsets = append(v.Offsets, 0)
		}
		v.Offsets = append(v.Offsets, int32(v.Children[0].Len+members))
	}
	for c, child := range v.Children {
		for m := range members {
			switch {
			case v.Type.Kind == column.Map && c == 0: // keys are distinct, and never null
				mustParse(child, oddTexts[(n+m)%len(oddTexts)])
			case rng.IntN(6) == 0:
				child.AppendNulls(1)
			default:
				appendValue(rng, child, spell, (n+m)%poolSize)
			}
		}
	}
	v.Extend(1)
}

// scattered gives numbers or text that hardly repeat, and that only a filter or a lookup index can find.
func scattered(rng *rand.Rand, v *column.Vector, rows int) {
	for range rows {
		switch n := rng.Int64N(1e9); {
		case n%50 == 0:
			v.AppendNulls(1)
		case v.Type.Kind == column.BigInt:
			v.AppendInt(n)
		default:
			v.AppendBytes(strconv.AppendInt([]byte("n-"), n, 36))
		}
	}
}

// clockChanges gives the text of times around London's changes of 2026, as only text can hold both a
// second pass and a skipped time. Most are on one day, which so has large files.
func clockChanges(rng *rand.Rand, v *column.Vector, rows int) {
	for i := range rows {
		// The time of day goes from 00:00 to 03:00, and the clocks change from 01:00 to 02:00.
		minute := i * 180 / rows
		clock := fmt.Sprintf("%02d:%02d:00%s", minute/60, minute%60, []string{"", "", ".000000001", ".999999999"}[rng.IntN(4)])
		switch share := rng.IntN(100); {
		case share == 0:
			v.AppendNulls(1)
		case share < 5:
			v.AppendBytes([]byte("2026-10-24 23:59:59.999999999"))
		case share < 15:
			v.AppendBytes([]byte("2026-03-29 " + clock))
		case share < 55 && minute/60 == 1:
			v.AppendBytes([]byte("2026-10-25 " + clock + "Z"))
		default:
			v.AppendBytes([]byte("2026-10-25 " + clock))
		}
	}
}

func regions(rng *rand.Rand, v *column.Vector, rows int) {
	odd := []string{"a/b=c: 50%", "it's Zoë + 東京"}
	for range rows {
		switch n := rng.IntN(30); {
		case n < len(odd):
			v.AppendBytes([]byte(odd[n]))
		case n == len(odd):
			v.AppendNulls(1)
		default:
			v.AppendBytes([]byte("north"))
		}
	}
}
