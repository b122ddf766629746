package source

import (
	"bytes"
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/orcsmith/orcsmith/internal/input/reshape"
)

// barDecoder takes objects with bars between them, and a dash for none.
type barDecoder struct{}

func (barDecoder) Decode(record []byte, out *reshape.Objects) error {
	out.Declare("n", mustType("smallint"))
	for object := range bytes.SplitSeq(record, []byte("|")) {
		if string(object) == "!" {
			return errors.New("it shouts")
		} else if string(object) != "-" {
			out.Text = append(out.Text, object...)
			out.End()
		}
	}
	return nil
}

func TestDecodedRecordsAreAllOrNothing(t *testing.T) {
	lines := []string{
		`-`,
		`{"n":1}|{"n":70000,"s":"a"}`,
		`{"n":2}|{"n":"x"}|{"n":"y"}`,
		`{"n":3}|!`,
		`{"n":4}|{"n":`,
		`{"n":5}|{"n":6,"N":7}`,
		`{"n":8}|{"t":"1969-12-31 23:59:59.5"}`,
		`{"s":"b"}`,
	}
	options := Options{Input: Input{MaxBad: 9}, NewDecoder: func() reshape.Decoder { return barDecoder{} }}
	r := readTable(t, options, strings.Join(lines, "\n"))
	if want := []string{"1|∅|∅", "70000|a|∅", "∅|b|∅"}; !slices.Equal(r.rows, want) || r.schema.Fields[0].Type.String() != "bigint" {
		t.Errorf("got %q as %s", r.rows, r.schema)
	}
	for i, bad := range r.bad {
		if bad.Line != int64(i+3) || string(bad.Raw) != lines[i+2] {
			t.Errorf("line %d is rejected as %s", bad.Line, bad.Raw)
		}
	}
	if got := r.report; got.Rejected != 5 || got.Rowless != 1 || got.Records(got.Rows, got.Rejected) != int64(len(lines)) {
		t.Errorf("the report is %+v", got)
	}
	options.Types = types("n", "string")
	if r := readTable(t, options, lines[2]); len(r.rows) != 3 {
		t.Errorf("--type does not win: %q", r.rows)
	}
}
