package sql_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/orcsmith/orcsmith/internal/layout"
	"github.com/orcsmith/orcsmith/internal/testing/columntest"
	"github.com/orcsmith/orcsmith/internal/testing/tabletest"
	"github.com/orcsmith/orcsmith/storage"
	"github.com/orcsmith/orcsmith/table"
)

var oneFile = tabletest.Sizes{File: 1000, Stripe: 1000, Group: 1000}

func smallLake(t testing.TB) lake {
	l := lake{}
	days, _ := layout.ParsePartitions("day(at)")
	l.add(t, "calls", layout.Definition{Key: "id", Partitions: days}, oneFile, columntest.Batch(t, "struct<id:bigint,who:bigint,at:timestamp,charge:decimal(9,4),code:char(4)>",
		"1|7|2026-01-31 23:59:59|0.1000|ab", "2|7|2026-02-01 00:00:00|0.2000|ab  ", "3|NULL|NULL|NULL|NULL", "4|8|2026-02-01 10:30:00|-0.0001|c"))
	l.add(t, "people", layout.Definition{Key: "who"}, oneFile, columntest.Batch(t, "struct<who:int,name:string>", "7|Ann", "9|Bo"))
	l.add(t, "huge", layout.Definition{}, oneFile, columntest.Batch(t, "struct<n:bigint,d:decimal(38,2),f:double>",
		"9223372036854775807|900000000000000000000000000000000000.01|1e308", "9223372036854775807|900000000000000000000000000000000000.01|1e308", "1|1.00|1"))
	return l
}

func TestAnswers(t *testing.T) {
	t.Parallel()
	l := smallLake(t)
	for text, want := range map[string]string{
		"SELECT sum(charge), avg(who), count(*), count(who), count(DISTINCT code) FROM calls": "0.2999|7.333333333333333|4|3|2",
		"SELECT count(*), sum(id), min(code) FROM calls WHERE id > 9":                         "0|NULL|NULL",
		"SELECT who FROM calls WHERE id > 9 GROUP BY who":                                     "",
		"SELECT sum(n) FROM huge":                                                                                           "18446744073709551615",
		"SELECT n * 1.0 + 1 FROM huge LIMIT 1":                                                                              "9223372036854775808.0",
		"SELECT CASE WHEN n < 5 THEN n * 2 END, COALESCE(n, n + 1) > 0 FROM huge":                                           "NULL|true NULL|true 2|true",
		"SELECT n + 1 FROM huge WHERE n < 5":                                                                                "2",
		"SELECT -7 % 3, 7 % 0, 7 / 2, 1 - -1, 2+3*4 -- done\nFROM /* a */ 'people' LIMIT 1;":                                "-1|NULL|3.5|2|14",
		"SELECT date_trunc('day', at) AS day, count(*) FROM calls GROUP BY day ORDER BY day DESC":                           "2026-02-01 00:00:00|2 2026-01-31 00:00:00|1 NULL|1",
		"SELECT day FROM calls GROUP BY day ORDER BY sum(charge) NULLS FIRST":                                               "NULL 2026-01-31 2026-02-01",
		"SELECT at + INTERVAL '1 month', day - INTERVAL 1 HOUR, date_trunc('week', day) FROM calls WHERE id = 1":            "2026-02-28 23:59:59|2026-01-30 23:00:00|2026-01-26",
		"SELECT * FROM people p LEFT JOIN people q USING (who) WHERE who = 9":                                               "9|Bo|Bo",
		"SELECT id, name FROM calls c LEFT JOIN people p ON p.who = c.who AND name <> 'Ann' ORDER BY -id LIMIT 3":           "4|NULL 3|NULL 2|NULL",
		"SELECT who, sum(id) AS id FROM calls GROUP BY who HAVING id > 3":                                                   "8|4",
		"SELECT NULL AS x, 'a' FROM people UNION ALL SELECT at, code FROM calls WHERE id = 2 ORDER BY x LIMIT 2":            "2026-02-01 00:00:00|ab NULL|a",
		"SELECT who FROM people UNION ALL SELECT who FROM calls LIMIT 2":                                                    "7 9",
		"SELECT id FROM calls -- old line ends\rWHERE id = 1":                                                               "1",
		"SELECT id FROM calls LIMIT 0":                                                                                      "",
		"SELECT DISTINCT 1 FROM calls WHERE 1 = 1 AND COALESCE(at, '2020-01-01') < DATE '2021-01-01' + INTERVAL '1' SECOND": "1",
	} {
		if got := strings.Join(l.rows(t, text, table.SQLOptions{}), " "); got != want {
			t.Errorf("%s\ngave %q, want %q", text, got, want)
		}
	}
}

