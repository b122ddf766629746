package iceberg

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/orcsmith/orcsmith/internal/export/ddl"
	"github.com/orcsmith/orcsmith/internal/index/segment"
	"github.com/orcsmith/orcsmith/internal/layout"
	"github.com/orcsmith/orcsmith/internal/meta/snapshot"
	"github.com/orcsmith/orcsmith/storage"
)

const filesPerManifest = 4096

// Result says what an export wrote. Its names are relative to the table.
type Result struct {
	// Metadata is the object that readers start from.
	Metadata string
	// Objects are as in [snapshot.Pin], and Files are the data files that they name.
	Objects, Files []string
	// SnapshotID is the new snapshot's id in Iceberg.
	SnapshotID int64
	// Restarted is set if there were earlier exports, but this one could not
	// continue their history.
	Restarted bool
	// Warning is set if Iceberg readers will show other values than we do.
	Warning string
}

type export struct {
	store storage.Store
	// root is the table's URL.
	root string
	// folder is the Iceberg table's location, within ours. It is not our own, so
	// no Iceberg cleanup lists the data files.
	folder   string
	id       string
	source   *snapshot.Snapshot
	def      *layout.Definition
	metadata *metadata
	groups   []group
	// casts are the columns that a file holds as floats, and the table as doubles.
	casts  map[*segment.File][]int
	result Result
}

// Export writes the metadata of a snapshot, as the next Iceberg snapshot after
// those of its earlier exports. It does not pin the files.
func Export(ctx context.Context, store storage.Store, s *snapshot.Snapshot, now time.Time) (*Result, error) {
	_, earlier := s.SplitExports()
	previous, err := readNewest(ctx, store, earlier)
	if err != nil {
		return nil, err
	}
	e, err := begin(ctx, store, s, snapshot.ExportFolder, previous)
	if err != nil {
		return nil, err
	}
	e.result.Restarted = len(earlier) > 0 && e.metadata.CurrentSnapshotID == 0
	manifests, err := e.writeManifests(ctx, nil)
	if err != nil {
		return nil, err
	}
	e.addSnapshot(1+rand.Int64N(1<<63-1), now, manifests, func(old tableSnapshot) bool {
		return slices.ContainsFunc(earlier, func(pin snapshot.Pin) bool { return slices.Contains(pin.Objects, e.nameOf(old.ManifestList)) })
	})
	return &e.result, e.finish(ctx, manifests, "")
}

// begin checks that a snapshot can be exported, from the heads of its index. It writes nothing.
func begin(ctx context.Context, store storage.Store, s *snapshot.Snapshot, folder string, previous *metadata) (e *export, err error) {
	e = &export{store: store, root: ddl.URL(store.Location()), folder: folder, id: snapshot.NewID(), source: s, def: s.Definition}
	if e.metadata, err = evolve(previous, e.root+"/"+strings.TrimSuffix(folder, "/"), e.def); err != nil {
		return nil, err
	}
	if e.groups, err = openGroups(ctx, store, s); err != nil {
		return nil, err
	}
	var files []*segment.File
	for _, g := range e.groups {
		files = append(files, g.files...)
	}
	for _, file := range files {
		e.result.Files = append(e.result.Files, file.Path)
	}
	if err := e.checkTypes(files); err != nil {
		return nil, err
	}
	return e, e.metadata.mapNames(e.def, files)
}

func (e *export) served() bool { return e.folder == snapshot.ServedFolder }

func (e *export) object(format string, args ...any) string {
	return e.folder + "metadata/" + fmt.Sprintf(format, args...)
}

func (e *export) nameOf(url string) string { return strings.TrimPrefix(url, e.root+"/") }

func (e *export) addSnapshot(id int64, now time.Time, manifests []manifestFile, kept func(tableSnapshot) bool) {
	e.metadata.addSnapshot(id, e.root+"/"+e.object("snap-%s.avro", e.id), now, e.summary(manifests), kept)
}

