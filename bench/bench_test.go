package bench

import (
	"context"
	"encoding/xml"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/orcsmith/orcsmith/internal/base/fault"
	"github.com/orcsmith/orcsmith/internal/harness/peers"
	"github.com/orcsmith/orcsmith/internal/testing/s3test"
)

var (
	binaryDir   string
	builtBinary = sync.OnceValues(func() (string, error) { return buildOrFind(context.Background(), binaryDir) })
)

func TestMain(m *testing.M) {
	var err error
	if binaryDir, err = os.MkdirTemp("", "bench-test-"); err != nil {
		panic(err)
	}
	defer os.RemoveAll(binaryDir)
	m.Run()
}

// smallest returns a configuration with its own folders, for a binary built once.
func smallest(t *testing.T) Config {
	t.Helper()
	binary, err := builtBinary()
	if err != nil {
		t.Fatal(err)
	}
	c := Tiny()
	c.Rows, c.FileSize, c.Delay, c.Stripes = []int64{2000}, 16<<10, 0, []int{50, 100}
	c.Binary, c.Work, c.Out, c.Log = binary, t.TempDir(), t.TempDir(), t.Output()
	return c
}

// runAlone runs with no peer installed, and gofakes3 in MinIO's place.
func runAlone(t *testing.T, c Config) error {
	t.Setenv(peers.Main, "")
	t.Setenv(peers.TrinoServer, "")
	s := &session{Config: c, startStore: func(context.Context, string) (string, func(), error) {
		return s3test.Fake(t).URL, func() {}, nil
	}}
	return s.run(t.Context())
}

// outcomes returns, by suite and subject, why each subject was not run, or "" if it was.
func outcomes(t *testing.T, dir string) map[string]string {
	t.Helper()
	saved, err := loadResults(dir)
	if err != nil {
		t.Fatal(err)
	}
	found := map[string]string{}
	for _, m := range saved.Measurements {
		if wasRun(m) == (len(m.Values) == 0) {
			t.Errorf("%+v should have either values or a reason", m)
		}
		found[m.Suite+": "+m.Subject] += m.NotRun
	}
	return found
}

// readReport returns the page, once it has checked the charts that it links to.
func readReport(t *testing.T, dir string) string {
	t.Helper()
	page, err := os.ReadFile(filepath.Join(dir, reportFile))
	if err != nil {
		t.Fatal(err)
	}
	for _, link := range regexp.MustCompile(`\]\((.*\.svg)\)`).FindAllSubmatch(page, -1) {
		chart, err := os.ReadFile(filepath.Join(dir, string(link[1])))
		if err == nil {
			err = xml.Unmarshal(chart, new(struct{}))
		}
		if err != nil || strings.Contains(string(chart), "NaN") {
			t.Errorf("chart %s is broken: %v", link[1], err)
		}
	}
	if bad := regexp.MustCompile(`NaN|Inf|%!`).Find(page); bad != nil {
		t.Errorf("the report has %q:\n%s", bad, page)
	}
	return string(page)
}

func wantInReport(t *testing.T, page string, wanted ...string) {
	t.Helper()
	for _, want := range wanted {
		if !strings.Contains(page, want) {
			t.Errorf("the report lacks %q:\n%s", want, page)
		}
	}
}

func TestSuitesAddUpToOneReport(t *testing.T) {
	c := smallest(t)
	for _, suite := range Full().Suites {
		if c.Suites = []string{suite}; suite == rewriteSuite {
			c.Rows = []int64{2000, 8000}
		}
		if err := runAlone(t, c); err != nil {
			t.Fatal(err)
		}
	}
	got := outcomes(t, c.Out)
	for _, subject := range []string{
		"size: " + snappyORC, "size: " + stockFilters, "size: " + shuffledInput, "rewrite: " + ourLabel, "rewrite: " + givenLabel,
		"rewrite: orcsmith, every value quoted", "query: " + warmLabel, "query: " + plainLabel, "pruning: " + ourLabel,
	} {
		if reason, ok := got[subject]; !ok || reason != "" {
			t.Errorf("%s was not measured: %s", subject, reason)
		}
	}
	for _, subject := range []string{"size: " + sparkLabel, "rewrite: " + duckLabel, "query: " + trinoLabel} {
		if !strings.HasPrefix(got[subject], string(notInstalled)) {
			t.Errorf("%s has the reason %q, want %q", subject, got[subject], notInstalled)
		}
	}
	page := readReport(t, c.Out)
	wantInReport(t, page, "not run: not installed", "filters add", "Planning adds", "| orcsmith | 2k generated rows, gzip | 4.00× |",
		"| absent | warm cache |", "| full scan | footers, plain table |", "**mix**", "pruning.svg")
	if c.Suites = nil; runAlone(t, c) != nil || readReport(t, c.Out) != page {
		t.Error("the report differs when it is written again from the saved results")
	}
}

