package source

import (
	"context"
	"errors"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/orcsmith/orcsmith/internal/base/fault"
	"github.com/orcsmith/orcsmith/internal/index/segment"
	"github.com/orcsmith/orcsmith/internal/layout"
	"github.com/orcsmith/orcsmith/internal/layout/hive"
	"github.com/orcsmith/orcsmith/internal/meta/snapshot"
	"github.com/orcsmith/orcsmith/storage"
)

// Table is a table among the sources, at the snapshot that is read. Only its location
// travels to other processes.
type Table struct {
	Location string             `json:"location"`
	Store    storage.Store      `json:"-"`
	Snapshot *snapshot.Snapshot `json:"-"`

	// files are the live ones, once they are needed.
	files []segment.File
}

func (t *Table) listFiles(ctx context.Context) (err error) {
	if t.files == nil {
		t.files, err = segment.Files(ctx, t.Store, t.Snapshot.Index, t.Snapshot.Definition)
	}
	return err
}

func (t *Table) pieceOf(file segment.File, folders []string) Piece {
	return Piece{
		Location: storage.Locate(t.Store, file.Path), Size: file.Size, Version: file.Version, Folders: folders,
		Table: &TableFile{Of: t, Path: file.Path, Partition: file.Partition, Deleted: file.Deleted, Adopted: t.Snapshot.Definition.Adopted},
	}
}

// TableFile says which live file of a table a piece is.
type TableFile struct {
	Of *Table `json:"of"`
	// Path is empty for a table without files, which still has its columns to give.
	Path      string        `json:"path,omitempty"`
	Partition layout.Values `json:"partition,omitempty"`
	// Deleted says which of the file's rows the table no longer has.
	Deleted segment.Vector `json:"deleted,omitzero"`
	// Adopted is set for another engine's file, which ingest would take too.
	Adopted bool `json:"adopted,omitempty"`
}

// Finder finds the tables among sources. It reads each table's snapshot once, so sources
// that name parts of one table agree. The zero value is ready to use.
type Finder struct {
	Input Input
	// Warn, if set, is told of files that are passed over.
	Warn func(message string)
	// known has what was learned of each folder, by its real location.
	known map[string]finding
}

type finding struct {
	table *Table
	err   error
}

// Pin makes the finder read a table at the given snapshot, and through the given store.
func (d *Finder) Pin(store storage.Store, s *snapshot.Snapshot) *Table {
	table := &Table{Location: store.Location(), Store: store, Snapshot: s}
	d.remember(store, finding{table: table})
	return table
}

func (d *Finder) remember(store storage.Store, found finding) {
	if d.known == nil {
		d.known = make(map[string]finding)
	}
	d.known[realPath(store.Location())] = found
}

// Resolve is the function [Resolve], but a table gives its live files and no others.
func (d *Finder) Resolve(ctx context.Context, sources []string) ([]Piece, error) {
	return resolve(withTablesWhole(sources), func(src string, visit func(string, Piece) error) error {
		f, err := visitFileOrOpen(ctx, src, d.Input, func(name string, p Piece) error {
			p, err := d.inMergeTable(ctx, p)
			if err != nil {
				return err
			}
			return visit(name, p)
		})
		if f == nil || err != nil {
			return err
		}
		return d.walk(ctx, f, visit)
	})
}

// withTablesWhole undoes a shell's expansion of TABLE/*, which is known by the table's own folder in it.
func withTablesWhole(sources []string) []string {
	var tables []string
	for _, src := range sources {
		if folder, name := filepath.Split(strings.TrimSuffix(src, "/")); name+"/" == snapshot.Root {
			tables = append(tables, folder)
		}
	}
	sources = slices.Clone(sources)
	for i, src := range sources {
		if folder, _ := filepath.Split(strings.TrimSuffix(src, "/")); slices.Contains(tables, folder) && src != stdinName {
			if sources[i] = folder; folder == "" {
				sources[i] = "."
			}
		}
	}
	return slices.Compact(sources)
}

// named is a piece with its name in its source.
type named struct {
	name string
	Piece
}

