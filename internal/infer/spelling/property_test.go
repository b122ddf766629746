package spelling

import (
	"fmt"
	"math/big"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/orcsmith/orcsmith/column"
)

var layouts = []string{
	time.DateOnly, time.DateTime, "2006/01/02 15:04", "02.01.2006 15:04:05", "01/02/2006", "20060102150405",
	"2006-01-02T15:04:05.000Z", "2006-01-02 15:04:05.999999999", "2006-01-02T15:04:05+05:30",
}

// randomColumn returns values of one kind, at times with strays and typing errors. Numbers
// may come from a small range, so that two spellings of one number meet.
func randomColumn(rng *rand.Rand) []string {
	limit, scale, layout := int64(1)<<(1+rng.IntN(62)), 1+rng.IntN(6), layouts[rng.IntN(len(layouts))]
	integer := func() int64 { return rng.Int64N(limit) - limit/8 }
	decimal := func() string { return big.NewRat(integer(), 100).FloatString(scale) }
	kinds := []func() string{
		func() string { return fmt.Sprint(integer()) },
		decimal,
		func() string { return strings.Replace(decimal(), ".", ",", 1) },
		func() string { return strconv.FormatFloat(float64(integer())/100, 'f', -1, 64) },
		func() string { return big.NewRat(rng.Int64N(4), 2).FloatString(rng.IntN(3)) },
		func() string { return time.Unix(rng.Int64N(4e9), rng.Int64N(3)*5e6).UTC().Format(layout) },
		func() string { return strconv.FormatBool(rng.IntN(2) == 0) },
		func() string {
			return []string{"NULL", "-0", "+1", "01", ".5", "0.5", "1.", "NaN", "TRUE", "x"}[rng.IntN(10)]
		},
	}
	usual, isClean := kinds[rng.IntN(len(kinds)-1)], rng.IntN(2) == 0
	values := make([]string, 1+rng.IntN(20))
	for i := range values {
		if values[i] = usual(); isClean || rng.IntN(8) > 0 {
			continue
		}
		if at := rng.IntN(len(values[i])); rng.IntN(2) == 0 {
			values[i] = values[i][:at] + string("0069-.:/"[rng.IntN(8)]) + values[i][at+1:]
		} else {
			values[i] = kinds[rng.IntN(len(kinds))]()
		}
	}
	return values
}

// rulesFor returns the rules under which values with this evidence are converted.
func rulesFor(t *testing.T, e Evidence) Rules {
	t.Helper()
	note, err := ParseNote((&Note{Evidence: e}).String())
	if err != nil || note.Evidence != e {
		t.Fatalf("the note of %+v came back as %+v, %v", e, note, err)
	}
	rules, err := note.Rules()
	if err != nil {
		t.Fatal(err)
	}
	rules.MonthFirst = e.MonthFirst()
	return rules
}

// conclusion is all that callers learn from evidence.
func conclusion(e Evidence) string {
	return fmt.Sprint(e.Types(), e.IsEmpty(), e.InDoubt(), e.IsTime() && e.MonthFirst())
}

func TestEvidenceDependsOnNeitherOrderNorSplit(t *testing.T) {
	for seed := range uint64(5000) {
		rng := rand.New(rand.NewPCG(seed, 1))
		values := randomColumn(rng)
		want := conclusion(evidenceOf(values))
		rng.Shuffle(len(values), func(i, j int) { values[i], values[j] = values[j], values[i] })
		var merged Evidence
		for part := range slices.Chunk(values, 1+rng.IntN(len(values))) {
			merged.Merge(evidenceOf(part))
		}
		if got := conclusion(merged); got != want {
			t.Fatalf("seed %d: %q gave %s, and in another order %s", seed, values, got, want)
		}
	}
}

func TestInferredTypesTakeEveryValueAndMergeNoNumbers(t *testing.T) {
	kinds := map[column.Kind]bool{}
	for seed := range uint64(5000) {
		values := randomColumn(rand.New(rand.NewPCG(seed, 2)))
		e := evidenceOf(values)
		rules := rulesFor(t, e)
		for _, typ := range e.Types() {
			kinds[typ.Kind] = true
			spelledAs := map[string]string{}
			for _, text := range values {
				got := read(rules, typ, text)
				if got == refused || typ == StringType && got != text {
					t.Fatalf("seed %d: %q as %s is %s", seed, text, typ, got)
				}
				number, isNumber := new(big.Rat).SetString(got)
				if !isNumber || typ == StringType {
					continue
				}
				want, _ := new(big.Rat).SetString(strings.Replace(text, ",", ".", 1))
				if earlier, ok := spelledAs[got]; want == nil || number.Cmp(want) != 0 || ok && earlier != text {
					t.Fatalf("seed %d: %q as %s is %s; so far that was %q", seed, text, typ, got, earlier)
				}
				spelledAs[got] = text
			}
		}
	}
	if len(kinds) != 7 {
		t.Errorf("only these kinds were inferred: %v", kinds)
	}
}

// A column may turn into text at any time, so the fast loops may take a value only if its text
// can be rebuilt, and only if it would not have changed the type.
func TestFastLoopsKeepTheSpelling(t *testing.T) {
	taken := map[column.Kind]int{}
	for seed := range uint64(5000) {
		values := randomColumn(rand.New(rand.NewPCG(seed, 3)))
		seen := values[:(len(values)+1)/2]
		e := evidenceOf(seen)
		var examples [][]byte
		for _, text := range seen {
			if text != "NULL" && text != "-" {
				examples = append(examples, []byte(text))
			}
		}
		notation := ChooseNotation(&e, examples, &Rules{})
		if notation.Kind == 0 {
			continue
		}
		// One wrong digit in each place gives the near misses, such as hour 24.
		for at := range len(seen[0]) {
			values = append(values, seen[0][:at]+string("0269"[(seed+uint64(at))%4])+seen[0][at+1:])
		}
		for _, text := range values {
			v := column.NewVector(notation.Type())
			if notation.AppendRun(v, append([]byte(text), make([]byte, Slack)...), []Span{{Len: int32(len(text))}}, &e) == 0 {
				continue
			}
			v.Extend(1)
			taken[notation.Kind]++
			after := e
			after.Add([]byte(text), &Rules{})
			rebuilt, slow := string(notation.AppendText(nil, v, 0)), read(rulesFor(t, e), v.Type, text)
			if rebuilt != text || string(v.Format(nil, 0)) != slow || conclusion(after) != conclusion(e) {
				t.Fatalf("seed %d: %+v took %q as %s, not %s, and rebuilt %q; %s became %s", seed, notation, text, v.Format(nil, 0), slow, rebuilt, conclusion(e), conclusion(after))
			}
		}
	}
	if len(taken) != 6 {
		t.Errorf("only these loops ran: %v", taken)
	}
}

func TestDatesAgreeWithTheStandardLibrary(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 4))
	for range 50_000 {
		year := []int{rng.IntN(9999) + 1, 100 * (rng.IntN(99) + 1)}[rng.IntN(2)]
		text := fmt.Sprintf("%04d-%02d-%02d %02d:%02d:%02d", year, rng.IntN(14), rng.IntN(33), rng.IntN(25), rng.IntN(61), rng.IntN(61))
		want, err := time.Parse(time.DateTime, text)
		v := column.NewVector(timestampType)
		if ok := (&Rules{}).Append(v, []byte(text)); ok != (err == nil) || ok && v.Ints[0] != want.Unix() {
			t.Fatalf("%s gave %v, want %v, %v", text, v.Ints, want, err)
		}
	}
}
