package phone

import (
	_ "embed"
	"regexp"
	"strconv"
	"strings"
	"sync"

	"github.com/orcsmith/orcsmith/internal/base/fault"
	"github.com/orcsmith/orcsmith/internal/base/lazy"
)

// The Go port of libphonenumber parses all its metadata whenever a program starts. This is the little that we need of it.
//
//go:embed plans.tsv
var planTable string

// Plan is how the numbers of one country code are written.
type Plan struct {
	code string
	// trunk comes before a national number, and exit before an international one. Either may be empty.
	trunk, exit string
	pattern     func() *regexp.Regexp
}

var plans = sync.OnceValue(func() map[string]*Plan {
	byCode := map[string]*Plan{}
	for line := range strings.Lines(planTable) {
		if f := strings.Split(strings.TrimSpace(line), "\t"); len(f) == 4 {
			byCode[f[0]] = &Plan{f[0], f[1], f[2], lazy.Regexp("^(?:" + f[3] + ")$")}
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
