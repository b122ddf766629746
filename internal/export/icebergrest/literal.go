package icebergrest

import (
	"encoding/hex"
	"encoding/json"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/orcsmith/orcsmith/column"
)

// Iceberg's spellings of times in JSON.
const (
	timestampLayout = "2006-01-02T15:04:05.999999"
	instantLayout   = timestampLayout + "-07:00"
)

const secondsPerDay = 24 * 60 * 60

var plainDecimal = regexp.MustCompile(`^-?[0-9]{1,38}(?:\.([0-9]+))?$`)

// literals returns a test's values as a filter tree takes them, if their meaning is certain.
func literals(t *column.Type, kind string, node map[string]any) (values []any, known bool) {
	given := []any{node["value"]}
	if kind == "in" {
		given, _ = node["values"].([]any)
	}
	for _, value := range given {
		if value = literal(t, value); value == nil {
			return nil, false
		}
		values = append(values, value)
	}
	return values, len(values) > 0
}

// literal returns nil for a value that is not exactly one of the type. pyiceberg sends
// literals as the user wrote them, and would round such a value by rules of its own.
func literal(t *column.Type, value any) any {
	text, quoted := value.(string)
	if number, ok := value.(json.Number); ok {
		text = number.String()
	}
	switch t.Kind {
	case column.Boolean:
		if _, ok := value.(bool); ok {
			return value
		}
	case column.TinyInt, column.SmallInt, column.Int, column.BigInt:
		// pyiceberg reads a quoted integer by way of a double.
		if n, err := strconv.ParseInt(text, 10, 64); err == nil && (!quoted || math.Abs(float64(n)) < 1<<53) {
			return strconv.FormatInt(n, 10)
		}
	case column.Float, column.Double:
		return floatLiteral(text, t.Kind)
	case column.Decimal:
		if parts := plainDecimal.FindStringSubmatch(text); parts != nil && len(parts[1]) <= t.Scale {
			return text
		}
	case column.String, column.Varchar: // Not char, on whose padding readers differ.
		// A reader shows bytes that are not UTF-8 as the replacement character.
		if quoted && !strings.ContainsRune(text, utf8.RuneError) {
			return text
		}
	case column.Binary:
		if data, err := hex.DecodeString(text); quoted && err == nil {
			return data
		}
	case column.Date, column.Timestamp, column.Instant:
		return timeLiteral(text, quoted, t.Kind)
	}
	return nil
}

func floatLiteral(text string, kind column.Kind) any {
	f, err := strconv.ParseFloat(text, 64)
	if kind == column.Float {
		f = float64(float32(f))
	}
	if err != nil || math.IsNaN(f) || math.IsInf(f, 0) {
		return nil
	}
	return strconv.FormatFloat(f, 'g', -1, 64)
}

// timeLiteral takes ISO 8601 or, unquoted, a count of days or microseconds from 1970.
func timeLiteral(text string, quoted bool, kind column.Kind) any {
	given, wanted := timestampLayout, timestampLayout
	switch kind {
	case column.Date:
		given, wanted = time.DateOnly, time.DateOnly
	case column.Instant:
		given = time.RFC3339
	}
	at, err := time.Parse(given, text)
	if !quoted && kind == column.Date {
		var days int64
		days, err = strconv.ParseInt(text, 10, 32)
		at = time.Unix(days*secondsPerDay, 0)
	} else if !quoted {
		var micros int64
		micros, err = strconv.ParseInt(text, 10, 64)
		at = time.UnixMicro(micros)
	}
	if at = at.UTC(); err != nil || at.Nanosecond()%1000 != 0 || at.Year() < 1 || at.Year() > 9999 {
		return nil
	}
	return at.Format(wanted)
}
