package table

import (
	"context"
	"fmt"
	"path"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/base/fault"
	"github.com/orcsmith/orcsmith/internal/input/source"
	"github.com/orcsmith/orcsmith/internal/layout"
	"github.com/orcsmith/orcsmith/internal/maint/indexer"
	"github.com/orcsmith/orcsmith/internal/meta/commit"
	"github.com/orcsmith/orcsmith/internal/meta/snapshot"
	"github.com/orcsmith/orcsmith/storage"
)

// IndexOptions configure [Index]. The zero value keeps the table's filters and lookups.
type IndexOptions struct {
	// Bloom adds columns that get a filter for each stripe, and Lookups columns
	// that get an exact index from value to row groups. Later commits keep both.
	Bloom, Lookups []string
	// ReplaceBloom and ReplaceLookups first drop the columns that the table has.
	ReplaceBloom, ReplaceLookups bool
	// FPP changes the false-positive rate of stripe filters, which starts at 0.001.
	FPP float64
	// Rebuild reads every file again, even if its index looks current.
	Rebuild bool
	Resources
	Engine Engine
	// Progress, if set, is told the files indexed, one call at a time.
	Progress func(done, total int64)
	// Warn, if set, is told what does not change the outcome.
	Warn func(message string)
}

// IndexReport says what [Index] did, and what the table holds now.
type IndexReport struct {
	// Snapshot is the new snapshot, or 0 if the index was already current.
	Snapshot int64 `json:"snapshot"`
	Adopted  bool  `json:"adopted"`
	// FilesIndexed counts the files that were read. The next three compare an
	// adopted table's folder with its previous index.
	FilesIndexed int `json:"files_indexed"`
	FilesNew     int `json:"files_new"`
	FilesChanged int `json:"files_changed"`
	FilesGone    int `json:"files_gone"`
	// Repaired counts the damaged index objects that were replaced.
	Repaired int `json:"repaired"`

	Files      int      `json:"files"`
	Stripes    int      `json:"stripes"`
	Rows       int64    `json:"rows"`
	DataBytes  int64    `json:"data_bytes"`
	IndexBytes int64    `json:"index_bytes"`
	Bloom      []string `json:"bloom"`
	Lookups    []string `json:"lookups"`
}

// Index brings a table's index up to date, and changes no data file.
//
// A folder of ORC files that is not yet a table is adopted. Later calls read only
// the files that are new or have changed, and forget those that have gone. On
// any table it builds the filters and lookups that files lack, and rebuilds
// what is damaged. A folder that shows a file which a table above or below it
// has dropped gives [ErrConflict].
func Index(ctx context.Context, store storage.Store, options IndexOptions) (*IndexReport, error) {
	const minFPP, maxFPP = 1e-6, 0.5
	if inRange := options.FPP >= minFPP && options.FPP <= maxFPP; options.FPP != 0 && !inRange {
		return nil, fault.Usage("--fpp %v: the rate must be from 0.000001 to 0.5", options.FPP)
	}
	budget := options.budget()
	if options.Progress == nil {
		options.Progress = func(int64, int64) {}
	}
	options.Warn = orSilent(options.Warn)
	txn, err := commit.Begin(ctx, store, snapshot.Index, options.Warn)
	if err != nil {
		return nil, err
	}
	base := txn.Base
	if base == nil || base.Definition.Adopted {
		if err := checkForeign(ctx, store, base != nil, options.Warn); err != nil {
			return nil, txn.End(ctx, err)
		}
	}
	outcome, err := indexer.Run(ctx, txn, indexer.Options{
		Bloom: options.Bloom, Lookups: options.Lookups, ReplaceBloom: options.ReplaceBloom, ReplaceLookups: options.ReplaceLookups,
		FPP: options.FPP, Rebuild: options.Rebuild, Memory: budget.Memory, Threads: budget.Threads, SpillDir: options.SpillDir,
		Progress: options.Progress, Warn: options.Warn, Spreader: options.Engine.spreader(options.Resources),
	})
	if err = txn.End(ctx, err); err != nil {
		return nil, err
	}
	def, totals := outcome.Snapshot.Definition, outcome.Snapshot.Index.Totals()
	if base != nil {
		warnOfNewText(base.Definition, def, options.Warn)
	}
	report := &IndexReport{
		Adopted: def.Adopted, FilesIndexed: outcome.Indexed, Repaired: outcome.Repaired,
		FilesNew: outcome.New, FilesChanged: outcome.Changed, FilesGone: outcome.Gone,
		Files: totals.Files, Stripes: totals.Stripes, Rows: totals.Rows,
		DataBytes: totals.Bytes, IndexBytes: outcome.Snapshot.Index.Size(),
		Bloom: append([]string{}, def.Bloom...), Lookups: append([]string{}, def.Lookups...),
	}
	if outcome.Committed {
		report.Snapshot = outcome.Snapshot.Number
	}
	return report, nil
}

// checkForeign speaks up if a table wrote files of the folder, as a second index does not follow that table.
func checkForeign(ctx context.Context, store storage.Store, indexed bool, warn func(string)) error {
	writer, err := source.FindWriter(ctx, store)
	if err != nil || writer == nil {
		return err
	}
	index := storage.Locate(store, path.Clean(snapshot.Root))
	if harm := writer.Harm(); writer.Dropped != "" || writer.Marked != "" {
		if writer.Dropped == "" {
			harm = fmt.Sprintf("%s holds rows that the table %s has deleted", writer.Marked, writer.Table)
		}
		fix := "run `" + fault.Command("orcsmith", "index", writer.Table) + "` instead"
		if indexed {
			fix = "delete the second index " + index + ", and " + fix
		}
		return fault.Conflict("%s: %s", harm, fix)
	}
	warn(fmt.Sprintf("the table %s wrote files of this folder, and has its own index. A second one knows neither its time zone "+
		"nor its later changes: unless you need it, delete %s and query the table", writer.Table, index))
	return nil
}

// warnOfNewText tells of the partitions that no longer compare with numbers.
func warnOfNewText(before, now *layout.Definition, warn func(string)) {
	for _, was := range before.Partitions {
		at := now.PartitionIndex(was.Name)
		if at >= 0 && was.Digits && !now.Partitions[at].Digits && now.PartitionType(now.Partitions[at]).Kind == column.String {
			warn(fmt.Sprintf("column %q now has a folder that is not all digits, so it is compared as text: 1 no longer matches %[1]s=01, and '01' does. "+
				"To undo that, move the folder away and index again", was.Name))
		}
	}
}
