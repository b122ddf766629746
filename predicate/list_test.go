package predicate_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/predicate"
)

func TestSpellings(t *testing.T) {
	list := predicate.List{Values: []string{"020 3000 0000", "+442030000000", "*97"}, CountryCode: 44}
	const asText = "+442030000000|00442030000000|02030000000|442030000000|020 3000 0000|"
	for typ, want := range map[*column.Type]string{
		{Kind: column.BigInt}: "442030000000|*97", {Kind: column.String}: asText + "*97", nil: asText + "2030000000|*97",
	} {
		if got, err := list.Spellings(typ); err != nil || !slices.Equal(got, strings.Split(want, "|")) {
			t.Errorf("for %v got %q, %v", typ, got, err)
		}
	}
}

func TestAnUnknownCountryCodeIsAnError(t *testing.T) {
	list := predicate.List{Columns: []string{"a"}, Values: []string{"1"}, CountryCode: 999}
	schema := &column.Schema{Fields: []column.Field{{Name: "a", Type: &column.Type{Kind: column.String}}}}
	for _, e := range []predicate.Expr{list.Expr(), list.NotIn()} {
		if _, err := e.Bind(schema); err == nil || !strings.Contains(err.Error(), "country code 999") {
			t.Errorf("got %v", err)
		}
	}
	if _, err := list.Spellings(nil); err == nil {
		t.Error("it has spellings")
	}
}
