package dialect

import (
	"bytes"
	"slices"
	"strings"

	"github.com/orcsmith/orcsmith/internal/base/lazy"
)

const (
	// Detection splits up to sampleRows records. Steps that classify each value use only classifiedRows.
	sampleRows     = 500
	classifiedRows = 40
)

// bareCR reports whether a CR alone ends lines. One inside quotes does not count,
// nor do a few among many LFs.
func bareCR(data []byte) bool {
	crs, lfs, quoted := 0, 0, false
	if bytes.IndexByte(data, '\r') < 0 {
		return false
	}
	for i, c := range data {
		switch {
		case c == '"':
			quoted = !quoted
		case c == '\n':
			lfs++
		case c == '\r' && !quoted && (i+1 == len(data) || data[i+1] != '\n' && data[i+1] != '\r'):
			crs++
		}
	}
	return crs > 0 && crs >= lfs
}

// doubledCR reports whether lines end in CR CR LF, as when a program on Windows
// writes CRLF to a file in text mode.
func doubledCR(data []byte) bool {
	n := bytes.Count(data, []byte("\r\r\n"))
	return n > 0 && 2*n > bytes.Count(data, []byte("\n"))
}

// sample is the start of a file. Lines before the offset at are known not to be records.
type sample struct {
	data    []byte
	at      int
	final   bool
	comment string
}

func (s *sample) rows(syntax Syntax, limit int) []row {
	return syntax.rows(s.data, s.at, s.final, s.comment, limit)
}

func (s *sample) has(c byte) bool { return bytes.IndexByte(s.data[s.at:], c) >= 0 }

// chooseSyntax fills in what the user left open.
func (s *sample) chooseSyntax(base Syntax, o *Options) Syntax {
	if base.Delimiter != 0 {
		return s.refine(base, o, sampleRows)
	}
	best, bestScore := base, 0.0
	best.Delimiter = ','
	for i, delimiter := range []byte(",;\t|\x01^~ ") {
		// The unusual ones must be beyond doubt.
		isUnusual := i >= 4
		if !s.has(delimiter) || isUnusual && bestScore > 0 {
			continue
		}
		base.Delimiter = delimiter
		candidate := s.refine(base, o, classifiedRows)
		rows := s.rows(candidate, classifiedRows)
		if score := score(rows); score > bestScore && (!isUnusual || s.isSure(rows, delimiter)) {
			best, bestScore = base, score
		}
	}
	return s.refine(best, o, sampleRows)
}

// score is higher the more the rows look like a table of several columns.
func score(rows []row) float64 {
	width, times := commonWidth(rows, 2)
	if times == 0 || len(rows[0].values) < 2 && 2*times <= len(rows) {
		return 0
	}
	whole, fields := 0, 0
	for _, r := range rows {
		for i, f := range r.fields {
			if v := r.value(i); f.Quoted || v == "" || isTyped(v) || !strings.ContainsAny(v, ",;\t|\"") {
				whole++
			}
			fields++
		}
	}
	score := float64(times)/float64(len(rows)) + float64(whole)/float64(fields) + float64(min(width, 100))/1000
	if len(rows[0].values) == width {
		score += 0.3
	}
	return score
}

// isSure reports whether rows that an unusual delimiter gave are a table.
func (s *sample) isSure(rows []row, delimiter byte) bool {
	width, times := commonWidth(rows, 2)
	if len(rows[0].values) != width || times < len(rows)*3/4 || delimiter != '\x01' && times < 2 {
		return false
	}
	if delimiter != Blanks {
		return true
	}
	numbers, last := 0, rows[times-1]
	for i := range width {
		if all(columnValues(rows[1:times], i), isTyped) {
			numbers++
		}
	}
	line := s.data[last.start:last.end]
	return !isTyped(string(line)) && (numbers == width || numbers > 0 && (width > 3 || bytes.Contains(line, []byte("  "))))
}

// refine chooses the quoting and the padding that go with a delimiter.
func (s *sample) refine(syntax Syntax, o *Options, limit int) Syntax {
	// A space before a quote would hide it, so padding is assumed until the quoting is known.
	syntax.Trim = !o.NoTrim
	if !o.FixedQuote && s.has('\'') && s.isSingleQuoted(syntax, o, limit) {
		syntax.Quote = '\''
	}
	if !o.FixedEscape && syntax.Quote != 0 {
		syntax.Escape = s.chooseEscape(syntax, limit)
	}
	if syntax.Trim && !o.Trim {
		syntax.Trim = syntax.Delimiter != Blanks && isPadded(s.rows(syntax, limit))
	}
	return syntax
}

