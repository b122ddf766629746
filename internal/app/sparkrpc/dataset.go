package sparkrpc

import (
	"context"
	"errors"
	"sync"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/app/locate"
	"github.com/orcsmith/orcsmith/internal/app/render"
	"github.com/orcsmith/orcsmith/internal/base/fault"
	"github.com/orcsmith/orcsmith/internal/query/exec"
	"github.com/orcsmith/orcsmith/internal/query/prune"
	"github.com/orcsmith/orcsmith/internal/query/splits"
	"github.com/orcsmith/orcsmith/storage"
	"github.com/orcsmith/orcsmith/table"
)

// datasetProtocol is PROTOCOL in integrations/python. Change both with the messages.
const datasetProtocol = 1

// datasetBatchRows is large, as Python and the engine pay for each batch.
const datasetBatchRows = 1 << 16

type openRequest struct {
	Protocol int
	Table    string
	AsOf     string `json:"as_of"`
	TimeUnit string `json:"time_unit"`
	// Shared, unless 0, is the descriptor of a file that the parent has mapped.
	Shared int
}

type scanRequest struct {
	Columns []string
	// Dictionaries are the columns that may be sent as codes.
	Dictionaries []string
	Filter       *splits.Tree
	Limit        int64
}

// dataset is the open snapshot of one orcsmith.Dataset.
type dataset struct {
	*prune.Handle
	timeUnit string
	frames   *frames

	mu       sync.Mutex
	warnings []string
}

// ServeDataset keeps a snapshot open for integrations/python, and scans it until the input ends.
//
// The first message is an openRequest, which gets a description and an Arrow schema. Each later
// scanRequest gets pieces of Arrow IPC, and then a message with its cost or its error. Meanwhile the
// parent frees each piece in the shared memory, by its offset, and may stop the scan.
// All replies are [frames]. exitCode classifies an error.
func (s Session) ServeDataset(ctx context.Context, exitCode func(error) int) error {
	d, err := s.openDataset(ctx)
	if err != nil {
		return err
	}
	defer d.Close()
	var scans sync.WaitGroup
	defer scans.Wait()
	stop := func() {}
	defer func() { stop() }()
	for {
		var message struct {
			Scan *scanRequest
			Free *int
			Stop bool
		}
		switch err := s.receive(ctx, &message); {
		case errors.Is(err, errSchedulerLeft):
			return nil
		case err != nil:
			return err
		case message.Free != nil:
			d.frames.free <- *message.Free
		case message.Stop:
			stop()
		case message.Scan != nil:
			stop()
			scans.Wait()
			scanning, cancel := context.WithCancel(ctx)
			stop = cancel
			scans.Go(func() {
				report, err := d.scan(scanning, message.Scan)
				if err != nil {
					report = map[string]any{"error": err.Error(), "code": exitCode(err)}
				}
				report["warnings"] = d.takeWarnings()
				_ = d.frames.message(report) // It fails only if the parent has gone, which also ends the input.
			})
		}
	}
}

func (s Session) openDataset(ctx context.Context) (_ *dataset, err error) {
	var request openRequest
	if err := s.receive(ctx, &request); err != nil {
		return nil, err
	}
	if request.Protocol != datasetProtocol {
		return nil, fault.Usage("this binary speaks protocol %d and the Python package %d; take both from one release", datasetProtocol, request.Protocol)
	}
	var at table.Options
	if err := locate.ParseAsOf(request.AsOf, &at); err != nil {
		return nil, err
	}
	store, err := storage.Open(ctx, request.Table, s.opener.Storage)
	if err != nil {
		return nil, err
	}
	d := &dataset{timeUnit: request.TimeUnit, frames: newFrames(s.out, request.Shared)}
	if d.Handle, err = prune.OpenHandle(ctx, store, prune.Options{Dir: s.opener.CacheDir, Warn: d.warn}, at.Snapshot, at.Time); err != nil {
		return nil, locate.SuggestIndex(err, store)
	}
	if err := d.describe(ctx); err != nil {
		d.Close()
		return nil, err
	}
	return d, nil
}

func (d *dataset) describe(ctx context.Context) error {
	opened := d.View().Snapshot
	schema := opened.Definition.QuerySchema()
	var padded []string
	for _, f := range schema.Fields {
		if f.Type.Kind == column.Char {
			padded = append(padded, f.Name)
		}
	}
	err := d.frames.message(map[string]any{"table": d.Store().Location(), "snapshot": opened.Number, "id": opened.ID, "padded": padded})
	if err != nil {
		return err
	}
	return render.NewArrowPieces(schema, d.timeUnit, nil, d.frames.sender(ctx)).WriteSchema()
}

func (d *dataset) scan(ctx context.Context, request *scanRequest) (report map[string]any, err error) {
	scan, err := exec.ScanSnapshot(ctx, d.Store(), d.View(), false)
	if err != nil {
		return nil, err
	}
	// As default columns they need no names, and one might be called "*".
	from := exec.Named(scan, 0)
	for _, name := range request.Columns {
		col, _, err := from.Resolve(name)
		if err != nil {
			return nil, err
		}
		from.Defaults = append(from.Defaults, col)
	}
	where, err := request.Filter.Expr(scan.Schema(), d.timeUnit)
	if err != nil {
		return nil, err
	}
	plan, err := exec.NewPlan(from, exec.Query{Where: where, Limit: request.Limit, BatchRows: datasetBatchRows})
	if err != nil {
		return nil, err
	}
	pieces := render.NewArrowPieces(plan.Schema(), d.timeUnit, request.Dictionaries, d.frames.sender(ctx))
	joined := newJoiner(plan.Schema(), pieces.Write)
	if err := joined.finish(plan.Run(ctx, joined.add)); err != nil {
		return nil, err
	}
	return map[string]any{"rows": joined.rows, "read": table.ReadStats(scan.Cost())}, nil
}

func (d *dataset) warn(message string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.warnings = append(d.warnings, message)
}

func (d *dataset) takeWarnings() (warnings []string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	warnings, d.warnings = d.warnings, nil
	return warnings
}
