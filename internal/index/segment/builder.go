package segment

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/base/budget"
	"github.com/orcsmith/orcsmith/internal/expr/filter"
	"github.com/orcsmith/orcsmith/internal/index/bloom"
	"github.com/orcsmith/orcsmith/internal/index/lookup"
	"github.com/orcsmith/orcsmith/internal/index/wire"
	"github.com/orcsmith/orcsmith/internal/layout"
	"github.com/orcsmith/orcsmith/internal/orc/meta"
	"github.com/orcsmith/orcsmith/internal/orc/stats"
	"github.com/orcsmith/orcsmith/internal/value/valuecode"
	"github.com/orcsmith/orcsmith/storage"
)

const (
	defaultMemory       = 32 << 20
	defaultRowGroupRows = 10_000
)

// Options configure a [Builder]. The zero value of each field means its default.
type Options struct {
	// Memory is about the most that filters and lookups take while they are
	// built: 32 MiB by default. Spill buffers add 2 MiB.
	Memory int64
	// SpillDir holds temporary files. It is the system's by default.
	SpillDir string
	// RowGroupRows must be the ORC writer's: 10,000 by default.
	RowGroupRows int
	// Threads is how many filters are made at once.
	Threads int
}

// Builder indexes data files, one after another, as they are written. For each
// stripe call Observe with its rows and then EndStripe; after a file's last
// stripe call EndFile. It is not safe for concurrent use.
type Builder struct {
	def   *layout.Definition
	draft *Draft
	// rawSpool has the index area and the footer of each stripe of the open file.
	rawSpool wire.Spool
	filters  []*filterColumn
	lookups  []*lookupColumn
	codes    []uint64
	threads  int
	err      error

	covered []lookup.File
	stride  int64
	// group is the number of the open stripe's first row group, counted through all
	// files.
	group int64

	file   *DraftFile
	raw    []rawStripe
	groups []uint32
	rows   int64 // observed in the open stripe
}

type filterColumn struct {
	name    string
	col     int
	coder   valuecode.Coder
	builder *bloom.Builder
}

type lookupColumn struct {
	name, coding string
	coder        valuecode.Coder
	sorter       *lookup.Sorter
}

type rawStripe struct {
	index, footer wire.Extent
	rows          int64
}

// NewBuilder returns a builder for files of a table, whose definition must not
// change afterwards. The caller must call Finish or Close.
func NewBuilder(def *layout.Definition, options Options) *Builder {
	b := &Builder{
		def: def, draft: NewDraft(def, options.SpillDir), rawSpool: wire.Spool{Dir: options.SpillDir},
		stride: int64(cmp.Or(options.RowGroupRows, defaultRowGroupRows)), threads: options.Threads,
	}
	share := cmp.Or(options.Memory, defaultMemory) / int64(max(1, len(def.Bloom)+len(def.Lookups)))
	for col, field := range b.draft.columns {
		coding := valuecode.Coding(field.Type)
		if coding != "" && slices.Contains(def.Bloom, field.Name) {
			builder := bloom.NewBuilder(def.FilterFPP(field.Name), share)
			b.filters = append(b.filters, &filterColumn{name: field.Name, col: col, builder: builder})
		}
		if coding != "" && slices.Contains(def.Lookups, field.Name) {
			b.lookups = append(b.lookups, &lookupColumn{name: field.Name, coding: coding, sorter: lookup.NewSorter(b.draft.spool, share)})
		}
	}
	return b
}

// Observe takes the next rows of the open stripe, in the table's types. A
// column that the batch lacks is null. Errors surface in EndStripe.
func (b *Builder) Observe(batch *column.Batch) {
	for _, c := range b.filters {
		if i := batch.Schema.Index(c.name); i >= 0 {
			b.codes = c.coder.Append(b.codes[:0], batch.Columns[i], 0, batch.Len)
			c.builder.Add(b.codes)
		}
	}
	for _, c := range b.lookups {
		if i := batch.Schema.Index(c.name); i >= 0 && b.err == nil {
			b.err = b.observeLookup(c, batch.Columns[i])
		}
	}
	b.rows += int64(batch.Len)
}

