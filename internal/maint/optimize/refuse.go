package optimize

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
	"unicode/utf8"

	"github.com/orcsmith/orcsmith/internal/base/fault"
	"github.com/orcsmith/orcsmith/internal/input/source"
	"github.com/orcsmith/orcsmith/internal/layout/hive"
	"github.com/orcsmith/orcsmith/internal/meta/snapshot"
	"github.com/orcsmith/orcsmith/storage"
)

// tableFormat is a kind of table that keeps its own list of files, which a swap would break.
type tableFormat struct {
	name string
	// An object under prefix, with infix in its name, shows the format.
	prefix, infix string
	instead       string
}

var tableFormats = []tableFormat{
	{"a Delta Lake table", "_delta_log/", "", "use Delta's OPTIMIZE"},
	{"a Hudi table", ".hoodie/", "", "use Hudi's clustering"},
	{"an Iceberg table", "metadata/", ".metadata.json", "use Iceberg's rewrite_data_files"},
	{"a Paimon table", "snapshot/snapshot-", "", "use Paimon's compaction"},
	{"the output of Spark Structured Streaming", "_spark_metadata/", "", "copy it to a plain folder with Spark, and optimize that"},
	{"a Hive ACID table", "_orc_acid_version", "", "copy it to a plain table with Hive or Trino, and optimize that"},
}

func (f tableFormat) refuse(location string) error {
	return fault.Data("%s is %s, whose own metadata names its files, so replacing them would break it: %s", location, f.name, f.instead)
}

// checkPlain refuses a lake with an object that shows it to be, or to hold, more than a plain folder.
func checkPlain(store storage.Store, name string) error {
	if strings.HasPrefix(name, snapshot.Root) {
		return nil
	}
	for _, f := range tableFormats {
		if folder, rest, found := strings.Cut("/"+name, "/"+f.prefix); found && strings.Contains(rest, f.infix) {
			return f.refuse(storage.Locate(store, strings.TrimPrefix(folder, "/")))
		}
	}
	if folder, _, found := strings.Cut(name, "/"+snapshot.Root); found {
		return fault.Usage("%s holds the orcsmith table or index %s, which would not follow the new files: optimize each table by itself. "+
			"If that folder is only a partition, %s", store.Location(), storage.Locate(store, folder), dropIndex(storage.Locate(store, folder)))
	}
	if hive.Hidden(name) {
		return nil
	}
	if err := hive.CheckFolders(name); err != nil {
		return fmt.Errorf("%s: %w", storage.Locate(store, name), err)
	}
	return nil
}

func dropIndex(location string) string {
	return fmt.Sprintf("delete %s/%s, and with it any originals that a rollback there could restore", location, path.Clean(snapshot.Root))
}

// checkOwner refuses one of our own tables, and a folder inside any table. base may be nil.
func checkOwner(ctx context.Context, store storage.Store, base *snapshot.Snapshot) error {
	if base != nil && !base.Definition.Adopted {
		return fault.Usage("%s is an orcsmith table, not another engine's lake: `%s` merges its files, and `orcsmith alter` changes their order",
			store.Location(), fault.Command("orcsmith", "compact", store.Location()))
	}
	if above := source.TableAbove(ctx, store); above != nil && above.Adopted {
		return fault.Usage("%s lies inside the indexed lake %s: optimize that, and choose partitions with --where. If that folder holds several tables, %s",
			store.Location(), above.Location, dropIndex(above.Location))
	} else if above != nil {
		return fault.Usage("%s lies inside the orcsmith table %s: use `%s`", store.Location(), above.Location, fault.Command("orcsmith", "compact", above.Location))
	}
	if err := hive.CheckFolders(filepath.ToSlash(store.Location()) + "/"); err != nil {
		return fmt.Errorf("%s: %w", store.Location(), err)
	}
	for above, within := range source.Enclosing(ctx, store) {
		for _, f := range tableFormats {
			if within != "" && f.isAt(ctx, above) {
				return f.refuse(above.Location())
			}
		}
	}
	return ctx.Err()
}

// isAt takes a folder that it may not list for a plain one.
func (f tableFormat) isAt(ctx context.Context, store storage.Store) (found bool) {
	const mostLooked = 1000
	looked := 0
	_ = store.List(ctx, f.prefix, "", func(object storage.Info) error {
		if found, looked = strings.Contains(object.Name, f.infix), looked+1; found || looked == mostLooked {
			return fs.SkipAll
		}
		return nil
	})
	return found
}

