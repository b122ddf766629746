package table

import (
	"context"

	"github.com/orcsmith/orcsmith/internal/export/iceberg"
	"github.com/orcsmith/orcsmith/internal/meta/commit"
	"github.com/orcsmith/orcsmith/internal/meta/snapshot"
	"github.com/orcsmith/orcsmith/storage"
)

// ExportOptions configure [ExportIceberg].
type ExportOptions struct {
	// Warn, if set, is told of what does not change the outcome.
	Warn func(message string)
}

// ExportReport says what an export wrote.
type ExportReport struct {
	// Metadata is the full path or URL of the Iceberg metadata file.
	Metadata string `json:"metadata"`
	// IcebergSnapshot is the id of that file's current snapshot.
	IcebergSnapshot int64 `json:"iceberg_snapshot,string"`
	// Snapshot is the table's snapshot that was exported.
	Snapshot int64 `json:"snapshot"`
	Files    int   `json:"files"`
	Rows     int64 `json:"rows"`
}

// ExportIceberg writes Iceberg v2 metadata that names the table's own ORC files,
// and copies no data. Each call adds an Iceberg snapshot. The files of an export
// are neither moved nor deleted until [Vacuum] expires it, which it never does to
// the newest.
func ExportIceberg(ctx context.Context, store storage.Store, options ExportOptions) (*ExportReport, error) {
	var result *iceberg.Result
	committed, err := inTxn(ctx, store, snapshot.Export, options.Warn, func(txn *commit.Txn) (*snapshot.Snapshot, error) {
		return txn.Commit(ctx, func(a *commit.Attempt) (err error) {
			if result, err = iceberg.Export(ctx, txn.Store(), a.Base, a.Next.Time); err != nil {
				return err
			}
			return a.Pin(ctx, result.Metadata, result.Objects, result.Files)
		})
	})
	if err != nil {
		return nil, err
	}
	if result.Restarted && options.Warn != nil {
		options.Warn("this export starts a new Iceberg history, as the last one is lost or had another location, schema or partitioning")
	}
	if result.Warning != "" && options.Warn != nil {
		options.Warn(result.Warning)
	}
	return &ExportReport{
		Metadata: storage.Locate(store, result.Metadata), IcebergSnapshot: result.SnapshotID,
		Snapshot: committed.Number - 1, Files: len(result.Files), Rows: committed.Index.Totals().Rows,
	}, nil
}