func TestAnOverflowIsAnError(t *testing.T) {
	t.Parallel()
	l := smallLake(t)
	for _, value := range []string{
		"n + 1", "-2 - n", "n * n", "d + d", "d * 2", "d + 0.001", "sum(d)", "f * 10", "sum(f)", "DATE '2026-01-01' + n", "DATE '9999-12-01' + INTERVAL 1 MONTH", "COALESCE(d, 0.001)",
	} {
		if _, _, err := tabletest.Collect(l.run(t, "SELECT "+value+" FROM huge", table.SQLOptions{})); !errors.Is(err, table.ErrData) || !strings.Contains(err.Error(), "overflow") {
			t.Errorf("%s: got %v", value, err)
		}
	}
}

func TestMistakesAndUnsupportedSQLAreUsageErrors(t *testing.T) {
	t.Parallel()
	const python = "Python package"
	l := smallLake(t)
	for text, want := range map[string]string{
		"SELECT * FROM (SELECT * FROM calls)":                                    python,
		"SELECT id FROM calls WHERE who IN (SELECT who FROM people)":             python,
		"SELECT id FROM calls WHERE EXISTS (SELECT 1 FROM people)":               python,
		"WITH x AS (SELECT 1) SELECT * FROM x":                                   python,
		"SELECT sum(id) OVER (ORDER BY id) FROM calls":                           python,
		"SELECT upper(name) FROM people":                                         python,
		"SELECT CAST(id AS text) FROM calls":                                     python,
		"SELECT id::text FROM calls":                                             python,
		"SELECT name || 'x' FROM people":                                         python,
		"SELECT * FROM calls RIGHT JOIN people USING (who)":                      python,
		"SELECT * FROM calls c FULL OUTER JOIN people p ON c.who = p.who":        python,
		"SELECT * FROM calls, people":                                            python,
		"SELECT * FROM calls c JOIN people p ON c.who < p.who":                   python,
		"SELECT * FROM calls c LEFT JOIN people p ON c.who = p.who AND c.id > 1": python,
		"SELECT id FROM calls UNION SELECT who FROM people":                      python,
		"SELECT id FROM calls LIMIT 1 OFFSET 1":                                  python,
		"SELECT id FROM calls; SELECT 1":                                         python,
		"DELETE FROM calls":                                                      python,
		"SELECT id,\n  chrage FROM calls":                                        `line 2, character 3: unknown column "chrage"`,
		"SELECT who FROM calls c JOIN people p ON c.who = p.who":                 "write c.who or p.who",
		"SELECT * FROM calls JOIN calls USING (id)":                              "two tables go by the name",
		"SELECT x.id FROM calls c":                                               `no table goes by the name "x"`,
		"SELECT id, count(*) FROM calls":                                         "add it to GROUP BY",
		"SELECT id FROM calls WHERE count(*) > 1":                                "an aggregate goes in SELECT",
		"SELECT sum(name) FROM people":                                           "takes numbers",
		"SELECT at + 1 FROM calls":                                               "INTERVAL",
		"SELECT date_trunc('fortnight', at) FROM calls":                          "no unit",
		"SELECT id FROM calls WHERE id":                                          "a condition is needed",
		"SELECT id FROM calls WHERE at > 'soon'":                                 `"at" is timestamp`,
		"SELECT id FROM calls WHERE at = code":                                   "cannot be compared",
		"SELECT * FROM calls c JOIN people p ON c.id = p.name":                   "cannot join",
		"SELECT id FROM calls ORDER BY 2":                                        "no column 2",
		"SELECT DISTINCT who FROM calls ORDER BY id":                             "select id too",
		"SELECT id FROM calls UNION ALL SELECT * FROM people":                    "has 2 columns",
		"SELECT id FROM calls UNION ALL SELECT name FROM people":                 "no type in common",
		"SELECT id FROM lake/calls":                                              "single quotes",
		"SELECT id FROM calls /* WHERE id = 1":                                   "never closed",
		"SELECT * FROM calls OUTER JOIN people USING (who)":                      python,
		"SELECT at - at FROM calls":                                              "only dates",
		"SELECT id, FROM calls":                                                  "comma",
		"SELECT TOP 5 * FROM calls":                                              "LIMIT 5",
		"SELECT current_date FROM calls":                                         "write the time itself",
		"SELECT id * 2 AS twice FROM calls WHERE twice > 2":                      "take an alias",
		`SELECT who FROM people WHERE name = "Ann"`:                              "single quotes",
		"SELECT id" + strings.Repeat("+1", 999) + " AS a FROM calls GROUP BY a" + strings.Repeat("+a", 999): "too large",
		"SELECT id FROM nowhere":                                                    `no table "nowhere"`,
		"SELECT " + strings.Repeat("(", 500) + "1":                                  "nests",
		"SELECT " + strings.Repeat("(", 40) + "1" + strings.Repeat(" IS TRUE)", 40): "parts",
	} {
		if _, err := l.run(t, text, table.SQLOptions{}); !errors.Is(err, table.ErrUsage) || !strings.Contains(err.Error(), want) {
			t.Errorf("%.80s: got %v, want %q", text, err, want)
		}
	}
}

