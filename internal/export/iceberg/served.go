package iceberg

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/orcsmith/orcsmith/internal/export/ddl"
	"github.com/orcsmith/orcsmith/internal/meta/commit"
	"github.com/orcsmith/orcsmith/internal/meta/snapshot"
	"github.com/orcsmith/orcsmith/storage"
)

// placeTag stands for the table's location in the name of a served export. A copy of the table,
// or a server that mounts it elsewhere, needs exports of its own, as their paths are absolute.
func placeTag(store storage.Store) string {
	return "-" + snapshot.Hash(ddl.URL(store.Location())) + "-"
}

func servedHere(store storage.Store, s *snapshot.Snapshot) []snapshot.Pin {
	served, _ := s.SplitExports()
	tag := placeTag(store)
	return slices.DeleteFunc(served, func(pin snapshot.Pin) bool { return !strings.Contains(pin.Metadata, tag) })
}

// Served returns the served export that describes s, if there is one. The id of its only
// Iceberg snapshot is the pin's Snapshot.
func Served(store storage.Store, s *snapshot.Snapshot) (snapshot.Pin, bool) {
	if pins := servedHere(store, s); len(pins) > 0 && pins[len(pins)-1].Fingerprint() == s.Fingerprint() {
		return pins[len(pins)-1], true
	}
	return snapshot.Pin{}, false
}

// Publish returns the newest snapshot, for which [Served] finds an export. It commits
// one first if there is none, or if its metadata is lost.
func Publish(ctx context.Context, store storage.Store, warn func(string)) (published *snapshot.Snapshot, err error) {
	err = commit.Restarting(ctx, func() error {
		txn, err := commit.Begin(ctx, store, snapshot.Export, warn)
		if err != nil {
			return err
		}
		published, err = publish(ctx, txn)
		return txn.End(ctx, err)
	})
	return published, err
}

func publish(ctx context.Context, txn *commit.Txn) (*snapshot.Snapshot, error) {
	if txn.Base == nil {
		return nil, snapshot.ErrNoTable
	}
	// The slow part comes before the race for the commit, or a stream of appends would always win.
	prepared, err := draftServed(ctx, txn.Store(), txn.Base, nil)
	if err != nil || prepared == nil {
		return txn.Base, err
	}
	// Manifests of earlier exports are looked for again, as a vacuum may expire those.
	own := slices.DeleteFunc(slices.Clone(prepared.manifests), func(m manifestFile) bool { return !strings.Contains(m.Path, prepared.id) })
	var base *snapshot.Snapshot
	committed, err := txn.Commit(ctx, func(a *commit.Attempt) (err error) {
		d := prepared
		if base = a.Base; base.ID != txn.Base.ID {
			if d, err = draftServed(ctx, txn.Store(), base, own); err != nil {
				return err
			}
		}
		if d == nil {
			return commit.ErrNothing
		}
		return d.pin(ctx, a)
	})
	if errors.Is(err, commit.ErrNothing) {
		return base, nil
	}
	return committed, err
}

// draft is a served export whose manifests are written.
type draft struct {
	*export
	manifests []manifestFile
}

// draftServed returns nil if s needs no export. It uses again the existing manifests, and the last export's.
func draftServed(ctx context.Context, store storage.Store, s *snapshot.Snapshot, existing []manifestFile) (*draft, error) {
	previous, err := readNewest(ctx, store, servedHere(store, s))
	if _, current := Served(store, s); err != nil || current && previous != nil {
		return nil, err
	}
	e, err := begin(ctx, store, s, snapshot.ServedFolder, previous)
	if err != nil {
		return nil, err
	}
	if previous != nil {
		earlier, err := e.intactManifests(ctx, previous)
		if err != nil {
			return nil, err
		}
		existing = slices.Concat(existing, earlier)
	}
	manifests, err := e.writeManifests(ctx, existing)
	return &draft{e, manifests}, err
}

// intactManifests leaves out an export's manifests that are lost, or whose delete files are, which every later export would otherwise name too.
func (e *export) intactManifests(ctx context.Context, m *metadata) ([]manifestFile, error) {
	list, err := storage.ReadAll(ctx, e.store, e.nameOf(m.current().ManifestList))
	if err != nil && !errors.Is(err, storage.ErrNotFound) {
		return nil, err
	}
	sizes := map[string]int64{}
	err = e.store.List(ctx, snapshot.ServedFolder, "", func(object storage.Info) error {
		sizes[object.Name] = object.Size
		return nil
	})
	return slices.DeleteFunc(readAvro[manifestFile](list), func(m manifestFile) bool {
		name := e.nameOf(m.Path)
		return sizes[name] != m.Length || slices.ContainsFunc(snapshot.DeleteFiles(name), func(file string) bool { return sizes[file] == 0 })
	}), err
}

// pin finishes the export, and adds it to the commit.
func (d *draft) pin(ctx context.Context, a *commit.Attempt) error {
	// Only states that a client asked for are exported. With a history or a log of
	// those, a query as of some time would silently read the wrong one.
	d.addSnapshot(a.Base.Number, a.Next.Time, d.manifests, func(tableSnapshot) bool { return false })
	d.metadata.SnapshotLog = []logEntry{}
	// Clients refuse to refresh a table whose UUID has changed, as it would with each new history.
	d.metadata.UUID = uuidOf(snapshot.Hash(d.root) + snapshot.Hash(d.root, d.folder))
	// Clients write data files before they ask to commit. No store has this scheme, so they leave none.
	d.metadata.Properties["write.data.path"] = "this-catalog-is-read-only:///data"
	if err := d.finish(ctx, d.manifests, placeTag(d.store)+a.Base.Fingerprint()); err != nil {
		return err
	}
	if err := d.replaceLast(ctx, a); err != nil {
		return err
	}
	return a.Pin(ctx, d.result.Metadata, d.result.Objects, d.result.Files)
}

// replaceLast takes the last export's pin out if this one names all its files, so that appends
// do not make snapshots grow. Vacuum still finds that export in the earlier snapshots.
func (d *draft) replaceLast(ctx context.Context, a *commit.Attempt) error {
	pins := servedHere(d.store, a.Base)
	if len(pins) == 0 {
		return nil
	}
	last := pins[len(pins)-1]
	others, err := snapshot.Pinned(ctx, d.store, []snapshot.Pin{last})
	if err != nil {
		return err
	}
	for _, path := range d.result.Files {
		delete(others, path)
	}
	if len(others) == 0 {
		a.Next.Exports = slices.DeleteFunc(a.Next.Exports, func(pin snapshot.Pin) bool { return pin.Metadata == last.Metadata })
	}
	return nil
}