// obstacle says why a partition's files could not be swapped and brought back, or returns "".
func (r *run) obstacle(p *partition) string {
	if len(r.linkedTo) > 0 {
		if folder, _ := filepath.EvalSymlinks(storage.Locate(r.store, p.Folder)); r.linkedTo[folder] {
			return "a symbolic link in the lake leads to one of its files"
		}
	}
	// A disk allows 255 bytes. The kept file's name is longer, and that of its checksum file longer still.
	const longestName = 230
	for _, f := range p.inputs {
		name := path.Base(f.Path)
		switch {
		case !utf8.ValidString(f.Path):
			return fmt.Sprintf("the path %q is not UTF-8", f.Path)
		case len(name) > longestName:
			return fmt.Sprintf("the name %s is over %d bytes long", name, longestName)
		case r.links[f.Path]:
			return name + " is a symbolic link"
		}
	}
	return ""
}

// findLinks returns the lake's files that are symbolic links, and the real paths of the folders that hold their targets.
func findLinks(store storage.Store, l *lake) (links, folders map[string]bool) {
	links, folders = map[string]bool{}, map[string]bool{}
	for _, p := range l.partitions {
		for _, f := range p.files {
			if !isLink(store, f.Path) {
				continue
			}
			links[f.Path] = true
			if target, err := filepath.EvalSymlinks(storage.Locate(store, f.Path)); err == nil {
				folders[filepath.Dir(target)] = true
			}
		}
	}
	return links, folders
}

func isLink(store storage.Store, name string) bool {
	if !filepath.IsAbs(store.Location()) {
		return false
	}
	file, err := os.Lstat(storage.Locate(store, name))
	return err == nil && file.Mode()&fs.ModeSymlink != 0
}

// checkExports refuses to pull files from under an Iceberg export, unless the user allows it.
func (r *run) checkExports(ctx context.Context, todo []*partition) error {
	if r.base == nil || r.ExpireExports {
		return nil
	}
	served, manual := r.base.SplitExports()
	err := r.checkPins(ctx, todo, manual, fmt.Sprintf("give --expire-exports, and afterwards run `%s`", exportCommand(r.store)))
	if err != nil {
		return err
	}
	return r.checkPins(ctx, todo, served, "`serve --iceberg` made it and will make the next, so give --expire-exports when no query is reading through that catalog")
}

func (r *run) checkPins(ctx context.Context, todo []*partition, exports []snapshot.Pin, fix string) error {
	pinned, err := snapshot.Pinned(ctx, r.store, exports)
	if err != nil {
		return err
	}
	for _, p := range todo {
		for _, f := range p.inputs {
			if !pinned[f.Path] {
				continue
			}
			err := fault.Conflict("an Iceberg export names %s, and would break if that were replaced: %s", storage.Locate(r.store, f.Path), fix)
			if r.DryRun {
				r.Warn(err.Error())
				return nil
			}
			return err
		}
	}
	return nil
}

func exportCommand(store storage.Store) string {
	return fault.Command("orcsmith", "export", "iceberg", store.Location())
}

// warnOfReaders tells of the engines that may not read the new files as they read the old.
func (r *run) warnOfReaders(todo []*partition) {
	if len(todo) > 0 && r.Plan.Compression == "" {
		r.Warn("Hive 3 and Spark before 3.2 cannot read ZSTD: if they read this lake, give --compression zlib")
	}
	var bucketed, numbered string
	for _, p := range todo {
		for _, f := range p.inputs {
			if bucketOf(f.Path, r.Plan.KeepBuckets) != (bucket{}) {
				bucketed = cmp.Or(bucketed, f.Path)
			} else if bucketOf(f.Path, true) != (bucket{}) {
				numbered = cmp.Or(numbered, f.Path)
			}
		}
	}
	if numbered != "" {
		r.Warn(fmt.Sprintf("names such as %s may be those of a bucketed table, and merging its buckets would make engines miss rows: "+
			"if the table is CLUSTERED BY a column, give --keep-buckets", numbered))
	}
	if bucketed != "" {
		r.Warn(fmt.Sprintf("%s belongs to a bucket, so each bucket keeps files of its own. If the table is also SORTED BY some columns, "+
			"give those as --key and --sort: in any other order, an engine that trusts the table's definition gives wrong joins", bucketed))
	}
	if r.base != nil && r.base.Definition.Optimized != nil && r.Plan.KeepBuckets && !r.base.Definition.Optimized.KeepBuckets {
		r.Warn("earlier runs lacked --keep-buckets, and only a rollback parts the buckets that they have merged")
	}
	if _, isPartition := hive.ParseFolder(path.Base(filepath.ToSlash(r.store.Location()))); isPartition && r.base == nil {
		r.Warn(r.store.Location() + " looks like one partition. An index there stops a later run on its table: name the table's folder instead, and give --where")
	}
}
