package segment_test

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/index/lookup"
	"github.com/orcsmith/orcsmith/internal/index/segment"
	"github.com/orcsmith/orcsmith/internal/index/wire"
	"github.com/orcsmith/orcsmith/internal/layout"
	"github.com/orcsmith/orcsmith/internal/meta/snapshot"
	"github.com/orcsmith/orcsmith/internal/orc/decode"
	"github.com/orcsmith/orcsmith/internal/testing/columntest"
	"github.com/orcsmith/orcsmith/internal/testing/tabletest"
	"github.com/orcsmith/orcsmith/orcwriter"
	"github.com/orcsmith/orcsmith/storage"
	"github.com/orcsmith/orcsmith/table"
)

var check = tabletest.Check

// specimen is a small table whose index can be written again with other contents
// in its blocks. Checksums and compression are redone, so the parsers see them.
type specimen struct {
	store    storage.Store
	snapshot *snapshot.Snapshot
	segment  *segment.Segment
	root     *lookup.Root
	// The objects as the builder wrote them.
	index    segment.State
	seg, run []byte
}

func specimenStripe(t testing.TB, first int) *column.Batch {
	var rows []string
	for i := first; i < first+5; i++ {
		rows = append(rows, fmt.Sprintf("k%02d|%d|%d.5|%d.25|2026-03-02 10:00:%02d", i, i*7%23, i, i, i))
	}
	rows = append(rows, "NULL|NULL|NaN|NULL|NULL")
	return columntest.Batch(t, "struct<k:string,n:bigint,x:double,d:decimal(30,2),at:timestamp>", rows...)
}

func newSpecimen(t testing.TB) *specimen {
	s := &specimen{store: storage.NewMemory(), snapshot: (*snapshot.Snapshot)(nil).Next(snapshot.Rewrite, time.Now())}
	def := &layout.Definition{Key: "k", Bloom: []string{"k", "x"}, Lookups: []string{"n"}, Partitions: []layout.Partition{{Name: "p", Column: "p"}}}
	schema := specimenStripe(t, 0).Schema
	def.SetSchema(&column.Schema{Fields: append(slices.Clone(schema.Fields), column.Field{Name: "p", Type: &column.Type{Kind: column.Int}})})
	builder := segment.NewBuilder(def, segment.Options{})
	for i, value := range []*string{new("1"), new("2"), nil} {
		data := tabletest.ORC(t, orcwriter.Options{RowGroupRows: 2, Bloom: []string{"k"}},
			specimenStripe(t, 15*i), specimenStripe(t, 15*i+5), specimenStripe(t, 15*i+10))
		source := segment.Source{Path: fmt.Sprint("part-", i), Size: int64(len(data)), Partition: layout.Values{value}}
		check(t, s.store.Put(t.Context(), source.Path, data))
		file, err := decode.Open(source.Path, bytes.NewReader(data), source.Size)
		check(t, err)
		check(t, builder.Extract(t.Context(), source, file))
	}
	var err error
	s.index, err = builder.Finish(t.Context(), s.store)
	check(t, err)
	s.snapshot.Definition = def
	s.segment, err = segment.Check(t.Context(), s.store, s.index.Segments[0], def)
	check(t, err)
	s.root, err = segment.CheckRun(t.Context(), s.store, s.index.Lookups[0], nil)
	check(t, err)
	s.seg, err = storage.ReadAll(t.Context(), s.store, s.segment.Object())
	check(t, err)
	s.run, err = storage.ReadAll(t.Context(), s.store, s.index.Lookups[0].Object())
	check(t, err)
	return s
}

func payload(object []byte, e wire.Extent) []byte {
	return bytes.Clone(object[e.Offset : e.End()-wire.SumSize])
}

// withFixedIDs replaces the random ids of files, which differ between the
// fuzzer's processes.
func (s *specimen) withFixedIDs(data []byte) []byte {
	for i, f := range s.segment.Files {
		data = bytes.ReplaceAll(data, binary.LittleEndian.AppendUint64(nil, f.ID), binary.LittleEndian.AppendUint64(nil, uint64(i)))
	}
	return data
}

// write stores the table, with each block's plain contents passed through edit.
func (s *specimen) write(t testing.TB, edit func(contents []byte) []byte) {
	s.snapshot.Index = segment.State{Segments: []segment.Ref{s.writeSegment(t, edit)}, Lookups: []segment.LookupRef{s.writeRun(t, edit)}}
	encoded, err := s.snapshot.Encode()
	check(t, err)
	check(t, s.store.Put(t.Context(), snapshot.Object(1), encoded))
}

