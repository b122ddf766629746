package layout

import (
	"time"
	_ "time/tzdata" // A table's zone must be known on machines without a zone database.

	"github.com/orcsmith/orcsmith/internal/base/fault"
)

// Zone returns the zone of the table's timestamp columns.
func (d *Definition) Zone() (*time.Location, error) {
	zone, err := time.LoadLocation(d.Timezone)
	if err != nil {
		return nil, fault.Data("the table's time zone: %w", err)
	}
	return zone, nil
}
