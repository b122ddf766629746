package status

import (
	"context"
	"fmt"

	"github.com/orcsmith/orcsmith/internal/base/fault"
)

func (c *checker) checkErasure(context.Context) error {
	if !c.latest.Unpurged {
		return nil
	}
	// The table keeps no list of the values. Its erased columns may be those of other lists.
	f := Finding{Check: Erasure, ID: fmt.Sprint(c.latest.Erasure), Fix: c.command("erase") + " --in COLUMNS=FILE"}
	f.Message = "an erasure has not finished, so the table's files may still hold its values: unless it is still running, run the same `orcsmith erase` command again"
	if c.latest.Definition.Fact != nil {
		f.Message, f.Fix = "the fact's earlier snapshots may still hold rows that a source has erased", fault.Command("orcsmith", "fact", "refresh", c.store.Location())
	}
	c.add(f)
	return nil
}
