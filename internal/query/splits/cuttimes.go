package splits

import (
	"cmp"
	"strings"

	"github.com/orcsmith/orcsmith/internal/base/fault"
	"github.com/orcsmith/orcsmith/internal/base/lazy"
	"github.com/orcsmith/orcsmith/internal/expr/syntax"
)

const nanoDigits = 9

// timeParts finds a time's date, hours and minutes, seconds, fraction and offset.
var timeParts = lazy.Regexp(`^([+-]?\d+-\d\d-\d\d)(?:[T ](\d\d:\d\d)(?::(\d\d)(?:\.(\d+))?)?(Z|[+-]\d\d:\d\d)?)?$`)

// testCutTimes returns the test of stored times that equals a test of those times cut to some
// digits. To an engine of microseconds, .000001 stands for all from .000001000 to .000001999.
func testCutTimes(n *syntax.Node, digits int) (*syntax.Node, error) {
	compare := func(op syntax.Op, time string) *syntax.Node {
		return &syntax.Node{Op: op, Column: n.Column, Values: []syntax.Literal{{Kind: syntax.Text, Text: time}}}
	}
	choices := make([]*syntax.Node, len(n.Values))
	for i, value := range n.Values {
		if value.Kind == syntax.Null {
			choices[i] = &syntax.Node{Op: syntax.Unknown}
			continue
		}
		parts := timeParts().FindStringSubmatch(value.Text)
		if parts == nil {
			return nil, fault.Usage("filter: compare column %q with a time such as 2026-03-02T10:00:00.5, not with %.60s", n.Column, value)
		}
		fraction := parts[4] + strings.Repeat("0", digits)
		cut := parts[1] + " " + cmp.Or(parts[2], "00:00") + ":" + cmp.Or(parts[3], "00") + "." + fraction[:digits]
		first, last := cut+"0"+parts[5], cut+strings.Repeat("9", nanoDigits-digits)+parts[5]
		atMost, atLeast := compare(syntax.LessOrEqual, last), compare(syntax.GreaterOrEqual, first)
		if strings.Trim(fraction[digits:], "0") != "" {
			atLeast = syntax.Negate(atMost) // The value lies between two of the engine's.
		}
		switch n.Op {
		case syntax.Less:
			choices[i] = syntax.Negate(atLeast)
		case syntax.LessOrEqual:
			choices[i] = atMost
		case syntax.Greater:
			choices[i] = syntax.Negate(atMost)
		case syntax.GreaterOrEqual:
			choices[i] = atLeast
		default:
			choices[i] = syntax.Combine(syntax.And, atLeast, atMost)
		}
	}
	return syntax.Combine(syntax.Or, choices...), nil
}
