package main

import (
	"errors"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/layout"
	"github.com/orcsmith/orcsmith/table"
)

// inputFlags adds the flags that a table remembers, and the one that ignores them.
// Call the returned function once they are parsed.
func (a *app) inputFlags(cmd *cobra.Command) func() table.InputOptions {
	var onDrift string
	var fan table.InputOptions
	var ignored []string
	reading, flags := a.readingFlags(cmd), cmd.Flags()
	flags.StringVar(&onDrift, "on-drift", "", "the `ACTION` on a file with a new, missing or wider column: warn or fail (default warn)")
	flags.StringVar(&fan.FanOut, "fan-out", "", "make --to a folder with a table for each value of `COL` (ingest and stream)")
	flags.StringVar(&fan.FanOutTable, "fan-out-table", "", "with --fan-out, make --to one table, with only the rows of the table `NAME`")
	flags.IntVar(&fan.MaxTables, "max-tables", 0, "with --fan-out, allow at most `N` values (default 100)")
	flags.StringSliceVar(&ignored, "ignore-flags", nil, "go without the remembered flags `NAME,...`, such as check-trailer, or without all")
	return func() table.InputOptions {
		in := reading()
		in.OnDrift = onDrift
		in.FanOut, in.FanOutTable, in.MaxTables = fan.FanOut, fan.FanOutTable, fan.MaxTables
		for _, name := range ignored {
			in.Ignore = append(in.Ignore, strings.TrimLeft(name, "- "))
		}
		// The options cannot tell --pad-rows=false or --max-bad 0 from a flag that is left out.
		for _, name := range layout.InputFlags() {
			if byColumn := name == "type" || name == "time-format" || name == "time-window"; flags.Changed(name) && !byColumn {
				in.Ignore = append(in.Ignore, name)
			}
		}
		return in
	}
}

// readingFlags adds the flags that say how sources are read.
func (a *app) readingFlags(cmd *cobra.Command) func() table.InputOptions {
	in := table.InputOptions{Types: map[string]*column.Type{}, TimeFormats: map[string]string{}}
	dialectFlags(cmd, &in)
	valueFlags(cmd, &in)
	shapingFlags(cmd, &in)
	return func() table.InputOptions {
		in.Storage, in.Stdin = a.storage, a.stdin
		return in
	}
}

func dialectFlags(cmd *cobra.Command, in *table.InputOptions) {
	flags := cmd.Flags()
	flags.StringVar(&in.Format, "input-format", "", "read text as `FORMAT`: csv (any delimiter) or json (default: detected)")
	flags.StringVar(&in.Encoding, "encoding", "", "the text's `ENCODING`, such as utf-8 or windows-1252 (default: detected)")
	flags.StringVar(&in.Delimiter, "delimiter", "", "the `CHAR` between fields, tab, or blanks (default: detected)")
	flags.StringVar(&in.Quote, "quote", "", "the `CHAR` around fields, or none (default: detected)")
	flags.StringVar(&in.Escape, "escape", "", "the `STYLE` of a quote inside quotes: double, backslash, none or loose (default: detected)")
	flags.StringVar(&in.LineEnd, "line-end", "", "the `STYLE` of line ends: lf (CRLF too) or cr (default: detected)")
	flags.StringVar(&in.Comment, "comment", "", "skip lines that start with `TEXT`, or none (default: # if the file opens with it)")
	flags.BoolVar(&in.Header, "header", false, "the first record names the columns")
	flags.BoolVar(&in.NoHeader, "no-header", false, "the first record is data")
	flags.BoolVar(&in.Trim, "trim", false, "drop spaces around fields")
	flags.BoolVar(&in.NoTrim, "no-trim", false, "keep spaces around fields")
	flags.Func("skip-head", "skip the first `N` lines of each file (default: detected)", lineCount(&in.SkipHead))
	flags.Func("skip-tail", "skip the last `N` lines of each file (default: detected)", lineCount(&in.SkipTail))
	flags.BoolVar(&in.CheckTrailer, "check-trailer", false, "fail unless each file's trailer holds its record count")
	flags.BoolVar(&in.PadRows, "pad-rows", false, "fill records that have too few fields with nulls")
	flags.StringVar(&in.TypesRow, "types-row", "", "the `RULE` for the row under the header: skip or keep (default: skip SQL types or dashes)")
	flags.StringVar(&in.EmptyRows, "empty-rows", "", "the `RULE` for rows of bare delimiters: keep or skip (default: skip them only at the end)")
}

func valueFlags(cmd *cobra.Command, in *table.InputOptions) {
	flags := cmd.Flags()
	flags.Func("schema", "declare every column as a `STRUCT`: 'struct<name:type,...>'", func(text string) (err error) {
		in.Schema, err = column.ParseSchema(text)
		return err
	})
	flags.Func("type", "declare one column as `COL=TYPE`; may be repeated", func(text string) (err error) {
		at := strings.LastIndex(text, "=")
		if at <= 0 {
			return errors.New("write a column and its type, like charge=decimal(10,4)")
		}
		in.Types[text[:at]], err = column.ParseType(text[at+1:])
		return err
	})
	flags.Func("time-format", "read times as `[COL=]FMT`: dd/MM/yyyy HH:mm, %d/%m/%Y, epoch or epoch_ms; may be repeated", func(text string) error {
		at := strings.LastIndex(text, "=")
		in.TimeFormats[text[:max(at, 0)]] = text[at+1:]
		return nil
	})
	flags.StringArrayVar(&in.Nulls, "null", nil, "read `TOKEN` as null in every column; may be repeated")
	flags.StringVar(&in.DecimalMark, "decimal-mark", "", "the `CHAR` before a fraction: . or , (default: detected)")
	flags.Func("max-bad", "quarantine up to `N` bad records, or a share such as 0.1% (default 0)", func(text string) (err error) {
		in.MaxBad, in.MaxBadPercent = 0, 0
		if share, ok := strings.CutSuffix(text, "%"); ok {
			in.MaxBadPercent, err = strconv.ParseFloat(share, 64)
		} else {
			in.MaxBad, err = strconv.ParseInt(text, 10, 64)
		}
		if err != nil {
			return errors.New("write a count like 100, or a share like 0.1%")
		}
		return nil
	})
}

func shapingFlags(cmd *cobra.Command, in *table.InputOptions) {
	flags := cmd.Flags()
	flags.BoolVar(&in.Flatten, "flatten", false, "make columns of the members of nested objects, such as user_id")
	flags.StringVar(&in.Unnest, "unnest", "", "make a row of each element of the array `FIELD[=PREFIX]`, or of the record itself with .")
	flags.StringVar(&in.ArrivalTime, "arrival-time", "", "add the column `COL`, with the time of the load")
	flags.Func("time-window", "take a time outside `COL=PAST,FUTURE`, such as at=7d,1h, for a bad record; may be repeated", func(text string) error {
		at := strings.LastIndex(text, "=")
		if in.TimeWindows == nil {
			in.TimeWindows = map[string]string{}
		}
		in.TimeWindows[text[:max(at, 0)]] = text[at+1:]
		return nil
	})
}

// lineCount parses a number of lines. An explicit zero turns detection off.
func lineCount(lines *int) func(string) error {
	return func(text string) error {
		n, err := strconv.Atoi(text)
		if err != nil || n < 0 {
			return errors.New("write a number of lines, 0 or more")
		}
		if *lines = n; n == 0 {
			*lines = -1
		}
		return nil
	}
}
