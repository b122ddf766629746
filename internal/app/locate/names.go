package locate

import (
	"strings"

	"github.com/orcsmith/orcsmith/table"
)

// ParseOrder reads one level of an order: a column, then perhaps asc or desc.
func ParseOrder(level string) table.Order {
	at := strings.LastIndexAny(level, " :")
	if direction := strings.ToLower(level[at+1:]); at > 0 && (direction == "asc" || direction == "desc") {
		return table.Order{Column: Unquote(strings.TrimSpace(level[:at])), Descending: direction == "desc"}
	}
	return table.Order{Column: level}
}

// Unquote undoes CSV quoting, so that one query's output can be another's list.
func Unquote(text string) string {
	if len(text) < 2 || text[0] != '"' || text[len(text)-1] != '"' {
		return text
	}
	return strings.ReplaceAll(text[1:len(text)-1], `""`, `"`)
}
