package source

import (
	"io"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/storage"
)

// Input holds the user's choices. It has the fields of table.InputOptions, which
// documents them and converts to it.
type Input struct {
	Format       string `json:"format,omitempty"`
	Encoding     string `json:"encoding,omitempty"`
	Delimiter    string `json:"delimiter,omitempty"`
	Quote        string `json:"quote,omitempty"`
	Escape       string `json:"escape,omitempty"`
	LineEnd      string `json:"line_end,omitempty"`
	Comment      string `json:"comment,omitempty"`
	Header       bool   `json:"header,omitempty"`
	NoHeader     bool   `json:"no_header,omitempty"`
	Trim         bool   `json:"trim,omitempty"`
	NoTrim       bool   `json:"no_trim,omitempty"`
	SkipHead     int    `json:"skip_head,omitempty"`
	SkipTail     int    `json:"skip_tail,omitempty"`
	CheckTrailer bool   `json:"check_trailer,omitempty"`
	PadRows      bool   `json:"pad_rows,omitempty"`
	TypesRow     string `json:"types_row,omitempty"`
	EmptyRows    string `json:"empty_rows,omitempty"`

	Schema      *column.Schema          `json:"schema,omitempty"`
	Types       map[string]*column.Type `json:"types,omitempty"`
	TimeFormats map[string]string       `json:"time_formats,omitempty"`
	Nulls       []string                `json:"nulls,omitempty"`
	DecimalMark string                  `json:"decimal_mark,omitempty"`

	Flatten     bool              `json:"flatten,omitempty"`
	Unnest      string            `json:"unnest,omitempty"`
	ArrivalTime string            `json:"arrival_time,omitempty"`
	TimeWindows map[string]string `json:"time_windows,omitempty"`
	FanOut      string            `json:"fan_out,omitempty"`
	FanOutTable string            `json:"fan_out_table,omitempty"`
	MaxTables   int               `json:"max_tables,omitempty"`

	MaxBad        int64   `json:"max_bad,omitempty"`
	MaxBadPercent float64 `json:"max_bad_percent,omitempty"`

	OnDrift string   `json:"on_drift,omitempty"`
	Ignore  []string `json:"ignore,omitempty"`

	Storage storage.Options `json:"storage,omitzero"`
	Stdin   io.Reader       `json:"-"`
}
