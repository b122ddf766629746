package fact

import (
	"path"
	"path/filepath"
	"strings"

	"github.com/orcsmith/orcsmith/storage"
)

// realPath follows the links in as much of a path as exists. It leaves a URL as it is.
func realPath(location string) string {
	if !filepath.IsAbs(location) || filepath.Dir(location) == location {
		return location
	}
	if resolved, err := filepath.EvalSymlinks(location); err == nil {
		return resolved
	}
	return realParent(location)
}

func realParent(file string) string {
	return filepath.Join(realPath(filepath.Dir(file)), filepath.Base(file))
}

// identity is the same for all ways to name a store.
func identity(store storage.Store) string { return realPath(store.Location()) }

// remember returns what a fact keeps of a source. A path that the query gives as relative stays
// relative, to the fact, so that a copy of the folder around both reads its own tables.
func remember(fact storage.Store, name string, source storage.Store) string {
	location := source.Location()
	if !filepath.IsAbs(location) || !filepath.IsAbs(fact.Location()) || filepath.IsAbs(name) || strings.Contains(name, "://") {
		return location
	}
	relative, err := filepath.Rel(identity(fact), realParent(location))
	if err != nil {
		return location
	}
	return filepath.ToSlash(relative)
}

// resolve is the inverse of remember.
func resolve(fact storage.Store, kept string) string {
	if filepath.IsAbs(kept) || strings.Contains(kept, "://") {
		return kept
	}
	if scheme, rest, isURL := strings.Cut(fact.Location(), "://"); isURL { // It has been copied to an object store.
		return scheme + "://" + path.Join(rest, kept)
	}
	return filepath.Join(identity(fact), filepath.FromSlash(kept))
}
