// Package tasks runs a load as tasks in other processes, through package remote.
package tasks

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/orcsmith/orcsmith/internal/base/fault"
	"github.com/orcsmith/orcsmith/internal/infer/shape"
	"github.com/orcsmith/orcsmith/internal/input/source"
	"github.com/orcsmith/orcsmith/internal/meta/quarantine"
	"github.com/orcsmith/orcsmith/internal/meta/remote"
	"github.com/orcsmith/orcsmith/internal/write/load"
	"github.com/orcsmith/orcsmith/internal/write/pipeline"
)

// Job is what all tasks of one commit share.
type Job struct {
	Settings load.Settings `json:"settings"`
	Pipeline *pipeline.Job `json:"pipeline"`
	// Sources are the tables that are read, as the driver found them.
	Sources load.SourceTables `json:"sources,omitempty"`
}

// Task sets one of its fields.
type Task struct {
	// Read is input to turn into runs.
	Read []source.Piece `json:"read,omitempty"`
	// Hash is a file that is read in parts, none of which can hash it for the ledger.
	Hash *source.Piece `json:"hash,omitempty"`
	// Range names the keys to write.
	Range string `json:"range,omitempty"`
}

// Outcome is the result of a task.
type Outcome struct {
	Runs    string            `json:"runs,omitempty"`
	Intake  *load.Intake      `json:"intake,omitempty"`
	Hash    string            `json:"hash,omitempty"`
	Written *pipeline.Written `json:"written,omitempty"`
}

// Engine returns the engine that has s run the tasks of every command.
func Engine(s *remote.Spreader) load.Engine { return load.Delegating(driver{s}.load, s) }

// driver plans the tasks of a load.
type driver struct{ *remote.Spreader }

func (d driver) load(ctx context.Context, l *load.Load, pieces []source.Piece) (*pipeline.Output, []load.Intake, error) {
	tasks, err := d.readTasks(ctx, pieces, l.Settings.Input)
	if err != nil {
		return nil, nil, err
	}
	job, err := d.newJob(ctx, l, pieces)
	if err != nil {
		return nil, nil, err
	}
	defer pipeline.Clean(ctx, l.Txn.Store(), job.Pipeline, d.Warn)
	return d.run(ctx, l, job, tasks)
}

func (d driver) newJob(ctx context.Context, l *load.Load, pieces []source.Piece) (*Job, error) {
	reading, err := l.Reading()
	if err != nil {
		return nil, err
	}
	reading.Hash, reading.Input = false, taskInput(reading.Input)
	reading.Reject = func(quarantine.Record) error { return nil }
	prefix := func(ctx context.Context, emit func(int, shape.Chunk) error) error {
		_, err := source.Read(ctx, pieces, reading, emit)
		return err
	}
	job := &Job{Settings: l.Settings, Sources: load.TablesOf(pieces)}
	job.Settings.Input = reading.Input
	if job.Pipeline, err = pipeline.NewJob(ctx, prefix, l.Config); err != nil {
		return nil, err
	}
	if l.Config.OnKey != nil && !l.Config.Planned {
		l.Config.OnKey(job.Pipeline.Key)
	}
	return job, nil
}

// taskInput lifts a limit on the percentage of bad records. One piece may have them
// all, so only the driver can check it.
func taskInput(input source.Input) source.Input {
	if input.MaxBadPercent > 0 {
		input.MaxBadPercent = 100
	}
	return input
}

// readTasks cuts large files and joins small ones, into tasks of about equal size.
func (d driver) readTasks(ctx context.Context, files []source.Piece, input source.Input) ([]Task, error) {
	var total int64
	for _, file := range files {
		if file.Size < 0 {
			return nil, fault.Usage("%s is a pipe, which executors cannot read: give files that all of them reach", file.Location)
		}
		total += file.Size + remote.FileCost
	}
	size := d.Piece(total)
	pieces, err := source.Split(ctx, files, size, input)
	if err != nil {
		return nil, err
	}
	var reads, hashes []Task
	for _, group := range remote.Pack(pieces, size, func(p source.Piece) int64 { return cmp.Or(p.Length, p.Size) + remote.FileCost }) {
		reads = append(reads, Task{Read: group})
	}
	for _, piece := range pieces {
		if piece.Offset == 0 && piece.Length > 0 {
			piece.Length = 0
			hashes = append(hashes, Task{Hash: &piece})
		}
	}
	return append(reads, hashes...), nil
}

