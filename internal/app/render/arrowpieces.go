package render

import (
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/ipc"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/column/arrowbridge"
	"github.com/orcsmith/orcsmith/internal/value/coded"
)

var codedText = &arrow.DictionaryType{IndexType: arrow.PrimitiveTypes.Int32, ValueType: arrow.BinaryTypes.String}

// ArrowPieces writes batches for the Python package, each as an IPC stream of its own. So a text column
// can keep its dictionary in one piece, and have none in the next.
type ArrowPieces struct {
	fields       []arrow.Field
	unit         arrow.TimeUnit
	dictionaries []string
	send         func(fill func(io.Writer) error) error
	// texts are reused for the columns that lose their dictionary.
	texts []column.Strings
}

// NewArrowPieces cuts times to timeUnit. The columns named in dictionaries keep theirs where that is smaller.
// send is called once for each piece.
func NewArrowPieces(schema *column.Schema, timeUnit string, dictionaries []string, send func(fill func(io.Writer) error) error) *ArrowPieces {
	unit := timeUnits[timeUnit]
	fields := arrowbridge.ToSchema(schema, unit).Fields()
	return &ArrowPieces{fields, unit, dictionaries, send, make([]column.Strings, len(fields))}
}

// WriteSchema sends a piece without rows.
func (p *ArrowPieces) WriteSchema() error {
	return p.send(func(out io.Writer) error {
		return ipc.NewWriter(out, ipc.WithSchema(arrow.NewSchema(p.fields, nil))).Close()
	})
}

// Write sends a batch, as several pieces if it stands for much text.
func (p *ArrowPieces) Write(batch *column.Batch) error {
	cut := cutTimes(batch.Columns, int32(p.unit.Multiplier()))
	return coded.InPieces(&column.Batch{Schema: batch.Schema, Len: batch.Len, Columns: cut}, p.writePiece)
}

// writePiece changes the vectors, which are views.
func (p *ArrowPieces) writePiece(batch *column.Batch) error {
	fields := slices.Clone(p.fields)
	for i, v := range batch.Columns {
		switch {
		case v.Dict == nil:
		case v.Dict.Len() > 0 && v.Dict.Len() <= v.Len && slices.Contains(p.dictionaries, fields[i].Name):
			fields[i].Type = codedText
		case coded.Expand(&p.texts[i], v):
			v.Strings, v.Dict, v.Codes = p.texts[i], nil, nil
		}
	}
	record, err := arrowbridge.ToRecord(batch, arrow.NewSchema(fields, nil))
	if errors.Is(err, arrowbridge.ErrTimeUnit) {
		return fmt.Errorf(`%w; time_unit="us" reaches every year and cuts nanoseconds`, err)
	}
	if err != nil {
		return err
	}
	defer record.Release()
	return p.send(func(out io.Writer) error {
		stream := ipc.NewWriter(out, ipc.WithSchema(record.Schema()))
		return errors.Join(stream.Write(record), stream.Close())
	})
}