func FuzzNoStatementPanics(f *testing.F) {
	l, _ := randomLake(f, rand.New(rand.NewPCG(1, 1)))
	w := &writer{dice: dice{rand.New(rand.NewPCG(2, 2))}}
	for range 30 {
		text, _ := w.statement()
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		result, err := l.run(t, text, table.SQLOptions{Limit: 1000})
		if err == nil {
			_, err = result.Explain()
		}
		if _, _, err = tabletest.Collect(result, err); err != nil && !errors.Is(err, table.ErrUsage) && !errors.Is(err, table.ErrData) {
			t.Fatal(err)
		}
	})
}

func TestTheTwoPassesThroughAnHourStayApart(t *testing.T) {
	t.Parallel()
	l := lake{}
	for name, zone := range map[string]string{"london": "Europe/London", "tokyo": "Asia/Tokyo"} {
		store := storage.NewMemory()
		const rows = "id,at\n1,2026-10-25T00:45:00Z\n2,2026-10-25T01:15:00Z\n3,2026-10-25T01:45:00Z\n"
		_, err := table.Rewrite(t.Context(), store, []string{"-"}, table.RewriteOptions{Key: "id", PartitionBy: "day(at)", Timezone: zone, Input: table.InputOptions{Stdin: strings.NewReader(rows)}})
		tabletest.Check(t, err)
		l[name] = tabletest.Open(t, store)
	}
	for text, want := range map[string]string{
		"SELECT date_trunc('hour', at), count(*) FROM london GROUP BY 1 ORDER BY 1":                  "2026-10-25 00:00:00|1 2026-10-25 01:00:00|2",
		"SELECT date_trunc('day', at), count(DISTINCT at), min(at), max(at) FROM london GROUP BY 1":  "2026-10-24 23:00:00|3|2026-10-25 00:45:00|2026-10-25 01:45:00",
		"SELECT at + INTERVAL 30 MINUTE, at + INTERVAL 1 DAY FROM london WHERE id = 1":               "2026-10-25 01:15:00|2026-10-26 01:45:00",
		"SELECT at + INTERVAL 0 DAY FROM london WHERE id = 2":                                        "2026-10-25 01:15:00",
		"SELECT id FROM tokyo WHERE at < day + INTERVAL 10 HOUR":                                     "1",
		"SELECT id FROM tokyo WHERE at < CASE WHEN id > 0 THEN TIMESTAMP '2026-10-25 10:00' END":     "1",
		"SELECT l.id, t.id FROM london l JOIN tokyo t ON t.at = l.at ORDER BY l.at DESC":             "3|3 2|2 1|1",
		"SELECT at FROM london WHERE id = 2 UNION ALL SELECT at FROM tokyo WHERE id <> 2 ORDER BY 1": "2026-10-25 00:45:00 2026-10-25 01:15:00 2026-10-25 01:45:00",
		"SELECT id FROM london WHERE at > TIMESTAMP '2026-10-25 00:00:00Z' + INTERVAL 1 HOUR":        "2 3",
	} {
		if got := strings.Join(l.rows(t, text, table.SQLOptions{UTC: true}), " "); got != want {
			t.Errorf("%s\ngave %q, want %q", text, got, want)
		}
	}
}