func (s *specimen) writeSegment(t testing.TB, edit func([]byte) []byte) segment.Ref {
	const magicSize = 5
	repack := func(packed []byte) []byte {
		raw, err := wire.Unpack(packed)
		check(t, err)
		return wire.Pack(nil, edit(s.withFixedIDs(raw)))
	}
	var object bytes.Buffer
	ref, moved := s.index.Segments[0], *s.segment
	w := wire.Writer{Out: &object, ID: ref.ID}
	w.Raw(s.seg[:magicSize])
	moved.Files, moved.Columns = slices.Clone(moved.Files), slices.Clone(moved.Columns)
	for i := range moved.Files {
		stripes := slices.Clone(moved.Files[i].Stripes)
		for n := range stripes {
			stripes[n].Block = w.Block(repack(payload(s.seg, stripes[n].Block)))
		}
		moved.Files[i].Stripes = stripes
	}
	for i := range moved.Columns {
		c := &moved.Columns[i]
		c.Pages = slices.Clone(c.Pages)
		for n := range c.Pages {
			c.Pages[n].Extent = w.Block(edit(payload(s.seg, c.Pages[n].Extent)))
		}
		c.Bounds = w.Block(repack(payload(s.seg, c.Bounds)))
	}
	head := w.Block(slices.Concat(s.seg[:magicSize], repack(moved.EncodeHead(s.snapshot.Definition)[magicSize:])))
	ref.Size, ref.Head, ref.Opening = w.Offset, head.Length, head.Length
	check(t, s.store.Put(t.Context(), ref.Object(), object.Bytes()))
	check(t, s.store.Put(t.Context(), ref.Spare(), object.Bytes()[head.Offset:]))
	return ref
}

func (s *specimen) writeRun(t testing.TB, edit func([]byte) []byte) segment.LookupRef {
	var object bytes.Buffer
	ref := s.index.Lookups[0]
	w := wire.Writer{Out: &object, ID: ref.ID}
	w.Raw([]byte(lookup.Magic))
	// The run has one page, and its length ends the root.
	before := s.root.Fences[0].Extent
	after := w.Block(edit(payload(s.run, before)))
	root := payload(s.run, wire.Extent{Offset: ref.Size - ref.Root, Length: ref.Root})
	root = wire.AppendInt(bytes.TrimSuffix(root, wire.AppendInt(nil, before.Length)), after.Length)
	ref.Root = w.Block(edit(s.withFixedIDs(root))).Length
	ref.Size = w.Offset
	check(t, s.store.Put(t.Context(), ref.Object(), object.Bytes()))
	return ref
}

// use reads the table in every way that parses its index, and returns the rows
// that its queries found.
func (s *specimen) use(t testing.TB) (rows int, errs error) {
	ctx, index, def := t.Context(), s.snapshot.Index, s.snapshot.Definition
	_, segmentErr := segment.Check(ctx, s.store, index.Segments[0], def)
	_, runErr := segment.CheckRun(ctx, s.store, index.Lookups[0], nil)
	scratch := storage.NewMemory()
	for _, name := range index.Objects() {
		data, err := storage.ReadAll(ctx, s.store, name)
		check(t, errors.Join(err, scratch.Put(ctx, name, data)))
	}
	dropped, mergeErr := segment.Apply(ctx, scratch, index, def, nil, []string{"part-1"})
	if mergeErr == nil {
		_, _, mergeErr = segment.Compact(ctx, scratch, dropped, def)
	}
	errs = errors.Join(segmentErr, runErr, mergeErr)
	opened, err := table.Open(ctx, s.store, table.Options{CacheBytes: 1 << 20})
	if err != nil {
		return 0, errors.Join(errs, err)
	}
	defer opened.Close()
	for _, where := range []string{
		"k IN ('k01', 'k17', 'k175') OR x = 40.5", "n = 7 AND p IS NOT NULL", "d < 2 OR at > '2026-03-02 10:00:43'", "k IS NULL AND p = 2",
	} {
		result, err := opened.Scan(ctx, table.Query{Where: tabletest.Parse(t, "%s", where), Resources: table.Resources{Threads: 1, Memory: 64 << 20}})
		if errs = errors.Join(errs, err); err != nil {
			continue
		}
		for batch, err := range result.Batches() {
			if errs = errors.Join(errs, err); err == nil {
				rows += batch.Len
			}
		}
	}
	return rows, errs
}

// FuzzIndex puts any bytes, under a valid checksum, in any one block of a segment
// or a lookup run. Checking, merging, pruning and scanning may fail, but must end.
func FuzzIndex(f *testing.F) {
	s, blocks := newSpecimen(f), 0
	s.write(f, func(contents []byte) []byte {
		f.Add(uint8(blocks), contents)
		blocks++
		return contents
	})
	if rows, err := s.use(f); rows != 11 || err != nil {
		f.Fatalf("the sound table gave %d rows and %v", rows, err)
	}
	f.Fuzz(func(t *testing.T, block uint8, data []byte) {
		n := -1
		s.write(t, func(contents []byte) []byte {
			if n++; n == int(block)%blocks {
				return data
			}
			return contents
		})
		_, _ = s.use(t)
	})
}
