package iceberg

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/base/fault"
	"github.com/orcsmith/orcsmith/internal/index/segment"
	"github.com/orcsmith/orcsmith/internal/meta/snapshot"
	"github.com/orcsmith/orcsmith/internal/orc/meta"
	"github.com/orcsmith/orcsmith/orcwriter"
	"github.com/orcsmith/orcsmith/storage"
)

// Each run of deletion vectors becomes a manifest of position delete files. A run never
// changes, so an export after a small commit writes little.

const (
	// The field ids that Iceberg reserves for a position delete file's columns.
	filePathID = 2147483546
	positionID = 2147483545
	// A delete file takes no further data file once it has so many rows, as pyiceberg reads it whole.
	deleteFileRows   = 1 << 20
	deleteBatchRows  = 4096
	deleteStripeSize = 1 << 20
	// deleteWriters is small, as each holds a stripe.
	deleteWriters = 4
)

var deleteSchema = &column.Schema{Fields: []column.Field{
	{Name: "file_path", Type: requiredType(column.String, filePathID)},
	{Name: "pos", Type: requiredType(column.BigInt, positionID)},
}}

func requiredType(kind column.Kind, id int) *column.Type {
	return &column.Type{Kind: kind, Attributes: map[string]string{meta.IcebergID: fmt.Sprint(id), "iceberg.required": "true"}}
}

// writeDeletes returns the manifests of all deleted rows. It writes those that are not among the existing ones.
func (e *export) writeDeletes(ctx context.Context, existing map[string]manifestFile) (all []manifestFile, err error) {
	if len(e.source.Index.Vectors) == 0 {
		return nil, nil
	}
	files := map[string]*segment.File{}
	for _, g := range e.groups {
		for _, file := range g.files {
			files[file.Path] = file
		}
	}
	for _, ref := range e.source.Index.Vectors {
		run, err := segment.OpenVectorRun(ctx, e.store, segment.Direct(e.store), ref)
		if err != nil {
			return nil, err
		}
		shares, err := shareOut(run, files)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", storage.Locate(e.store, ref.Object()), err)
		}
		name := snapshot.DeleteManifest(snapshot.Hash(ref.ID, e.def.Columns, e.def.Partitions, e.metadata.schema(), e.root), len(shares))
		m, exists := existing[name]
		if !exists {
			if m, err = e.writeDeleteManifest(ctx, e.object("%s-%s", e.id, name), run, shares); err != nil {
				return nil, err
			}
		}
		all = append(all, m)
	}
	return all, nil
}

// shareOut divides a run's data files among delete files. Those of one are in one partition, and in the order of their paths.
func shareOut(run segment.VectorRun, files map[string]*segment.File) (shares [][]*segment.File, err error) {
	var rows int64
	var last *segment.File
	for _, path := range slices.Sorted(maps.Keys(run)) {
		file := files[path]
		if file == nil {
			return nil, fault.Data("it deletes rows of %s, which is not in the table: run `orcsmith verify`", path)
		}
		if last == nil || file.Place != last.Place || rows >= deleteFileRows {
			shares, rows = append(shares, nil), 0
		}
		shares[len(shares)-1] = append(shares[len(shares)-1], file)
		last, rows = file, rows+run[path].Rows
	}
	return shares, nil
}

func (e *export) writeDeleteManifest(ctx context.Context, name string, run segment.VectorRun, shares [][]*segment.File) (manifestFile, error) {
	entries, names := make([]entry, len(shares)), snapshot.DeleteFiles(name)
	writers, writing := errgroup.WithContext(ctx)
	writers.SetLimit(deleteWriters)
	for i, files := range shares {
		writers.Go(func() (err error) {
			entries[i], err = e.writeDeleteFile(writing, names[i], run, files)
			return err
		})
	}
	if err := writers.Wait(); err != nil {
		return manifestFile{}, err
	}
	return e.writeManifest(ctx, name, contentDeletes, entries)
}

func (e *export) writeDeleteFile(ctx context.Context, name string, run segment.VectorRun, files []*segment.File) (entry, error) {
	var data bytes.Buffer
	out, err := orcwriter.New(&data, deleteSchema, orcwriter.Options{Effort: orcwriter.EffortFast, StripeSize: deleteStripeSize})
	if err != nil {
		return entry{}, err
	}
	var rows int64
	for _, file := range files {
		if err := e.writePositions(ctx, out, file.Path, run[file.Path]); err != nil {
			return entry{}, err
		}
		rows += run[file.Path].Rows
	}
	if err := out.Close(); err != nil {
		return entry{}, err
	}
	// By these bounds, readers pass over the delete file for other data files.
	bound := func(file *segment.File) *[]pair[[]byte] {
		return &[]pair[[]byte]{{filePathID, []byte(e.root + "/" + file.Path)}}
	}
	metrics := fileMetrics{Rows: rows, Size: int64(data.Len()), Lower: bound(files[0]), Upper: bound(files[len(files)-1])}
	return entry{name, files[0], metrics}, e.store.Put(ctx, name, data.Bytes())
}

// writePositions adds the deleted rows of one data file.
func (e *export) writePositions(ctx context.Context, out *orcwriter.Writer, path string, vector segment.Vector) error {
	deleted, err := vector.Read(ctx, e.store, segment.Direct(e.store))
	if err != nil {
		return err
	}
	url, batch, positions := []byte(e.root+"/"+path), column.NewBatch(deleteSchema), make([]uint64, deleteBatchRows)
	for rows := deleted.ManyIterator(); ; batch.Reset() {
		if batch.Len = rows.NextMany(positions); batch.Len == 0 {
			return nil
		}
		for _, position := range positions[:batch.Len] {
			batch.Columns[0].AppendBytes(url)
			batch.Columns[1].AppendInt(int64(position))
		}
		if err := out.Write(batch); err != nil {
			return err
		}
	}
}

// DeleteFile is a position delete file of an export.
type DeleteFile struct {
	URL        string
	Size, Rows int64
	// first and last bound the URLs of its data files.
	first, last string
}

// MayName reports whether the file may delete rows of the data file at a URL.
func (d *DeleteFile) MayName(url string) bool { return d.first <= url && url <= d.last }

// ReadDeleteFiles returns all those of an export, or fails.
func ReadDeleteFiles(ctx context.Context, store storage.Store, export snapshot.Pin) (files []DeleteFile, err error) {
	type record struct {
		File struct {
			Path string `avro:"file_path"`
			fileMetrics
		} `avro:"data_file"`
	}
	for _, name := range export.Objects {
		count := len(snapshot.DeleteFiles(name))
		if count == 0 {
			continue
		}
		data, err := storage.ReadAll(ctx, store, name)
		if err != nil && !errors.Is(err, storage.ErrNotFound) {
			return nil, err
		}
		for _, r := range readAvro[record](data) {
			if f := r.File; f.Lower != nil && f.Upper != nil && len(*f.Lower) == 1 && len(*f.Upper) == 1 {
				files = append(files, DeleteFile{f.Path, f.Size, f.Rows, string((*f.Lower)[0].Value), string((*f.Upper)[0].Value)})
				count--
			}
		}
		if count != 0 {
			return nil, fault.Data("%s is missing or damaged: remove %s, and load the table again",
				storage.Locate(store, name), storage.Locate(store, snapshot.ServedFolder))
		}
	}
	return files, nil
}