func (d driver) run(ctx context.Context, l *load.Load, job *Job, tasks []Task) (*pipeline.Output, []load.Intake, error) {
	outcomes, err := d.spread(ctx, l.Txn, "sort the input into runs", job, tasks)
	if err != nil {
		return nil, nil, err
	}
	runs, intakes := gatherReads(tasks, outcomes)
	if err := checkBadRecords(intakes, l.Settings.Input); err != nil {
		return nil, nil, err
	}
	out, ranges, err := pipeline.PlanRanges(ctx, l.Txn.Store(), job.Pipeline, runs, d.Slots)
	if err != nil {
		for _, intake := range intakes {
			err = load.Explain(err, &intake.Report)
		}
		return nil, nil, err
	}
	tasks = make([]Task, len(ranges))
	for i, name := range ranges {
		tasks[i].Range = name
	}
	if outcomes, err = d.spread(ctx, l.Txn, "write the key ranges", job, tasks); err != nil {
		return nil, nil, err
	}
	var rows int64
	for _, outcome := range outcomes {
		out.Added = append(out.Added, outcome.Written.Added...)
		out.Features = append(out.Features, outcome.Written.Features...)
		out.Hours.Merge(outcome.Written.Hours)
		for _, added := range outcome.Written.Added {
			rows += added.Totals().Rows
		}
	}
	if read, _ := totals(intakes); rows != read {
		return nil, nil, fmt.Errorf("the tasks read %d rows and wrote %d; nothing was published", read, rows)
	}
	return out, intakes, nil
}

func gatherReads(tasks []Task, outcomes []Outcome) (runs []string, intakes []load.Intake) {
	hashes := make(map[string]string)
	for i, task := range tasks {
		if task.Hash != nil {
			hashes[task.Hash.Location] = outcomes[i].Hash
		} else {
			runs, intakes = append(runs, outcomes[i].Runs), append(intakes, *outcomes[i].Intake)
		}
	}
	seen := make(map[string]bool)
	for i := range intakes {
		report := &intakes[i].Report
		for p, piece := range intakes[i].Pieces {
			report.Files[p].Hash = cmp.Or(hashes[piece.Location], report.Files[p].Hash)
		}
		// The pieces of a file repeat its warnings.
		report.Warnings = slices.DeleteFunc(report.Warnings, func(warning string) bool {
			repeated := seen[warning]
			seen[warning] = true
			return repeated
		})
	}
	return runs, intakes
}

func totals(intakes []load.Intake) (rows, rejected int64) {
	for _, intake := range intakes {
		rows, rejected = rows+intake.Report.Rows, rejected+intake.Report.Rejected
	}
	return rows, rejected
}

func checkBadRecords(intakes []load.Intake, input source.Input) error {
	rows, bad := totals(intakes)
	var balance source.Balance
	for _, intake := range intakes {
		balance.Add(intake.Report.Balance)
	}
	records := balance.Records(rows, bad)
	allowed := input.MaxBad
	if input.MaxBadPercent > 0 {
		allowed = int64(float64(records) * input.MaxBadPercent / 100)
	}
	if bad <= allowed {
		return nil
	}
	var worst source.FileReport
	for _, intake := range intakes {
		for _, file := range intake.Report.Files {
			if file.Rejected > worst.Rejected {
				worst = file
			}
		}
	}
	return fault.Data("%d of %d records are bad, and --max-bad allows %d; nothing was published. At least %d are in %s",
		bad, records, allowed, worst.Rejected, worst.Location)
}
