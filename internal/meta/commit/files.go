package commit

import (
	"context"
	"slices"

	"github.com/orcsmith/orcsmith/internal/index/segment"
	"github.com/orcsmith/orcsmith/internal/meta/snapshot"
	"github.com/orcsmith/orcsmith/storage"
)

// Files lists a snapshot's data files, by partition and key. A nil snapshot has none.
func Files(ctx context.Context, store storage.Store, s *snapshot.Snapshot) ([]segment.File, error) {
	if s == nil {
		return nil, nil
	}
	return segment.Files(ctx, store, s.Index, s.Definition)
}

// Paths returns the files' paths.
func Paths(files []segment.File) []string {
	paths := make([]string, len(files))
	for i := range files {
		paths[i] = files[i].Path
	}
	return paths
}

// Except returns the files that are not among others.
func Except(files, others []segment.File) []segment.File {
	other := make(map[string]bool, len(others))
	for i := range others {
		other[others[i].Path] = true
	}
	return slices.DeleteFunc(slices.Clone(files), func(f segment.File) bool { return other[f.Path] })
}

// Differing returns the files that are not among others with the same deleted rows.
func Differing(files, others []segment.File) []segment.File {
	other := make(map[string]segment.Vector, len(others))
	for i := range others {
		other[others[i].Path] = others[i].Deleted
	}
	return slices.DeleteFunc(slices.Clone(files), func(f segment.File) bool {
		deleted, has := other[f.Path]
		return has && deleted.Same(f.Deleted)
	})
}
