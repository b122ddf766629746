package snapshot

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/zeebo/xxh3"
)

// ServedFolder holds the served exports, which the Iceberg catalog makes for its clients. Their
// names say all that sets them apart, so a release that does not know them drops nothing.
const ServedFolder = ExportFolder + "catalog/"

// Served reports whether the catalog made the export.
func (p Pin) Served() bool { return strings.HasPrefix(p.Metadata, ServedFolder) }

// SplitExports returns the exports that the catalog made, and those that a user did.
func (s *Snapshot) SplitExports() (served, manual []Pin) {
	for _, pin := range s.Exports {
		if pin.Served() {
			served = append(served, pin)
		} else {
			manual = append(manual, pin)
		}
	}
	return slices.Clip(served), slices.Clip(manual)
}

// Fingerprint is the same for contents that an export describes alike: those with the same
// files, deleted rows, columns, partitions and order.
func (c *Content) Fingerprint() string {
	var paths uint64
	for _, ref := range c.Index.Segments {
		paths += ref.Digest
	}
	def := c.Definition
	parts := []any{paths, c.Index.Totals(), def.Columns, def.Partitions, def.Sort}
	if def.Adopted { // another engine may write new rows under an old name
		parts = append(parts, c.Index.Segments)
	}
	if rows, digest := c.Index.Deleted(); rows > 0 {
		parts = append(parts, digest)
	}
	return Hash(parts...)
}

// Hash returns 16 hexadecimal digits that stand for some plain values.
func Hash(values ...any) string {
	text, _ := json.Marshal(values)
	return fmt.Sprintf("%016x", xxh3.Hash(text))
}

// Fingerprint returns that of the content which a served export describes. It ends the metadata's name.
func (p Pin) Fingerprint() string {
	fingerprint, _, _ := strings.Cut(p.Metadata[strings.LastIndexByte(p.Metadata, '-')+1:], ".")
	return fingerprint
}
