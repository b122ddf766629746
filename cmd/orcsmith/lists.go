package main

import (
	"context"
	"io"
	"os"
	"strings"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/app/valuelist"
	"github.com/orcsmith/orcsmith/internal/base/fault"
	"github.com/orcsmith/orcsmith/predicate"
	"github.com/orcsmith/orcsmith/storage"
	"github.com/orcsmith/orcsmith/table"
)

// readList reads the list that one --in names.
func readList(ctx context.Context, a *app, spec string) (predicate.List, error) {
	columns, location, _ := strings.Cut(spec, "=")
	if columns == "" || location == "" {
		return predicate.List{}, fault.Usage("write COL[,COL...]=FILE, such as caller,called=numbers.txt")
	}
	data, err := readListFile(ctx, a, location)
	if err != nil {
		return predicate.List{}, err
	}
	list := predicate.List{Columns: splitNames(columns)}
	list.Values, err = valuelist.Parse(data, list.Columns, func(doubt string) { a.warnf("--in %s: %s", spec, doubt) })
	return list, err
}

func readListFile(ctx context.Context, a *app, location string) ([]byte, error) {
	switch {
	case location == "-" && a.stdin == nil:
		return nil, fault.Usage("standard input can be read only once; put the other list in a file")
	case location == "-":
		stdin := a.stdin
		a.stdin = nil
		return io.ReadAll(stdin)
	case !strings.Contains(location, "://"):
		return os.ReadFile(location) // it may be a pipe
	}
	store, name, err := storage.OpenObject(ctx, location, a.storage)
	if err != nil {
		return nil, err
	}
	return storage.ReadAll(ctx, store, name)
}

// checkLists is warnOfMisfits for a command that does not open the table itself.
// If the table will not open, the command is about to say why.
func (f *whereFlags) checkLists(ctx context.Context, a *app, store storage.Store) {
	if len(f.lists) == 0 {
		return
	}
	if t, err := table.Open(ctx, store, table.Options{CacheDir: a.cacheDir()}); err == nil {
		f.warnOfMisfits(a, t.Schema())
		t.Close()
	}
}

// warnOfMisfits warns of listed values that none of their columns could hold,
// which would otherwise pass for values without records. A join gives two schemas.
func (f *whereFlags) warnOfMisfits(a *app, schemas ...*column.Schema) {
	for i, list := range f.lists {
		if misfits, first := valuelist.Misfits(list, schemas); len(misfits) > 0 {
			a.warnf("--in %s: %s cannot be of type %s, and will match nothing; the first is %.60q",
				f.in[i], countOf(len(misfits), "value"), first, misfits[0])
		}
	}
}
