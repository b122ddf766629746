package source

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"go.uber.org/goleak"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/infer/shape"
	"github.com/orcsmith/orcsmith/internal/meta/quarantine"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// nullText stands for null in a row, whose values are joined by bars.
const nullText = "∅"

// result is the input in its final types and its own order.
type result struct {
	schema *column.Schema
	rows   []string
	bad    []quarantine.Record
	report *Report
}

func (r *result) warnings() string { return strings.Join(r.report.Warnings, "\n") }

func writeFiles(t testing.TB, files ...string) []Piece {
	t.Helper()
	dir := t.TempDir()
	var pieces []Piece
	for i, content := range files {
		path := filepath.Join(dir, fmt.Sprintf("f%d", i))
		if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
		pieces = append(pieces, Piece{Location: path, Number: i, Size: int64(len(content))})
	}
	return pieces
}

func readTable(t testing.TB, options Options, files ...string) *result {
	t.Helper()
	r, err := readPieces(writeFiles(t, files...), options)
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func readPieces(pieces []Piece, options Options) (*result, error) {
	var (
		mu     sync.Mutex
		chunks []shape.Chunk
		shapes []*shape.Shape
		r      result
		err    error
	)
	options.Reject = func(record quarantine.Record) error {
		r.bad = append(r.bad, record)
		return nil
	}
	r.report, err = Read(context.Background(), pieces, options, func(_ int, c shape.Chunk) error {
		kept := column.NewBatch(c.Batch.Schema)
		for i, v := range c.Batch.Columns {
			if v.Len != c.Batch.Len || !v.Type.Equal(c.Shape.Forms[i].Type) {
				return fmt.Errorf("column %d has %d values of type %s, against %d of %s", i, v.Len, v.Type, c.Batch.Len, c.Shape.Forms[i].Type)
			}
		}
		kept.AppendRange(c.Batch, 0, c.Batch.Len)
		for _, v := range kept.Columns {
			if v.Dict != nil {
				v.Dict = &column.Strings{Offsets: v.Dict.Offsets, Data: v.Dict.Data}
			}
		}
		mu.Lock()
		defer mu.Unlock()
		c.Batch = kept
		chunks, shapes = append(chunks, c), append(shapes, c.Shape)
		return nil
	})
	if err != nil {
		return nil, err
	}
	final, err := shape.Unify(shapes...)
	if err != nil {
		return nil, err
	}
	r.schema = final.Schema()
	slices.SortFunc(chunks, func(a, b shape.Chunk) int { return int(a.Arrival - b.Arrival) })
	for _, c := range chunks {
		if r.rows, err = appendRows(r.rows, c, final); err != nil {
			return nil, err
		}
	}
	return &r, nil
}

func appendRows(rows []string, c shape.Chunk, final *shape.Shape) ([]string, error) {
	lines := make([][]byte, c.Batch.Len)
	for n, to := range final.Forms {
		v := column.NewVector(to.Type)
		if i := c.Shape.Index(to.Name); i < 0 {
			v.AppendNulls(c.Batch.Len)
		} else if convert := shape.Converter(c.Shape.Forms[i], to); convert == nil {
			v = c.Batch.Columns[i]
		} else if err := convert(v, c.Batch.Columns[i]); err != nil {
			return nil, err
		}
		for row := range lines {
			if n > 0 {
				lines[row] = append(lines[row], '|')
			}
			if v.IsNull(row) {
				lines[row] = append(lines[row], nullText...)
			} else {
				lines[row] = v.Format(lines[row], row)
			}
		}
	}
	for _, line := range lines {
		rows = append(rows, string(line))
	}
	return rows, nil
}

func mustType(text string) *column.Type {
	t, err := column.ParseType(text)
	if err != nil {
		panic(err)
	}
	return t
}

func mustSchema(text string) *column.Schema { return &column.Schema{Fields: mustType(text).Fields} }

// types declares columns, given as pairs of a name and a type.
func types(pairs ...string) map[string]*column.Type {
	declared := map[string]*column.Type{}
	for pair := range slices.Chunk(pairs, 2) {
		declared[pair[0]] = mustType(pair[1])
	}
	return declared
}
