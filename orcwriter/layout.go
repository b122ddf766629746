package orcwriter

import (
	"bufio"
	"cmp"
	"maps"
	"math"
	"slices"

	"github.com/orcsmith/orcsmith/internal/base/fault"
	"github.com/orcsmith/orcsmith/internal/orc/encode"
	"github.com/orcsmith/orcsmith/internal/orc/meta"
)

const (
	// writerVersion is where writers other than ORC Java start counting. It tells
	// readers that the statistics have none of the early faults.
	writerVersion = 6
	// software names this way of writing. Its number rises if a fault is found that
	// readers must know of, and not with every release.
	software = "orcsmith 1"
)

type dataStream struct {
	encode.Stream
	column int
}

// dataStreams returns a stripe's data in the order of the file: dictionaries, which
// are read whole, and then the smallest first. A lookup gets those in one request.
func dataStreams(parts []encode.Part) []dataStream {
	var streams []dataStream
	for _, part := range parts {
		for _, stream := range part.Streams {
			streams = append(streams, dataStream{stream, part.ID})
		}
	}
	rank := func(s dataStream) int {
		if s.Kind == meta.StreamDictionaryData {
			return -s.Size()
		}
		return s.Size()
	}
	slices.SortStableFunc(streams, func(a, b dataStream) int { return cmp.Compare(rank(a), rank(b)) })
	return streams
}

// assemble lays out a stripe: all indexes, then all data, then the footer.
func assemble(parts []encode.Part, config *encode.Config, note ...byte) (Stripe, error) {
	var stripe Stripe
	footer := meta.StripeFooter{Timezone: config.Timekeeping().Zone, Note: note}
	list := func(id int, kind meta.StreamKind, length int) {
		footer.Streams = append(footer.Streams, meta.Stream{Kind: kind, Column: id, Length: int64(length)})
	}
	for _, part := range parts {
		footer.Encodings = append(footer.Encodings, part.Encoding)
		list(part.ID, meta.StreamRowIndex, len(part.RowIndex))
		if part.Bloom != nil {
			list(part.ID, meta.StreamBloomUTF8, len(part.Bloom))
		}
		stripe.Index = append(append(stripe.Index, part.RowIndex...), part.Bloom...)
	}
	for _, stream := range dataStreams(parts) {
		if stream.Size() > math.MaxInt32 {
			return Stripe{}, fault.Usage("a column takes over 2GiB in one stripe, which readers refuse: end stripes sooner")
		}
		list(stream.column, stream.Kind, stream.Size())
		stripe.DataLength += int64(stream.Size())
	}
	stripe.Footer = config.Format.Codec.Compress(nil, footer.Marshal(nil))
	stripe.IndexLength, stripe.FooterLength = int64(len(stripe.Index)), int64(len(stripe.Footer))
	return stripe, nil
}

// writeStripe relies on out to remember its first error.
func writeStripe(out *bufio.Writer, stripe Stripe, parts []encode.Part) error {
	out.Write(stripe.Index)
	for _, stream := range dataStreams(parts) {
		if _, err := stream.WriteTo(out); err != nil {
			return err
		}
	}
	out.Write(stripe.Footer)
	return out.Flush()
}

func stripeStatistics(parts []encode.Part) meta.StripeStatistics {
	columns := make([]meta.Statistics, len(parts))
	for i, part := range parts {
		columns[i] = part.Statistics
	}
	return meta.StripeStatistics{Columns: columns}
}

// marshalTail returns the stripe statistics, the footer and the postscript.
func (w *Writer) marshalTail() []byte {
	footer := meta.Footer{
		HeaderLength:  int64(len(meta.Magic)),
		ContentLength: w.size,
		Stripes:       w.stripes,
		Types:         meta.Types(w.schema),
		Stride:        w.options.RowGroupRows,
		Writer:        meta.WriterOrcsmith,
		Calendar:      w.stripe.config.Timekeeping().Calendar,
		Software:      software,
	}
	for _, stripe := range w.stripes {
		footer.Rows += stripe.Rows
	}
	for _, name := range slices.Sorted(maps.Keys(w.options.Metadata)) {
		footer.Metadata = append(footer.Metadata, meta.Item{Name: name, Value: w.options.Metadata[name]})
	}
	footer.Statistics = w.stripe.root.AppendStatistics(nil)
	for _, f := range w.stripe.fields {
		footer.Statistics = f.encoder.AppendStatistics(footer.Statistics)
	}

	c := w.stripe.config.Format.Codec
	script := meta.PostScript{Compression: c.Kind, BlockSize: c.BlockSize, Version: meta.Version12, WriterVersion: writerVersion}
	tail := c.Compress(nil, w.statistics.Marshal(nil))
	script.MetadataLength = int64(len(tail))
	tail = c.Compress(tail, footer.Marshal(nil))
	script.FooterLength = int64(len(tail)) - script.MetadataLength
	before := len(tail)
	tail = script.Marshal(tail)
	return append(tail, byte(len(tail)-before))
}
