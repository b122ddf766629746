package optimize

import (
	"cmp"
	"context"
	"math"
	"math/bits"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/index/segment"
	"github.com/orcsmith/orcsmith/internal/orc/codec"
	"github.com/orcsmith/orcsmith/internal/orc/meta"
	"github.com/orcsmith/orcsmith/storage"
)

// This file learns what the inputs hold from the footers of as many as can be afforded.

// outline is what a file's footers tell.
type outline struct {
	schema      *column.Schema
	timekeeping meta.Timekeeping
	codec       codec.Kind
	size, rows  int64
	// The rest are of the first stripe. widths has each field's stored bytes for a row.
	widths     []float64
	stripeRows int64
	// firstRowBytes is about what must be read to get one row.
	firstRowBytes int64
}

// surveyedGroup is a group whose files may be known only by their neighbours.
type surveyedGroup struct {
	*group
	partition *partition
	// outlines has one for each file.
	outlines []*outline
	// sample is the one that the group is judged by, and keys is nil unless its own keys were read.
	sample *sample
	keys   *keyGrowth
}

func readOutline(ctx context.Context, store storage.Store, f segment.Source) (*outline, error) {
	file, err := openSparingly(storage.Locate(store, f.Path), f.Reader(ctx, store), f.Size)
	if err != nil {
		return nil, err
	}
	o := &outline{schema: file.Layout.Schema, codec: file.Layout.Codec.Kind, size: f.Size, rows: file.Footer.Rows}
	if o.rows == 0 {
		return o, nil
	}
	first, err := firstStripe(file)
	if err != nil {
		return nil, err
	}
	o.timekeeping, o.stripeRows, o.widths = file.Layout.Timekeeping(first.Footer), first.Info.Rows, make([]float64, len(o.schema.Fields))
	fields := fieldOfColumns(file.Layout)
	for _, s := range first.Footer.Streams {
		if s.Kind <= meta.StreamSecondary {
			o.widths[fields[s.Column]] += float64(s.Length) / float64(o.stripeRows)
		}
		if isDictionary(first.Footer, s) {
			o.firstRowBytes += s.Length
		} else if s.Kind <= meta.StreamSecondary && !slices.Contains([]codec.Kind{codec.None, codec.Snappy, codec.Zlib}, o.codec) {
			o.firstRowBytes += min(s.Length, int64(file.Layout.Codec.BlockSize)/2)
		}
	}
	return o, nil
}

// surveyedFile is an input, with its outline if that was read.
type surveyedFile struct {
	segment.Source
	partition *partition
	// Files are read by their turn in the partition, and then by the partition's turn.
	turn, partitionTurn uint32
	outline             *outline
}

// survey returns the groups of the partitions, and reads about so many bytes.
func (e *estimator) survey(ctx context.Context, todo []*partition, limit int64) ([]*surveyedGroup, error) {
	var files []*surveyedFile
	for i, p := range todo {
		for j, f := range p.inputs {
			// With their bits reversed, the first few numbers are spread evenly.
			files = append(files, &surveyedFile{Source: f, partition: p, turn: bits.Reverse32(uint32(j)), partitionTurn: bits.Reverse32(uint32(i))})
		}
	}
	inTurn := slices.SortedFunc(slices.Values(files), func(a, b *surveyedFile) int {
		return cmp.Or(cmp.Compare(a.turn, b.turn), cmp.Compare(a.partitionTurn, b.partitionTurn))
	})
	if err := e.readOutlines(ctx, inTurn, limit); err != nil {
		return nil, err
	}
	return e.groupsOf(slices.DeleteFunc(files, func(f *surveyedFile) bool { return f.partition.Status != "" })), nil
}

