package phone

import (
	_ "embed"
	"strconv"
	"strings"
	"sync"

	"github.com/orcsmith/orcsmith/internal/base/fault"
)

// The Go port of libphonenumber takes milliseconds to parse its metadata whenever a program starts. These few facts are all that we need.
//
//go:embed plans.tsv
var planTable string

// Plan is how the numbers of one country code are written.
type Plan struct {
	code string
	// trunk comes before a national number, and exit before an international one. Either may be empty.
	trunk, exit string
	// starts has, by the length of a national number, the digits that it may start with.
	starts [maxDigits + 1][]string
}

var plans = sync.OnceValue(func() map[string]*Plan {
	byCode := map[string]*Plan{}
	for line := range strings.Lines(planTable) {
		if f := strings.Split(strings.TrimSpace(line), "\t"); len(f) == 4 {
			p := &Plan{code: f[0], trunk: f[1], exit: f[2]}
			for word := range strings.FieldsSeq(f[3]) {
				length, starts, _ := strings.Cut(word, ":")
				n, _ := strconv.Atoi(length) // The table is generated.
				p.starts[n] = strings.Split(starts, ",")
			}
			byCode[p.code] = p
		}
	}
	return byCode
})

// PlanOf returns the plan of a country code, such as 44.
func PlanOf(code int) (*Plan, error) {
	if p := plans()[strconv.Itoa(code)]; p != nil {
		return p, nil
	}
	return nil, fault.Usage("%d is no country's calling code: give the digits after the +, such as 44 for the UK or 1 for the US", code)
}

// split cuts an international number after its country code. No code starts another.
func split(digits string) (Number, bool) {
	for n := 1; n <= min(3, len(digits)); n++ {
		if p := plans()[digits[:n]]; p != nil {
			return Number{p, digits[n:]}, true
		}
	}
	return Number{}, false
}
