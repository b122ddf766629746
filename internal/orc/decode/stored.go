package decode

import (
	"errors"
	"time"

	"github.com/orcsmith/orcsmith/internal/base/fault"
	"github.com/orcsmith/orcsmith/internal/orc/meta"
)

// ErrUncopyable is matched by the errors of a sound file that cannot be read [Decoder.AsStored].
var ErrUncopyable = errors.New("it cannot be copied exactly")

// checkTimekeeping refuses a stripe whose stored times would not mean the same in a copy.
func (d *Decoder) checkTimekeeping() {
	stripe := &d.plan.stripe
	if own := stripe.Layout.Timekeeping(stripe.Footer); own != *d.AsStored {
		d.err = stripe.Wrap(fault.Data("%w: its times were written in the zone %q, and those of the file's first stripe in %q", ErrUncopyable, own.Zone, d.AsStored.Zone))
	} else if len(stripe.Footer.Note) > 0 {
		d.err = stripe.Wrap(fault.Data("%w: it has an orcsmith table's record of repeated hours", ErrUncopyable))
	}
}

// checkCopyable refuses the early times whose meaning depends on which program wrote the file.
func (c *columnReader) checkCopyable(instants []int64, nanos []int32) {
	writer := c.stripe.Layout.Writer
	for i, instant := range instants {
		if instant < 0 && nanos[i] > 0 && nanos[i] < 1e6 && roundsNanos(writer) {
			c.values[0].failWith(fault.Data("%w: readers disagree on %v's times before 1970 with a fraction below a millisecond", ErrUncopyable, writer))
			return
		}
		if instant < javaHistoryStart && !c.zone.java && c.zone.location != time.UTC {
			c.values[0].failWith(fault.Data("%w: readers disagree on %v's times before 1900 in the zone %v", ErrUncopyable, writer, c.zone.location))
			return
		}
	}
}

// WriterZone is the zone of a file that is written from stored times. It is not safe for concurrent use.
type WriterZone struct{ zone *zone }

// NewWriterZone finds a zone by the name that a stripe gives it.
func NewWriterZone(name string) (WriterZone, error) {
	z, err := newZone(name, meta.WriterOrcsmith)
	return WriterZone{z}, err
}

// Epoch returns the instant from which the file counts its seconds.
func (w WriterZone) Epoch() int64 { return w.zone.epoch }

// IsUTC reports whether instants and wall-clock times are the same.
func (w WriterZone) IsUTC() bool { return w.zone.location == time.UTC }

// ToWallClock turns instants into what the zone's clocks showed.
func (w WriterZone) ToWallClock(instants []int64) { w.zone.toWallClock(instants) }
