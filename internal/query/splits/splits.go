// Package splits tells another engine what to read for a query. docs/splits.md describes
// the request and the reply.
package splits

import (
	"cmp"
	"context"
	"encoding/base64"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/orcsmith/orcsmith/internal/base/fault"
	"github.com/orcsmith/orcsmith/internal/expr/filter"
	"github.com/orcsmith/orcsmith/internal/expr/syntax"
	"github.com/orcsmith/orcsmith/internal/index/segment"
	"github.com/orcsmith/orcsmith/internal/query/prune"
	"github.com/orcsmith/orcsmith/internal/query/scan"
	"github.com/orcsmith/orcsmith/storage"
)

const (
	defaultSplitBytes = 32 << 20
	defaultPageSize   = 1000
	// maxPageSize bounds the memory and the time of one request.
	maxPageSize = 10_000
)

// Request asks for one page of splits.
type Request struct {
	Snapshot     int64    `json:"snapshot"`
	SnapshotID   string   `json:"snapshot_id"`
	Where        string   `json:"where"`
	Filter       *Tree    `json:"filter"`
	TimeUnit     string   `json:"time_unit"`
	Columns      []string `json:"columns"`
	Limit        int64    `json:"limit"`
	Excerpts     bool     `json:"excerpts"`
	SplitBytes   int64    `json:"split_bytes"`
	PageSize     int      `json:"page_size"`
	Page         string   `json:"page"`
	EstimateOnly bool     `json:"estimate_only"`
}

// Reply is one page of splits.
type Reply struct {
	Snapshot int64 `json:"snapshot"`
	// Requires names what a client must understand, or else fail.
	Requires []string `json:"requires"`
	Estimate Estimate `json:"estimate"`
	Splits   []Split  `json:"splits"`
	NextPage string   `json:"next_page,omitempty"`
	// Columns are those that the engine will read or test. Only the server needs them.
	Columns []string `json:"-"`
}

// Estimate is the size of the stripes that may match. Their deleted rows do not count.
type Estimate struct {
	Rows  int64 `json:"rows"`
	Bytes int64 `json:"bytes"`
}

// planner answers one request.
type planner struct {
	Request
	table   scan.Table
	view    *prune.View
	columns []int
}

// Plan answers a request from a view of its snapshot. The server keeps nothing between pages.
func Plan(ctx context.Context, store storage.Store, v *prune.View, r Request) (*Reply, error) {
	if min(r.Limit, r.SplitBytes, int64(r.PageSize)) < 0 {
		return nil, fault.Usage("limit, split_bytes and page_size cannot be negative")
	}
	if r.SnapshotID != "" && r.SnapshotID != v.Snapshot.ID {
		return nil, fault.Usage("%s has been made anew, so its snapshot %d is not the query's: run the query again", store.Location(), v.Snapshot.Number)
	}
	r.SplitBytes, r.PageSize = cmp.Or(r.SplitBytes, defaultSplitBytes), min(cmp.Or(r.PageSize, defaultPageSize), maxPageSize)
	p := &planner{Request: r, view: v, table: scan.Table{Store: store, Definition: v.Snapshot.Definition}}
	f, err := p.bind()
	if err != nil {
		return nil, err
	}
	stripes, err := scan.Indexed{View: v}.Stripes(ctx, f)
	if err != nil {
		return nil, err
	}
	stripes = slices.DeleteFunc(stripes, func(s scan.Stripe) bool { return s.Info.Rows == 0 })
	start, err := p.resume(stripes)
	if err != nil {
		return nil, err
	}
	if r.Limit > 0 {
		stripes = stripes[:scan.EnoughStripes(stripes, r.Limit)]
	}
	reply := &Reply{Snapshot: v.Snapshot.Number, Requires: []string{}, Splits: []Split{}}
	if deleted, _ := v.Snapshot.Index.Deleted(); deleted > 0 {
		reply.Requires = append(reply.Requires, deletedRows)
	}
	for _, s := range stripes {
		reply.Estimate.Rows += s.LiveRows()
		reply.Estimate.Bytes += s.Info.Length()
	}
	if r.EstimateOnly {
		return reply, nil
	}
	reply.Columns = scan.Project(v.Schema, slices.Concat(p.columns, f.Columns())).Names()
	runs, rest := p.firstRuns(stripes[min(start, len(stripes)):], len(stripes))
	if len(rest) > 0 {
		reply.NextPage = p.pageAt(rest[0])
	}
	reply.Splits, err = p.describeAll(ctx, runs)
	return reply, err
}

// bind finds the wanted columns, and returns the filter.
func (p *planner) bind() (*filter.Node, error) {
	schema := p.view.Schema
	if p.Columns == nil {
		p.Columns = p.table.Definition.Schema().Names()
	}
	wanted := make([]bool, len(schema.Fields))
	for _, name := range p.Columns {
		col, err := fault.Column(schema, name)
		if err != nil {
			return nil, err
		}
		if wanted[col] {
			return nil, fault.Usage("columns names %q twice", name)
		}
		p.columns, wanted[col] = append(p.columns, col), true
	}
	where, err := syntax.Parse(p.Where)
	if err != nil {
		return nil, err
	}
	tree, err := p.Filter.Expr(schema, p.TimeUnit)
	if err != nil {
		return nil, err
	}
	return filter.Binder{Schema: schema}.Bind(syntax.Of(syntax.Combine(syntax.And, where.Root(), tree.Root())))
}

// pageAt names the page that starts at a stripe. A position would not do: a damaged index makes the list longer.
func (p *planner) pageAt(s scan.Stripe) string {
	return base64.RawURLEncoding.EncodeToString(fmt.Appendf(nil, "%s %d %s", p.view.Snapshot.ID, s.Number, s.File.Path))
}

// resume returns the position of the first stripe of the request's page.
func (p *planner) resume(stripes []scan.Stripe) (int, error) {
	if p.Page == "" {
		return 0, nil
	}
	page, _ := base64.RawURLEncoding.DecodeString(p.Page)
	at := slices.IndexFunc(stripes, func(s scan.Stripe) bool {
		path := s.File.Path
		return len(page) > len(path) && string(page[len(page)-len(path):]) == path && p.pageAt(s) == p.Page
	})
	if at < 0 {
		return 0, fault.Usage("page is not one of this request: send the first reply's snapshot, and the same conditions")
	}
	return at, nil
}

func (p *planner) describeAll(ctx context.Context, runs []run) ([]Split, error) {
	splits, files := make([]Split, len(runs)), map[*scan.File]func() (*dataFile, error){}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(segment.Parallel)
	for i, r := range runs {
		first := r.stripes[0]
		if files[first.File] == nil {
			files[first.File] = p.fileOf(ctx, first)
		}
		open := files[first.File]
		group.Go(func() error {
			file, err := open()
			if err == nil {
				splits[i], err = p.describe(ctx, file, r)
			}
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	return slices.DeleteFunc(splits, func(s Split) bool { return s.Rows == 0 }), nil
}
