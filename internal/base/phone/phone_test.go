package phone

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

func mustPlan(t *testing.T, code int) *Plan {
	t.Helper()
	p, err := PlanOf(code)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func TestParse(t *testing.T) {
	for _, c := range []struct {
		home        int
		want, typed string
	}{
		{44, "+447700900123", "+447700900123|00447700900123|447700900123|07700900123|7700900123|+44 (0)7700 900123|0044 (0) 7700-900.123|" +
			"44 (0)7700 900123|(07700) 900 123|(+44) 07700 900123|tel:+44-7700-900123|'07700900123|\u202a+44\u00a07700\u2011900123\u202c"},
		{44, "+447700900123", "447,700,900,123|447700900123.0|＋４４７７００９００１２３"},
		{49, "+491701234567", "0170/1234567|491701234567.0"},
		{49, "", "0170 1234567/8|-1701234567|10.170.160.2|2026-03-02|1701234567,8"},
		{44, "+33612345678", "+33 6 12 34 56 78|0033612345678|33612345678|+33 (0)6.12.34.56.78"},
		{44, "+390612345678", "+39 06 1234 5678|+39 (0)6 1234 5678"},
		{44, "+442030000000", "020 3000 0000"},
		{44, "", "|999|*97|0123|VODAFONE|1234567|000012345678|234150000000001|+0123456789|+4477009001234567|7700900123x1|44+7700900123|2030000000|2026-03-02"},
		{39, "+390612345678", "06 1234 5678|0039 06 12345678|390612345678"},
		{34, "+34612345678", "612 345 678|34612345678|+34 (0)612345678"},
		{34, "", "0612345678"},
		{1, "+12125550123", "(212) 555-0123|1-212-555-0123|011 1 212 555 0123"},
		{1, "+16465550123", "646.555.0123"},
		{1, "+447700900123", "011 44 7700 900123|00447700900123"},
		{7, "+79161234567", "8 (916) 123-45-67|79161234567|810 7 916 1234567"},
		{36, "+36201234567", "06 20 123 4567|+36 06 20 123 4567"},
		{61, "+447700900123", "0011 44 7700 900123"},
	} {
		for typed := range strings.SplitSeq(c.typed, "|") {
			got := ""
			if n, ok := mustPlan(t, c.home).Parse(typed); ok {
				got = n.String()
			}
			if got != c.want {
				t.Errorf("in %d, %q is %q, want %q", c.home, typed, got, c.want)
			}
		}
	}
}

func TestSpellings(t *testing.T) {
	for _, c := range []struct {
		home        int
		own, shared string
	}{
		{44, "+447700900123 00447700900123 07700900123 7700900123 447700900123", ""},
		{44, "+33612345678 0033612345678 33612345678", ""},
		{44, "+442030000000 00442030000000 02030000000 442030000000", "2030000000"},
		{44, "+2030000000 002030000000", "2030000000"},
		{49, "+491701234567 00491701234567 01701234567 1701234567 491701234567", ""},
		{39, "+393471234567 00393471234567 3471234567 393471234567", "3471234567"},
		{34, "+34912345678 0034912345678 912345678 34912345678", ""},
		{1, "+12125550123 0012125550123 01112125550123 12125550123 2125550123 1112125550123", ""},
		{7, "+79161234567 0079161234567 81079161234567 89161234567 9161234567 79161234567", ""},
	} {
		p := mustPlan(t, c.home)
		n, _ := p.Parse(strings.Fields(c.own)[0])
		if own, shared := p.Spellings(n); strings.Join(own, " ") != c.own || strings.Join(shared, " ") != c.shared {
			t.Errorf("in %d, %s has %q and shares %q", c.home, n, own, shared)
		}
	}
}

// The rivals of a number are made from its own digits, as random ones would never meet it.
func TestNoSpellingIsAnothersToo(t *testing.T) {
	random, met := rand.New(rand.NewPCG(1, 2)), 0
	for _, home := range plans() {
		for range 60 {
			digits := fmt.Sprintf("%012d", random.Int64N(1e12))[random.IntN(6):]
			owners := map[string]Number{}
			for _, form := range []string{digits, "0" + digits, home.code + digits, home.trunk + digits, home.exit + digits} {
				abroad, ok := split(form)
				for _, n := range []Number{{home, form}, abroad} {
					if !ok && n == abroad || !n.valid() {
						continue
					}
					own, shared := home.Spellings(n)
					met += len(shared)
					for _, spelling := range slices.DeleteFunc(own, func(s string) bool { return slices.Contains(shared, s) }) {
						if other, taken := owners[spelling]; taken && other != n {
							t.Fatalf("in %s, %s matches %s, which is also %s", home.code, other, spelling, n)
						}
						owners[spelling] = n
					}
				}
			}
		}
	}
	if met < 100 {
		t.Errorf("only %d spellings were shared", met)
	}
}

func TestUnknownCode(t *testing.T) {
	if _, err := PlanOf(999); err == nil || len(plans()) < 200 {
		t.Errorf("got %v, with %d plans", err, len(plans()))
	}
}
