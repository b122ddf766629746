package sortplan

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/orcsmith/orcsmith/column"
)

const (
	// The model covers at most this many columns, the largest, and the search tries
	// at most this many in combination.
	maxModelled   = 48
	maxCandidates = 20
	// maxChosen limits the columns that follow the key.
	maxChosen = 5
	// leastGain is the share of the size that a sort column must save, to be worth
	// the time that sorting by it takes. Text with many values must save twice that.
	leastGain = 0.005
	// Orders are first estimated on one stretch of sorted rows in glanceEvery. Only the
	// best shortlist of each round then see all rows.
	stretchRows, glanceEvery, shortlist = 128, 5, 10
)

// trial is a candidate order, given as the columns after the key, with its size.
type trial struct {
	columns []int
	size    float64
	// penalty is the share of the size that the columns must save together, to be worth sorting by.
	penalty float64
	// fingerprint is equal for orders that arrange the sample alike.
	fingerprint uint64
}

// penalised returns the size with the penalty added.
func (t trial) penalised() float64 { return t.size * (1 + t.penalty) }

func byPenalisedSize(a, b trial) int {
	return cmp.Or(cmp.Compare(a.penalised(), b.penalised()), len(a.columns)-len(b.columns))
}

// search ranks orders by the model.
type search struct {
	threads  int
	profiles []*profile
	// leading holds the partition columns and the key.
	leading []*profile
	// open holds the columns that the leading ones do not determine.
	open    []*profile
	models  []*columnModel
	scratch []searchScratch
	// trials has the orders that were estimated on all rows, and tried names all orders so far.
	trials []trial
	tried  map[string]bool
}

type searchScratch struct {
	sorter rankSorter
	values []int64
	glance []int32
}

func newSearch(profiles []*profile, f fixed, threads int) *search {
	s := &search{threads: threads, profiles: profiles, tried: map[string]bool{}}
	s.leading = pick(profiles, slices.Concat(f.partitions, f.order[:1]))
	ties := s.ties(nil)
	for _, p := range flat(profiles, f) {
		if !fixedIn(ties, p) {
			s.open, s.models = append(s.open, p), append(s.models, newColumnModel(p))
		}
	}
	slices.SortStableFunc(s.models, func(a, b *columnModel) int { return cmp.Compare(b.valueBits, a.valueBits) })
	s.models = s.models[:min(len(s.models), maxModelled)]
	s.scratch = make([]searchScratch, workers(threads))
	return s
}

// fixedIn reports whether every pair of tied rows agrees on a column.
func fixedIn(ties []repeat, p *profile) bool {
	return !slices.ContainsFunc(ties, func(r repeat) bool { return p.ranks[r.row] != p.ranks[r.earlier] })
}

// ties returns the neighbours that an order leaves in arrival order.
func (s *search) ties(columns []int) []repeat {
	return neighbouringTies(slices.Concat(s.leading, pick(s.profiles, columns))...)
}

// run returns every order that it tried, best first.
//
// A greedy search would fail, since a column that makes groups, such as a session,
// pays only once another orders the rows within them. So each column is tried in
// front of the best single ones, and the best orders then grow at any position.
func (s *search) run(ctx context.Context) ([]trial, error) {
	singles := [][]int{{}}
	for _, p := range s.open {
		singles = append(singles, []int{p.index})
	}
	ranked, err := s.try(ctx, singles, maxCandidates+1)
	if err != nil {
		return nil, err
	}
	var candidates []int
	for _, t := range ranked {
		if len(t.columns) == 1 && len(candidates) < maxCandidates {
			candidates = append(candidates, t.columns[0])
		}
	}
	for round := 0; round < maxChosen; round++ {
		var orders [][]int
		for _, t := range distinct(ranked, max(3-round, 1)) {
			orders = append(orders, s.neighbours(t.columns, candidates)...)
		}
		best := ranked[0]
		if ranked, err = s.try(ctx, orders, shortlist); err != nil {
			return nil, err
		}
		if slices.Equal(ranked[0].columns, best.columns) {
			break
		}
	}
	return ranked, nil
}

