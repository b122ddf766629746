package layout

import "github.com/orcsmith/orcsmith/internal/base/fault"

// The values of --layout. A stored definition has Lookup or nothing.
const (
	Scan   = "scan"
	Lookup = "lookup"
)

const (
	// LookupStripeSize is the default in the lookup layout.
	LookupStripeSize = 128 << 10
	// MaxLookupStripeSize is the most that is worth reading whole for one key.
	MaxLookupStripeSize = 1 << 20
)

// LayoutName returns Scan or Lookup.
func (d *Definition) LayoutName() string {
	if d.Layout == "" {
		return Scan
	}
	return d.Layout
}

// SetLayout changes the layout, and gives it its own size of stripes.
func (d *Definition) SetLayout(name string) {
	d.Layout, d.StripeSize = name, 0
	d.fillStripes()
}

func (d *Definition) fillStripes() {
	size := int64(LookupStripeSize)
	if d.Layout != Lookup {
		d.Layout, size = "", DefaultStripeSize
	}
	if d.StripeSize == 0 {
		d.StripeSize = size
	}
}

// CheckLayout refuses an unknown layout, and stripes that would defeat the lookup layout.
func (d *Definition) CheckLayout() error {
	switch name := d.LayoutName(); {
	case name != Scan && name != Lookup:
		return fault.Usage("unknown layout %q: use scan or lookup", name)
	case name == Lookup && d.StripeSize > MaxLookupStripeSize:
		return fault.Usage("the lookup layout reads whole stripes, so its --stripe-size is at most 1MiB: give less, or use --layout scan")
	}
	return nil
}
