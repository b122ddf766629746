// Package encode turns column vectors into the streams, statistics and
// indexes of ORC stripes.
//
// A [Column] takes its values in pieces, each within one row group, and compresses
// them as it goes. To choose an encoding it runs a trial: it encodes a sample in
// several ways and keeps the one that compresses smallest. Trials become rarer while
// the same encoding keeps winning.
package encode

import (
	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/orc/meta"
	"github.com/orcsmith/orcsmith/internal/orc/rle"
	"github.com/orcsmith/orcsmith/internal/value/intern"
)

// Config is what all columns of a file share. It must not change once in use.
type Config struct {
	Format Format
	// SampleChanges limits a trial's sample: it ends once the value has changed this
	// many times.
	SampleChanges int
	Bloom         BloomConfig
	// Wide says that the columns are so many that each must save memory.
	Wide bool
	// AsStored, if set, says that values come as a file of this timekeeping stored them.
	AsStored *meta.Timekeeping
}

// Timekeeping returns what the file must declare.
func (c *Config) Timekeeping() meta.Timekeeping {
	if c.AsStored != nil {
		return *c.AsStored
	}
	return meta.OwnTimekeeping
}

func (c *Config) newTable() *intern.Table {
	if c.Wide {
		return intern.NewDense()
	}
	return intern.New()
}

// Scratch is the working space of one goroutine. The zero value is ready.
type Scratch struct {
	compressor compressor
	rle        rle.Encoder

	ints, moreInts []int64
	codes          []int32
	bytes, trial   []byte
	slots          []int32
	expanded       column.Vector
}

// resize returns buf with n entries, whose content is undefined.
func resize[T any](buf *[]T, n int) []T {
	if cap(*buf) < n {
		*buf = make([]T, n, n+n/8)
	}
	return (*buf)[:n]
}

// dense returns the values whose rows are not null: values itself if valid is
// empty, and otherwise a copy in buf.
func dense[T any](buf *[]T, values []T, valid []byte) []T {
	if len(valid) == 0 {
		return values
	}
	out, n := resize(buf, len(values)), 0
	for i, v := range values {
		out[n] = v
		n += int(valid[i>>3] >> (i & 7) & 1)
	}
	return out[:n]
}
