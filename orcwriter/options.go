package orcwriter

import (
	"cmp"
	"slices"
	"strings"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/base/fault"
	"github.com/orcsmith/orcsmith/internal/orc/meta"
)

// Compression names a codec.
type Compression string

// The codecs. Only Zstd gives every chunk a checksum; the others are for older
// readers.
const (
	Zstd   Compression = "zstd"
	Snappy Compression = "snappy"
	Zlib   Compression = "zlib"
	LZ4    Compression = "lz4"
	None   Compression = "none"
)

// Effort trades time for size.
type Effort string

// The efforts.
const (
	// EffortFast tries few encodings, on small samples.
	EffortFast Effort = "fast"
	// EffortDefault tries all encodings on samples and keeps the winner while
	// the data stays alike.
	EffortDefault Effort = "default"
	// EffortMax tries more encodings, more often, and weighs every match that ZSTD could use.
	EffortMax Effort = "max"
)

// BloomSizing says how many values a row group's bloom filter is sized for.
type BloomSizing string

// The ways to size filters.
const (
	// SizePerGroup sizes each filter for its own row group's distinct values.
	SizePerGroup BloomSizing = "group"
	// SizePerStripe sizes all of a column's filters in a stripe for the group
	// with the most distinct values. orc-tools can only display equal filters.
	SizePerStripe BloomSizing = "stripe"
	// SizeStock sizes each filter for RowGroupRows values, as other writers do.
	SizeStock BloomSizing = "stock"
)

// The defaults of [Options].
const (
	DefaultStripeSize   = 16 << 20
	DefaultBlockSize    = 256 << 10
	DefaultRowGroupRows = 10_000
	DefaultFPP          = 0.01
)

const (
	maxStripeSize   = 1 << 30 // readers need each stream to be under 2 GiB
	minBlockSize    = 1 << 10
	maxBlockSize    = 4 << 20 // the most that Trino reads
	maxRowGroupRows = 1 << 20
	minFPP          = 1e-12
)

// Options configure a [Writer]. The zero value of each field means its default.
type Options struct {
	// Compression is Zstd by default.
	Compression Compression
	// Effort is EffortDefault by default.
	Effort Effort
	// StripeSize is the compressed size, in bytes, at which a stripe ends.
	StripeSize int64
	// ManualStripes ignores StripeSize and leaves it to the caller to call
	// [Writer.EndStripe], for example only between keys.
	ManualStripes bool
	// BlockSize is the most bytes in one compression chunk, from 1 KiB to 4 MiB.
	BlockSize int
	// RowGroupRows is the number of rows that one row index entry covers.
	RowGroupRows int

	// Bloom names the top-level columns that get bloom filters. Each must pass
	// [SupportsBloom].
	Bloom []string
	// FPP is the filters' false-positive rate.
	FPP float64
	// BloomSizing is SizePerGroup by default.
	BloomSizing BloomSizing

	// Concurrency is the number of columns encoded at once, 1 by default. It
	// does not affect the bytes written.
	Concurrency int
	// Metadata is stored in the file's footer.
	Metadata map[string][]byte
	// OnStripe is called after each stripe is written, on the goroutine that
	// ended it. An error stops the writer.
	OnStripe func(Stripe) error
	// StripeNote is for orcsmith's own tables; leave it nil. It is called as each stripe
	// ends, and gives bytes for a field of the stripe's footer that other readers skip.
	StripeNote func() []byte
	// AsStored is for orcsmith's own copies of other engines' files; leave it nil. It says that
	// values come as such a file stored them, and gives the zone and the calendar to declare.
	AsStored *meta.Timekeeping
}

// Stripe describes a stripe that has been written. The receiver may keep it.
type Stripe struct {
	// Offset is where the stripe starts in the file. Its index, data and footer
	// follow one another.
	Offset, IndexLength, DataLength, FooterLength int64
	Rows                                          int64
	// Index and Footer are the bytes of those two areas, as stored.
	Index, Footer []byte
}

// SupportsBloom reports whether a column of type t can have bloom filters.
// Readers disagree on the filters of timestamps and char, and would lose rows;
// they never probe those of booleans and nested types.
func SupportsBloom(t *column.Type) bool {
	switch t.Kind {
	case column.Boolean, column.Char, column.Timestamp, column.Instant:
		return false
	default:
		return !t.Nested()
	}
}

func (o Options) withDefaults() Options {
	o.Compression = cmp.Or(o.Compression, Zstd)
	o.Effort = cmp.Or(o.Effort, EffortDefault)
	o.StripeSize = cmp.Or(o.StripeSize, DefaultStripeSize)
	o.BlockSize = cmp.Or(o.BlockSize, DefaultBlockSize)
	o.RowGroupRows = cmp.Or(o.RowGroupRows, DefaultRowGroupRows)
	o.FPP = cmp.Or(o.FPP, DefaultFPP)
	o.BloomSizing = cmp.Or(o.BloomSizing, SizePerGroup)
	o.Concurrency = max(o.Concurrency, 1)
	return o
}

// Validate reports the first option that is wrong whatever the schema, so that
// a caller can fail before it reads any input. [New] calls it too.
func (o Options) Validate() error {
	o = o.withDefaults()
	switch {
	case o.StripeSize < 0 || o.StripeSize > maxStripeSize:
		return fault.Usage("a stripe size of %d bytes is outside 1 byte to 1GiB", o.StripeSize)
	case o.BlockSize < minBlockSize || o.BlockSize > maxBlockSize:
		return fault.Usage("block size %d is outside 1KiB to 4MiB", o.BlockSize)
	case o.RowGroupRows < 1 || o.RowGroupRows > maxRowGroupRows:
		return fault.Usage("a row group has 1 to %d rows, not %d", maxRowGroupRows, o.RowGroupRows)
	case !(o.FPP >= minFPP && o.FPP < 1):
		return fault.Usage("false-positive rate %v must be at least %v and below 1, such as 0.01", o.FPP, minFPP)
	}
	return cmp.Or(
		oneOf("compression", o.Compression, Zstd, Snappy, Zlib, LZ4, None),
		oneOf("effort", o.Effort, EffortFast, EffortDefault, EffortMax),
		oneOf("bloom sizing", o.BloomSizing, SizePerGroup, SizePerStripe, SizeStock),
	)
}

func oneOf[T ~string](option string, value T, allowed ...T) error {
	if slices.Contains(allowed, value) {
		return nil
	}
	names := make([]string, len(allowed))
	for i, name := range allowed {
		names[i] = string(name)
	}
	return fault.Usage("unknown %s %q: use one of %s", option, value, strings.Join(names, ", "))
}