// chainLake has three tables of many small stripes, each of which names rows of the next.
func chainLake(t *testing.T) lake {
	l := lake{}
	for _, name := range []string{"a", "b", "c"} {
		var rows []string
		for i := range 20_000 {
			rows = append(rows, fmt.Sprintf("%d|%d|2026-03-%02d 10:00:00|text of row %d", i, 19_999-i, 1+i/1000, i))
		}
		l.add(t, name, layout.Definition{Key: "id", Sort: []string{"id"}}, tabletest.Sizes{File: 5000, Stripe: 500, Group: 100},
			columntest.Batch(t, "struct<id:bigint,next:bigint,at:timestamp,note:string>", rows...))
	}
	return l
}

func TestConditionsAndJoinKeysPruneEveryTable(t *testing.T) {
	t.Parallel()
	const chain = "SELECT count(*), min(a.note), min(b.note), min(c.note) FROM a JOIN b ON b.id = a.next JOIN c ON c.id = b.next WHERE "
	l := chainLake(t)
	for where, want := range map[string]string{"a.id = 5 + 2": "1", "b.id IN (3, 4)": "2", "c.id BETWEEN 10 AND 19": "10", "date_trunc('day', c.at) = '2026-03-04'": "1000"} {
		rows, stats, err := tabletest.Collect(l.run(t, chain+where, table.SQLOptions{}))
		if tabletest.Check(t, err); !strings.HasPrefix(rows[0], want+"|") {
			t.Errorf("%s: got %v", where, rows)
		}
		for _, read := range stats.Tables {
			if read.StripesRead > 2 {
				t.Errorf("%s: %+v", where, stats.Tables)
			}
		}
	}
	result, err := l.run(t, "SELECT id, count(*) FROM a WHERE id < 1000 GROUP BY id", table.SQLOptions{})
	tabletest.Check(t, err)
	plan, err := result.Explain()
	if tabletest.Check(t, err); !strings.Contains(plan, "38 of 40 stripes, by id") || !strings.Contains(plan, "streams") || result.Stats().Tables[0].StripesRead > 0 {
		t.Errorf("the plan is\n%s", plan)
	}
}

func TestALongChainOfJoinsRunsEachOnce(t *testing.T) {
	t.Parallel()
	l, text := chainLake(t), "SELECT count(*), max(j39.id) FROM a"
	for i := range 40 {
		text += fmt.Sprintf(" LEFT JOIN b j%d ON j%[1]d.id = a.next", i)
	}
	// Were each join to run the one before it twice, this would never end.
	columntest.EqualRows(t, l.rows(t, text+" WHERE a.note LIKE '%999'", table.SQLOptions{}), []string{"20|19000"})
}

