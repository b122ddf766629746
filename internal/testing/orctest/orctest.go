// Package orctest makes ORC files for tests, sound or subtly wrong.
package orctest

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/orc/bloom"
	"github.com/orcsmith/orcsmith/internal/orc/meta"
	"github.com/orcsmith/orcsmith/orcwriter"
)

// Write returns a file with one stripe for each batch.
func Write(t testing.TB, options orcwriter.Options, batches ...*column.Batch) []byte {
	t.Helper()
	var file bytes.Buffer
	options.ManualStripes = true
	w, err := orcwriter.New(&file, batches[0].Schema, options)
	must(t, err)
	for _, batch := range batches {
		must(t, w.Write(batch))
		must(t, w.EndStripe())
	}
	must(t, w.Close())
	return file.Bytes()
}

// Edit changes a file's metadata. Any of its functions may be nil.
type Edit struct {
	Tail       func(*meta.PostScript, *meta.Footer)
	Statistics func([]meta.StripeStatistics)
	// Stripe is given each stripe's footer, and the decompressed bytes of its streams.
	Stripe func(footer *meta.StripeFooter, streams [][]byte)
}

// Apply returns the edited file, with lengths and checksums that agree. It
// keeps the positions of row indexes right only in a file without a codec.
func (e Edit) Apply(t testing.TB, file []byte) []byte {
	t.Helper()
	tail, err := meta.ParseTail(file, int64(len(file)))
	must(t, err)
	out, c := []byte(meta.Magic), tail.Layout.Codec
	for i := range tail.Footer.Stripes {
		out = e.appendStripe(t, out, file, tail.Layout, &tail.Footer.Stripes[i])
	}
	statistics, err := tail.StripeStatistics()
	must(t, err)
	if e.Statistics != nil {
		e.Statistics(statistics)
	}
	if e.Tail != nil {
		e.Tail(&tail.PostScript, &tail.Footer)
	}
	metadata := c.Compress(nil, (&meta.Metadata{Stripes: statistics}).Marshal(nil))
	footer := c.Compress(nil, tail.Footer.Marshal(nil))
	tail.PostScript.MetadataLength, tail.PostScript.FooterLength = int64(len(metadata)), int64(len(footer))
	script := tail.PostScript.Marshal(nil)
	return slices.Concat(out, metadata, footer, script, []byte{byte(len(script))})
}

func (e Edit) appendStripe(t testing.TB, out, file []byte, l *meta.Layout, info *meta.StripeInfo) []byte {
	footer, err := l.ParseStripeFooter(file[info.FooterOffset():][:info.FooterLength], *info)
	must(t, err)
	streams := make([][]byte, len(footer.Streams))
	for i, s := range footer.Streams {
		streams[i], err = l.Codec.Decompress(bytes.Clone(file[info.Offset+s.Offset:][:s.Length]), meta.MaxSectionSize)
		must(t, err)
	}
	if e.Stripe != nil {
		e.Stripe(footer, streams)
	}
	*info = meta.StripeInfo{Offset: int64(len(out)), Rows: info.Rows}
	for i := range footer.Streams {
		s, start := &footer.Streams[i], len(out)
		out = l.Codec.Compress(out, streams[i])
		if s.Length = int64(len(out) - start); s.Kind >= meta.StreamRowIndex {
			info.IndexLength += s.Length
		} else {
			info.DataLength += s.Length
		}
	}
	out = l.Codec.Compress(out, footer.Marshal(nil))
	info.FooterLength = int64(len(out)) - info.FooterOffset()
	return out
}

// Stream returns an edit of one stream's bytes, in every stripe.
func Stream(id int, kind meta.StreamKind, change func([]byte) []byte) Edit {
	return Edit{Stripe: func(footer *meta.StripeFooter, streams [][]byte) {
		for i, s := range footer.Streams {
			if s.Column == id && s.Kind == kind {
				streams[i] = change(streams[i])
			}
		}
	}}
}

// ExamplesFolder returns Apache ORC's examples folder, or skips the test.
func ExamplesFolder(t testing.TB) string {
	folder := os.Getenv("ORCSMITH_ORC_EXAMPLES")
	if folder == "" {
		t.Skip("set ORCSMITH_ORC_EXAMPLES to the examples folder of apache/orc")
	}
	return folder
}

// Examples returns the paths of those examples, but for the one from the future.
func Examples(t testing.TB) []string {
	paths, err := filepath.Glob(filepath.Join(ExamplesFolder(t), "*.orc"))
	if err != nil || len(paths) == 0 {
		t.Fatalf("no ORC files in $ORCSMITH_ORC_EXAMPLES: %v", err)
	}
	return slices.DeleteFunc(paths, func(path string) bool { return filepath.Base(path) == "version1999.orc" })
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// BloomHash returns the hash under which a value is in ORC's bloom filters.
func BloomHash(v *column.Vector, row int) uint64 {
	switch {
	case v.Type.Kind == column.Decimal:
		return bloom.HashDecimal(v.Unscaled(row), v.Type.Scale)
	case v.Type.Layout() == column.LayoutFloat:
		return bloom.HashFloat(v.Floats[row])
	case v.Type.Layout() == column.LayoutBytes:
		return bloom.HashBytes(v.Bytes(row))
	default:
		return bloom.HashInt(v.Ints[row])
	}
}