func misfits(rows []row) int {
	_, times := commonWidth(rows, 1)
	return len(rows) - times
}

// isSingleQuoted demands a whole column in single quotes and no field in double
// ones, since a value may well start and end with an apostrophe.
func (s *sample) isSingleQuoted(syntax Syntax, o *Options, limit int) bool {
	double := s.rows(syntax, limit)
	if syntax.Quote = '\''; !o.FixedEscape {
		syntax.Escape = s.chooseEscape(syntax, limit)
	}
	single := s.rows(syntax, limit)
	width, _ := commonWidth(single, 1)
	quoted, bare := make([]int, width), make([]int, width)
	for n, r := range slices.DeleteFunc(slices.Clone(single), func(r row) bool { return !r.fits(width) }) {
		for i, f := range r.fields[:width] {
			switch v := r.value(i); {
			case f.Quoted:
				quoted[i]++
			case strings.HasPrefix(v, `"`):
				return false
			case n > 0 && !isNull(v):
				bare[i]++
			}
		}
	}
	for i := range width {
		if quoted[i] > 0 && bare[i] == 0 && misfits(single) <= misfits(double) {
			return true
		}
	}
	return count(single, func(r row) bool { return r.faulty }) == 0 && misfits(single) < misfits(double)
}

// chooseEscape keeps to doubled quotes unless another escape reads more records.
func (s *sample) chooseEscape(syntax Syntax, limit int) Escape {
	if !s.has(syntax.Quote) {
		return Doubled
	}
	with := func(escape Escape) []row {
		syntax.Escape = escape
		return s.rows(syntax, limit)
	}
	doubled := with(Doubled)
	bad := misfits(doubled)
	if s.has('\\') && (bad > 0 || syntax.Quote == '\'') {
		// Files with single quotes usually escape by backslash, so there a doubled backslash breaks a tie.
		escaped := misfits(with(Backslash))
		if escaped < bad || escaped == bad && syntax.Quote == '\'' && bytes.Contains(s.data, []byte(`\\`)) {
			return Backslash
		}
	}
	doubling := count(doubled, func(r row) bool {
		return !r.faulty && slices.ContainsFunc(r.fields, func(f Field) bool { return f.Escaped })
	})
	faults := count(doubled, func(r row) bool { return r.faulty })
	if faults == 0 {
		return Doubled
	}
	if loose := with(Loose); count(loose, hasCallerID) >= faults && misfits(loose) <= bad-faults {
		return Loose
	}
	if faults > doubling && misfits(with(Unescaped)) <= bad-faults {
		return Unescaped
	}
	return Doubled
}

var callerID = lazy.Regexp(`^"[^"]*" ?<[^"<>]*>$`)

// hasCallerID reports whether a row has a bare "name" <number>, as FreePBX exports do.
func hasCallerID(r row) bool { return slices.ContainsFunc(r.values, callerID().MatchString) }

// isPadded reports whether spaces around fields are layout: they follow every
// delimiter, align the columns, or surround a column of numbers or of quotes.
func isPadded(rows []row) bool {
	width, _ := commonWidth(rows, 2)
	rows = slices.DeleteFunc(rows, func(r row) bool { return r.faulty || len(r.fields) != width })
	if len(rows) == 0 {
		return false
	}
	body, spaced, bare, padded := rows[min(1, len(rows)-1):], 0, 0, 0
	for i := range width {
		filled, certain := 0, 0
		for _, r := range body {
			f := r.fields[i]
			if f.Start == f.End && !f.Quoted {
				continue
			}
			if filled++; f.SpaceBefore || f.SpaceAfter {
				if padded++; f.Quoted || isDatum(r.values[i]) {
					certain++
				}
			}
			if i > 0 && f.SpaceBefore {
				spaced++
			} else if i > 0 {
				bare++
			}
		}
		if 2*certain > filled {
			return true
		}
	}
	aligned := all(body, func(r row) bool { return r.end-r.start == body[0].end-body[0].start })
	return spaced > 0 && bare == 0 && (len(body) > 2 || rows[0].fields[1].SpaceBefore) || aligned && len(body) > 1 && 2*padded >= len(body)
}