func (b *Builder) observeLookup(c *lookupColumn, v *column.Vector) error {
	for from := 0; from < v.Len; {
		row := b.rows + int64(from)
		if row%b.stride == 0 {
			c.coder.Forget()
		}
		to := from + int(min(int64(v.Len-from), b.stride-row%b.stride))
		b.codes = c.coder.Append(b.codes[:0], v, from, to)
		if err := c.sorter.Add(b.codes, uint32(b.group+row/b.stride)); err != nil {
			return err
		}
		from = to
	}
	return nil
}

// EndStripe ends the open stripe. index and footer are the stored bytes of
// those two areas, as the ORC writer's OnStripe hook gives them.
func (b *Builder) EndStripe(index, footer []byte) error {
	b.raw = append(b.raw, rawStripe{b.rawSpool.Add(index), b.rawSpool.Add(footer), b.rows})
	return cmp.Or(b.endRows(), b.rawSpool.Err)
}

func (b *Builder) openFile() *DraftFile {
	if b.file == nil {
		b.file = b.draft.NewFile()
	}
	return b.file
}

func (b *Builder) endRows() error {
	encoded := make([][]byte, len(b.filters))
	budget.Each(b.threads, len(b.filters), func(_, i int) { encoded[i] = b.filters[i].builder.EndStripe() })
	for i, c := range b.filters {
		b.openFile().AddFilter(c.col, encoded[i])
		c.coder.Forget()
	}
	groups := (b.rows + b.stride - 1) / b.stride
	b.groups, b.group, b.rows = append(b.groups, uint32(groups)), b.group+groups, 0
	if b.group > lookup.MaxGroups {
		return errors.New("too many row groups for one index segment")
	}
	return cmp.Or(b.err, b.draft.spool.Err)
}

// EndFile ends the open file, given all of its bytes that follow the last stripe.
func (b *Builder) EndFile(source Source, rawTail []byte) error {
	tail, err := meta.ParseTail(rawTail, source.Size)
	if err != nil {
		return fmt.Errorf("index %s: %w", source.Path, err)
	}
	sameRows := func(raw rawStripe, info meta.StripeInfo) bool { return raw.rows == info.Rows }
	if !slices.EqualFunc(b.raw, tail.Footer.Stripes, sameRows) || len(b.lookups) > 0 && int64(tail.Layout.Stride) != b.stride {
		return fmt.Errorf("index %s: its stripes and row groups are not those that were observed", source.Path)
	}
	err = b.endFile(source, tail, func(i int) io.ReaderAt { return spooledStripe{&b.rawSpool, tail.Footer.Stripes[i], b.raw[i]} })
	if err != nil {
		return fmt.Errorf("index %s: %w", source.Path, err)
	}
	b.raw = b.raw[:0]
	return b.rawSpool.Close()
}

// spooledStripe reads the parts of a data file that EndStripe was given.
type spooledStripe struct {
	spool *wire.Spool
	info  meta.StripeInfo
	rawStripe
}

func (s spooledStripe) ReadAt(dst []byte, offset int64) (int, error) {
	area, start := s.index, s.info.Offset
	if offset >= s.info.FooterOffset() {
		area, start = s.footer, s.info.FooterOffset()
	}
	if offset < start || offset-start+int64(len(dst)) > area.Length {
		return 0, io.ErrUnexpectedEOF
	}
	read, err := s.spool.Append(dst[:0], wire.Extent{Offset: area.Offset + offset - start, Length: int64(len(dst))})
	return len(read), err
}

func (b *Builder) endFile(source Source, tail *meta.Tail, stripeAt func(int) io.ReaderAt) error {
	f := b.openFile()
	f.Source, f.ID, f.Layout = source, rand.Uint64(), tail.Layout
	if n := len(b.draft.files); n > 1 && sameLayout(b.draft.files[n-2].Layout, f.Layout) {
		f.Layout = b.draft.files[n-2].Layout
	}
	// If the stripe statistics are damaged, the bounds come from the row indexes.
	statistics, _ := tail.StripeStatistics()
	for i, info := range tail.Footer.Stripes {
		stripeMeta, err := ReadStripeMeta(stripeAt(i), f.Layout, info)
		if err != nil {
			return fmt.Errorf("stripe %d: %w", i, err)
		}
		var columns []meta.Statistics
		if len(statistics) == len(tail.Footer.Stripes) {
			columns = statistics[i].Columns
		}
		b.addStripe(info, stripeMeta, columns)
	}
	b.covered = append(b.covered, lookup.File{ID: f.ID, Groups: b.groups})
	b.file, b.groups = nil, nil
	return b.draft.spool.Err
}

