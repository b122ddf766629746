package snapshot

import (
	"context"
	"errors"
	"fmt"
	"path"
	"strings"

	"github.com/zeebo/xxh3"

	"github.com/orcsmith/orcsmith/internal/base/lazy"
	"github.com/orcsmith/orcsmith/storage"
)

// SwapMark ends the name of the scratch object that exists until a snapshot's swaps are settled.
const SwapMark = ".swap"

// Swap replaces files in one folder of an adopted table by others with the same rows.
type Swap struct {
	// Folder is empty or ends in a slash.
	Folder string     `json:"folder"`
	In     []SwapFile `json:"in"`
	Out    []SwapFile `json:"out"`
}

// SwapFile is a file that enters or leaves a folder.
type SwapFile struct {
	// Name is the file's name in the folder.
	Name string `json:"name"`
	Size int64  `json:"size"`
	// Version is that of another engine's file when it was taken out.
	Version string `json:"version,omitempty"`
	// Salt is set if an earlier swap has kept this same version, as on S3 after a rollback. The file is then
	// kept under another name, so that the earlier copy, and a vacuum that deletes it, say nothing of this swap.
	Salt string `json:"salt,omitempty"`
	// Copy, if set, is the object that enters in place of the kept file.
	Copy string `json:"copy,omitempty"`
}

// Kept returns where one of the swap's files lies while it is out of the folder.
func (s *Swap) Kept(f SwapFile) string { return Kept(s.Folder+f.Name, f.Version+f.Salt) }

// Staged returns where an entering file waits.
func (s *Swap) Staged(f SwapFile) string {
	if f.Copy != "" {
		return f.Copy
	}
	return s.Kept(f)
}

// SwapMarkObject names the snapshot's [SwapMark].
func (s *Snapshot) SwapMarkObject() string { return ScratchFolder + s.ID + SwapMark }

// Kept is [Replaced] for any data file. Another engine may use a name twice, so its version is part of the result.
func Kept(path, version string) string {
	if version == "" {
		return Replaced(path)
	}
	return fmt.Sprintf("%s@%016x", Replaced(path), xxh3.HashString(version))
}

var (
	versionTag    = lazy.Regexp(`@[0-9a-f]{16}$`)
	optimizedName = lazy.Regexp(`(?:^|_)optimized-([0-9a-f]{8})-[0-9a-f]{32}-[0-9]+(?:_[0-9]+)?\.orc$`)
)

// PathOf returns the path that a data file has in the table, given that or the result of [Kept].
func PathOf(name string) string {
	if rest, kept := strings.CutPrefix(name, ReplacedFolder); kept {
		return versionTag().ReplaceAllString(rest, "")
	}
	return name
}

// OptimizedName returns the name, without ".orc", of a file that optimize writes under a plan.
func OptimizedName(plan, id string, number int) string {
	return fmt.Sprintf("optimized-%s-%s-%05d", plan, id, number)
}

// PlanOf returns the plan under which optimize wrote a file, or "" if it did not.
func PlanOf(name string) string {
	if !strings.Contains(name, "optimized-") {
		return ""
	}
	if match := optimizedName().FindStringSubmatch(path.Base(name)); match != nil {
		return match[1]
	}
	return ""
}

// VersionToPin returns the version under which an adopted table knows a file. One that optimize
// wrote has none, since it never changes, and a swap moves it after it is indexed.
func VersionToPin(file storage.Info) string {
	if PlanOf(file.Name) != "" {
		return ""
	}
	return file.Version
}

// InLake reports whether a table's file lies in an adopted table, where other programs may change it.
func InLake(path, version string) bool { return version != "" || PlanOf(path) != "" }

func isSwapped(name string) bool {
	return strings.HasPrefix(name, ReplacedFolder) && (versionTag().MatchString(name) || PlanOf(name) != "")
}

// Find describes a data file wherever it lies. A file that has changed, and whose wanted
// version is not kept, is described as it is now.
func Find(ctx context.Context, store storage.Store, path, version string) (storage.Info, error) {
	if either, ok := store.(eitherPlace); ok {
		store = either.Store
	}
	info, err := store.Stat(ctx, path)
	if !errors.Is(err, storage.ErrNotFound) && (err != nil || version == "" || info.Version == version) {
		return info, err
	}
	kept, keptErr := store.Stat(ctx, Kept(path, version))
	if errors.Is(keptErr, storage.ErrNotFound) {
		return info, err
	}
	kept.Version = version
	return kept, keptErr
}
