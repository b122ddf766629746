//go:build interop

package table_test

import (
	"bytes"
	"context"
	"path/filepath"
	"testing"

	"github.com/orcsmith/orcsmith/bench/cdrgen"
	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/harness/peers"
	"github.com/orcsmith/orcsmith/internal/testing/columntest"
	"github.com/orcsmith/orcsmith/internal/testing/tabletest"
	"github.com/orcsmith/orcsmith/sortplan"
	"github.com/orcsmith/orcsmith/storage"
	"github.com/orcsmith/orcsmith/table"
)

func TestApacheReadersPushDownIntoTheLookupLayout(t *testing.T) {
	var dump bytes.Buffer
	tabletest.Check(t, cdrgen.Write(t.Context(), &dump, cdrgen.Options{Rows: 50_000, Seed: 1}))
	store, err := storage.Open(t.Context(), t.TempDir(), storage.Options{})
	tabletest.Check(t, err)
	f := tabletest.NewFixture(t).On(store)
	_, err = table.Rewrite(t.Context(), store, []string{"-"}, table.RewriteOptions{
		Input: table.InputOptions{Stdin: &dump}, Key: cdrgen.Key, Bloom: cdrgen.BloomColumns(), Layout: sortplan.LookupLayout,
	})
	f.Must(err)
	result, err := tabletest.Open(t, store).Scan(t.Context(), table.Query{})
	f.Must(err)
	rows := column.NewBatch(result.Schema())
	for batch, err := range result.Batches() {
		f.Must(err)
		rows.AppendRange(batch, 0, batch.Len)
	}
	in, err := peers.Find(peers.Main)
	f.Must(err)
	for name, start := range map[string]func(context.Context, peers.Installation, string) (*peers.Probe, error){"Java": peers.StartJavaProbe, "C++": peers.StartCPPProbe} {
		t.Run(name, func(t *testing.T) {
			probe, err := start(t.Context(), in, t.TempDir())
			tabletest.Check(t, err)
			defer probe.Close()
			checkLookupFile(t, probe, filepath.Join(store.Location(), f.Names("part-")[0]), rows)
		})
	}
}

func checkLookupFile(t *testing.T, probe *peers.Probe, path string, rows *column.Batch) {
	got, err := probe.Scan(path)
	tabletest.Check(t, err)
	columntest.EqualRows(t, got, peers.Rows(rows))
	for _, name := range []string{cdrgen.Key, "iccid", "event_time", "close_cause"} {
		v, counts := rows.Columns[rows.Schema.Index(name)], map[string]int{}
		var sought []string
		for i := range rows.Len {
			value := string(peers.AppendValue(nil, v, i))
			if counts[value]++; i%7001 == 0 {
				sought = append(sought, value)
			}
		}
		found, err := probe.Find(path, name, sought)
		tabletest.Check(t, err)
		for i, value := range sought {
			if found[i].Matches != counts[value] || name == cdrgen.Key && found[i].Read > rows.Len/3 {
				t.Errorf("%s = %s: %+v, want %d matches", name, value, found[i], counts[value])
			}
		}
	}
}
