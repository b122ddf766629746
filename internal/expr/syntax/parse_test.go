package syntax

import (
	"errors"
	"strings"
	"testing"

	"github.com/orcsmith/orcsmith/internal/base/fault"
)

func TestParse(t *testing.T) {
	for sql, want := range map[string]string{
		" ":                                "TRUE",
		"a=1 or b<-2 and not c>=.5":        "a = 1 OR b < -2 AND NOT c >= .5",
		"(a=1 or b=2) and c is not null":   "(a = 1 OR b = 2) AND NOT c IS NULL",
		"a not between 1 and 2 and b <> 3": "NOT (a >= 1 AND a <= 2) AND NOT b = 3",
		"5 < `a``b` AND \"in\" == 'x''y'":  "\"a`b\" > 5 AND \"in\" = 'x''y'",
		`id.orig_h = left."a b"`:           `"id.orig_h" = "left.a b"`,
		"date > date '2026-03-02'":         "date > TIMESTAMP '2026-03-02'",
		"4g_bytes in (x'0A', null, true)":  `"4g_bytes" IN (X'0a', NULL, TRUE)`,
		"größe not like 'a%' escape '!'":   "NOT größe LIKE 'a%' ESCAPE '!'",
	} {
		if e, err := Parse(sql); err != nil || e.String() != want {
			t.Errorf("%s: got %s, %v; want %s", sql, e, err, want)
		}
	}
}

func TestParseErrors(t *testing.T) {
	for sql, want := range map[string]string{
		"a = ":                        "character 5: expected a value, found the end",
		"é = 'x":                      "character 5: the quote ' is never closed",
		"a = 1 b = 2":                 `expected AND, OR or the end, found "b"`,
		"a = 2026-03-02":              `found "-03"`,
		"(a = 1":                      "expected ), found the end",
		"a IN (1, north)":             "single quotes",
		"a IN (1,)":                   "expected a value",
		"'a' = 'b'":                   "both values",
		"lower(a) = 'x'":              "functions such as lower()",
		"a ~ 1":                       "expected a comparison",
		strings.Repeat("(", 1e6):      "200 deep",
		strings.Repeat("NOT ", 1_000): "200 deep",
	} {
		if _, err := Parse(sql); !errors.Is(err, fault.ErrUsage) || !strings.Contains(err.Error(), want) {
			t.Errorf("%.20s: got %v, want a usage error with %q", sql, err, want)
		}
	}
}
