package valuelist

import (
	"fmt"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"github.com/orcsmith/orcsmith/internal/base/phone"
	"github.com/orcsmith/orcsmith/table"
)

// Describe says how many values of a list matched nothing. Scope, unless empty, follows
// the word row, and says which rows were looked at: "of snapshot 3".
func Describe(r table.ListReport, scope string) string {
	listed := count(r.Listed, "listed value")
	var text string
	switch {
	case r.Unmatched > 0 && r.AtLeast:
		text = fmt.Sprintf("at least %s of %s can match no row", humanize.Comma(int64(r.Unmatched)), listed)
	case r.Unmatched > 0:
		text = fmt.Sprintf("%s of %s matched no row", humanize.Comma(int64(r.Unmatched)), listed)
	case r.AtLeast:
		text = listed + ", 0 ruled out by the index: each may match a row"
	default:
		text = listed + ", 0 unmatched: each is in a row"
	}
	if scope != "" {
		text += " " + scope
	}
	separator := ": "
	for _, example := range r.Examples {
		text, separator = fmt.Sprintf("%s%s%.60q", text, separator, example), ", "
	}
	if r.Unmatched > len(r.Examples) {
		text += ", ..."
	}
	return text
}

// LookLikeNumbers reports whether any value could be a phone number, which a country code would find in other spellings.
func LookLikeNumbers(values []string) bool {
	return slices.ContainsFunc(values, func(value string) bool {
		digits, ok := phone.Strip(value)
		if !ok {
			return false
		}
		// Bare digits that are longer are rather those of a SIM or a handset.
		return strings.IndexAny(digits, "+0") == 0 && len(digits) >= 8 && len(digits) <= 17 || len(digits) >= 9 && len(digits) <= 13
	})
}

func count(n int, noun string) string {
	return humanize.Comma(int64(n)) + " " + english.PluralWord(n, noun, "")
}