// distinct returns the first n trials that arrange the sample in different ways.
func distinct(ranked []trial, n int) []trial {
	var found []trial
	for _, t := range ranked {
		if len(found) < n && !slices.ContainsFunc(found, func(f trial) bool { return f.fingerprint == t.fingerprint }) {
			found = append(found, t)
		}
	}
	return found
}

// neighbours returns the orders that one insertion, removal or swap makes. It
// inserts no column where those before it already fix it.
func (s *search) neighbours(columns, candidates []int) [][]int {
	var orders [][]int
	for at := range len(columns) + 1 {
		ties := s.ties(columns[:at])
		for _, c := range candidates {
			if len(columns) < maxChosen && !slices.Contains(columns, c) && !fixedIn(ties, s.profiles[c]) {
				orders = append(orders, slices.Insert(slices.Clone(columns), at, c))
			}
		}
		if at < len(columns) {
			orders = append(orders, slices.Delete(slices.Clone(columns), at, at+1))
		}
		if at+1 < len(columns) {
			swapped := slices.Clone(columns)
			swapped[at], swapped[at+1] = swapped[at+1], swapped[at]
			orders = append(orders, swapped)
		}
	}
	return orders
}

// try estimates the best few of the orders that are new, and returns all so far, best first.
func (s *search) try(ctx context.Context, orders [][]int, few int) ([]trial, error) {
	var fresh []trial
	for _, columns := range orders {
		if name := fmt.Sprint(columns); !s.tried[name] {
			s.tried[name], fresh = true, append(fresh, trial{columns: columns})
		}
	}
	if len(fresh) > few && len(s.leading[0].ranks) > 4*glanceEvery*stretchRows {
		if err := s.rank(ctx, fresh, true); err != nil {
			return nil, err
		}
		fresh = distinct(fresh, few)
	}
	if err := s.rank(ctx, fresh, false); err != nil {
		return nil, err
	}
	s.trials = append(s.trials, fresh...)
	sortTrials(s.trials)
	return slices.Clone(s.trials), nil
}

// rank estimates the trials, at a glance or on all rows, and puts the best first.
func (s *search) rank(ctx context.Context, trials []trial, glance bool) error {
	err := parallel(ctx, s.threads, len(trials), func(worker, i int) error {
		trials[i] = s.estimate(trials[i].columns, glance, &s.scratch[worker])
		return nil
	})
	sortTrials(trials)
	return err
}

func sortTrials(trials []trial) {
	slices.SortFunc(trials, func(a, b trial) int { return cmp.Or(byPenalisedSize(a, b), slices.Compare(a.columns, b.columns)) })
}

func (s *search) estimate(columns []int, glance bool, scratch *searchScratch) trial {
	t := trial{columns: columns}
	order := scratch.sorter.sort(slices.Concat(s.leading, pick(s.profiles, columns)))
	scratch.values = slices.Grow(scratch.values[:0], len(order))
	for _, row := range order {
		t.fingerprint = t.fingerprint*1099511628211 + uint64(row)
	}
	for _, p := range pick(s.profiles, t.columns) {
		if t.penalty += leastGain; p.vector.Type.Layout() == column.LayoutBytes && p.distinct() > byteValues {
			t.penalty += leastGain
		}
	}
	if glance {
		scratch.glance = scratch.glance[:0]
		for period := range slices.Chunk(order, glanceEvery*stretchRows) {
			scratch.glance = append(scratch.glance, period[:min(stretchRows, len(period))]...)
		}
		order = scratch.glance
	}
	for _, m := range s.models {
		t.size += m.bits(order, scratch.values) / 8
	}
	return t
}

// tieBreaker returns the column that best keeps an order's ties as they arrived,
// or -1. Adding it changes nothing now, but keeps the size when the table later
// gets the same kind of rows in another order.
func (s *search) tieBreaker(columns []int) int {
	ties := s.ties(columns)
	best, most := -1, max(len(ties)/2, len(s.leading[0].ranks)/10, leastSurprise)
	for _, p := range s.open {
		rising := 0
		for _, r := range ties {
			if p.ranks[r.row] < p.ranks[r.earlier] {
				rising = 0
				break
			}
			if p.ranks[r.row] > p.ranks[r.earlier] {
				rising++
			}
		}
		if rising > most {
			best, most = p.index, rising
		}
	}
	return best
}
