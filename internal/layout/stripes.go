package layout

import (
	"cmp"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/base/fault"
)

// The values of --layout. A stored definition has Lookup or nothing.
const (
	Scan   = "scan"
	Lookup = "lookup"
)

const (
	// MaxLookupStripeSize is the most that is worth reading whole for one key.
	MaxLookupStripeSize = 1 << 20
	// LookupRowGroupRows makes all but the narrowest table's stripes one row group.
	LookupRowGroupRows = 50_000

	// BundleBytes is the most that one request fetches of neighbouring lookup stripes. It leaves a day's file a few tasks for the cores.
	BundleBytes = 4 << 20
	// RequestCost is how many bytes cost as much as a request to an object store, in a query of many stripes.
	RequestCost = 128 << 10

	// lookupStripeSize is the default in the lookup layout.
	lookupStripeSize = 100 << 10
	// lookupBytesPerColumn keeps what a stripe repeats for each column to a few percent.
	lookupBytesPerColumn = 3 << 10
	// maxWholeStripe allows for a stripe that comes out above its setting.
	maxWholeStripe = 2 * MaxLookupStripeSize
	// leastIndexFPP is what the most hashes of a filter reach.
	leastIndexFPP = 1e-6
)

// LayoutName returns Scan or Lookup.
func (d *Definition) LayoutName() string {
	return cmp.Or(d.Layout, Scan)
}

// SetLayout changes the layout, and gives it its own size of stripes.
func (d *Definition) SetLayout(name string) {
	d.Layout, d.StripeSize = name, 0
	d.fillStripes()
}

func (d *Definition) fillStripes() {
	size := int64(lookupStripeSize)
	if d.Layout != Lookup {
		d.Layout, size = "", DefaultStripeSize
	}
	if d.StripeSize == 0 {
		d.StripeSize = size
	}
}

// StripeTarget returns the size at which stripes are to end. In the lookup layout, the default grows with the columns.
func (d *Definition) StripeTarget() int64 {
	if d.Layout != Lookup || d.StripeSize != lookupStripeSize {
		return d.StripeSize
	}
	return min(max(d.StripeSize, lookupBytesPerColumn*countColumns(d.FileSchema().Fields)), DefaultStripeSize)
}

func countColumns(fields []column.Field) (n int64) {
	for _, f := range fields {
		n += 1 + countColumns(f.Type.Fields)
	}
	return n
}

// ForLookups reports whether the table's files are written in the lookup layout, by a load or by optimize.
func (d *Definition) ForLookups() bool {
	return d.Layout == Lookup || d.Optimized != nil && d.Optimized.Layout == Lookup
}

// ReadsWhole reports whether a stripe of so many bytes is fetched in one request, with its footer.
func (d *Definition) ReadsWhole(stripeBytes int64) bool {
	return d.ForLookups() && stripeBytes <= maxWholeStripe
}

// FilterFPP returns the false-positive rate of a column's filters in the index. In the lookup layout, a
// value is tested against far more stripes, but a key against just one, where a mistake costs one small request.
func (d *Definition) FilterFPP(name string) float64 {
	switch fpp := cmp.Or(d.IndexFPP, DefaultIndexFPP); {
	case d.Layout != Lookup:
		return fpp
	case name == d.Key:
		return max(fpp, min(fpp*10, DefaultFPP))
	default:
		return max(fpp/10, leastIndexFPP)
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
