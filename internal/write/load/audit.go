package load

import "github.com/orcsmith/orcsmith/internal/meta/commit"

// count puts the load's figures in its audit entry.
func (r *Result) count(a *commit.Attempt) {
	a.Count("bytes_in", r.BytesRead)
	a.Count("source_files", int64(len(r.Sources)))
	a.Count("rows_written", r.Rows-r.Outdated-r.Deletes)
	a.Count("rows_rejected", r.Quarantined)
	a.Count("rows_outdated", r.Outdated)
	a.Count("rows_replaced", r.Replaced)
	a.Count("rows_held", r.Held.Rows)
	a.Count("rows_erased", r.Erased)
	a.Count("delete_events", r.Deletes)
	a.Count("files_written", int64(r.Written.Files))
	a.Count("bytes_written", r.Written.Bytes)
}
