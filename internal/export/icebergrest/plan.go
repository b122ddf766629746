package icebergrest

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/orcsmith/orcsmith/internal/base/fault"
	"github.com/orcsmith/orcsmith/internal/export/iceberg"
	"github.com/orcsmith/orcsmith/internal/expr/filter"
	"github.com/orcsmith/orcsmith/internal/index/segment"
	"github.com/orcsmith/orcsmith/internal/meta/snapshot"
	"github.com/orcsmith/orcsmith/internal/query/prune"
	"github.com/orcsmith/orcsmith/storage"
)

// Scan is a request for a plan.
type Scan struct {
	// SnapshotID is nil for the current snapshot.
	SnapshotID    *int64   `json:"snapshot-id"`
	Select        []string `json:"select"`
	Filter        any      `json:"filter"`
	CaseSensitive bool     `json:"case-sensitive"`
	Start         *int64   `json:"start-snapshot-id"`
	End           *int64   `json:"end-snapshot-id"`

	userAgent string
}

// ParseScan reads a request's body. It passes over unknown members, as the protocol gains hints.
func ParseScan(body []byte, userAgent string) (*Scan, error) {
	scan := &Scan{CaseSensitive: true, userAgent: userAgent}
	decoder := json.NewDecoder(bytes.NewReader(body))
	decoder.UseNumber()
	if err := decoder.Decode(scan); err != nil {
		return nil, fault.Usage("the body is not a request for a scan plan: %v", err)
	}
	if scan.Start != nil || scan.End != nil {
		return nil, fault.Usage("the catalog keeps no history of changes, so it cannot plan an incremental scan: scan the current snapshot")
	}
	if scan.Filter == nil {
		scan.Filter = true
	}
	return scan, nil
}

// Plan is the files that may hold a match.
type Plan struct {
	// Columns are those that the client will read or test.
	Columns []string

	tasks   []task
	deletes []contentFile
	// residual is what the client has still to test in each, which is the whole filter.
	// Without it, pyiceberg counts every row of a file as a match.
	residual []byte
}

type task struct {
	file contentFile
	// deletes are positions among the plan's.
	deletes []int
}

// contentFile is what a client needs to read a data file or a delete file.
type contentFile struct {
	Content   string  `json:"content"`
	Path      string  `json:"file-path"`
	Format    string  `json:"file-format"`
	SpecID    int     `json:"spec-id"`
	Partition []any   `json:"partition"`
	Size      int64   `json:"file-size-in-bytes"`
	Rows      int64   `json:"record-count"`
	Offsets   []int64 `json:"split-offsets,omitempty"`
}

// Plan prunes a view, which a served export must describe, or its files might move.
func (s *Scan) Plan(ctx context.Context, store storage.Store, v *prune.View) (*Plan, error) {
	def := v.Snapshot.Definition
	t := &translator{schema: def.Schema(), caseSensitive: s.CaseSensitive}
	where, err := s.bind(t, v)
	if err != nil {
		return nil, err
	}
	spellValue, err := s.speller(t)
	if err != nil {
		return nil, err
	}
	stripes, err := v.Prune(ctx, where)
	if err != nil {
		return nil, err
	}
	if err := checkUnchanged(ctx, stripes); err != nil {
		return nil, err
	}
	plan, seen := &Plan{Columns: s.columns(t)}, map[*segment.File]bool{}
	deletes, err := findDeletes(ctx, store, v.Snapshot, stripes)
	if err != nil {
		return nil, err
	}
	for _, stripe := range stripes {
		file := stripe.File
		if seen[file] || file.Rows == 0 {
			continue
		}
		seen[file] = true
		partition, err := iceberg.PartitionOf(def, file)
		if err != nil {
			return nil, err
		}
		described := describe(store, file)
		for _, p := range partition {
			value, err := spellValue(p)
			if err != nil {
				return nil, err
			}
			described.Partition = append(described.Partition, value)
		}
		next := task{file: described}
		if file.Deleted.Rows > 0 {
			if next.deletes, err = deletes.refer(described); err != nil {
				return nil, err
			}
		}
		plan.tasks = append(plan.tasks, next)
	}
	plan.deletes = deletes.referred
	plan.residual, err = json.Marshal(withoutNulls(s.Filter))
	return plan, err
}

func (s *Scan) columns(t *translator) (names []string) {
	if len(s.Select) == 0 || slices.Contains(s.Select, "*") {
		return t.schema.Names()
	}
	positions := slices.Clone(t.tested)
	for _, name := range s.Select {
		found, _ := t.find(name) // What is not found is a column that Iceberg adds.
		positions = append(positions, found...)
	}
	for _, at := range positions {
		names = append(names, t.schema.Fields[at].Name)
	}
	return names
}

// Files returns the number of data files, and their bytes.
func (p *Plan) Files() (count, bytes int64) {
	for _, t := range p.tasks {
		bytes += t.file.Size
	}
	return int64(len(p.tasks)), bytes
}

// checkUnchanged looks at another engine's files, which a client would read whatever they now hold.
func checkUnchanged(ctx context.Context, stripes []prune.Stripe) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(segment.Parallel)
	for i, s := range stripes {
		if s.File.Version != "" && (i == 0 || s.File != stripes[i-1].File) {
			group.Go(func() error {
				_, err := s.Find(ctx)
				return err
			})
		}
	}
	return group.Wait()
}

func (s *Scan) bind(t *translator, v *prune.View) (*filter.Node, error) {
	tree, err := t.tree(s.Filter, false)
	if err != nil {
		return nil, err
	}
	condition, err := tree.Expr(v.Schema, "us")
	if err != nil {
		return nil, err
	}
	return filter.Binder{Schema: v.Schema}.Bind(condition)
}

func describe(store storage.Store, file *segment.File) contentFile {
	described := contentFile{Content: "data", Path: urlOf(store, file.Path), Format: "orc", Partition: []any{}, Size: file.Size, Rows: file.Rows}
	for _, stripe := range file.Stripes {
		described.Offsets = append(described.Offsets, stripe.Offset)
	}
	return described
}

// Write streams the reply, as each task repeats the filter, which may be long.
func (p *Plan) Write(to io.Writer) error {
	out := bufio.NewWriter(to)
	fmt.Fprintf(out, `{"status":"completed","plan-id":%q,`, snapshot.NewID())
	if err := writeList(out, "delete-files", p.deletes); err != nil {
		return err
	}
	fmt.Fprint(out, `"file-scan-tasks":[`)
	separator := ""
	for _, t := range p.tasks {
		text, err := json.Marshal(t.file)
		if err != nil {
			return err
		}
		fmt.Fprintf(out, `%s{"data-file":%s,`, separator, text)
		if err := writeList(out, "delete-file-references", t.deletes); err != nil {
			return err
		}
		if _, err := fmt.Fprintf(out, `"residual-filter":%s}`, p.residual); err != nil {
			return err
		}
		separator = ","
	}
	fmt.Fprintln(out, "]}")
	return out.Flush()
}

// writeList writes a member and a comma, unless the list is empty.
func writeList[T any](out io.Writer, name string, list []T) error {
	if len(list) == 0 {
		return nil
	}
	text, err := json.Marshal(list)
	if err == nil {
		_, err = fmt.Fprintf(out, "%q:%s,", name, text)
	}
	return err
}