func (d *Finder) walk(ctx context.Context, f *folder, visit func(string, Piece) error) error {
	var listed, fromTables []named
	marked := []string{""}
	f.sawTable = func(under string) {
		if marked[len(marked)-1] != under {
			marked = append(marked, under)
		}
	}
	err := f.walk(ctx, "", func(name string, p Piece) error {
		listed = append(listed, named{name, p})
		return nil
	})
	if err != nil {
		return err
	}
	// A table comes before any below it, whose files are none of its rows.
	suspects := f.suspects(listed)
	candidates := slices.Concat(marked, suspects)
	slices.Sort(candidates)
	var taken []string
	for _, under := range slices.Compact(candidates) {
		if slices.ContainsFunc(taken, func(outer string) bool { return strings.HasPrefix(under, outer) }) {
			continue
		}
		from, _ := slices.BinarySearchFunc(listed, under, func(n named, name string) int { return strings.Compare(n.name, name) })
		to := from
		for to < len(listed) && strings.HasPrefix(listed[to].name, under) {
			to++
		}
		if from == to && !f.covers(under) {
			continue
		}
		live, err := d.replace(ctx, f, under, listed[from:to], slices.Contains(suspects, under), holdsOurTable(under, marked, listed[from:to]))
		if err != nil {
			return err
		}
		if live != nil {
			listed, fromTables, taken = slices.Delete(listed, from, to), append(fromTables, live...), append(taken, under)
		}
	}
	for _, n := range slices.Concat(fromTables, listed) {
		if err := visit(n.name, n.Piece); err != nil {
			return err
		}
	}
	return nil
}

// suspects returns, in order, the folders where our data files may belong to a table that
// the listing did not show.
func (f *folder) suspects(listed []named) []string {
	var folders []string
	root, last := realPath(f.store.Location()), "/"
	for _, n := range listed {
		folder, _ := path.Split(n.name)
		if folder == last || !isOurs(n.name) {
			continue
		}
		last = folder
		if at := filepath.Dir(n.Location); filepath.IsAbs(at) && realPath(at) != filepath.Join(root, folder) {
			folders = append(folders, folder)
		}
		folders = append(folders, abovePartitions(folder))
	}
	slices.Sort(folders)
	return slices.Compact(folders)
}

// holdsOurTable reports whether our data files are listed in a table's folder below under.
func holdsOurTable(under string, tables []string, listed []named) bool {
	return slices.ContainsFunc(tables, func(inner string) bool {
		return inner != under && strings.HasPrefix(inner, under) &&
			slices.ContainsFunc(listed, func(n named) bool { return strings.HasPrefix(n.name, inner) && isOurs(n.name) })
	})
}

func isOurs(name string) bool { return snapshot.IsDataFile(path.Base(name)) }

// abovePartitions takes the name=value folders off the end of a folder's name.
func abovePartitions(folder string) string {
	for folder != "" {
		above, last := path.Split(strings.TrimSuffix(folder, "/"))
		if _, ok := hive.ParseFolder(last); !ok {
			break
		}
		folder = above
	}
	return folder
}

// covers reports whether the source asks for all that lies in one of its folders.
func (f *folder) covers(under string) bool {
	return !isHidden(under+"x", f.prefix) && matches(f.pattern, under+strings.TrimSuffix(snapshot.Root, "/"))
}

