package sortplan

import (
	"strings"

	"github.com/orcsmith/orcsmith/internal/base/charset"
	"github.com/orcsmith/orcsmith/internal/base/fault"
	"github.com/orcsmith/orcsmith/internal/plan/querylog"
)

// Workload says how a set of queries uses columns.
type Workload struct {
	// Queries is the number of SELECT statements.
	Queries int `json:"queries"`
	// Columns is keyed by name in lower case.
	Columns map[string]Use `json:"columns"`
}

// Use counts the queries that use a column in each way.
type Use struct {
	// Equality counts tests by = and IN, Range those by <, >, BETWEEN and LIKE, and
	// Join those against another column.
	Equality int `json:"equality,omitempty"`
	Range    int `json:"range,omitempty"`
	Join     int `json:"join,omitempty"`
	// Queries counts those that use it in any of these ways.
	Queries int `json:"queries"`
}

// ParseWorkload counts the filters and joins in a log of SELECT statements. It
// looks for comparisons and needs no grammar, so any dialect will do, and other
// text is ignored. Table names are ignored too.
func ParseWorkload(log string) (*Workload, error) {
	w := &Workload{Columns: map[string]Use{}}
	for statement := range querylog.Statements(charset.DecodeText([]byte(log))) {
		w.Queries++
		for name, ways := range statement {
			use := w.Columns[name]
			use.Queries++
			for way, count := range map[querylog.Ways]*int{querylog.Equality: &use.Equality, querylog.Range: &use.Range, querylog.Join: &use.Join} {
				if ways&way != 0 {
					*count++
				}
			}
			w.Columns[name] = use
		}
	}
	if w.Queries == 0 {
		return nil, fault.Usage("the workload has no SELECT statement: give plain SQL text, with no quotes around a statement")
	}
	return w, nil
}

func (w *Workload) use(name string) Use { return w.Columns[strings.ToLower(name)] }
