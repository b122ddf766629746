package textcol

import (
	"fmt"
	"testing"

	"github.com/orcsmith/orcsmith/internal/infer/spelling"
)

func TestLargeDictionariesAreGivenUpAndKeepTheirRows(t *testing.T) {
	t.Run("many", func(t *testing.T) { checkBound(t, 2*fewDictionaries, 1000, 256<<10) })
	t.Run("few", func(t *testing.T) { checkBound(t, 8, 20_000, fewDictionariesBytes) })
}

func checkBound(t *testing.T, width, rows, limit int) {
	// Odd columns never repeat a value, and even ones have two.
	value := func(c, row int) string { return fmt.Sprint("v", row%(2+c%2*rows)) }
	columns := make([]*Builder, width)
	for c := range columns {
		columns[c] = New(Spec{Name: fmt.Sprint(c), Text: true})
	}
	for row := range rows {
		for c, b := range columns {
			text := value(c, row)
			b.Add(Values{Data: append([]byte(text), make([]byte, spelling.Slack)...), Spans: []spelling.Span{{Len: int32(len(text))}}})
		}
		BoundDictionaries(columns, limit)
	}
	total := 0
	for c, b := range columns {
		if total += b.strings.memory(); c%2 == 0 && b.Vector().Dict == nil {
			t.Errorf("column %d lost its small dictionary", c)
		}
		for row := range rows {
			if got := string(b.Vector().Bytes(row)); got != value(c, row) {
				t.Fatalf("column %d, row %d is %q", c, row, got)
			}
		}
	}
	if total > limit {
		t.Errorf("the dictionaries take %d bytes", total)
	}
}
