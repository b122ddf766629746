package bench

import (
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"testing"
)

func operatorConfig(t *testing.T, generators ...string) Config {
	c := smallest(t)
	c.Suites, c.Generators, c.OperatorRows = []string{operatorSuite}, generators, 2000
	return c
}

func TestOperatorsSuiteAsksEachGeneratorsQuestions(t *testing.T) {
	c := operatorConfig(t, generatorNames()...)
	if err := runAlone(t, c); err != nil {
		t.Fatal(err)
	}
	saved, err := loadResults(c.Out)
	if err != nil {
		t.Fatal(err)
	}
	asked := group(saved.Measurements).where(func(m *measurement) bool { return m.Case != sizeCase })
	// Only the voice records have a callee.
	if want := 3 * (2*len(operatorQueries) - 1); len(asked) != want {
		t.Errorf("got %d measurements, want %d", len(asked), want)
	}
	for _, m := range asked {
		if m.median(tableRows) < 1 || m.median(getCount) < 1 {
			t.Errorf("%+v found no row, or made no request", m)
		}
	}
	wantInReport(t, readReport(t, c.Out), "| "+eitherQuery+" |", "| lookup layout |", "lookup indexes on callee, imei, first_cell")
}

func TestANewBuildKeepsOnlyTheDumpsAndTheirAnswers(t *testing.T) {
	c := operatorConfig(t, "cdr")
	c.OperatorDays, c.Prepare = 1, true
	if err := runAlone(t, c); err != nil {
		t.Fatal(err)
	}
	only := func(pattern string) string {
		found, _ := filepath.Glob(filepath.Join(c.Work, pattern))
		if len(found) != 1 {
			t.Fatalf("%s matches %v, want one", pattern, found)
		}
		return found[0]
	}
	answers, older := only("cdr-*/answers/*"), filepath.Join(c.Work, buildPrefix+"0123456789abcdef")
	text, err := os.ReadFile(answers)
	wrong := regexp.MustCompile(`"sum":"\d+"`).ReplaceAll(text, []byte(`"sum":"1"`))
	if err := errors.Join(err, os.WriteFile(answers, wrong, 0o666), os.Rename(only(buildPrefix+"*"), older)); err != nil {
		t.Fatal(err)
	}
	c.Prepare = false
	if err := runAlone(t, c); !errors.Is(err, errWrongAnswer) {
		t.Errorf("got %v, want the kept answers to be used, and to differ", err)
	}
	if only(buildPrefix+"*") == older {
		t.Error("the older build's tables are still there")
	}
}

func TestNoSubscriberIsAskedForTwice(t *testing.T) {
	s := &session{Config: Config{Work: t.TempDir(), Log: t.Output()}}
	d, err := s.generatedDataset(t.Context(), generators[1], 30_000)
	if err != nil {
		t.Fatal(err)
	}
	rounds, err := d.requests()
	if err != nil {
		t.Fatal(err)
	}
	asked := map[string]bool{}
	for _, round := range rounds {
		for _, q := range round {
			for _, value := range q.values {
				if asked[value] && q.kind != cellQuery {
					t.Errorf("%s asks again for %s", q.kind, value)
				}
				asked[value] = true
			}
		}
	}
}
