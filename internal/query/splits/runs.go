package splits

import (
	"slices"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/query/prune"
	"github.com/orcsmith/orcsmith/internal/query/scan"
)

const (
	// smallStripe is the size below which a stripe costs less than a request for its metadata.
	smallStripe = 1 << 20
	// A lookup may find a few neighbouring small stripes. At least denseRun of them are a scan.
	denseRun = 4
	// denseBytes limits a split of small stripes, which a reader fetches whole.
	denseBytes = 8 << 20
	// largePlan is the number of stripes above which the server would be slower at
	// fetching the metadata of each than the engine's many workers.
	largePlan = 1024
)

// run is the neighbouring stripes of one split.
type run struct {
	stripes []scan.Stripe
	// cut is set for a single stripe that is worth narrowing to some row groups and columns.
	cut bool
}

// firstRuns returns the runs of one page, and the stripes that are left. planned counts those of all pages.
func (p *planner) firstRuns(stripes []scan.Stripe, planned int) (runs []run, rest []scan.Stripe) {
	var deleted int64
	for len(stripes) > 0 && len(runs) < p.PageSize && deleted < maxPageDeleted {
		count, cut := neighbours(stripes, min(p.SplitBytes, denseBytes), isSmall), false
		switch {
		case indexOf(stripes[0]).File.Layout.Columns[0].Type.Kind != column.Struct:
			count, cut = 1, true // Only a cut can put a struct around such a file's one column.
		case stripes[0].MatchesWhole() && (!p.Excerpts || len(p.columns) == 0 || planned > largePlan && !isSmall(stripes[0])):
			count = neighbours(stripes, p.SplitBytes, scan.Stripe.MatchesWhole)
		case count < denseRun && !stripes[0].Whole: // Its footer would cost the server a request, and save the engine none.
			count, cut = 1, true
		}
		for _, s := range stripes[:count] {
			deleted += s.Info.Rows - s.LiveRows()
		}
		runs, stripes = append(runs, run{stripes[:count], cut}), stripes[count:]
	}
	return runs, stripes
}

func indexOf(s scan.Stripe) *prune.Stripe { return s.Metadata.(*prune.Stripe) }

func isSmall(s scan.Stripe) bool { return s.Whole || s.Info.Length() < smallStripe }

// neighbours counts the leading stripes that pass a test and follow each other in one
// file. It stops before they exceed a size, but not before the first.
func neighbours(stripes []scan.Stripe, maxBytes int64, test func(scan.Stripe) bool) int {
	first := stripes[0]
	for i, s := range stripes {
		tooLarge := i > 0 && s.Info.Offset+s.Info.Length()-first.Info.Offset > maxBytes
		if tooLarge || s.File != first.File || s.Number != first.Number+i || !test(s) {
			return i
		}
	}
	return len(stripes)
}

// dense reports whether the run is of small stripes, where a request for each stream would cost too much.
func (r run) dense() bool {
	return !slices.ContainsFunc(r.stripes, func(s scan.Stripe) bool { return !isSmall(s) })
}
