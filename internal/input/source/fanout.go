package source

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/orcsmith/orcsmith/internal/base/fault"
	"github.com/orcsmith/orcsmith/internal/infer/shape"
	"github.com/orcsmith/orcsmith/internal/infer/spelling"
	"github.com/orcsmith/orcsmith/internal/layout/hive"
)

// With [Input.FanOut], a run keeps only the rows of the table that [Input.FanOutTable] names.
// Rows are sorted out before their columns and types are looked at.

const (
	// RestTable takes the rows without a value, and the records that cannot be parsed.
	RestTable = "_rest"
	// DefaultMaxTables is the default of [Input.MaxTables].
	DefaultMaxTables = 100
)

// AppendTableName appends the name of a value's table, which is safe as a folder's name, and no other value's.
func AppendTableName(dst, value []byte) []byte {
	const longest, keptBytes, hashBytes = 120, 80, 16
	if len(value) == 0 {
		return append(dst, RestTable...)
	}
	start := len(dst)
	for i, c := range value {
		isAlphanumeric := c|0x20 >= 'a' && c|0x20 <= 'z' || c >= '0' && c <= '9'
		if isAlphanumeric || i > 0 && (c == '_' || c == '-' || c == '.' && i < len(value)-1) {
			dst = append(dst, c)
		} else {
			dst = fmt.Appendf(dst, "%%%02X", c)
		}
		if len(dst)-start > longest {
			sum := sha256.Sum256(value)
			return fmt.Appendf(dst[:start+keptBytes], "~%x", sum[:hashBytes])
		}
	}
	return dst
}

// Share is what some pieces hold for one table.
type Share struct {
	// Table is as [AppendTableName] gives it.
	Table string
	// Pieces are those with some of its rows, in order, and have their [Piece.Share] set.
	Pieces []Piece
	// Lacks are those of the wanted columns in which none of its rows has a value.
	Lacks []string
}

// Shares reads the pieces as for [RestTable], and fails as that would. It returns what they hold
// for the other tables, in order of name, and the report of that reading.
func Shares(ctx context.Context, pieces []Piece, options Options, wanted []string) ([]Share, *Report, error) {
	options.FanOutTable, options.Reject = RestTable, nil
	r, err := newRun(pieces, options)
	if err != nil {
		return nil, nil, err
	}
	r.census = &census{wanted: wanted, tables: map[string]map[int]*tally{}}
	report, err := r.read(ctx, func(int, shape.Chunk) error { return nil })
	if err != nil {
		return nil, nil, err
	}
	var shares []Share
	for _, table := range slices.Sorted(maps.Keys(r.census.tables)) {
		share, byPiece, all := Share{Table: table}, r.census.tables[table], r.census.newTally()
		for _, i := range slices.Sorted(maps.Keys(byPiece)) {
			piece := pieces[i]
			piece.Share = byPiece[i].rows
			share.Pieces = append(share.Pieces, piece)
			all.add(byPiece[i])
		}
		for i, name := range wanted {
			if !all.has[i] && !r.isArrival(name) {
				share.Lacks = append(share.Lacks, name)
			}
		}
		shares = append(shares, share)
	}
	return shares, report, nil
}

// census gathers the tallies of each table, by the position of their piece.
type census struct {
	wanted []string
	mu     sync.Mutex
	tables map[string]map[int]*tally
}

// tally counts rows, and says which wanted columns have a value in some.
type tally struct {
	rows int64
	has  []bool
}

func (c *census) newTally() *tally { return &tally{has: make([]bool, len(c.wanted))} }

func (t *tally) add(other *tally) {
	t.rows += other.rows
	for i, has := range other.has {
		t.has[i] = t.has[i] || has
	}
}

// routing is what became of some rows of one file.
type routing struct {
	// kept counts the rows of this run's table, good or bad. The others are tallied only for a census.
	kept   int64
	others map[string]*tally
	name   []byte
}

