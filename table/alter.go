package table

import (
	"context"
	"fmt"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/base/fault"
	"github.com/orcsmith/orcsmith/internal/base/lazy"
	"github.com/orcsmith/orcsmith/internal/input/source"
	"github.com/orcsmith/orcsmith/internal/meta/commit"
	"github.com/orcsmith/orcsmith/internal/meta/snapshot"
	"github.com/orcsmith/orcsmith/internal/write/edit"
	"github.com/orcsmith/orcsmith/sortplan"
	"github.com/orcsmith/orcsmith/storage"
)

// AlterOptions say what [Alter] changes. What is zero or nil stays as it is. Rename
// and Drop take the columns' old names, and the other fields their new ones.
type AlterOptions struct {
	// Key is the new key. Without Sort, the order is then planned afresh. Without
	// Bloom, the key gets filters too.
	Key string
	// Sort is the order after the key, and Bloom all the columns with filters.
	// A list that is empty but not nil asks for none.
	Sort, Bloom []string
	// Layout, if it is not the table's, rewrites every file, and so does StripeSize, which is
	// as in [RewriteOptions]. A new Layout without a StripeSize brings its default size.
	Layout     sortplan.Layout
	StripeSize int64
	// PartitionBy is as in [RewriteOptions].
	PartitionBy string
	// Timezone converts the timestamps to another zone. Each stays the same instant.
	Timezone string
	// RecordKey and Precombine are as in [RewriteOptions]. The rows that lose under them
	// are dropped. A RecordKey that is empty but not nil takes the record key away.
	RecordKey  []string
	Precombine string
	// WriteMode changes how later updates and deletes are written. [CopyMode] also
	// rewrites the files that have deletion vectors.
	WriteMode WriteMode

	// Types gives columns other types. A value that the new type would change is an
	// error of class [ErrData].
	Types map[string]*column.Type
	// Rename maps old names to new ones.
	Rename map[string]string
	Drop   []string
	// Input is laid over the input flags that the table remembers. Its Nulls, TimeFormats
	// and DecimalMark then also say how to read the text that Types converts.
	Input InputOptions

	UpkeepOptions
}

// AlterReport says what an alteration did, or would do.
type AlterReport struct {
	// Snapshot is 0 if none was committed.
	Snapshot int64 `json:"snapshot"`
	// Changes describe, in words, how the table's definition differs.
	Changes           []string `json:"changes"`
	DuplicatesDropped int64    `json:"duplicates_dropped"`
	FilesKept         int      `json:"files_kept"`
	// FilesRewritten, of BytesBefore, became FilesWritten, of BytesAfter. The last two are 0 in a dry run.
	FilesRewritten int   `json:"files_rewritten"`
	BytesBefore    int64 `json:"bytes_before"`
	FilesWritten   int   `json:"files_written"`
	BytesAfter     int64 `json:"bytes_after"`
	// Held are the duplicates that stay, if there are any.
	Held *Held `json:"held,omitempty"`
}

// Alter changes a table's plan or columns in one commit. It rewrites only the files
// that the change affects, and keeps the ledger, the quarantine and the history, so
// [Rollback] undoes it. A dry run checks every value too.
func Alter(ctx context.Context, store storage.Store, options AlterOptions) (*AlterReport, error) {
	asked, err := options.alteration()
	if err != nil {
		return nil, err
	}
	var altered *edit.Altered
	err = commit.Restarting(ctx, func() error {
		if options.DryRun {
			base, err := preview(ctx, store, snapshot.Alter)
			if err == nil {
				altered, err = edit.PlanAlter(ctx, store, base, asked, options.internal())
			}
			return err
		}
		txn, err := beginOnTable(ctx, store, snapshot.Alter, options.Warn)
		if err != nil {
			return err
		}
		altered, err = edit.Alter(ctx, txn, asked, options.internal())
		return txn.End(ctx, err)
	})
	if err != nil {
		return nil, adviseOnZeros(err, store.Location())
	}
	report := &AlterReport{
		Changes: append([]string{}, altered.Changes...), DuplicatesDropped: altered.Duplicates, FilesKept: altered.Kept,
		Held:           heldOf(altered.Held),
		FilesRewritten: altered.Rewritten.Files, BytesBefore: altered.Rewritten.Bytes, FilesWritten: altered.Written.Files, BytesAfter: altered.Written.Bytes,
	}
	if report.Held != nil && options.Warn != nil {
		options.Warn(fmt.Sprintf("kept %s that the record key would have dropped", report.Held))
	}
	if altered.Rezoned && options.Warn != nil {
		options.Warn("later loads read a time that has no offset as a time in " + options.Timezone +
			": if the input has such times in another zone, leave the table's zone as it was")
	}
	if altered.Committed != nil {
		if report.Snapshot = altered.Committed.Number; altered.Reshaped && options.Warn != nil {
			options.Warn("a metastore's external table over this folder no longer fits: drop it, and create it again from " +
				fault.Command("orcsmith", "inspect", store.Location(), "--ddl", "trino") + " (or spark, or hive)")
		}
	}
	return report, nil
}

var refusedZeros = lazy.Regexp(`column "(.+)" holds "-?0\d+", which ((?:tiny|small|big)?int|decimal\S+|float|double) cannot keep`)

// adviseOnZeros names the way to drop leading zeros, which an alteration never does.
func adviseOnZeros(err error, location string) error {
	found := refusedZeros().FindStringSubmatch(err.Error())
	if found == nil {
		return err
	}
	return fmt.Errorf("%w\nIf leading zeros mean nothing there, this drops them: %s", err,
		fault.Command("orcsmith", "rewrite", location, "--to", location, "--overwrite", "--type", found[1]+"="+found[2]))
}

func (o *AlterOptions) alteration() (_ *edit.Alteration, err error) {
	// These go through the checks of a load.
	plan := RewriteOptions{Layout: o.Layout, StripeSize: o.StripeSize, PartitionBy: o.PartitionBy, Timezone: o.Timezone, WriteMode: o.WriteMode, Resources: o.Resources}
	settings, err := plan.settings()
	if err == nil {
		err = source.Input(o.Input).ValidateForTable()
	}
	return &edit.Alteration{
		Key: o.Key, Sort: o.Sort, Bloom: o.Bloom, Partitions: settings.Asked.Partitions, Repartition: o.PartitionBy != "",
		Timezone: o.Timezone, RecordKey: o.RecordKey, Precombine: o.Precombine, Types: o.Types, Rename: o.Rename, Drop: o.Drop,
		Layout: string(o.Layout), StripeSize: o.StripeSize, WriteMode: string(o.WriteMode), Input: source.Input(o.Input),
	}, err
}
