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
	floor, verb := "", "matched"
	if r.AtLeast {
		floor, verb = "at least ", "can match"
	}
	text := fmt.Sprintf("%s%s of %s %s no row", floor, humanize.Comma(int64(r.Unmatched)), count(r.Listed, "listed value"), verb)
	if r.AtLeast && r.Unmatched == 0 {
		text = fmt.Sprintf("by the index, each of %s may match a row", count(r.Listed, "listed value"))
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
		if isDate := len(value) == 10 && value[4] == '-' && value[7] == '-'; !ok || isDate {
			return false
		}
		// Bare digits that are longer are rather those of a SIM or a handset.
		return strings.IndexAny(digits, "+0") == 0 && len(digits) >= 8 && len(digits) <= 17 || len(digits) >= 9 && len(digits) <= 13
	})
}

func count(n int, noun string) string {
	return humanize.Comma(int64(n)) + " " + english.PluralWord(n, noun, "")
}
