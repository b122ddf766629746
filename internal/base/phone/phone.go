// Package phone reads telephone numbers as people type them, and spells them as records hold them.
package phone

import (
	"slices"
	"strings"
)

// Shorter numbers are short codes and extensions. E.164 allows no longer ones.
const minDigits, maxDigits = 7, 15

// Number is one subscriber's number, however it was spelled. It is comparable.
type Number struct {
	plan     *Plan
	national string
}

// String returns the number as E.164 writes it.
func (n Number) String() string { return "+" + n.plan.code + n.national }

func (n Number) hasLength() bool {
	length := len(n.plan.code) + len(n.national)
	return length >= minDigits && length <= maxDigits
}

func (n Number) valid() bool {
	begins := func(start string) bool { return strings.HasPrefix(n.national, start) }
	return n.hasLength() && !begins("00") && slices.ContainsFunc(n.plan.starts[len(n.national)], begins)
}

// Parse reads a number as someone in the plan's country would write it. It fails
// for text that is no number, and for digits that could be either of two.
func (p *Plan) Parse(text string) (Number, bool) {
	digits, ok := Strip(text)
	if !ok {
		return Number{}, false
	}
	optionalZero := strings.Contains(strings.ReplaceAll(text, " ", ""), "(0)")
	if rest, ok := strings.CutPrefix(digits, "+"); ok {
		// The plus leaves no doubt, so the number may be of a range that is newer than the plans.
		n, ok := international(rest, optionalZero)
		return n, ok && n.hasLength()
	}
	for _, exit := range []string{p.exit, "00"} {
		if rest, ok := strings.CutPrefix(digits, exit); ok && exit != "" {
			if n, ok := international(rest, optionalZero); ok && n.valid() {
				return n, true
			}
		}
	}
	found := p.readings(digits, true)
	if at := slices.IndexFunc(found, func(n Number) bool { return n.plan == p && p.isDialled(n, digits) }); at >= 0 {
		// Bare digits may as well start with the country's own code, as 39... does in Italy.
		rival, ok := split(digits)
		return found[at], !ok || rival.plan != p || rival == found[at] || !rival.valid()
	}
	if len(found) == 1 {
		return found[0], true
	}
	if n, ok := international(digits, optionalZero); ok && len(found) == 0 && optionalZero {
		return n, n.valid()
	}
	return Number{}, false
}

// isDialled reports whether digits are how a national number is written at home. North America leaves out its trunk prefix.
func (p *Plan) isDialled(n Number, digits string) bool {
	return digits == p.trunk+n.national || p.code == "1" && digits == n.national
}

// international reads the digits after a plus, and drops a trunk prefix that was left in: +44 (0)20.
func international(digits string, optionalZero bool) (Number, bool) {
	n, ok := split(digits)
	if !ok {
		return n, false
	}
	trunk := n.plan.trunk
	if optionalZero {
		trunk = "0"
	}
	// In Italy the zero is a part of the number.
	if rest, ok := strings.CutPrefix(n.national, trunk); ok && trunk != "" && !n.valid() {
		if short := (Number{n.plan, rest}); optionalZero || short.valid() {
			return short, true
		}
	}
	return n, true
}

// readings returns every number that digits without a plus could stand for. With
// lostZeros they may have passed through a number, which drops those at the start.
func (p *Plan) readings(digits string, lostZeros bool) (found []Number) {
	add := func(n Number, ok bool) {
		if ok && !slices.Contains(found, n) && n.valid() {
			found = append(found, n)
		}
	}
	abroad := func(form, exit string) {
		if rest, ok := strings.CutPrefix(form, exit); ok && exit != "" {
			add(split(rest))
		}
	}
	national := func(form string) {
		rest, ok := strings.CutPrefix(form, p.trunk)
		add(Number{p, rest}, ok)
	}
	// An exchange takes its international prefix for nothing else.
	if abroad(digits, p.exit); len(found) > 0 {
		return found
	}
	if digits[0] == '0' {
		abroad(digits, "00")
		national(digits)
		return found
	}
	add(split(digits))
	// Where lengths vary as in Germany, nearly every 49... could be a 049... too. It is taken for +49.
	withOwnCode := len(found) > 0 && found[0].plan == p
	national(digits)
	add(Number{p, digits}, !withOwnCode || p.isDialled(Number{p, digits}, digits))
	if lostZeros && !withOwnCode {
		national("0" + digits)
		abroad("0"+digits, p.exit)
		abroad("00"+digits, p.exit)
	}
	return found
}

// Spellings returns the ways in which records of the plan's country write a number, some with their zeros lost.
// Each of the shared ones is also a spelling of another subscriber's number. One that is
// in both results is the number's own as text, but shared as a number: Italy has both 347... and 0347....
func (p *Plan) Spellings(n Number) (own, shared []string) {
	full := n.String()
	forms := []string{"00" + full[1:], p.exit + full[1:]}
	if n.plan == p {
		forms = append(forms, p.trunk+n.national, n.national)
	}
	for _, form := range forms {
		forms = append(forms, strings.TrimLeft(form, "0"))
	}
	isAnothers := func(form string, lostZeros bool) bool {
		return slices.ContainsFunc(p.readings(form, lostZeros), func(other Number) bool { return other != n })
	}
	own = append(make([]string, 0, 5), full)
	for i, form := range forms {
		switch {
		case form == "" || slices.Contains(forms[:i], form):
		case !isAnothers(form, true):
			own = append(own, form)
		case n.plan == p && p.isDialled(n, form) && !isAnothers(form, false):
			own, shared = append(own, form), append(shared, form)
		default:
			shared = append(shared, form)
		}
	}
	return own, shared
}