// summary counts as Iceberg does: a deleted row is among the records too.
func (e *export) summary(manifests []manifestFile) map[string]string {
	var files, rows [contentDeletes + 1]int64
	for _, m := range manifests {
		files[m.Content] += int64(m.AddedFiles)
		rows[m.Content] += m.AddedRows
	}
	count := func(n int64) string { return strconv.FormatInt(n, 10) }
	operation := "overwrite"
	if e.metadata.CurrentSnapshotID == 0 && files[contentDeletes] == 0 {
		operation = "append"
	}
	return map[string]string{
		"operation": operation, "orcsmith.snapshot": count(e.source.Number), "total-files-size": count(e.source.Index.Totals().Bytes),
		"total-data-files": count(files[contentData]), "total-records": count(rows[contentData]),
		"total-delete-files": count(files[contentDeletes]), "total-position-deletes": count(rows[contentDeletes]), "total-equality-deletes": "0",
	}
}

// finish writes the current snapshot's list of manifests, and then the metadata, with tags in its name.
func (e *export) finish(ctx context.Context, manifests []manifestFile, tags string) error {
	current := e.metadata.current()
	for i := range manifests {
		m := &manifests[i]
		m.SnapshotID, m.SequenceNumber, m.MinSequenceNumber = current.ID, current.SequenceNumber, current.SequenceNumber
		e.result.Objects = append(e.result.Objects, e.nameOf(m.Path))
	}
	data, err := manifestList(current, manifests)
	if err != nil {
		return err
	}
	text, err := json.MarshalIndent(e.metadata, "", "  ")
	if err != nil {
		return err
	}
	list := e.nameOf(current.ManifestList)
	e.result.Metadata, e.result.SnapshotID = e.object("%05d-%s%s.metadata.json", current.SequenceNumber, e.id, tags), current.ID
	e.result.Objects = append(e.result.Objects, list, e.result.Metadata)
	if err := e.store.Put(ctx, list, data); err != nil {
		return err
	}
	return e.store.Put(ctx, e.result.Metadata, text)
}

// readNewest returns the newest export's metadata, or nil if there is none, or
// if it is lost or damaged: a new export is the cure for that.
func readNewest(ctx context.Context, store storage.Store, exports []snapshot.Pin) (*metadata, error) {
	if len(exports) == 0 {
		return nil, nil
	}
	text, err := storage.ReadAll(ctx, store, exports[len(exports)-1].Metadata)
	if err != nil && !errors.Is(err, storage.ErrNotFound) {
		return nil, err
	}
	var m metadata
	if json.Unmarshal(text, &m) != nil || len(m.Snapshots) == 0 {
		return nil, nil
	}
	return &m, nil
}

// writeManifests returns the manifests of all files and deleted rows. It writes those that are not among the existing ones.
func (e *export) writeManifests(ctx context.Context, existing []manifestFile) (all []manifestFile, err error) {
	byName := make(map[string]manifestFile, len(existing))
	for _, m := range existing {
		_, name, _ := strings.Cut(path.Base(m.Path), "-") // without the id of its export
		byName[name] = m
	}
	for _, g := range e.groups {
		// The name stands for all that decides the content.
		key := snapshot.Hash(g.ref.ID, g.ref.Dropped, e.def.Columns, e.def.Partitions, e.metadata.schema(), e.root)
		var described []entry
		for from := 0; from < len(g.files); from += filesPerManifest {
			name := fmt.Sprintf("%s-m%d.avro", key, from/filesPerManifest)
			m, exists := byName[name]
			if !exists && described == nil {
				described, err = e.describe(ctx, g)
			}
			if !exists && err == nil {
				m, err = e.writeManifest(ctx, e.object("%s-%s", e.id, name), contentData, described[from:min(from+filesPerManifest, len(described))])
			}
			if err != nil {
				return nil, err
			}
			all = append(all, m)
		}
	}
	deletes, err := e.writeDeletes(ctx, byName)
	return append(all, deletes...), err
}

func (e *export) writeManifest(ctx context.Context, name string, kind content, files []entry) (manifestFile, error) {
	data, err := e.manifest(kind, files)
	if err != nil {
		return manifestFile{}, err
	}
	m := manifestFile{Path: e.root + "/" + name, Length: int64(len(data)), Content: kind, AddedFiles: int32(len(files))}
	for _, file := range files {
		m.AddedRows += file.metrics.Rows
	}
	return m, e.store.Put(ctx, name, data)
}
