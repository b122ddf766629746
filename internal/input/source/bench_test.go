package source

import (
	"bytes"
	"context"
	"os"
	"path/filepath"
	"testing"

	"github.com/orcsmith/orcsmith/bench/cdrgen"
	"github.com/orcsmith/orcsmith/internal/infer/shape"
)

func quoteAll(csv []byte) []byte {
	quoted := bytes.ReplaceAll(bytes.ReplaceAll(csv, []byte(","), []byte(`","`)), []byte("\n"), []byte("\"\n\""))
	return append([]byte(`"`), quoted[:len(quoted)-1]...)
}

// BenchmarkRead reads a dump of CDRs on one thread.
func BenchmarkRead(b *testing.B) {
	const rows = 500_000
	var dump bytes.Buffer
	if err := cdrgen.Write(context.Background(), &dump, cdrgen.Options{Rows: rows, Seed: 1}); err != nil {
		b.Fatal(err)
	}
	for _, c := range []struct {
		name    string
		rewrite func([]byte) []byte
		options Options
	}{
		{"clean", bytes.Clone, Options{}},
		{"quoted", quoteAll, Options{}},
		{"crlf", func(csv []byte) []byte { return bytes.ReplaceAll(csv, []byte("\n"), []byte("\r\n")) }, Options{}},
		{"irregular", func(csv []byte) []byte { return bytes.ReplaceAll(csv, []byte(",web,"), []byte(`,w"b,`)) }, Options{}},
		{"append", bytes.Clone, Options{Table: readTable(b, Options{}, dump.String()[:bytes.LastIndexByte(dump.Bytes()[:1<<20], '\n')]).schema, Hash: true}},
	} {
		b.Run(c.name, func(b *testing.B) {
			path, data := filepath.Join(b.TempDir(), "dump.csv"), c.rewrite(dump.Bytes())
			if err := os.WriteFile(path, data, 0o600); err != nil {
				b.Fatal(err)
			}
			b.SetBytes(int64(len(data)))
			c.options.Threads = 1
			for b.Loop() {
				report, err := Read(b.Context(), []Piece{{Location: path}}, c.options, func(int, shape.Chunk) error { return nil })
				if err != nil || report.Rows != rows {
					b.Fatal(report, err)
				}
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*rows*len(cdrgen.Columns())), "ns/value")
		})
	}
}
