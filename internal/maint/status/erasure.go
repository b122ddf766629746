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
	f := Finding{Check: Erasure, ID: fmt.Sprint(c.latest.Erasure), Fix: c.command("erase", "--again")}
	f.Message = "the table's files may still hold erased values: an erasure is running or did not finish, or the hold that kept them has gone"
	if c.latest.Definition.Fact != nil {
		f.Message, f.Fix = "the fact's earlier snapshots may still hold rows that a source has erased", fault.Command("orcsmith", "fact", "refresh", c.store.Location())
	}
	c.add(f)
	return nil
}