func sameLayout(a, b *meta.Layout) bool { return slices.Equal(a.Marshal(nil), b.Marshal(nil)) }

func (b *Builder) addStripe(info meta.StripeInfo, stripeMeta *StripeMeta, statistics []meta.Statistics) {
	l, table := b.file.Layout, b.def.Schema()
	var block []byte
	if !b.def.ReadsWhole(info.Length()) {
		block = stripeMeta.encode()
	}
	b.file.AddStripe(Stripe{StripeInfo: info}, block)
	for col, field := range b.draft.columns {
		at := col
		if col >= len(l.Schema.Fields) || l.Schema.Fields[col].Name != field.Name {
			at = Field(l.Schema, table, field.Name)
		}
		if at < 0 {
			b.file.AddBounds(col, filter.Bounds{NoValues: true})
			continue
		}
		c := stats.Column{Layout: l, Footer: stripeMeta.Footer, ID: l.FieldIDs[at]}
		var bounds filter.Bounds
		if len(statistics) == len(l.Columns) {
			bounds = c.Stripe(&statistics[c.ID], info.Rows)
		}
		if !bounds.NoValues && (!bounds.HasMin || !bounds.HasMax) {
			bounds = fillFromRowIndex(bounds, c, stripeMeta, info.Rows)
		}
		b.file.AddBounds(col, stats.Widen(bounds, l.Schema.Fields[at].Type, field.Type))
	}
}

// fillFromRowIndex takes from the row index whatever bounds the stripe's statistics
// lack.
func fillFromRowIndex(b filter.Bounds, c stats.Column, stripeMeta *StripeMeta, rows int64) filter.Bounds {
	index := stripeMeta.RowIndex(c.ID)
	if index == nil {
		return b
	}
	groups := c.Groups(index, rows)
	if groups.NoValues && !b.HasMin && !b.HasMax && !b.NoNulls {
		return groups
	}
	if !b.HasMin {
		b.Min, b.HasMin = groups.Min, groups.HasMin
	}
	if !b.HasMax {
		b.Max, b.HasMax = groups.Max, groups.HasMax
	}
	b.NoNulls = b.NoNulls || groups.NoNulls
	return b
}

// Finish stores the index of the files that have ended, and closes the builder.
// On failure it leaves nothing in the store.
func (b *Builder) Finish(ctx context.Context, store storage.Store) (Added, error) {
	defer b.Close()
	if b.file != nil || b.rows > 0 || len(b.groups) > 0 {
		return Added{}, errors.New("finish the index: a file is still open")
	}
	if len(b.covered) == 0 {
		return Added{}, nil
	}
	ref, err := b.draft.Write(ctx, store)
	if err != nil {
		return Added{}, err
	}
	added := Added{Segments: []Ref{ref}}
	for _, c := range b.lookups {
		run, err := writeRun(ctx, store, LookupRef{Column: c.name, Coding: c.coding}, b.covered, c.sorter.Sources())
		if err != nil {
			return Added{}, errors.Join(err, remove(ctx, store, added))
		}
		added.Lookups = append(added.Lookups, run)
	}
	return added, nil
}

// Close releases the builder's spill files. It may be called more than once.
func (b *Builder) Close() error { return errors.Join(b.draft.Close(), b.rawSpool.Close()) }

func writeRun(ctx context.Context, store storage.Store, ref LookupRef, files []lookup.File, sources []*lookup.Source) (LookupRef, error) {
	ref.ID = newID()
	err := create(ctx, store, ref.ID, ref.Object(), func(w *wire.Writer) error {
		root, entries, err := lookup.Write(ctx, w, files, sources)
		ref.Size, ref.Root, ref.Entries = w.Offset, root.Length, entries
		return err
	})
	return ref, err
}
