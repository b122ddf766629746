package locate

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/orcsmith/orcsmith/storage"
)

// Subfolders lists the folders directly inside a store, with one request for each.
func Subfolders(ctx context.Context, store storage.Store) (names []string, err error) {
	found := errors.New("found a folder")
	for after := ""; ; {
		err := store.List(ctx, "", after, func(object storage.Info) error {
			name, _, inFolder := strings.Cut(object.Name, "/")
			if !inFolder {
				return nil
			}
			if !slices.Contains(names, name) {
				names = append(names, name)
			}
			after = max(object.Name, name+"/\U0010FFFF")
			return found
		})
		if !errors.Is(err, found) {
			return names, err
		}
	}
}
