package pipeline

import (
	"context"
	"fmt"
	"io"
	"slices"
	"sync"

	"github.com/orcsmith/orcsmith/internal/base/fault"
	"github.com/orcsmith/orcsmith/internal/extsort"
	"github.com/orcsmith/orcsmith/internal/infer/shape"
	"github.com/orcsmith/orcsmith/sortplan"
)

// intake passes the input to the sorter and the planner's sample, once the key is known.
type intake struct {
	config Config
	// key, if set beforehand, is not chosen again.
	key        *sortplan.Key
	export     io.Writer
	exportName string

	mu        sync.Mutex
	prefix    prefix
	sorter    *extsort.Sorter
	collector *collector
}

func (in *intake) read(ctx context.Context, feed Feed) error {
	if in.config.Planned {
		in.key = &sortplan.Key{Column: in.config.Table.Key}
	}
	if in.key != nil {
		in.start()
	}
	err := feed(ctx, func(worker int, chunk shape.Chunk) error {
		chunks, err := in.admit(chunk)
		if err != nil {
			return err
		}
		return in.add(ctx, worker, chunks)
	})
	if err != nil || in.sorter != nil {
		return err
	}
	chunks, err := in.release()
	if err != nil {
		return err
	}
	return in.add(ctx, 0, chunks)
}

// admit returns the chunks that may go on: none while the prefix is filling,
// then all of it, and from then on the chunk itself.
func (in *intake) admit(chunk shape.Chunk) ([]shape.Chunk, error) {
	in.mu.Lock()
	defer in.mu.Unlock()
	if in.sorter != nil {
		return []shape.Chunk{chunk}, nil
	}
	if in.prefix.add(chunk); !in.prefix.full(in.config.Budget) {
		return nil, nil
	}
	in.warnOfUnknownColumns()
	return in.release()
}

func (in *intake) release() ([]shape.Chunk, error) {
	key, err := in.prefix.chooseKey(&in.config)
	if err != nil {
		return nil, err
	}
	if in.key = &key; in.config.OnKey != nil {
		in.config.OnKey(key)
	}
	in.start()
	chunks := in.prefix.chunks
	in.prefix = prefix{}
	return chunks, nil
}

// warnOfUnknownColumns spares the user a long wait for a misspelled name. It
// cannot be an error yet, as a later file may bring the column.
func (in *intake) warnOfUnknownColumns() {
	table := &in.config.Table
	names := slices.Concat([]string{table.Key}, table.Sort, table.Bloom)
	for _, p := range table.Partitions {
		names = append(names, p.Column)
	}
	for _, name := range names {
		present := func(c shape.Chunk) bool { return c.Shape.Index(name) >= 0 }
		if name != "" && in.config.Warn != nil && !slices.ContainsFunc(in.prefix.chunks, present) {
			unknown := fault.UnknownColumn(name, in.prefix.chunks[0].Shape.Schema().Names())
			in.config.Warn(fmt.Sprintf("%v The run will fail at its end, unless later input has that column", unknown))
			return
		}
	}
}

func (in *intake) start() {
	options := in.config.sortOptions(in.key.Column)
	options.Export, options.ExportName = in.export, in.exportName
	in.sorter = extsort.New(options)
	if !in.config.Planned {
		in.collector = in.config.newCollector(*in.key)
	}
}

func (in *intake) add(ctx context.Context, worker int, chunks []shape.Chunk) error {
	for i, chunk := range chunks {
		if in.collector != nil {
			in.collector.Add(chunk)
		}
		if err := in.sorter.Add(ctx, worker, chunk); err != nil {
			return err
		}
		chunks[i] = shape.Chunk{}
	}
	return nil
}

func (in *intake) close() error {
	if in.sorter == nil {
		return nil
	}
	return in.sorter.Close()
}
