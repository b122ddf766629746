package bench

import (
	"errors"
	"testing"
	"time"

	"github.com/orcsmith/orcsmith/internal/harness/s3proxy"
	"github.com/orcsmith/orcsmith/internal/testing/columntest"
)

func TestEngineReportJudgesEachTarget(t *testing.T) {
	out := t.TempDir()
	r, _ := loadResults(out)
	put := func(via route, kind string, took, bytes float64) {
		m := newMeasurement(engineSuite, "rows", kind, via.subject(trino))
		m.record(map[string]float64{seconds: took, bytesRead: bytes, dataBytes: bytes})
		r.put(m)
	}
	for _, kind := range engineMix {
		put(plainRoute, kind, 25, 1000)
		put(stockRoute, kind, 5, 100)
		put(servedRoute, kind, 1, 20)
	}
	put(servedRoute, absentQuery, 1, 0)
	put(servedRoute, scanQuery, 93, 20)
	put(lookupServedRoute, absentQuery, 1, 7)
	if err := r.save(out); err != nil {
		t.Fatal(err)
	}
	wantInReport(t, readReport(t, out),
		"| at least 3 | 2.00, **missed** | not measured |", "| at least 3 | 14.2, met | not measured |", "| at least 20 | 25.0, met | not measured |",
		"| at most 0.1 | 0.160, **missed** | not measured |", "| at most 0 | 0, met | 7.00, **missed** |", "| at most 1.1 | 18.6, **missed** | not measured |",
	)
}

func TestAnEnginesWrongAnswerIsNotTimed(t *testing.T) {
	s := &session{}
	s.results, _ = loadResults(t.TempDir())
	run := &engineRun{lake: lake{proxy: new(s3proxy.Proxy)}, serveProxy: new(s3proxy.Proxy)}
	q := statement{answer: columntest.Schema(t, "struct<at:timestamp>")}
	q.want, _ = digestOf(q.answer, [][]any{{"2026-03-02 10:00:00.000"}})
	for _, c := range []struct {
		answer string
		want   error
		kept   int
	}{{"2026-03-02T10:00:01Z", errWrongAnswer, 0}, {"2026-03-02T10:00:00Z", nil, 1}} {
		e := &engine{ask: func(string) ([][]any, time.Duration, error) { return [][]any{{c.answer}}, time.Second, nil }}
		err := s.timeStatement(run, e, &engineSubject{measured: map[string]*measurement{}}, q)
		if !errors.Is(err, c.want) || len(s.results.Measurements) != c.kept {
			t.Errorf("%s: got %v and %d measurements", c.answer, err, len(s.results.Measurements))
		}
	}
}