// route reports whether a row with that value is this run's. has says whether the row has a value in a wanted column.
func (f *file) route(r *routing, value []byte, has func(wanted int) bool) bool {
	if r.name = AppendTableName(r.name[:0], value); string(r.name) == f.run.FanOutTable {
		r.kept++
		return true
	}
	c := f.run.census
	if c == nil {
		return false
	}
	t := r.others[string(r.name)]
	if t == nil {
		if r.others == nil {
			r.others = map[string]*tally{}
		} else if len(r.others) > f.run.TableLimit() {
			return false // The run is about to fail.
		}
		t = c.newTally()
		for i, name := range c.wanted {
			t.has[i] = f.folderValue(name) != nil
		}
		r.others[string(r.name)] = t
	}
	t.rows++
	for i := range t.has {
		t.has[i] = t.has[i] || has(i)
	}
	return false
}

// TableLimit returns how many tables a fan-out may have, besides [RestTable].
func (in Input) TableLimit() int { return cmp.Or(in.MaxTables, DefaultMaxTables) }

// ErrTooManyTables says that the limit is passed, and how to raise it.
func (in Input) ErrTooManyTables(file, table string) error {
	return fault.Data("%s: the table %s would be one more than --max-tables %d allows: raise that, if column %q should have so many values",
		file, table, in.TableLimit(), in.FanOut)
}

// settle counts a routing that is final.
func (f *file) settle(r *routing) error {
	f.kept.Add(r.kept)
	c := f.run.census
	if c == nil {
		return nil
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, table := range slices.Sorted(maps.Keys(r.others)) {
		if c.tables[table] == nil {
			if len(c.tables) == f.run.TableLimit() {
				return f.blame(f.name(), f.run.ErrTooManyTables(f.name(), table))
			}
			c.tables[table] = map[int]*tally{}
		}
		if c.tables[table][f.position] == nil {
			c.tables[table][f.position] = c.newTally()
		}
		c.tables[table][f.position].add(r.others[table])
	}
	return nil
}

// checkShare makes sure that a table reads a file as the census did. Otherwise a row could be in two tables, or in none.
func (f *file) checkShare() error {
	if kept := f.kept.Load(); f.Share > 0 && f.Length == 0 && kept != f.Share {
		return fault.Data("it has %d rows for the table %s, which finds %d: that table must declare column %q, and what holds it, as %s does",
			f.Share, f.run.FanOutTable, kept, f.run.FanOut, RestTable)
	}
	return nil
}

// folderValue returns what the file's folders give a column, or nil.
func (f *file) folderValue(name string) []byte {
	for _, text := range f.Folders {
		if folder, _ := hive.ParseFolder(text); folder.Value != nil && strings.EqualFold(folder.Name, name) {
			return []byte(*folder.Value)
		}
	}
	return nil
}

// takesRest reports whether the records that name no table are this run's.
func (s *settings) takesRest() bool { return s.FanOut == "" || s.FanOutTable == RestTable }

// rejectUnparsed rejects a record whose values are not known.
func (p *parser) rejectUnparsed(line int64, raw []byte, reason string) {
	if p.worker.run.takesRest() {
		p.reject(line, raw, reason)
	} else {
		p.Elsewhere++
	}
}

// ownRecords returns those records of delimited text that are this run's.
func (p *parser) ownRecords(r records, rows, present int) (records, int) {
	run, own := p.worker.run, &p.block.own
	spansOf := func(name string) []spelling.Span {
		if c := p.columnNamed(name, present); c >= 0 {
			return slices.Clone(r.values(c).Spans)
		}
		return nil
	}
	var wanted [][]spelling.Span
	if run.census != nil {
		for _, name := range run.census.wanted {
			wanted = append(wanted, spansOf(name))
		}
	}
	spans, value := spansOf(run.FanOut), p.file.folderValue(run.FanOut)
	own.all, own.rows = r, own.rows[:0]
	for row := range rows {
		if spans != nil {
			if value = nil; spans[row].Len > 0 {
				value = spans[row].Of(p.buf)
			}
		}
		if p.file.route(&p.routing, value, func(i int) bool { return wanted[i] != nil && wanted[i][row].Len > 0 }) {
			own.rows = append(own.rows, int32(row))
		}
	}
	p.Elsewhere += int64(rows - len(own.rows))
	return own, len(own.rows)
}
