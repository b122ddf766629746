package bench

import "testing"

func TestReportJudgesEachTarget(t *testing.T) {
	out := t.TempDir()
	r, _ := loadResults(out)
	put := func(suite, dataset, name, subject string, runs ...map[string]float64) {
		m := newMeasurement(suite, dataset, name, subject)
		if dataset != "own" {
			m.Generator = "cdr"
		}
		for _, values := range runs {
			m.record(values)
		}
		r.put(m)
	}
	type values = map[string]float64
	for dataset, rows := range map[string]float64{"large": 5e6, "small": 2e6, "own": 5e6} {
		for format, took := range map[string]float64{plainFormat: 2, jsonFormat: 3.5, parquetFormat: 1, orcFormat: 1.25} {
			put(rewriteSuite, dataset, format, ourLabel, values{seconds: took, tableRows: rows})
			if format != orcFormat {
				put(rewriteSuite, dataset, format, duckLabel, values{seconds: 7, tableRows: rows})
			}
		}
	}
	put(memorySuite, "large", plainFormat, "budget", values{peakBytes: 100 << 20, budgetBytes: 128 << 20}, values{peakBytes: 110 << 20}, values{peakBytes: 130 << 20})
	put(memorySuite, "large", orcFormat, "budget", values{peakBytes: 128 << 20, budgetBytes: 128 << 20})
	for _, e := range efforts {
		put(realSuite, "flights", keyCase+"tail", e.ours, values{tableBytes: 1_000_000, indexBytes: 25_000})
		put(realSuite, "flights", keyCase+"tail", e.theirs, values{tableBytes: 1_000_000})
	}
	put(operatorSuite, "days", numberQuery, "lookup layout", values{getCount: 20, bytesRead: 2.5e6, seconds: 0.1})
	put(operatorSuite, "days", sizeCase, "scan layout", values{tableBytes: 110e6, lookupBytes: 10e6})
	put(operatorSuite, "days", sizeCase, "lookup layout", values{tableBytes: 110e6, lookupBytes: 3e6})
	if err := r.save(out); err != nil {
		t.Fatal(err)
	}
	wantInReport(t, readReport(t, out),
		"| large | plain | 2.00 | 7.00 | 3.50× | at least 4: 3.50, **missed** |",
		"| small | plain | 2.00 | 7.00 | 3.50× | at least 3: 3.50, met |",
		"| own | plain | 2.00 | 7.00 | 3.50× |  |",
		"| large | jsonl | 3.50 | 7.00 | 2.00× | at least 3: 2.00, **missed** |",
		"| large | orc | 1.25 |  |  | our time over that from Parquet, at most 1: 1.25, **missed** |",
		"| large | budget | 130, **missed** | 128, met |",
		"| flights | tail | 975 | 25.0 | 1,000 | 0.975, **missed** | 975 | 25.0 | 1,000 | 0.975, met |",
		"| 20, met | 2.50, **missed** | 100 |",
		"| lookup layout | 107 | 1.070, **missed** | 3.00 | 1.000 |")
}
