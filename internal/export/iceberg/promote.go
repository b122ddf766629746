package iceberg

import (
	"fmt"

	"github.com/orcsmith/orcsmith/internal/base/fault"
	"github.com/orcsmith/orcsmith/internal/expr/filter"
	"github.com/orcsmith/orcsmith/internal/index/segment"
	"github.com/orcsmith/orcsmith/internal/meta/behind"
	"github.com/orcsmith/orcsmith/internal/orc/stats"
)

// checkTypes refuses files whose types Iceberg cannot read as the table's, and notes those that it
// reads otherwise than we do. A served export refuses those too, as its readers would see no warning.
func (e *export) checkTypes(files []*segment.File) error {
	checker, table := behind.NewChecker(e.def), e.def.Schema()
	e.casts = map[*segment.File][]int{}
	for _, file := range files {
		for _, gap := range checker.Gaps(file) {
			if gap.Kind != behind.Narrower {
				continue
			}
			switch behind.InIceberg(gap.Stored, gap.Wanted) {
			case behind.Refused:
				return fault.Usage("column %q is %v, but %v in %s, and Iceberg cannot read one as the other: %s",
					gap.Column, gap.Wanted, gap.Stored, file.Path, e.remedy())
			case behind.Cast:
				e.casts[file] = append(e.casts[file], table.Index(gap.Column))
				if e.result.Warning == "" {
					e.result.Warning = fmt.Sprintf("column %q is %v, but %v in %s, so Iceberg readers show a 0.1 there as 0.10000000149011612: %s",
						gap.Column, gap.Wanted, gap.Stored, file.Path, e.remedy())
				}
			}
		}
	}
	if e.served() && e.result.Warning != "" {
		return fault.Usage("%s", e.result.Warning)
	}
	return nil
}

// withCasts stretches the bounds of floats that have widened to hold their casts too.
func withCasts(b filter.Bounds) filter.Bounds { return stats.Union(b, stats.AsFloats(b)) }

func (e *export) remedy() string {
	location, again, copied := e.store.Location(), "export again", "export"
	if e.served() {
		again, copied = "try again", "serve"
	}
	if e.def.Adopted {
		return fmt.Sprintf("orcsmith never changes adopted files, so run `%s` and %s that table", fault.Command("orcsmith", "rewrite", location, "--to", "NEW"), copied)
	}
	return fmt.Sprintf("run `%s`, and %s", behind.CompactCommand(location), again)
}
