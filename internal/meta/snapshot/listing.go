package snapshot

import (
	"context"
	"slices"
	"strings"

	"github.com/orcsmith/orcsmith/storage"
)

// Listing holds what is in a store under names that orcsmith writes.
type Listing struct{ Objects, Uploads []storage.Info }

// ListOurs lists a table's folder, without any tables below it.
func ListOurs(ctx context.Context, store storage.Store) (Listing, error) {
	var found Listing
	var nested []string
	err := store.List(ctx, "", "", func(object storage.Info) error {
		if folder, _, ok := strings.Cut(object.Name, "/"+Root); ok && !slices.Contains(nested, folder+"/") {
			nested = append(nested, folder+"/")
		}
		if IsOurs(object.Name) {
			found.Objects = append(found.Objects, object)
		}
		return nil
	})
	if err != nil {
		return found, err
	}
	err = store.Sweep(ctx, func(upload storage.Info) bool {
		if IsOurs(upload.Name) || upload.Name == HintObject || strings.HasPrefix(upload.Name, AuditFolder) {
			found.Uploads = append(found.Uploads, upload)
		}
		return false
	})
	inAnotherTable := func(object storage.Info) bool {
		return slices.ContainsFunc(nested, func(folder string) bool { return strings.HasPrefix(object.Name, folder) })
	}
	return Listing{slices.DeleteFunc(found.Objects, inAnotherTable), slices.DeleteFunc(found.Uploads, inAnotherTable)}, err
}
