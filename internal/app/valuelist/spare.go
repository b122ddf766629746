package valuelist

import (
	"context"

	"github.com/orcsmith/orcsmith/internal/base/fault"
	"github.com/orcsmith/orcsmith/predicate"
	"github.com/orcsmith/orcsmith/table"
)

// CheckSpares refuses a list of what to keep that is more likely a mistake than meant, as all other rows are to be destroyed.
func CheckSpares(ctx context.Context, t *table.Table, list predicate.List, report table.ListReport) error {
	const nothingKept = "so no row would be kept for it; if that is meant, choose the rows with --where alone"
	if report.Listed == 0 {
		return fault.Usage("the file holds no value, %s", nothingKept)
	}
	hint := ""
	if list.CountryCode == 0 && LookLikeNumbers(report.Values) {
		hint = ". If these are phone numbers, give --country-code (44 for the UK)"
	}
	if misfits, _ := Doubts(list, t.Schema()); misfits != "" {
		return fault.Usage("%s. The rows meant by it would not be kept: mend or remove the line%s", misfits, hint)
	}
	if report.Unmatched < report.Listed {
		return nil
	}
	// The other conditions may be why none matched.
	anywhere, err := t.Unmatched(ctx, table.Query{NotIn: []predicate.List{list}})
	if err == nil && anywhere[0].Unmatched == report.Listed {
		return fault.Usage("the table holds none of the listed values, such as %.60q, %s%s", report.Values[0], nothingKept, hint)
	}
	return err
}