func TestAHotKeyDoesNotOutlastItsContext(t *testing.T) {
	t.Parallel()
	l := lake{}
	l.add(t, "t", layout.Definition{}, oneFile, tabletest.Ints("k,n", 1000, func(i int64) []int64 { return []int64{0, i} }))
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	result, err := l["t"].Join(ctx, l["t"], table.JoinOn{Left: "k"}, table.Query{})
	tabletest.Check(t, err)
	batches := 0
	for _, err = range result.Batches() {
		batches++
		cancel()
	}
	if batches > 2 || !errors.Is(err, context.Canceled) {
		t.Errorf("%d batches came, and then %v", batches, err)
	}
}

func TestLongTextIsComputedInSmallBatches(t *testing.T) {
	t.Parallel()
	l, long := lake{}, strings.Repeat("x", 1<<20)
	l.add(t, "t", layout.Definition{}, oneFile, tabletest.Ints("n", 100, func(i int64) []int64 { return []int64{i} }))
	result, err := l.run(t, "SELECT CASE WHEN n > 0 THEN '"+long+"' ELSE 'short' END FROM t", table.SQLOptions{})
	tabletest.Check(t, err)
	rows := 0
	for b, err := range result.Batches() {
		if tabletest.Check(t, err); b.Len > 16 {
			t.Fatalf("a batch has %d rows of a megabyte", b.Len)
		}
		rows += b.Len
	}
	if rows != 100 {
		t.Errorf("got %d rows", rows)
	}
}

func TestJoinsAndGroupsSpillButAGroupOnTheKeyDoesNot(t *testing.T) {
	t.Parallel()
	l, unusable := chainLake(t), filepath.Join(t.TempDir(), "file")
	tabletest.Check(t, os.WriteFile(unusable, nil, 0o600))
	for text, spills := range map[string]bool{
		"SELECT a.id, b.note FROM a LEFT JOIN b ON b.note = a.note AND b.id > 5": true,
		"SELECT note, count(*), max(at) FROM a GROUP BY note":                    true,
		"SELECT count(DISTINCT note), sum(DISTINCT next) FROM a":                 true,
		"SELECT id, count(*), max(at) FROM a GROUP BY id":                        false,
	} {
		small := table.SQLOptions{Resources: table.Resources{Memory: 1 << 20, SpillDir: t.TempDir()}}
		columntest.EqualRows(t, tabletest.Sorted(l.rows(t, text, small)), tabletest.Sorted(l.rows(t, text, table.SQLOptions{})))
		small.SpillDir = unusable
		if _, _, err := tabletest.Collect(l.run(t, text, small)); (err != nil) != spills || spills && !strings.Contains(err.Error(), "--spill-dir") {
			t.Errorf("%s: without a spill folder, got %v", text, err)
		}
	}
}

func TestRowsOfAnyTypeAreGroupedAndSpilled(t *testing.T) {
	t.Parallel()
	for seed := range uint64(20) {
		rng, l := rand.New(rand.NewPCG(seed, 24)), lake{}
		rows := columntest.RandomBatch(rng, columntest.RandomSchema(rng, 4, true), 3000)
		l.add(t, "once", layout.Definition{}, oneFile, rows)
		l.add(t, "twice", layout.Definition{}, oneFile, rows, rows)
		got := l.rows(t, "SELECT DISTINCT * FROM twice", table.SQLOptions{Resources: table.Resources{Memory: 64 << 10, SpillDir: t.TempDir()}})
		distinct := map[string]bool{}
		for _, row := range l.rows(t, "SELECT * FROM once", table.SQLOptions{}) {
			distinct[negativeZero.ReplaceAllString(row, "0$1")] = true
		}
		for _, row := range got {
			if row = negativeZero.ReplaceAllString(row, "0$1"); !distinct[row] {
				t.Fatalf("seed %d: %s is wrong, or came twice", seed, row)
			}
			delete(distinct, row)
		}
		if len(distinct) > 0 {
			t.Fatalf("seed %d: %d rows are missing", seed, len(distinct))
		}
	}
}

var negativeZero = regexp.MustCompile(`-0([|,\]}:]|$)`)
