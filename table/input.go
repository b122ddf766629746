package table

import (
	"io"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/storage"
)

// InputOptions say how to read sources. The zero value detects everything, for
// each file, and allows no bad record.
//
// The load that creates or overwrites a table makes it remember all but Ignore, Storage
// and Stdin. Later loads take from there what they leave open, but only [Ingest] and
// [Watch] take MaxBad and MaxBadPercent.
type InputOptions struct {
	// Format is "csv" for any delimited text, or "json" for JSON Lines.
	Format string `json:"format,omitempty"`
	// Encoding is a name such as "utf-8", "utf-16le" or "windows-1252".
	Encoding string `json:"encoding,omitempty"`
	// Delimiter is one ASCII character, "tab", or "blanks" for runs of spaces and tabs.
	Delimiter string `json:"delimiter,omitempty"`
	// Quote is one ASCII character, or "none".
	Quote string `json:"quote,omitempty"`
	// Escape says how a quote is written inside quotes: "double", "backslash" or "none".
	// "loose" is "double", but keeps a field such as "Ann" <2001> as it stands.
	Escape string `json:"escape,omitempty"`
	// LineEnd is "lf", which covers CRLF, or "cr", which also ends a line at a bare CR.
	LineEnd string `json:"line_end,omitempty"`
	// Comment starts the lines to skip, or is "none".
	Comment string `json:"comment,omitempty"`
	// Header and NoHeader say whether the first record names the columns.
	Header   bool `json:"header,omitempty"`
	NoHeader bool `json:"no_header,omitempty"`
	// Trim and NoTrim say whether spaces around a field are padding.
	Trim   bool `json:"trim,omitempty"`
	NoTrim bool `json:"no_trim,omitempty"`
	// SkipHead and SkipTail count the lines to skip at each end of each file.
	// Zero detects title rows and trailers; a negative number skips none.
	SkipHead int `json:"skip_head,omitempty"`
	SkipTail int `json:"skip_tail,omitempty"`
	// CheckTrailer demands that each file's trailer hold the number of its records.
	CheckTrailer bool `json:"check_trailer,omitempty"`
	// PadRows fills a record that has too few fields with nulls.
	PadRows bool `json:"pad_rows,omitempty"`
	// TypesRow is "skip" or "keep", for the row under the header. By default it is
	// skipped if it holds SQL types or dashes.
	TypesRow string `json:"types_row,omitempty"`
	// EmptyRows is "keep" or "skip", for rows of bare delimiters. By default they
	// are rows of nulls, except after a file's last value.
	EmptyRows string `json:"empty_rows,omitempty"`

	// Schema declares every column. A file without a header has them in this order.
	Schema *column.Schema `json:"schema,omitempty"`
	// Types declares single columns. A value that does not fit is a bad record.
	Types map[string]*column.Type `json:"types,omitempty"`
	// TimeFormats maps a column to a format such as "dd/MM/yyyy HH:mm", "%d/%m/%Y"
	// or "epoch_ms". The format under the empty name serves every column of times.
	TimeFormats map[string]string `json:"time_formats,omitempty"`
	// Nulls are the spellings of null in every column, besides the empty field.
	// Without them, the usual ones are null outside text columns.
	Nulls []string `json:"nulls,omitempty"`
	// DecimalMark is "." or ",".
	DecimalMark string `json:"decimal_mark,omitempty"`

	// Flatten makes a column of each member of a nested object or struct: user_id of {"user":{"id":1}}.
	Flatten bool `json:"flatten,omitempty"`
	// Unnest is FIELD or FIELD=PREFIX. Each element of that array is a row, with the record's other
	// fields. A record that is an array is unnested too, and "." asks for only that.
	Unnest string `json:"unnest,omitempty"`
	// ArrivalTime names a column to add, with the time at which the load began.
	ArrivalTime string `json:"arrival_time,omitempty"`
	// TimeWindows maps a column to "PAST,FUTURE". Each is a distance from the arrival such as "7d", a
	// time, or empty for no limit. A record with a time outside is a bad record.
	TimeWindows map[string]string `json:"time_windows,omitempty"`
	// FanOut names a column. [Ingest] and [Watch] then take their store for a folder, with a table for each of its values.
	FanOut string `json:"fan_out,omitempty"`
	// FanOutTable makes a load keep only the rows that FanOut gives to the table of this name, which remembers it.
	FanOutTable string `json:"fan_out_table,omitempty"`
	// MaxTables is the most values that FanOut may have. The default is 100.
	MaxTables int `json:"max_tables,omitempty"`

	// MaxBad is the most bad records that go to quarantine before the run fails.
	// MaxBadPercent, if set, replaces it with a share of the records read.
	MaxBad        int64   `json:"max_bad,omitempty"`
	MaxBadPercent float64 `json:"max_bad_percent,omitempty"`

	// OnDrift says what becomes of a file that brings a new column, lacks one of the table's, or
	// widens one. With "warn", the default, it is loaded. With "fail" it is refused, with [ErrData].
	// A table with holds or erased values takes a likely rename of a column that matters only if "warn" is given.
	OnDrift string `json:"on_drift,omitempty"`
	// Ignore names the remembered options that this run goes without, as their flags are
	// named: "check-trailer", for example. "all" stands for all of them.
	Ignore []string `json:"ignore,omitempty"`

	// Storage configures access to s3:// and gs:// sources.
	Storage storage.Options `json:"storage,omitzero"`
	// Stdin is the source named "-". The default is the process's standard input.
	Stdin io.Reader `json:"-"`
}