func (e *estimator) readOutlines(ctx context.Context, files []*surveyedFile, limit int64) error {
	const mostFiles = 10_000
	var schemas []*column.Schema
	looked := 0
	for some := range slices.Chunk(files, segment.Parallel) {
		if len(schemas) > 0 && (e.spent() >= limit || looked >= mostFiles) {
			break
		}
		looked += len(some)
		var tasks errgroup.Group
		failures := make([]error, len(some))
		for i, f := range some {
			tasks.Go(func() error {
				f.outline, failures[i] = readOutline(ctx, e.counter, f.Source)
				return ctx.Err()
			})
		}
		if err := tasks.Wait(); err != nil {
			return err
		}
		for i, f := range some {
			if err := e.blame(f.partition, failures[i]); err != nil {
				return err
			}
			if o := f.outline; o != nil && o.rows > 0 {
				// Equal schemas become one, which saves memory and lets them be compared as pointers.
				if at := slices.IndexFunc(schemas, func(s *column.Schema) bool { return sameTypes(s, o.schema) }); at >= 0 {
					o.schema = schemas[at]
				} else {
					schemas = append(schemas, o.schema)
				}
			}
		}
	}
	return nil
}

// groupsOf takes a file that was not read to be like the last before it that was.
func (e *estimator) groupsOf(files []*surveyedFile) (groups []*surveyedGroup) {
	hasRows := func(f *surveyedFile) bool { return f.outline != nil && f.outline.rows > 0 }
	first := slices.IndexFunc(files, hasRows)
	if first < 0 {
		return nil
	}
	type identity struct {
		partition   *partition
		schema      *column.Schema
		timekeeping meta.Timekeeping
		bucket      bucket
	}
	known, like := map[identity]*surveyedGroup{}, files[first].outline
	for _, f := range files {
		if hasRows(f) {
			like = f.outline
		} else if f.outline != nil {
			continue
		}
		id := identity{f.partition, like.schema, like.timekeeping, bucketOf(f.Path, e.Plan.KeepBuckets)}
		g := known[id]
		if g == nil {
			g = &surveyedGroup{group: &group{schema: id.schema, timekeeping: id.timekeeping, bucket: id.bucket}, partition: f.partition}
			known[id], groups = g, append(groups, g)
		}
		g.files, g.outlines = append(g.files, f.Source), append(g.outlines, like)
		g.rows += int64(math.Ceil(float64(f.Size) / float64(like.size) * float64(like.rows)))
	}
	return groups
}

// widerThan returns how many more bytes each field takes in a row of the group than in some files of the
// same schema. Only files of one codec can be compared, so it is nil if there are none.
func (g *surveyedGroup) widerThan(others []*outline) []float64 {
	const mostCompared = 16
	wider, total := make([]float64, len(g.schema.Fields)), 0.0
	others = others[:min(len(others), mostCompared)]
	for i := 0; i < len(g.outlines); i += 1 + len(g.outlines)/mostCompared {
		own := g.outlines[i]
		// Short stripes compress worse, whatever they hold.
		gap := func(o *outline) float64 { return math.Abs(math.Log(float64(o.stripeRows) / float64(own.stripeRows))) }
		var nearest *outline
		for _, o := range others {
			if o.codec == own.codec && (nearest == nil || gap(o) < gap(nearest)) {
				nearest = o
			}
		}
		if nearest == nil {
			continue
		}
		weight := float64(g.files[i].Size)
		total += weight
		for field, width := range own.widths {
			wider[field] += weight * (width - nearest.widths[field])
		}
	}
	if total == 0 {
		return nil
	}
	for field := range wider {
		wider[field] /= total
	}
	return wider
}

// distance is the share of a row's bytes in which two groups differ. Another codec hides that share, and
// another schema counts for more than any.
func (g *surveyedGroup) distance(other *surveyedGroup) float64 {
	const otherCodec, otherSchema = 0.2, 2
	if g.schema != other.schema {
		return otherSchema
	}
	wider := g.widerThan(other.outlines)
	if wider == nil {
		return otherCodec
	}
	var differing float64
	for _, bytes := range wider {
		differing += math.Abs(bytes)
	}
	return min(differing/other.bytesPerRow(), 1)
}

func (g *surveyedGroup) bytesPerRow() float64 { return float64(sizeOf(g.files)) / float64(g.rows) }
