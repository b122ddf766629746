package phone

import (
	"net/netip"
	"strings"
	"unicode"

	"golang.org/x/text/width"

	"github.com/orcsmith/orcsmith/internal/base/lazy"
)

// asQuantity matches a number that a program has printed as a quantity: 447,700,900,123 or 447700900123.0.
var asQuantity = lazy.Regexp(`^([1-9]\d{0,2}(?:,\d{3})+|[1-9]\d{6,})(?:\.0+)?$`)

// Strip returns text without the punctuation that people put in a number. It keeps a leading plus.
// It fails if there is anything else, or too few digits for a subscriber.
func Strip(text string) (string, bool) {
	text = width.Fold.String(strings.TrimPrefix(text, "tel:"))
	if strings.ContainsAny(text, ",.") {
		if parts := asQuantity().FindStringSubmatch(text); parts != nil {
			text = strings.ReplaceAll(parts[1], ",", "")
		} else if _, err := netip.ParseAddr(text); err == nil {
			return "", false
		}
	}
	if isDate := len(text) == 10 && text[4] == '-' && text[7] == '-' && text[0] != '0'; isDate || strings.HasPrefix(text, "-") {
		return "", false
	}
	kept := make([]byte, 0, len(text))
	for _, c := range text {
		switch {
		case c >= '0' && c <= '9', c == '+' && len(kept) == 0:
			kept = append(kept, byte(c))
		case c == '\'' && len(kept) == 0: // keeps it text in a spreadsheet
		case c == '/' && len(kept) <= 7: // after an area code; later it starts a second number
		case !strings.ContainsRune(" .-()[]", c) && !unicode.In(c, unicode.Zs, unicode.Pd, unicode.Cf):
			return "", false
		}
	}
	return string(kept), len(kept) >= 5
}
