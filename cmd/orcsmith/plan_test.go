package main

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/orcsmith/orcsmith/sortplan"
)

func savePlanInput(t *testing.T, name, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(text), 0o666); err != nil {
		t.Fatal(err)
	}
	return path
}

// choicesIn returns the order and the filters in the JSON of plan or of rewrite.
func choicesIn(t *testing.T, output string) (order, filters []string) {
	t.Helper()
	var plan sortplan.Plan
	if err := json.Unmarshal([]byte(output), &plan); err != nil || len(plan.Sort) == 0 || plan.Sort[0] != plan.Key {
		t.Fatalf("want an order that starts with the key, got %s (%v)", output, err)
	}
	return plan.Sort, plan.Bloom
}

func TestPlanExplainsItself(t *testing.T) {
	dump := savePlanInput(t, "cdr.csv", strings.ReplaceAll(mustRun(t, "gen", "--rows", "3000"), ",", ";"))
	output := mustRun(t, "plan", dump, "--key", "msisdn")
	for _, want := range []string{"semicolons", "decimal(18,4)", "─ imsi", "Sort order", "Bloom filters", "in arrival order"} {
		if !strings.Contains(output, want) {
			t.Errorf("the output lacks %q:\n%s", want, output)
		}
	}
}

func TestRewriteFollowsThePlan(t *testing.T) {
	text := mustRun(t, "gen", "--rows", "2000")
	dump := savePlanInput(t, "cdr.csv", text)
	workload := savePlanInput(t, "log.sql", "SELECT * FROM cdr WHERE imsi = 1; SELECT * FROM cdr WHERE imsi = 2 AND duration IN (3)")
	planned := mustRun(t, "plan", dump, "--workload", workload, "--json")
	order, filters := choicesIn(t, planned)
	if order[0] != "imsi" || !slices.Equal(filters, []string{"imsi", "duration"}) {
		t.Errorf("the workload gave the order %v and the filters %v", order, filters)
	}
	for _, args := range [][]string{{dump, "--plan", savePlanInput(t, "plan.json", planned)}, {"-", "--workload", workload}} {
		result := runCLIWithInput(t, text, append([]string{"rewrite", "--to", filepath.Join(t.TempDir(), "t"), "--json"}, args...)...)
		if gotOrder, gotFilters := choicesIn(t, result.stdout); !slices.Equal(gotOrder, order) || !slices.Equal(gotFilters, filters) {
			t.Errorf("rewrite %v used %v and %v, and plan chose %v and %v", args, gotOrder, gotFilters, order, filters)
		}
	}
}

func TestBadPlans(t *testing.T) {
	dump := savePlanInput(t, "calls.csv", "caller,seconds\n1,2\n")
	for plan, message := range map[string]string{
		`{"key": "caler"}`:                      `"caller"`,
		`{"sort": ["caller", "secs"]}`:          `"secs"`,
		`{"key": "caller", "bloom": ["secs"]}`:  `"secs"`,
		"{\n\"key\": \"caller\",\n\"sort\": [,": "line 3",
	} {
		mustFail(t, 2, message, "rewrite", dump, "--to", filepath.Join(t.TempDir(), "t"), "--plan", savePlanInput(t, "plan.json", plan))
	}
	mustFail(t, 2, "no SELECT", "plan", dump, "--workload", dump)
}

func TestPlanAndRewriteAgreeOnWhatIsValid(t *testing.T) {
	dump := savePlanInput(t, "calls.csv", "caller,at\n1,2026-03-02 10:00:00\n2,2026-03-03 10:00:00\n")
	for flags, code := range map[string]int{
		"--partition-by none": exitDone, "--partition-by day(at)": exitDone, "--compression ZSTD": exitDone, "--timezone Asia/Tokyo": exitDone,
		"--timezone Local": exitUsage, "--timezone Mars/Olympus": exitUsage, "--compression rar": exitUsage, "--threads 0": exitUsage,
		"--partition-by week(at)": exitUsage, "--partition-by day(caller)": exitUsage, "--key caller --partition-by caller": exitUsage,
		"--key nobody": exitUsage, "--bloom nobody": exitUsage, "--encoding none": exitUsage,
	} {
		plan := runCLI(t, append([]string{"plan", dump, "-q"}, strings.Fields(flags)...)...)
		rewrite := runCLI(t, append([]string{"rewrite", dump, "-q", "--to", t.TempDir()}, strings.Fields(flags)...)...)
		planSays, _, _ := strings.Cut(plan.stderr, "\n")
		rewriteSays, _, _ := strings.Cut(rewrite.stderr, "\n")
		if plan.code != code || rewrite.code != code || planSays != rewriteSays {
			t.Errorf("%s: plan exits %d (%s) and rewrite %d (%s), want %d", flags, plan.code, planSays, rewrite.code, rewriteSays, code)
		}
	}
}
