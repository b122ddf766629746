package optimize

import (
	"context"
	"fmt"
	"path"
	"strings"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/base/fault"
	"github.com/orcsmith/orcsmith/internal/expr/filter"
	"github.com/orcsmith/orcsmith/internal/expr/syntax"
	"github.com/orcsmith/orcsmith/internal/index/segment"
	"github.com/orcsmith/orcsmith/internal/layout"
	"github.com/orcsmith/orcsmith/internal/layout/hive"
	"github.com/orcsmith/orcsmith/internal/meta/snapshot"
	"github.com/orcsmith/orcsmith/storage"
)

// lake is a listing of the folders that hold data.
type lake struct {
	partitions []*partition
	// columns has only what the folders' names give.
	columns layout.Definition
	bytes   int64
}

// partition is one folder. Files never move between folders, as a metastore may know each by its path.
type partition struct {
	Result
	values layout.Values
	// files are all of its data files, and inputs those that are to be rewritten.
	files, inputs []segment.Source
	// undone is set if its swap was committed and then taken back.
	undone bool
}

func (p *partition) inputBytes() int64 { return sizeOf(p.inputs) }

func sizeOf(files []segment.Source) (bytes int64) {
	for _, f := range files {
		bytes += f.Size
	}
	return bytes
}

// pass records that the folder stays as it is.
func (p *partition) pass(status Status, reason string) {
	p.Status, p.Reason, p.FilesAfter, p.BytesAfter = status, reason, p.FilesBefore, p.BytesBefore
}

func isData(object storage.Info) bool { return object.Size > 0 && !hive.Hidden(object.Name) }

func listLake(ctx context.Context, store storage.Store) (*lake, error) {
	var listed []storage.Info
	var paths []string
	err := store.List(ctx, "", "", func(object storage.Info) error {
		if isData(object) {
			listed, paths = append(listed, object), append(paths, object.Name)
		}
		return checkPlain(store, object.Name)
	})
	if err != nil {
		return nil, err
	}
	if len(listed) == 0 {
		return nil, fmt.Errorf("%w and no ORC files in the folder %s", snapshot.ErrNoTable, store.Location())
	}
	fields, values := hive.Partitions(paths)
	l := &lake{columns: layout.Definition{Partitions: hive.Levels(fields, values)}}
	l.columns.SetSchema(&column.Schema{Fields: fields})
	byFolder := map[string]*partition{}
	for i, object := range listed {
		folder, _ := path.Split(object.Name)
		p := byFolder[folder]
		if p == nil {
			p = &partition{Result: Result{Folder: folder}, values: values[i]}
			byFolder[folder], l.partitions = p, append(l.partitions, p)
		}
		p.files = append(p.files, segment.Source{Path: object.Name, Size: object.Size, Version: snapshot.VersionToPin(object)})
		p.FilesBefore, p.BytesBefore, l.bytes = p.FilesBefore+1, p.BytesBefore+object.Size, l.bytes+object.Size
	}
	return l, nil
}

// choose returns the partitions whose values pass a condition.
func (l *lake) choose(where syntax.Expr) ([]*partition, error) {
	schema := l.columns.QuerySchema()
	condition, err := filter.Binder{Schema: schema}.Bind(where)
	switch {
	case err != nil && len(schema.Fields) == 0:
		return nil, fault.Usage("--where chooses partitions, and this lake has no NAME=VALUE folders")
	case err != nil:
		return nil, fault.Usage("--where chooses partitions, by %s: %w", strings.Join(schema.Names(), ", "), err)
	}
	rows := column.NewBatch(schema)
	for _, p := range l.partitions {
		for level, value := range p.values {
			if value == nil {
				rows.Columns[level].AppendNulls(1)
			} else if err := layout.AppendValue(rows.Columns[level], *value); err != nil {
				return nil, fault.Data("%s: %w", p.Folder, err)
			}
		}
	}
	var chosen []*partition
	for _, row := range new(filter.Evaluator).Select(condition, rows.Columns, len(l.partitions)) {
		chosen = append(chosen, l.partitions[row])
	}
	return chosen, nil
}
