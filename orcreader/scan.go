package orcreader

import (
	"errors"
	"io"
	"iter"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/base/fault"
	"github.com/orcsmith/orcsmith/internal/orc/decode"
)

// Selection chooses what a scan reads. The zero value is the whole file.
type Selection struct {
	// Columns names top-level columns in the order wanted. Nil means all.
	Columns []string
	// Parts lists stripes in the order wanted. Nil means all.
	Parts []Part
	// BatchRows is the most rows in a batch. The default is 1,024, or fewer if
	// the rows are very large.
	BatchRows int
}

// Part is a stripe, or some of its row groups. Both are numbered from 0.
type Part struct {
	Stripe int
	// RowGroups are in ascending order. Nil means all.
	RowGroups []int
}

const defaultBatchRows, defaultBatchBytes = 1024, 16 << 20

// Scan yields the selected rows, and reads only the bytes that they need. Each
// batch is reused for the next, but string dictionaries stay valid. An error
// ends the scan; it names the file, the stripe and the column.
func (r *Reader) Scan(selection Selection) iter.Seq2[*column.Batch, error] {
	return func(yield func(*column.Batch, error) bool) {
		s := scan{file: r.file, yield: yield}
		if err := s.run(selection); err != nil && !errors.Is(err, errStopped) {
			yield(nil, err)
		}
	}
}

var errStopped = errors.New("the caller ended the scan")

type scan struct {
	file      *decode.File
	yield     func(*column.Batch, error) bool
	fields    []int
	batchRows int
	decoder   decode.Decoder
	batch     *column.Batch
}

func (s *scan) run(selection Selection) error {
	if err := s.chooseFields(selection.Columns); err != nil {
		return err
	}
	if s.batchRows = selection.BatchRows; s.batchRows <= 0 {
		s.decoder.BatchBytes = defaultBatchBytes
		s.batchRows = min(defaultBatchRows, defaultBatchBytes/s.file.RowBytes(s.fields))
	}
	parts := selection.Parts
	if parts == nil {
		for i := range s.file.Footer.Stripes {
			parts = append(parts, Part{Stripe: i})
		}
	}
	for _, part := range parts {
		if err := s.read(part); err != nil {
			return err
		}
	}
	return nil
}

func (s *scan) chooseFields(names []string) error {
	if names == nil {
		s.fields = decode.AllFields(s.file.Layout.Schema)
	}
	for _, name := range names {
		field, err := fault.Column(s.file.Layout.Schema, name)
		if err != nil {
			return err
		}
		s.fields = append(s.fields, field)
	}
	return nil
}

func (s *scan) read(part Part) error {
	plan, err := s.plan(part)
	if err != nil {
		return err
	}
	if s.batch == nil {
		s.batch = column.NewBatch(plan.Schema())
	}
	s.decoder.Reset(plan, s.file.Source)
	for {
		switch err := s.decoder.Next(s.batch, s.batchRows); {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return err
		case !s.yield(s.batch, nil):
			return errStopped
		}
	}
}

func (s *scan) plan(part Part) (*decode.Plan, error) {
	stripe, err := s.file.Stripe(part.Stripe)
	if err != nil {
		return nil, err
	}
	selection := decode.Selection{Fields: s.fields, Groups: part.RowGroups}
	if len(part.RowGroups) > 0 {
		if selection.Indexes, err = s.file.RowIndexes(stripe, s.fields); err != nil {
			return nil, err
		}
	}
	return decode.NewPlan(stripe, selection)
}
