package pipeline

import (
	"context"
	"encoding/hex"
	"fmt"
	"io"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/base/budget"
	"github.com/orcsmith/orcsmith/internal/index/segment"
	"github.com/orcsmith/orcsmith/internal/layout"
	"github.com/orcsmith/orcsmith/internal/meta/snapshot"
	"github.com/orcsmith/orcsmith/orcwriter"
	"github.com/orcsmith/orcsmith/storage"
)

const (
	filePrefix = "part-"
	// Each range being written may use 1/indexShare of the budget for filters and lookups.
	indexShare = 16
)

// WriterOptions returns the options with which a table's files are written.
func WriterOptions(table *layout.Definition) orcwriter.Options {
	options := orcwriter.Options{
		Compression: orcwriter.Compression(table.Compression), Effort: orcwriter.Effort(table.Effort),
		FPP: table.FPP, BloomSizing: orcwriter.BloomSizing(table.BloomSizing),
		Bloom: table.Bloom, Metadata: table.Metadata, ManualStripes: true,
	}
	if table.Layout == layout.Lookup {
		options.RowGroupRows = layout.LookupRowGroupRows
	}
	return options
}

// fileWriter writes the files of one range of keys one after another, and their index. A file
// starts with its first row, so none is empty.
type fileWriter struct {
	ctx     context.Context
	store   storage.Store
	table   *layout.Definition
	options orcwriter.Options
	id      string
	written *Written
	// Either index or lake is set.
	index  *segment.Builder
	lake   *Lake
	passes passRecorder

	partition layout.Values
	upload    storage.Upload
	hash      *xxh3.Hasher
	orc       reusable
}

func newFileWriter(ctx context.Context, store storage.Store, table *layout.Definition, config *Config, threads int, written *Written) *fileWriter {
	w := &fileWriter{
		ctx: ctx, store: store, table: table, options: WriterOptions(table),
		id: snapshot.NewID(), written: written, hash: xxh3.New(), lake: config.Lake,
	}
	if w.options.Concurrency = threads; w.lake != nil {
		w.options.AsStored = &w.lake.Timekeeping
		return w
	}
	if table.Layout == layout.Lookup {
		w.options.Bloom = nil // the index has a filter of the very same rows
	}
	w.index = segment.NewBuilder(table, segment.Options{
		Threads: threads,
		Memory:  config.Budget.Memory / indexShare, SpillDir: config.Budget.SpillDir, RowGroupRows: w.options.RowGroupRows,
	})
	w.passes = passRecorder{zone: table.Clock(), merged: config.MergedHours}
	w.options.StripeNote = w.passes.endStripe
	w.options.OnStripe = func(s orcwriter.Stripe) error { return w.index.EndStripe(s.Index, s.Footer) }
	return w
}

func (w *fileWriter) require(feature string) {
	if !slices.Contains(w.written.Features, feature) {
		w.written.Features = append(w.written.Features, feature)
	}
}

func (w *fileWriter) nextName() string {
	if w.lake != nil {
		return w.lake.NextName()
	}
	folder := w.table.Folder(w.partition)
	if folder != layout.Folder(w.table.Partitions, w.partition) {
		w.require(snapshot.FeatureTrinoFolders)
	}
	return fmt.Sprintf("%s%s%s-%05d.orc", folder, filePrefix, w.id, len(w.written.Files))
}

func (w *fileWriter) start(schema *column.Schema) (err error) {
	name := w.nextName()
	if w.upload, err = w.store.Create(w.ctx, name); err != nil {
		return err
	}
	w.written.Files = append(w.written.Files, name)
	w.passes.startFile(w.partition)
	w.hash.Reset()
	w.orc, err = w.lake.startWriter(io.MultiWriter(w.upload, w.hash), schema, w.options)
	return err
}

func (w *fileWriter) write(rows *column.Batch) error {
	if w.orc.Writer == nil {
		if err := w.start(rows.Schema); err != nil {
			return err
		}
	}
	if w.index == nil {
		return w.orc.Write(rows)
	}
	rows = w.passes.record(rows)
	// The index hears of a stripe only in endStripe, so it can take in rows beside the writer.
	var err error
	budget.Each(w.options.Concurrency, 2, func(_, job int) {
		if job == 0 {
			err = w.orc.Write(rows)
		} else {
			w.index.Observe(rows)
		}
	})
	return err
}

func (w *fileWriter) endStripe() error { return w.orc.EndStripe() }

func (w *fileWriter) sizes() (file, stripe int64) { return w.orc.Size(), w.orc.StripeSize() }

func (w *fileWriter) endFile() error {
	if w.orc.Writer == nil {
		return nil
	}
	if err := w.orc.Close(); err != nil {
		return err
	}
	object, err := w.upload.Commit()
	tail := w.orc.Tail()
	w.lake.keepWriter(w.orc)
	w.orc, w.upload = reusable{}, nil
	if err != nil {
		return err
	}
	hash := w.hash.Sum128().Bytes()
	file := segment.Source{Path: object.Name, Size: object.Size, Hash: hex.EncodeToString(hash[:]), Partition: w.partition}
	if w.lake != nil {
		w.lake.Written(file)
		return nil
	}
	return w.index.EndFile(file, tail)
}

// finish stores the index of the files.
func (w *fileWriter) finish() error {
	if w.index == nil {
		return nil
	}
	if w.passes.marked {
		w.require(snapshot.FeatureRepeatedHours)
	}
	added, err := w.index.Finish(w.ctx, w.store)
	if len(added.Segments) > 0 {
		w.written.Added = append(w.written.Added, added)
	}
	return err
}

// close discards a file that was not ended.
func (w *fileWriter) close() {
	if w.index != nil {
		_ = w.index.Close()
	}
	if w.upload != nil {
		_ = w.upload.Abort() // Vacuum sweeps what is left.
	}
}
