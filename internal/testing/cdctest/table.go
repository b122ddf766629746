package cdctest

import (
	"bytes"
	"context"
	"slices"
	"testing"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/testing/columntest"
	"github.com/orcsmith/orcsmith/internal/testing/tabletest"
	"github.com/orcsmith/orcsmith/storage"
	"github.com/orcsmith/orcsmith/table"
)

// Schema has the source's columns, as the table should.
func Schema() *column.Schema {
	schema, err := column.ParseSchema("struct<id:bigint,region:string,amount:decimal(12,2),day:date,at:timestamp,notes:string,photo:binary>")
	if err != nil {
		panic(err)
	}
	return schema
}

// Appending returns the options that apply the events to a table, or make it. Rows move between its partitions.
func (h *History) Appending(mode table.WriteMode) table.RewriteOptions {
	o := table.RewriteOptions{Mode: table.Append, CDC: "debezium", RecordKey: []string{"id"}, PartitionBy: "region", WriteMode: mode}
	if !h.Envelope {
		o.CDCDecimals, o.Input.TimeFormats, o.Input.Types = "base64", map[string]string{"at": "epoch_us"}, map[string]*column.Type{}
		for _, f := range Schema().Fields[2:] {
			o.Input.Types[f.Name] = f.Type
		}
	}
	return o
}

// Commit loads some events in one commit.
func Commit(ctx context.Context, store storage.Store, options table.RewriteOptions, events []Event) (*table.RewriteReport, error) {
	options.Input.Stdin = bytes.NewReader(Lines(events))
	return table.Rewrite(ctx, store, []string{"-"}, options)
}

// Apply loads the events, shuffled and repeated, in about so many commits of random sizes.
func (h *History) Apply(t testing.TB, store storage.Store, options table.RewriteOptions, commits int) {
	t.Helper()
	events := h.Shuffled()
	for most := 2 * len(events) / commits; len(events) > 0; {
		n := min(len(events), 1+h.rng.IntN(max(most, 1)))
		report, err := Commit(t.Context(), store, options, events[:n])
		tabletest.Check(t, err)
		if sum := report.RowsWritten + report.Outdated + report.Deletes + report.Rowless; report.RecordsRead != int64(n) || sum != int64(n) || report.Outdated < 0 {
			t.Fatalf("%d events gave the report %+v", n, report)
		}
		events = events[n:]
	}
}

// Batch returns the final rows in order of id, with the columns of [Schema].
func (h *History) Batch() *column.Batch {
	b := column.NewBatch(Schema())
	for _, row := range h.Rows() {
		b.Columns[0].AppendInt(row.ID)
		b.Columns[1].AppendBytes([]byte(row.Region))
		b.Columns[2].AppendInt(row.Cents)
		b.Columns[3].AppendInt(row.Day.Unix() / 86400)
		b.Columns[4].AppendTime(row.At.Unix(), int32(row.At.Nanosecond()))
		if row.Notes == nil {
			b.Columns[5].AppendNulls(1)
		} else {
			b.Columns[5].AppendBytes([]byte(*row.Notes))
		}
		if row.Photo == nil {
			b.Columns[6].AppendNulls(1)
		} else {
			b.Columns[6].AppendBytes(row.Photo)
		}
		b.Len++
	}
	return b
}

// Check fails the test unless the table has exactly the source's final rows.
func (h *History) Check(t testing.TB, store storage.Store) {
	t.Helper()
	got, _ := tabletest.Scan(t, tabletest.Open(t, store), table.Query{Select: Schema().Names()})
	got, want := tabletest.Sorted(got), tabletest.Sorted(columntest.Rows(h.Batch()))
	if slices.Equal(got, want) {
		return
	}
	at := 0
	for at < min(len(got), len(want)) && got[at] == want[at] {
		at++
	}
	t.Fatalf("the table has %d rows and its source %d; they first differ at\n got %q\nwant %q", len(got), len(want), got[at:min(at+2, len(got))], want[at:min(at+2, len(want))])
}