// replace returns the pieces that stand for the files listed in one of a source's folders. It
// returns nil if no table answers for them.
func (d *Finder) replace(ctx context.Context, f *folder, under string, listed []named, suspect, aboveOurs bool) ([]named, error) {
	store := f.store
	if under != "" {
		var err error
		if store, err = storage.Open(ctx, storage.Locate(f.store, strings.TrimSuffix(under, "/")), d.Input.Storage); err != nil {
			return nil, err
		}
	}
	table, within, err := d.owner(ctx, store, suspect || len(listed) == 0)
	whole := within == "" && f.covers(under)
	hasOurs := slices.ContainsFunc(listed, func(n named) bool { return isOurs(n.name) })
	if err != nil && (whole || hasOurs || within == "" && !errors.Is(err, snapshot.ErrUnfinished)) {
		return nil, err
	}
	// An index of a table's files knows neither which are live, nor their zone.
	if table == nil || aboveOurs && table.Snapshot.Definition.Adopted {
		return nil, ctx.Err()
	}
	if err := table.listFiles(ctx); err != nil {
		return nil, err
	}
	var folders []string
	if within == "" {
		folders = partitionFolders(under)
	}
	live, isLive := []named{}, make(map[string]bool)
	for _, file := range table.files {
		if rest, ok := strings.CutPrefix(file.Path, within); ok && f.selects(under+rest) {
			isLive[under+rest] = true
			live = append(live, named{under + rest, table.pieceOf(file, folders)})
		}
	}
	switch {
	case len(live) > 0:
	case whole:
		live = append(live, named{under, Piece{Location: table.Location, Folders: folders, Table: &TableFile{Of: table}}})
	case !slices.ContainsFunc(listed, func(n named) bool { return snapshot.IsDataFile(within + n.name[len(under):]) }):
		// These only happen to lie in a table's folder.
		return nil, nil
	}
	return live, d.checkOthers(table, slices.DeleteFunc(slices.Clone(listed), func(n named) bool { return isLive[n.name] || n.Size == 0 }))
}

// checkOthers speaks up about files in a table's folder that its snapshot lacks.
func (d *Finder) checkOthers(table *Table, others []named) error {
	if len(others) > 0 && table.Snapshot.Definition.Adopted {
		return fault.Data("stale index: %s is not in it; run `%s` to bring it up to date", others[0].Location, fault.Command("orcsmith", "index", table.Location))
	}
	if i := slices.IndexFunc(others, func(n named) bool { return !isOurs(n.name) }); i >= 0 && d.Warn != nil {
		d.Warn(fmt.Sprintf("%s is read through its snapshot, so other files in its folder are left out, such as %s", table.Location, others[i].Location))
	}
	return nil
}

// owner returns the nearest table whose folder is or holds the store's, and the name of the
// store's folder in it. With suspect, it also looks for a killed load that left no metadata.
// An error comes with the name in the folder that gave it.
func (d *Finder) owner(ctx context.Context, store storage.Store, suspect bool) (*Table, string, error) {
	for at, within := range Enclosing(ctx, store) {
		ofPartitions := abovePartitions(within) == ""
		table, err := d.tableAt(ctx, at, suspect && ofPartitions)
		// Above its partitions only an adopted table could answer for a folder, and one
		// may lack the right to look there.
		if table != nil || err != nil && ofPartitions {
			return table, within, err
		}
	}
	return nil, "", nil
}

func (d *Finder) tableAt(ctx context.Context, store storage.Store, suspect bool) (*Table, error) {
	if found, ok := d.known[realPath(store.Location())]; ok {
		return found.table, found.err
	}
	if !suspect {
		if has, err := snapshot.HasMetadata(ctx, store); !has {
			return nil, err
		}
	}
	latest, err := snapshot.Latest(ctx, store)
	if err == nil && !IsStrayIndex(ctx, store, latest) {
		return d.Pin(store, latest), nil
	}
	if errors.Is(err, snapshot.ErrNoTable) && !errors.Is(err, snapshot.ErrUnfinished) {
		err = nil
	}
	d.remember(store, finding{err: err})
	return nil, err
}

// OwnerOf returns the table that wrote a listed file, or nil. It sends no request for a
// file whose name orcsmith does not give.
func (d *Finder) OwnerOf(ctx context.Context, p Piece) (*Table, error) {
	if !isOurs(filepath.ToSlash(p.Location)) {
		return nil, nil
	}
	store, _, err := storage.OpenObject(ctx, p.Location, d.Input.Storage)
	if err != nil {
		return nil, err
	}
	table, within, err := d.owner(ctx, store, true)
	if err != nil || table == nil || table.Snapshot.Definition.Adopted || abovePartitions(within) != "" {
		return nil, err
	}
	return table, nil
}
