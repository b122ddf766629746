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
