package source

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"

	"github.com/orcsmith/orcsmith/internal/infer/shape"
	"github.com/orcsmith/orcsmith/internal/input/dialect"
	"github.com/orcsmith/orcsmith/internal/meta/quarantine"
	"github.com/orcsmith/orcsmith/storage"
)

// fail returns an error about the next line. Earlier lines are reported first, and an error among them wins.
func (p *parser) fail(ctx context.Context, at func(line int64) error) error {
	if err := p.reportPending(ctx); err != nil {
		return err
	}
	line, err := p.nextLine(ctx)
	if err == nil {
		err = at(line)
	}
	return p.file.blame(p.name, err)
}

// reportPending waits for the previous section, then reports the pending bad records, skipped lines
// and warnings. The rows stay pending.
func (p *parser) reportPending(ctx context.Context) error {
	if p.received == nil {
		select {
		case h := <-p.before:
			if p.received = &h; len(h.unfinished) > 0 {
				return errMisplaced
			}
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	var first int64
	var err error
	if len(p.bad)+len(p.skips)+len(p.lineWarnings) > 0 {
		if first, err = p.nextLine(ctx); err != nil {
			return p.file.blame(p.name, err)
		}
	}
	p.reportNotes(first)
	slices.SortFunc(p.bad, func(a, b quarantine.Record) int { return int(a.Line - b.Line) })
	for i := range p.bad {
		p.bad[i].Line = p.numberOf(p.bad[i].Line + first)
	}
	if run := p.worker.run; len(p.bad) > 0 {
		advice := p.advice
		if p.MayBeJSON {
			advice = dialect.JSONAdvice
		}
		err = run.rejects.add(run.settings, p.file.Location, p.bad, advice)
		if p.advice != "" {
			run.warnings.addOnce(p.name, p.advice, "a value does not fit its column; "+p.advice, false)
		}
	}
	p.file.report.Rejected += int64(len(p.bad))
	p.file.report.Add(p.Balance)
	err = cmp.Or(err, p.file.settle(&p.routing))
	p.text.lines, p.records = p.text.lines+p.lines, p.records+p.Records(0, int64(len(p.bad)))
	p.pending = pending{rows: p.rows}
	return err
}

func (p *parser) reportNotes(firstLine int64) {
	for _, skip := range p.skips {
		skip.Line += firstLine
		p.skip(skip)
	}
	for _, r := range p.lineWarnings {
		p.worker.run.warnings.addOnce(p.name, r.topic, fmt.Sprint(r.before, p.numberOf(firstLine+r.line), r.after), false)
	}
	for _, note := range p.notes {
		p.worker.run.warnings.addOnce(p.name, note, note, false)
	}
}

// nextLine returns the number of the first line that has not been reported.
func (p *parser) nextLine(ctx context.Context) (int64, error) {
	if p.linesBefore < 0 {
		body, _, err := p.file.store.Get(ctx, p.file.object, storage.Range{Length: p.start, Version: p.file.Version})
		if err != nil {
			return 0, err
		}
		defer body.Close()
		var lines lineCounter
		if _, err := io.Copy(&lines, body); err != nil {
			return 0, err
		}
		p.linesBefore = int64(lines)
	}
	return p.linesBefore + p.text.lines + 1, nil
}

type lineCounter int64

func (c *lineCounter) Write(p []byte) (int, error) {
	*c += lineCounter(bytes.Count(p, []byte("\n")))
	return len(p), nil
}

// takeRows counts the pending rows as read. The handoff must have been received.
func (p *parser) takeRows() (rows int, arrival int64) {
	n, arrival := p.rows, int64(p.file.Number)<<shape.FileShift+p.received.arrival
	p.received.arrival += n
	p.file.report.Rows += n
	p.records, p.rows = p.records+n, 0
	return int(n), arrival
}

func (p *parser) emitRows(rows int, arrival int64) error {
	p.forms, p.vectors = p.forms[:0], p.vectors[:0]
	for _, b := range p.columns {
		p.forms, p.vectors = append(p.forms, b.Form()), append(p.vectors, b.Vector())
	}
	p.inDeclaredOrder()
	err := p.worker.emit(p.file, p.forms, p.vectors, rows, arrival, nil)
	for _, b := range p.columns {
		b.Reset()
	}
	return err
}

// inDeclaredOrder puts the columns in the order of the declared schema, if there is one.
func (p *parser) inDeclaredOrder() {
	schema := p.worker.run.Schema
	if schema == nil {
		return
	}
	present := shape.Shape{Forms: slices.Clone(p.forms)}
	vectors := slices.Clone(p.vectors)
	p.forms, p.vectors = p.forms[:0], p.vectors[:0]
	for _, field := range schema.Fields {
		if i := present.Index(field.Name); i >= 0 {
			p.forms, p.vectors = append(p.forms, present.Forms[i]), append(p.vectors, vectors[i])
		}
	}
}
