package optimize

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/base/fault"
	"github.com/orcsmith/orcsmith/internal/index/segment"
	"github.com/orcsmith/orcsmith/internal/orc/decode"
	"github.com/orcsmith/orcsmith/internal/orc/meta"
	"github.com/orcsmith/orcsmith/storage"
)

// group is files of one folder that can be merged without any engine reading them differently.
type group struct {
	schema      *column.Schema
	timekeeping meta.Timekeeping
	bucket      bucket
	// metadata is the user metadata on which all the files agree.
	metadata map[string][]byte
	files    []segment.Source
	rows     int64
}

// fateOf says what an error in reading or writing means for its partition. The status is empty if the run must end.
func fateOf(err error) (Status, string) {
	switch {
	case errors.As(err, new(disproof)):
	case errors.Is(err, storage.ErrChanged), errors.Is(err, storage.ErrNotFound), errors.Is(err, storage.ErrRange):
		return Changed, err.Error()
	case errors.Is(err, decode.ErrUncopyable), errors.Is(err, storage.ErrArchived):
		return LeftAlone, err.Error()
	case errors.Is(err, fault.ErrData):
		return Unreadable, err.Error()
	}
	return "", ""
}

// groupFiles returns groups in the order of their first files. Files without rows are in none.
// Those of them that add nothing to a reader's idea of the folder's columns are returned as empty.
func groupFiles(ctx context.Context, store storage.Store, files []segment.Source, hiveBuckets bool) (groups []*group, empty []segment.Source, _ error) {
	var rowless []*group
	// Files are described a few at a time, since a wide schema is large.
	for some := range slices.Chunk(files, 4*segment.Parallel) {
		described := make([]*group, len(some))
		tasks, ctx := errgroup.WithContext(ctx)
		tasks.SetLimit(segment.Parallel)
		for i, f := range some {
			tasks.Go(func() (err error) {
				described[i], err = describe(ctx, store, f, hiveBuckets)
				return err
			})
		}
		if err := tasks.Wait(); err != nil {
			return nil, nil, err
		}
		for _, one := range described {
			if one.rows == 0 {
				rowless = join(rowless, one)
			} else {
				groups = join(groups, one)
			}
		}
	}
	for _, none := range rowless {
		// An empty bucket still needs its file.
		if slices.ContainsFunc(groups, func(g *group) bool {
			return g.bucket == none.bucket && (len(none.schema.Fields) == 0 || sameTypes(g.schema, none.schema))
		}) {
			empty = append(empty, none.files...)
		}
	}
	return groups, empty, nil
}

func join(groups []*group, one *group) []*group {
	at := slices.IndexFunc(groups, func(g *group) bool {
		return g.bucket == one.bucket && g.timekeeping == one.timekeeping && sameTypes(g.schema, one.schema)
	})
	if at < 0 {
		return append(groups, one)
	}
	g := groups[at]
	g.files, g.rows = append(g.files, one.files...), g.rows+one.rows
	maps.DeleteFunc(g.metadata, func(name string, value []byte) bool {
		other, has := one.metadata[name]
		return !has || !bytes.Equal(other, value)
	})
	return groups
}

// sameTypes compares attributes too, by which Spark tells its own types.
func sameTypes(a, b *column.Schema) bool { return reflect.DeepEqual(meta.Types(a), meta.Types(b)) }

func open(ctx context.Context, store storage.Store, f segment.Source) (*decode.File, error) {
	return decode.Open(storage.Locate(store, f.Path), f.Reader(ctx, store), f.Size)
}

// describe returns the group of one file.
func describe(ctx context.Context, store storage.Store, f segment.Source, hiveBuckets bool) (*group, error) {
	file, err := open(ctx, store, f)
	if err != nil {
		return nil, err
	}
	g := &group{schema: file.Layout.Schema, bucket: bucketOf(f.Path, hiveBuckets), files: []segment.Source{f}, rows: file.Footer.Rows}
	if g.rows == 0 {
		return g, nil
	}
	first, err := firstStripe(file)
	if err != nil {
		return nil, err
	}
	g.timekeeping, g.metadata = file.Layout.Timekeeping(first.Footer), file.UserMetadata()
	for name, value := range g.metadata {
		g.metadata[name] = bytes.Clone(value) // It may share the tail's buffer.
	}
	return g, nil
}

// firstStripe returns the first stripe with rows, of a file that has some. It refuses a file that cannot be copied.
func firstStripe(file *decode.File) (decode.Stripe, error) {
	if why := whyUncopyable(file.Tail); why != "" {
		return decode.Stripe{}, fmt.Errorf("%s: %w: it %s", file.Name, decode.ErrUncopyable, why)
	}
	return file.Stripe(slices.IndexFunc(file.Footer.Stripes, func(s meta.StripeInfo) bool { return s.Rows > 0 }))
}

func whyUncopyable(tail *meta.Tail) string {
	if root := tail.Layout.Columns[0].Type; root.Kind != column.Struct || len(root.Fields) == 0 {
		return "has no named columns"
	}
	for id, c := range tail.Layout.Columns {
		switch {
		case c.Type.Kind == column.Decimal && tail.Footer.Types[id].Precision == 0:
			return "has Hive 0.11 decimals, whose type declares no scale"
		case c.Type.Attributes[meta.IcebergID] != "":
			return "was written for an Iceberg table, whose metadata may name it"
		}
	}
	return ""
}
