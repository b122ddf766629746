package segment

import (
	"cmp"
	"context"
	"encoding/binary"
	"io"
	"slices"
	"strings"

	"github.com/zeebo/xxh3"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/expr/filter"
	"github.com/orcsmith/orcsmith/internal/index/wire"
	"github.com/orcsmith/orcsmith/internal/layout"
	"github.com/orcsmith/orcsmith/internal/orc/meta"
	"github.com/orcsmith/orcsmith/storage"
)

// Source says which object a data file is.
type Source struct {
	// Path is relative to the table.
	Path string
	Size int64
	// Version is set for other engines' files alone, and pins every read of them. Our own
	// files never change, and must survive being moved or copied.
	Version string
	// Hash is the 128-bit XXH3 of a file that we wrote, in hexadecimal, or empty.
	Hash      string
	Partition layout.Values
}

// File is a data file as the index knows it.
type File struct {
	Source
	// ID is how lookup runs name the file. Indexing it again gives it a new one.
	ID uint64
	// Rows includes the deleted ones.
	Rows int64
	// Deleted depends on the snapshot. It is set by [Files] and by a view, and never in a [Segment].
	Deleted Vector
	// Layout has the file's own schema. Files of a segment that were written
	// alike share one.
	Layout  *meta.Layout
	Stripes []Stripe
	// First is the position of its first stripe among those of its segment.
	First int
	// Key bounds the table's key, in the table's type. The bounds may be wider
	// than the values.
	Key filter.Bounds
	// Place is Partition encoded as a sort key: its bytes compare as the values do.
	Place string
}

// Stripe is a stripe of a data file.
type Stripe struct {
	meta.StripeInfo
	// Block is where the segment keeps the stripe's footer and row indexes.
	Block wire.Extent
}

func (f *File) totals() Totals {
	return Totals{Files: 1, Stripes: len(f.Stripes), Rows: f.Rows, Bytes: f.Size}
}

// Reader reads the file, with one request for each call.
func (s Source) Reader(ctx context.Context, store storage.Store) io.ReaderAt {
	return storage.NewReaderAt(ctx, store, storage.Info{Name: s.Path, Size: s.Size, Version: s.Version})
}

// Is reports whether a listed object is still this file.
func (s Source) Is(object storage.Info) bool {
	return s.Size == object.Size && (s.Version == "" || s.Version == object.Version)
}

// HasGroups reports whether the file's stripes have these numbers of row groups.
func (f *File) HasGroups(groups []uint32) bool {
	return slices.EqualFunc(f.Stripes, groups, func(s Stripe, n uint32) bool { return s.Rows == 0 || f.Layout.Groups(s.Rows) == int(n) })
}

// Digest returns the hash that a path adds to [Ref.Digest].
func Digest(path string) uint64 { return xxh3.HashString(path) }

// Field returns the position in a file's schema of the table's column with that
// name, or -1 if the file reads as null there. Case is ignored, unless the table
// has both spellings.
func Field(file, table *column.Schema, name string) int {
	i := file.Index(name)
	if i >= 0 && file.Fields[i].Name != name {
		if other := table.Index(file.Fields[i].Name); other >= 0 && table.Fields[other].Name != name {
			return -1
		}
	}
	return i
}

// Compare orders files by partition, then by least key, then by path.
func Compare(a, b *File) int {
	if a.Place != b.Place {
		return strings.Compare(a.Place, b.Place)
	}
	if order := cmp.Compare(keyClass(a.Key), keyClass(b.Key)); order != 0 {
		return order
	}
	return cmp.Or(a.Key.Min.Compare(b.Key.Min), a.Key.Max.Compare(b.Key.Max), strings.Compare(a.Path, b.Path))
}

// keyClass puts nulls first, as the sort does, and keys without bounds last.
func keyClass(b filter.Bounds) int {
	switch {
	case b.NoValues:
		return 0
	case b.HasMin && !b.NoNulls:
		return 1
	case b.HasMin:
		return 2
	default:
		return 3
	}
}

// The bits of the byte that starts encoded bounds.
const (
	hasMin = 1 << iota
	hasMax
	noNulls
	noValues
)

func appendBounds(dst []byte, b filter.Bounds, t *column.Type) []byte {
	var flags byte
	for bit, set := range [...]bool{b.HasMin, b.HasMax, b.NoNulls, b.NoValues} {
		if set {
			flags |= 1 << bit
		}
	}
	dst = append(dst, flags)
	if b.HasMin {
		dst = appendValue(dst, b.Min, t.Layout())
	}
	if b.HasMax {
		dst = appendValue(dst, b.Max, t.Layout())
	}
	return dst
}

func appendValue(dst []byte, v filter.Value, l column.Layout) []byte {
	switch l {
	case column.LayoutBytes:
		return wire.AppendBytes(dst, v.Bytes)
	case column.LayoutWide, column.LayoutTime:
		dst = binary.AppendVarint(dst, v.Num.Hi)
	}
	return binary.AppendVarint(dst, int64(v.Num.Lo))
}

func readBounds(d *wire.Decoder, t *column.Type) filter.Bounds {
	flags := d.Int(hasMin | hasMax | noNulls | noValues)
	b := filter.Bounds{HasMin: flags&hasMin != 0, HasMax: flags&hasMax != 0, NoNulls: flags&noNulls != 0, NoValues: flags&noValues != 0}
	if b.HasMin {
		b.Min = readValue(d, t.Layout())
	}
	if b.HasMax {
		b.Max = readValue(d, t.Layout())
	}
	return b
}

func readValue(d *wire.Decoder, l column.Layout) filter.Value {
	switch l {
	case column.LayoutBytes:
		return filter.Bytes(d.Bytes())
	case column.LayoutWide, column.LayoutTime:
		return filter.Wide(column.Int128{Hi: d.Varint(), Lo: uint64(d.Varint())})
	default:
		return filter.Int(d.Varint())
	}
}
