package querylog_test

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/orcsmith/orcsmith/internal/plan/querylog"
)

// summary lists each statement's columns, marked = for equality, < for range and & for join.
func summary(log string) string {
	var statements []string
	for uses := range querylog.Statements(log) {
		var columns []string
		for _, name := range slices.Sorted(maps.Keys(uses)) {
			for i, way := range []querylog.Ways{querylog.Equality, querylog.Range, querylog.Join} {
				if uses[name]&way != 0 {
					columns = append(columns, name+"=<&"[i:i+1])
				}
			}
		}
		statements = append(statements, strings.Join(columns, " "))
	}
	return strings.Join(statements, "; ")
}

var cases = map[string]string{
	"SELECT x = 1 FROM t WHERE A = 1 AND 2 < t.b OR c IN (1) ORDER BY d":            "a= b< c=",
	"select 1 from t where a between 1 and 2 and b like 'x%' and c>=?":              "a< b< c<",
	"select 1 from t where a <> 1 and b not in (1) and not c = 1 and d is null":     "",
	"select 1 from t where f(a) = 1 and b + 1 = 2 and c = g(d) and e = date '2026'": "c= e=",
	"select 1 from t join u on t.a = u.b join v using (c, d)":                       "a& b& c& d&",
	"select 1 from t where a in (select b from u where c = $1) and d = :name":       "a= c= d=",
	"with w as (select 1 from t where a = 1) select 1 from w where b = 2":           "a= b=",
	"select 1 from t where a = 1 union all select 1 from t where b = 2":             "a= b=",
	"select 1 from t where \"A b\" = 1 and `c` = 2 and [d e] = 3":                   "a b= c= d e=",
	"select 1 from t where a = 'x'' and b = 1; --' /* and c = 1 */ -- and d = 1":    "a=",
	"select 1 from t where a = 1\nselect 1 from t where b = 1":                      "a=; b=",
	"update t set a = 1 where b = 2; select 1 from t where c = 3":                   "c=",
	"10:00 LOG: user's query\n10:01 LOG: statement: SELECT * FROM t WHERE a = 1":    "a=",
	"-- old Mac\rselect 1 from t where\u00a0a = ‘b’ and “c” = 1":                    "a= c=",
	// Lines of a log, with no semicolons.
	"10:00 [main] select 1 from t where a = b\n10:01 [main] select 1 from t where c = 1":   "a& b&; c=",
	"select 1 from t where a = 1\nwith w as (select 1 from t where b = 1) select 1 from w": "a=; b=",
	// A statement that the log cut short.
	"select 1 from t where a in (1, 2, ...\nselect 1 from t where b = 1; select 1 from t where c = 1": "a= b=; c=",
	"select 1 from t where (a, b) = (1, 2) and c = -1 and d::text = 'x'":                              "c=",
}

func TestStatements(t *testing.T) {
	for log, want := range cases {
		if got := summary(log); got != want {
			t.Errorf("%q gave %q, want %q", log, got, want)
		}
	}
}

func FuzzStatements(f *testing.F) {
	for log := range cases {
		f.Add(log)
	}
	f.Fuzz(func(t *testing.T, log string) {
		for uses := range querylog.Statements(log) {
			for name, ways := range uses {
				if ways == 0 || name != strings.ToLower(name) {
					t.Errorf("column %q has the ways %b", name, ways)
				}
			}
		}
	})
}
