package status

import (
	"context"
	"fmt"
	"strings"

	"github.com/orcsmith/orcsmith/internal/meta/behind"
	"github.com/orcsmith/orcsmith/internal/meta/snapshot"
	"github.com/orcsmith/orcsmith/internal/write/edit"
)

// A vacuum is overdue once snapshots are so many times as old as they need be kept.
const overdue = 2

func (c *checker) checkCompact(context.Context) error {
	def, files := c.latest.Definition, c.view.Files()
	if def.Adopted || c.skips(Compact) {
		return nil
	}
	var partitions, worst, lagging int
	var worstFolder string
	checker := behind.NewChecker(def)
	for from, to := 0, 0; from < len(files); from = to {
		for ; to < len(files) && files[to].Place == files[from].Place; to++ {
			if len(checker.Gaps(files[to])) > 0 {
				lagging++
			}
		}
		surplus := edit.SurplusFiles(files[from:to], def)
		if c.SurplusFiles += surplus; surplus > 0 {
			partitions++
		}
		if surplus > worst {
			worst, worstFolder = surplus, strings.TrimSuffix(def.Folder(files[from].Partition), "/")
		}
	}
	fix := c.command("compact")
	if worst > 0 {
		where := ""
		if worstFolder != "" {
			where = fmt.Sprintf(" in %s, at most %d in %s", countOf(partitions, "partition"), worst, worstFolder)
		}
		c.add(Finding{
			Check: Compact, ID: "files:" + digest(worstFolder, worst), Level: failedIf(worst > c.MaxFiles), Fix: fix,
			Message: fmt.Sprintf("lookups open %s too many%s (--max-files %d)", countOf(c.SurplusFiles, "file"), where, c.MaxFiles),
		})
	}
	if lagging > 0 {
		c.add(Finding{
			Check: Compact, ID: "schema:" + digest(def.Schema()), Level: Advice, Fix: fix,
			Message: fmt.Sprintf("other engines may misread %s with an earlier schema", countOf(lagging, "file")),
		})
	}
	if deleted, _ := c.latest.Index.Deleted(); deleted > 0 {
		percent := 100 * float64(deleted) / float64(deleted+c.latest.Index.Totals().Rows)
		c.add(Finding{
			Check: Compact, ID: "deleted:" + digest(deleted), Level: failedIf(percent > c.MaxDeleted), Fix: fix,
			Message: fmt.Sprintf("the files still hold %s, or %.1f%%, which engines that list the folder show (--max-deleted %g%%)", countOf(deleted, "deleted row"), percent, c.MaxDeleted),
		})
	}
	return nil
}

func (c *checker) checkVacuum(ctx context.Context) error {
	if c.skips(Vacuum) {
		return nil
	}
	oldest, err := c.snapshotAt(ctx, c.latest.Oldest())
	if err != nil {
		return err
	}
	c.OldestSnapshot = oldest.Time
	age := c.Now.Sub(oldest.Time)
	if age <= c.Keep {
		return nil
	}
	// A vacuum keeps the last snapshot that is not a vacuum's, and the one before recent swaps.
	for number := oldest.Number + 1; number <= c.latest.Number; number++ {
		next, err := c.snapshotAt(ctx, number)
		if err != nil || len(next.Swaps) > 0 && c.Now.Sub(next.Time) <= c.Keep {
			return err
		}
		if next.Operation != snapshot.Vacuum {
			// One that was the newest until lately is no sign of neglect.
			c.add(Finding{
				Check: Vacuum, ID: fmt.Sprint(oldest.Number), Level: failedIf(c.Now.Sub(next.Time) > overdue*c.Keep), Fix: c.command("vacuum", "--older-than", Span(c.Keep)),
				Message: fmt.Sprintf("the oldest of %s is %s old (--keep %s)", countOf(c.latest.Number-oldest.Number+1, "snapshot"), Span(age), Span(c.Keep)),
			})
			break
		}
	}
	return nil
}
