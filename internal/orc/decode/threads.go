package decode

import (
	"cmp"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/base/budget"
)

// mayUseThreads reports whether n rows are known to fit BatchBytes. Otherwise all
// fields must count against one limit.
func (d *Decoder) mayUseThreads(n int) bool {
	return d.Threads > 1 && n > 1 && d.BatchBytes > 0 && d.root.presence.stream == nil
}

// decodeOnThreads is decode of a batch, with its fields side by side.
func (d *Decoder) decodeOnThreads(vectors []*column.Vector, n int) {
	d.row += int64(n)
	d.threadScratch = resize(d.threadScratch, d.Threads)
	errs := make([]error, len(d.fields))
	budget.Each(d.Threads, len(d.fields), func(thread, i int) {
		field, own := d.fields[i], &d.threadScratch[thread]
		own.room = MaxBatchBytes
		field.setScratch(own)
		errs[i] = field.read(vectors[i], allRows(n))
		field.setScratch(&d.scratch)
	})
	if err := cmp.Or(errs...); err != nil {
		d.err = d.plan.stripe.Wrap(err)
	}
}

func (c *columnReader) setScratch(s *scratch) {
	c.scratch = s
	for _, child := range c.children {
		child.setScratch(s)
	}
}
