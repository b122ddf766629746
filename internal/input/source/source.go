// Package source reads dumps of any format as chunks of typed columns.
//
// [Resolve] names the files, [Split] may cut big ones for separate processes,
// and [Read] parses them on several goroutines.
//
// A text file is cut at line ends into sections, on the guess that no cut is inside quotes, and
// workers parse the sections in parallel. Before a worker emits rows it waits for a handoff from the
// previous section, by which time the lines before its own are counted. If the handoff has an
// unfinished record the guess was wrong, and the worker starts again from that record. So the result
// is that of one parser that reads the file from start to end.
package source

import (
	"context"
	"time"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/infer/shape"
	"github.com/orcsmith/orcsmith/internal/input/debezium"
	"github.com/orcsmith/orcsmith/internal/input/reshape"
	"github.com/orcsmith/orcsmith/internal/meta/quarantine"
)

// DefaultChunkBytes is the default of [Options.ChunkBytes].
const DefaultChunkBytes = 8 << 20

// Piece is a file, or a run of whole records in one.
type Piece struct {
	// Location is an absolute path, a URL, or "-" for standard input.
	Location string `json:"location"`
	// Number is the file's place in the input, which orders its rows.
	Number int `json:"number"`
	// Size is the whole file's, or -1 for a pipe. Version may be empty, for any.
	Size     int64     `json:"size"`
	Version  string    `json:"version,omitempty"`
	Modified time.Time `json:"modified,omitzero"`
	// Offset and Length select part of a plain text file. Length 0 is all of it.
	Offset int64 `json:"offset,omitempty"`
	Length int64 `json:"length,omitempty"`
	// Folders are the name=value folders between the source and the file. Each
	// becomes a column.
	Folders []string `json:"folders,omitempty"`
	// Messages, if set, are the records. Location then only names them, and Size is -1.
	Messages *Messages `json:"-"`
	// Arrived is for [Input.ArrivalTime] and [Input.TimeWindows]. The default is when the reading began.
	Arrived time.Time `json:"arrived,omitzero"`
	// Share, if set, is how many of its rows a fan-out gives to the table being read for.
	Share int64 `json:"share,omitempty"`
	// Table is set for a live file of a table, which is read as a query reads it.
	Table *TableFile `json:"table,omitempty"`
}

// Options configure [Read].
type Options struct {
	Input
	// Threads is the number of workers; the default is GOMAXPROCS.
	Threads int
	// ChunkBytes is about how much input becomes one chunk. Reading takes about
	// three times this for each worker.
	ChunkBytes int
	// DecodeBytes is what a thread may hold of the dictionaries and blocks of ORC or Parquet. 0 means eight chunks.
	DecodeBytes int64
	// Zone is the table's, to which times with an offset are converted. Nil is UTC.
	Zone *time.Location
	// Table is the schema of the table being appended to. Its columns keep their
	// types or widen without loss, and any other value is a bad record.
	Table  *column.Schema
	Target Target
	// NewDecoder, if set, makes a worker's decoder of JSON records. Text is then taken for JSON Lines.
	NewDecoder func() reshape.Decoder
	// SpillDir holds a pipe's bytes, if their format is read from its end. Empty is the system's.
	SpillDir string
	// Stream says that the pieces are [Messages].
	Stream bool
	// Hash asks for [FileReport.Hash].
	Hash bool
	// OpenTableFile opens a piece that belongs to a table. It comes from a higher layer, as scans do.
	OpenTableFile func(context.Context, Piece, Options) (Stripes, error)
	// Reject receives each bad record, one call at a time. The record's bytes are
	// valid only during the call.
	Reject func(quarantine.Record) error
	// Progress is told of each further run of stored bytes that has been read. It
	// is called concurrently.
	Progress func(bytes int64)
}

// Emit receives a chunk on the goroutine of the worker, numbered from 0, that
// parsed it. The batch is reused once it returns; dictionaries stay valid.
type Emit func(worker int, chunk shape.Chunk) error

// Report says what was read.
type Report struct {
	// Files has one entry for each piece, in order.
	Files []FileReport `json:"files"`
	// These are sums over the files.
	Bytes        int64 `json:"bytes"`
	Rows         int64 `json:"rows"`
	Rejected     int64 `json:"rejected"`
	SkippedLines int64 `json:"skipped_lines"`
	Balance
	// Events says where change events came from.
	Events debezium.Seen `json:"-"`
	// FirstBad describes the first few bad records.
	FirstBad []string `json:"-"`
	// Warnings are for the user: skipped lines, and choices that a flag can
	// change. Their number is bounded.
	Warnings []string `json:"warnings,omitempty"`
}

// FileReport says what was read from one piece.
type FileReport struct {
	Location string `json:"location"`
	// Dialect describes the format in words.
	Dialect string `json:"dialect"`
	// Bytes are stored bytes, before any decompression.
	Bytes        int64 `json:"bytes"`
	Rows         int64 `json:"rows"`
	Rejected     int64 `json:"rejected"`
	SkippedLines int64 `json:"skipped_lines"`
	Balance
	// Hash identifies a whole file's bytes, once they are decompressed.
	Hash string `json:"hash,omitempty"`
}

// Balance is what shaping puts between the records read and the rows and bad records that they gave.
type Balance struct {
	// Rowless counts the sound records that gave no row.
	Rowless int64 `json:"rowless,omitempty"`
	// Extra counts the rows beyond the first of their record.
	Extra int64 `json:"extra,omitempty"`
	// Elsewhere counts the records that a fan-out leaves wholly to other tables.
	Elsewhere int64 `json:"elsewhere,omitempty"`
	// Erased counts the rows that a load then dropped for an erased value.
	Erased int64 `json:"erased,omitempty"`
}

// Add adds another's counts.
func (b *Balance) Add(other Balance) {
	b.Rowless += other.Rowless
	b.Extra += other.Extra
	b.Elsewhere += other.Elsewhere
	b.Erased += other.Erased
}

// Records returns how many records gave so many rows and bad records.
func (b Balance) Records(rows, rejected int64) int64 {
	return rows - b.Extra + rejected + b.Rowless + b.Elsewhere + b.Erased
}

// FileError is the error of [Read] when one file is at fault.
type FileError struct {
	Location string
	Err      error
}

func (e *FileError) Error() string { return e.Err.Error() }

func (e *FileError) Unwrap() error { return e.Err }
