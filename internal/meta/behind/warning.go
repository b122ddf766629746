package behind

import (
	"context"
	"fmt"
	"strings"

	"github.com/orcsmith/orcsmith/internal/base/fault"
	"github.com/orcsmith/orcsmith/internal/meta/snapshot"
	"github.com/orcsmith/orcsmith/storage"
)

// shownGaps is how many gaps a message names.
const shownGaps = 5

// Warning returns what to tell the user who has just committed s, or "" if no file is behind.
func Warning(ctx context.Context, store storage.Store, s *snapshot.Snapshot) string {
	location := store.Location()
	files, err := Find(ctx, store, s)
	if err != nil {
		return fmt.Sprintf("older files may be behind the table's schema, which misleads other engines: run `%s` (could not check: %v)", CompactCommand(location), err)
	}
	if len(files) == 0 {
		return ""
	}
	fix := fmt.Sprintf("Run `%s`, and create any external table again from `%s`", CompactCommand(location), fault.Command("orcsmith", "inspect", location, "--ddl", "trino"))
	served, manual := s.SplitExports()
	if len(served) > 0 && worstInIceberg(distinctGaps(files)) != Exact {
		fix += ". Until the compaction, `serve --iceberg` refuses the table"
	}
	if len(manual) > 0 {
		fix += fmt.Sprintf(". Iceberg readers see the change after `%s`", fault.Command("orcsmith", "export", "iceberg", location))
	}
	verb := "are"
	if len(files) == 1 {
		verb = "is"
	}
	return fmt.Sprintf("%d of the table's %d files %s behind its schema: %s. orcsmith reads every row correctly, but %s. %s",
		len(files), s.Index.Totals().Files, verb, Reasons(files), effects(distinctGaps(files)), fix)
}

// CompactCommand returns the command that brings a table's files to its schema.
func CompactCommand(location string) string { return fault.Command("orcsmith", "compact", location) }

// Reasons names the first few gaps of some files, each once.
func Reasons(files []File) string {
	gaps := distinctGaps(files)
	var reasons []string
	for _, gap := range gaps[:min(len(gaps), shownGaps)] {
		reasons = append(reasons, gap.String())
	}
	if len(gaps) > shownGaps {
		reasons = append(reasons, fmt.Sprintf("and %d more", len(gaps)-shownGaps))
	}
	return strings.Join(reasons, "; ")
}

func distinctGaps(files []File) (gaps []Gap) {
	lists, seen := map[*Gap]bool{}, map[string]bool{}
	for _, file := range files {
		if lists[&file.Gaps[0]] {
			continue
		}
		lists[&file.Gaps[0]] = true
		for _, gap := range file.Gaps {
			if text := gap.String(); !seen[text] {
				seen[text], gaps = true, append(gaps, gap)
			}
		}
	}
	return gaps
}

func worstInIceberg(gaps []Gap) (worst Promotion) {
	for _, gap := range gaps {
		if gap.Kind == Narrower {
			worst = max(worst, InIceberg(gap.Stored, gap.Wanted))
		}
	}
	return worst
}

func effects(gaps []Gap) string {
	has := map[Kind]bool{}
	for _, gap := range gaps {
		has[gap.Kind] = true
	}
	var all []string
	if has[Narrower] {
		all = append(all, "spark.read.orc may cut or alter values", "Trino's Hive connector and pyarrow may fail")
	}
	if has[Missing] {
		all = append(all, "spark.read.orc and pyarrow may leave out a column")
	}
	if has[Misplaced] || has[Extra] {
		all = append(all, "Trino's Hive connector may read the wrong column")
	}
	switch worstInIceberg(gaps) {
	case Cast:
		all = append(all, "Iceberg readers show the float 0.1 as 0.10000000149011612")
	case Refused:
		all = append(all, "an Iceberg export is refused")
	}
	return strings.Join(all, "; ")
}
