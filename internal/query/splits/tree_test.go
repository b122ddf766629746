package splits_test

import (
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/base/fault"
	"github.com/orcsmith/orcsmith/internal/query/splits"
	"github.com/orcsmith/orcsmith/internal/testing/columntest"
	"github.com/orcsmith/orcsmith/internal/testing/tabletest"
	"github.com/orcsmith/orcsmith/predicate"
)

func matching(t *testing.T, rows *column.Batch, text, timeUnit string) ([]int32, error) {
	var tree splits.Tree
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	tabletest.Check(t, decoder.Decode(&tree))
	e, err := tree.Expr(rows.Schema, timeUnit)
	if err != nil {
		return nil, err
	}
	matcher, err := predicate.Expr(e).Bind(rows.Schema)
	if err != nil {
		return nil, err
	}
	return matcher.Select(rows), nil
}

func treeRows(t *testing.T) *column.Batch {
	return columntest.Batch(t, "struct<n:bigint,f:float,s:string,at:timestamp>",
		"9007199254740993|0.1|50%|1969-12-31 23:59:58.000001",
		"9007199254740992|NaN|50x|1969-12-31 23:59:58.000001999",
		"NULL|1e-45|a_b\\|1969-12-31 23:59:58.000002",
	)
}

func TestTrees(t *testing.T) {
	test := func(column, op, values string) string {
		return `{"op":"` + op + `","column":"` + column + `","values":[` + values + `]}`
	}
	not := func(node string) string { return `{"op":"not","args":[` + node + `]}` }
	const time, between = `"1969-12-31T23:59:58.000001"`, `"1969-12-31T23:59:58.0000015"`
	for tree, want := range map[string][]int32{
		`{"op":"and"}`:                              {0, 1, 2},
		`{"op":"or"}`:                               nil,
		test("n", "=", "9007199254740993"):          {0},
		test("n", "is_null", ""):                    {2},
		not(test("n", "in", `"9007199254740993"`)):  {1},
		not(test("n", "in", "1,null")):              nil,
		test("f", "=", "0.10000000149011612"):       {0},
		test("f", "=", `"1.4E-45"`):                 {2},
		test("f", ">", `"Infinity"`):                {1},
		test("s", "starts_with", `"50%"`):           {0},
		test("s", "contains", `"_"`):                {2},
		test("s", "ends_with", `{"base64":"XA=="}`): {2},
		test("s", "<", "51"):                        {0, 1},
		test("at", "=", time):                       {0, 1},
		test("at", "<=", time):                      {0, 1},
		test("at", ">", time):                       {2},
		test("at", "<", time):                       nil,
		not(test("at", "in", time)):                 {2},
		test("at", "=", between):                    nil,
		test("at", ">=", between):                   {2},
		test("at", "<", `"+294247-01-10T04:00:54"`): {0, 1, 2},
		test("at", "<", `"-0004-02-29T00:00"`):      nil,
	} {
		if got, err := matching(t, treeRows(t), tree, "us"); err != nil || !slices.Equal(got, want) {
			t.Errorf("%s: got %v, %v; want %v", tree, got, err, want)
		}
	}
	if got, _ := matching(t, treeRows(t), test("at", "=", time), ""); !slices.Equal(got, []int32{0}) {
		t.Errorf("without a time unit, got %v", got)
	}
}

func TestBadTrees(t *testing.T) {
	for tree, want := range map[string]string{
		`{}`:                                   "is not valid",
		`{"op":"not"}`:                         "is not valid",
		`{"op":"and","column":"n"}`:            "is not valid",
		`{"op":"=","column":"n"}`:              "takes one value",
		`{"op":"=","column":"x","values":[1]}`: `"x"`,
		`{"op":"=","column":"n","values":["seven"]}`:    "a number",
		`{"op":"=","column":"n","values":[[1]]}`:        "a value must be",
		`{"op":"=","column":"s","values":[{}]}`:         "base64",
		`{"op":"=","column":"at","values":["noon"]}`:    "a time such as",
		`{"op":"contains","column":"n","values":["1"]}`: "needs text",
	} {
		if _, err := matching(t, treeRows(t), tree, "us"); !errors.Is(err, fault.ErrUsage) || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", tree, err, want)
		}
	}
}
