package layout

import (
	"cmp"

	"github.com/orcsmith/orcsmith/internal/base/fault"
)

// The values of --write-mode. A stored definition has Merge or nothing.
const (
	Copy  = "copy"
	Merge = "merge"
)

// WriteModeName returns Copy or Merge.
func (d *Definition) WriteModeName() string { return cmp.Or(d.WriteMode, Copy) }

// SetWriteMode sets the mode as it is stored.
func (d *Definition) SetWriteMode(name string) {
	if d.WriteMode = name; name == Copy {
		d.WriteMode = ""
	}
}

// CheckWriteMode refuses a name that is neither a mode nor empty.
func CheckWriteMode(name string) error {
	if name != "" && name != Copy && name != Merge {
		return fault.Usage("unknown --write-mode %q: write copy or merge", name)
	}
	return nil
}
