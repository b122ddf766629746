package enginetest

import (
	"net/http"
	"slices"
	"testing"

	"github.com/orcsmith/orcsmith/internal/app/server"
	"github.com/orcsmith/orcsmith/internal/testing/tabletest"
	"github.com/orcsmith/orcsmith/table"
)

// A kit whose filters match nothing, or prune nothing, would let any engine pass.
func TestFiltersSelectSomeRowsAndPruneAtEachLevel(t *testing.T) {
	for _, b := range BuildAll(t, t.TempDir()) {
		all := b.Digest(t, Route{}, b.Where("id", ">=", "0"))
		if b.Name == Empty {
			if all.Count != 0 {
				t.Errorf("the empty table has %d rows", all.Count)
			}
			continue
		}
		var some, files, stripes, groups int
		route := Route{Derived: true}
		filters := b.Filters(route, 1, 40)
		n := len(filters)
		for _, f := range filters {
			ids, read := tabletest.Scan(t, b.opened, table.Query{Where: tabletest.Where(t, f.String()), Select: []string{"id"}})
			want := b.Digest(t, route, f)
			if int64(len(ids)) != want.Count {
				t.Errorf("%s: %s: %d rows when pruned, and %d when not", b.Name, f, len(ids), want.Count)
			}
			count := func(counter *int, holds bool) {
				if holds && want.Count > 0 {
					*counter++
				}
			}
			count(&some, want != all)
			count(&files, read.FilesRead < read.Files)
			count(&stripes, read.StripesRead < read.Stripes && read.FilesRead == read.Files)
			count(&groups, read.RowGroupsRead < read.RowGroups)
		}
		rows := int64(firstLoads * loadRows)
		if b.design.merging {
			rows = mergedRows
		}
		if all.Count != rows || some < n/2 || min(files, stripes) == 0 || groups == 0 && b.design.layout == "" {
			t.Errorf("%s: of %d filters on %d rows, %d select some; %d skip files, %d stripes and %d row groups", b.Name, n, all.Count, some, files, stripes, groups)
		}
	}
}

func TestTheZonedTableHasBothPassesAndASkippedHour(t *testing.T) {
	b := Build(t, Zoned, nil)
	for _, where := range []string{
		"ts BETWEEN '2026-10-25T00:00Z' AND '2026-10-25T00:59Z'", "ts BETWEEN '2026-10-25T01:00Z' AND '2026-10-25T01:59Z'",
		"ts BETWEEN '2026-03-29 01:00' AND '2026-03-29 01:59'", "day IS NULL AND region IS NULL",
	} {
		if rows, _ := tabletest.Scan(t, b.opened, table.Query{Where: tabletest.Where(t, where), Limit: 1}); len(rows) == 0 {
			t.Errorf("no row has %s", where)
		}
	}
}

func TestMovingFilesKeepsTheRowsAndAddsSome(t *testing.T) {
	for _, kind := range []string{Zoned, Lake, Empty} {
		b := Build(t, kind, nil)
		every := b.Where("id", ">=", "0")
		before := b.IDs(t, Route{}, every)
		if kind == Empty {
			b.Append(t)
			before = b.IDs(t, Route{}, every)
		}
		b.MoveFiles(t)
		if after := b.IDs(t, Route{}, every); len(after) != len(before)+appendRows || !slices.Equal(after[:len(before)], before) {
			t.Errorf("%s: %d rows became %d", kind, len(before), len(after))
		}
	}
}

func TestServeTakesOptionsAndStops(t *testing.T) {
	s := Serve(t, server.Options{Token: "secret"}, Build(t, Empty, nil))
	response, err := http.Get(s.URL + "/v1/tables/" + Empty)
	tabletest.Check(t, err)
	response.Body.Close()
	if response.StatusCode != http.StatusUnauthorized {
		t.Errorf("without the token: %s", response.Status)
	}
	s.Stop()
	if response, err := http.Get(s.URL + "/healthz"); err == nil {
		response.Body.Close()
		t.Error("the server still answers")
	}
}