// writeCalls writes a dump unlike the generated one.
func writeCalls(t *testing.T, rows int) string {
	t.Helper()
	text := []byte("caller;day;called number;seconds;rate;note\n")
	for i := range rows {
		text = fmt.Appendf(text, "+44%07d;2026-03-%02d;0%d;%d;%d.%02d;\"it's; %d\"\n", i*7%90, 1+i%28, i*13%400, i*i%977, i%3, i%100, i%5)
	}
	path := filepath.Join(t.TempDir(), "calls.csv")
	if err := os.WriteFile(path, text, 0o666); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestOwnDump(t *testing.T) {
	c := smallest(t)
	c.Input, c.Key, c.Bloom = writeCalls(t, 1500), "caller", []string{"called number"}
	c.Suites, c.Formats, c.Peers = []string{rewriteSuite, querySuite}, []string{plainFormat}, nil
	if err := runAlone(t, c); err != nil {
		t.Fatal(err)
	}
	page := readReport(t, c.Out)
	if !strings.Contains(page, "1,500 rows of 6 columns") || !strings.Contains(page, "| time range | warm cache |") || strings.Contains(page, "+44") {
		t.Errorf("the report should describe the dump, and quote none of it:\n%s", page)
	}
}

func TestRunsAlternateAndWrongTablesDoNotCount(t *testing.T) {
	s := &session{Config: smallest(t)}
	s.results, _ = loadResults(s.Out)
	d, err := s.generatedDataset(t.Context(), generators[0], 2000)
	if err != nil {
		t.Fatal(err)
	}
	other, err := s.generatedDataset(t.Context(), generators[0], 1999)
	if err != nil {
		t.Fatal(err)
	}
	var turns []string
	peer := func(label, input string, runs, failsAt int) contender {
		write := func(ctx context.Context, input, out string) (map[string]float64, error) {
			if turns = append(turns, label); len(turns) == failsAt {
				return nil, errors.New("out of memory")
			}
			_, err := s.plainWriter(d).write(ctx, input, out)
			return map[string]float64{seconds: 1}, err
		}
		return contender{writer{label: label, identity: label, peer: true, write: write}, input, runs}
	}
	contenders := []contender{peer("a", d.path, 3, 0), peer("slow", d.path, 1, 0), peer("wrong", other.path, 3, 0), peer("fails", d.path, 3, 6)}
	if err := s.timeWriters(t.Context(), rewriteSuite, d, plainFormat, contenders); err != nil {
		t.Fatal(err)
	}
	if want := []string{"a", "slow", "wrong", "fails", "a", "fails", "a"}; !slices.Equal(turns, want) {
		t.Errorf("ran %v, want %v", turns, want)
	}
	if got := outcomes(t, s.Out); got["rewrite: wrong"] != "its answer was wrong" || got["rewrite: fails"] != "" {
		t.Errorf("got %v, want only the wrong table left out", got)
	}
}

func TestAFailedSuiteSparesTheOthers(t *testing.T) {
	c := smallest(t)
	c.Suites = []string{querySuite, pruningSuite}
	broken := errors.New("no port is free")
	s := &session{Config: c, startStore: func(context.Context, string) (string, func(), error) { return "", nil, broken }}
	if err := s.run(t.Context()); !errors.Is(err, broken) {
		t.Errorf("got %v, want the server's error", err)
	}
	if _, ok := outcomes(t, c.Out)["pruning: "+ourLabel]; !ok {
		t.Error("the pruning suite was not run")
	}
}

func TestRefusals(t *testing.T) {
	put := func(name, text string) func(*Config) {
		return func(c *Config) {
			if err := os.WriteFile(filepath.Join(c.Out, name), []byte(text), 0o666); err != nil {
				t.Fatal(err)
			}
		}
	}
	for name, test := range map[string]struct {
		change func(*Config)
		want   error
	}{
		"unknown suite":     {func(c *Config) { c.Suites = []string{"sise"} }, fault.ErrUsage},
		"unknown peer":      {func(c *Config) { c.Peers = map[string]int{"hive": 1} }, fault.ErrUsage},
		"unknown subject":   {func(c *Config) { c.Peers = map[string]int{"trino/fast": 1} }, fault.ErrUsage},
		"unknown generator": {func(c *Config) { c.Generators = []string{"sms"} }, fault.ErrUsage},
		"no public data":    {func(c *Config) { c.Real = c.Work }, fault.ErrUsage},
		"no operator days":  {func(c *Config) { c.Suites, c.OperatorDays = []string{operatorSuite}, 0 }, fault.ErrUsage},
		"no days":           {func(c *Config) { c.Suites, c.Days = []string{engineSuite}, 0 }, fault.ErrUsage},
		"missing input":     {func(c *Config) { c.Input = filepath.Join(c.Work, "none.csv") }, fault.ErrUsage},
		"nothing to report": {func(c *Config) { c.Suites = nil }, fault.ErrUsage},
		"another's page":    {put(reportFile, "mine"), fault.ErrConflict},
		"damaged results":   {put(resultsFile, "{"), fault.ErrData},
		"another machine":   {put(resultsFile, `{"version": 1, "measurements": [{"suite": "size"}]}`), fault.ErrConflict},
	} {
		c := smallest(t)
		test.change(&c)
		if err := Run(t.Context(), c); !errors.Is(err, test.want) {
			t.Errorf("%s gave %v, want %v", name, err, test.want)
		}
	}
}

func TestShuffleKeepsEveryLine(t *testing.T) {
	path := writeCalls(t, 300)
	var out strings.Builder
	if err := shuffleLines(t.Context(), &out, path, 4000); err != nil {
		t.Fatal(err)
	}
	text, _ := os.ReadFile(path)
	before, after := slices.Collect(strings.Lines(string(text))), slices.Collect(strings.Lines(out.String()))
	if after[0] != before[0] || slices.Equal(after, before) || !slices.Equal(slices.Sorted(slices.Values(after)), slices.Sorted(slices.Values(before))) {
		t.Errorf("want the header, and then the same lines in another order:\n%s", &out)
	}
}
