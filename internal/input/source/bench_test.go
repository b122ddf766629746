package source

import (
	"bytes"
	"context"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/orcsmith/orcsmith/bench/cdrgen"
	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/infer/shape"
)

func quoteAll(csv []byte) []byte {
	quoted := bytes.ReplaceAll(bytes.ReplaceAll(csv, []byte(","), []byte(`","`)), []byte("\n"), []byte("\"\n\""))
	return append([]byte(`"`), quoted[:len(quoted)-1]...)
}

// asJSON returns a function that writes a CSV without quotes as JSON Lines.
func asJSON(schema *column.Schema, colon, comma string, edit func(members []string) []string) func([]byte) []byte {
	return func(csv []byte) (lines []byte) {
		_, records, _ := strings.Cut(string(csv), "\n")
		for record := range strings.Lines(records) {
			members := strings.Split(strings.TrimSpace(record), ",")
			for i, value := range members {
				if kind := schema.Fields[i].Type.Kind; value == "" {
					value = "null"
				} else if kind == column.String || kind == column.Timestamp {
					value = `"` + value + `"`
				}
				members[i] = `"` + schema.Fields[i].Name + `"` + colon + value
			}
			lines = append(lines, "{"+strings.Join(edit(members), comma)+"}\n"...)
		}
		return lines
	}
}

func withoutNulls(members []string) []string {
	return slices.DeleteFunc(members, func(member string) bool { return strings.HasSuffix(member, "null") })
}

func withMember(member string) func([]string) []string {
	return func(members []string) []string { return append(members, member) }
}

// BenchmarkRead reads a dump of CDRs on one thread.
func BenchmarkRead(b *testing.B) {
	const rows = 500_000
	var dump bytes.Buffer
	if err := cdrgen.Write(context.Background(), &dump, cdrgen.Options{Rows: rows, Seed: 1}); err != nil {
		b.Fatal(err)
	}
	schema := readTable(b, Options{}, dump.String()[:bytes.LastIndexByte(dump.Bytes()[:1<<20], '\n')]).schema
	rng := rand.New(rand.NewPCG(1, 1))
	shuffled := func(members []string) []string {
		rng.Shuffle(len(members), func(a, b int) { members[a], members[b] = members[b], members[a] })
		return members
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
		{"append", bytes.Clone, Options{Table: schema, Hash: true}},
		{"json", asJSON(schema, ":", ",", slices.Clip), Options{}},
		{"json-spaced", asJSON(schema, ": ", ", ", slices.Clip), Options{}},
		{"json-omitted", asJSON(schema, ":", ",", withoutNulls), Options{}},
		{"json-shuffled", asJSON(schema, ":", ",", shuffled), Options{}},
		{"json-escaped", asJSON(schema, ":", ",", withMember(`"url":"http:\/\/example.com\/caf\u00e9"`)), Options{}},
		{"json-nested", asJSON(schema, ":", ",", withMember(`"place":{"lat":51.5,"lon":-0.12,"tags":["a","b"]}`)), Options{}},
		{"json-flattened", asJSON(schema, ":", ",", withMember(`"place":{"lat":51.5,"lon":-0.12,"tags":["a","b"]}`)), Options{Input: Input{Flatten: true}}},
		{"json-windowed", asJSON(schema, ":", ",", slices.Clip), Options{Input: Input{ArrivalTime: "seen", TimeWindows: map[string]string{"event_time": "2000-01-01,"}}}},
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
