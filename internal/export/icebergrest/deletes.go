package icebergrest

import (
	"context"
	"slices"

	"github.com/orcsmith/orcsmith/internal/export/iceberg"
	"github.com/orcsmith/orcsmith/internal/meta/snapshot"
	"github.com/orcsmith/orcsmith/internal/query/prune"
	"github.com/orcsmith/orcsmith/storage"
)

// deleteFiles collects those of an export's position delete files that a plan needs.
type deleteFiles struct {
	exported []iceberg.DeleteFile
	referred []contentFile
	// places has the positions among referred, by URL.
	places map[string]int
}

// findDeletes reads the export's manifests only if a stripe's file has deleted rows.
func findDeletes(ctx context.Context, store storage.Store, s *snapshot.Snapshot, stripes []prune.Stripe) (d *deleteFiles, err error) {
	d = &deleteFiles{places: map[string]int{}}
	if slices.ContainsFunc(stripes, func(stripe prune.Stripe) bool { return stripe.File.Deleted.Rows > 0 }) {
		export, _ := iceberg.Served(store, s)
		d.exported, err = iceberg.ReadDeleteFiles(ctx, store, export)
	}
	return d, err
}

// refer returns the positions of the delete files of a data file that has deleted rows.
func (d *deleteFiles) refer(data contentFile) (places []int, err error) {
	for i := range d.exported {
		file := &d.exported[i]
		if !file.MayName(data.Path) {
			continue
		}
		if _, known := d.places[file.URL]; !known {
			d.places[file.URL] = len(d.referred)
			d.referred = append(d.referred, contentFile{
				Content: "position-deletes", Path: file.URL, Format: "orc", Partition: data.Partition, Size: file.Size, Rows: file.Rows,
			})
		}
		places = append(places, d.places[file.URL])
	}
	if places == nil {
		return nil, ErrLost
	}
	return places, nil
}
