package orcreader_test

import (
	"math/rand/v2"
	"testing"

	"github.com/orcsmith/orcsmith/internal/testing/columntest"
	"github.com/orcsmith/orcsmith/orcreader"
)

func readRows(t testing.TB, r *orcreader.Reader, selection orcreader.Selection) []string {
	t.Helper()
	var rows []string
	for batch, err := range r.Scan(selection) {
		if err != nil {
			t.Fatal(err)
		}
		rows = append(rows, columntest.Rows(batch)...)
	}
	return rows
}

// checkSeeks reads a stripe's even, odd and random row groups, and compares them with a plain scan.
func checkSeeks(t *testing.T, rng *rand.Rand, r *orcreader.Reader, stripe int) {
	t.Helper()
	count, stride := r.Stripes()[stripe].RowGroups, r.RowGroupRows()
	if count < 2 {
		return
	}
	all := readRows(t, r, orcreader.Selection{Parts: []orcreader.Part{{Stripe: stripe}}})
	for _, keep := range []func(int) bool{
		func(g int) bool { return g%2 == 0 },
		func(g int) bool { return g%2 == 1 },
		func(int) bool { return rng.IntN(3) == 0 },
	} {
		groups, want := []int{}, []string(nil)
		for g := range count {
			if keep(g) {
				groups, want = append(groups, g), append(want, all[g*stride:min(len(all), (g+1)*stride)]...)
			}
		}
		selection := orcreader.Selection{Parts: []orcreader.Part{{Stripe: stripe, RowGroups: groups}}, BatchRows: 1 + rng.IntN(700)}
		columntest.EqualRows(t, readRows(t, r, selection), want)
	}
}
