package audit

import (
	"cmp"
	"context"
	"encoding/json"
	"os"
	"os/user"
	"strconv"
	"sync"

	"github.com/orcsmith/orcsmith/internal/meta/snapshot"
)

// Draft is what a command has to say of its commit.
type Draft struct {
	// Condition counts unless the context has one.
	Condition  string
	Counts     map[string]int64
	Redactions []Redaction
}

// Seal gives next, which is otherwise complete, its entry. base may be nil.
func (d Draft) Seal(ctx context.Context, base, next *snapshot.Snapshot, link Link) (err error) {
	host, _ := os.Hostname()
	e := Entry{
		Snapshot: next.Number, ID: next.ID, Time: next.Time, Operation: next.Operation,
		User: User(), Host: valid(host),
		Reason: newText(Reason(ctx)), Condition: newText(cmp.Or(conditionOf(ctx), d.Condition)),
		Counts: d.countsOf(base, next), Redactions: d.Redactions, Link: link,
	}
	e.Hash = e.sum()
	next.Audit, err = json.Marshal(e)
	return err
}

func (d Draft) countsOf(base, next *snapshot.Snapshot) map[string]int64 {
	totals := next.Index.Totals()
	counts := map[string]int64{TableRows: totals.Rows, TableBytes: totals.Bytes + next.Index.Size()}
	add := func(name string, n int64) {
		if n != 0 {
			counts[valid(name)] += n
		}
	}
	if base != nil {
		add(RowsBefore, base.Index.Totals().Rows)
	}
	add(FilesDropped, int64(len(next.Dropped)))
	add("files_restored", int64(len(next.Restored)))
	for _, swap := range next.Swaps {
		add("files_swapped_in", int64(len(swap.In)))
		add("files_swapped_out", int64(len(swap.Out)))
	}
	for name, n := range d.Counts {
		add(name, n)
	}
	return counts
}

// User returns the name under which this process is recorded. Nothing proves it.
func User() string { return valid(cmp.Or(os.Getenv("ORCSMITH_USER"), systemUser())) }

// systemUser falls back on the number, as a container's user often has no name.
var systemUser = sync.OnceValue(func() string {
	if u, err := user.Current(); err == nil && u.Username != "" {
		return u.Username
	}
	return "uid " + strconv.Itoa(os.Getuid())
})
