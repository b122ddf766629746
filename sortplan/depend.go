package sortplan

import (
	"cmp"
	"math"
	"slices"
)

const (
	// An approximate dependency must cover this share of the way from chance agreement to full agreement.
	// The second figure is for one on two columns.
	leastStrength, leastPairStrength = 0.9, 0.98
	// leastSurprise is how unlikely, in bits, the agreement must be by chance.
	leastSurprise = 24
	// Two-column determinants are sought among this many columns.
	maxPairColumns = 24
	// leastPairRepeats is the share of rows that must repeat such a pair's values.
	leastPairRepeats = 0.05
)

// repeat is a row, and an earlier one with the same values in some columns.
type repeat struct{ row, earlier int32 }

// repeats returns the evidence on what the columns determine. It pairs each row
// with the one halfway back through its group, as neighbours often agree for
// reasons of their own.
func repeats(by ...*profile) []repeat {
	return pairUp(by, func(position int) int { return position / 2 })
}

// neighbouringTies pairs each row with the one before it in its group.
func neighbouringTies(by ...*profile) []repeat {
	return pairUp(by, func(position int) int { return position - 1 })
}

func pairUp(by []*profile, partner func(position int) int) []repeat {
	order := new(rankSorter).sort(by)
	found := make([]repeat, 0, len(order)-by[0].distinct())
	start := 0
	for i := 1; i < len(order); i++ {
		for _, p := range by {
			if p.ranks[order[i]] != p.ranks[order[i-1]] {
				start = i
			}
		}
		if start < i {
			found = append(found, repeat{order[i], order[start+partner(i-start)]})
		}
	}
	return found
}

// agreement returns the share of repeats that agree on a column, or 0 as soon as
// it is clearly too low for a dependency.
func agreement(evidence []repeat, to *profile) float64 {
	// A prime stride visits every pair, and those of many groups early on.
	const stride = 1<<31 - 1
	tolerated := (1 - leastStrength) * (1 - to.chance)
	misses, at, step := 0, 0, stride%max(len(evidence), 1)
	for seen := range evidence {
		if at += step; at >= len(evidence) {
			at -= len(evidence)
		}
		if r := evidence[at]; to.ranks[r.row] == to.ranks[r.earlier] {
			continue
		}
		if misses++; float64(misses) > 8+4*tolerated*float64(seen) {
			return 0
		}
	}
	if float64(misses) > tolerated*float64(len(evidence)) {
		return 0
	}
	return 1 - float64(misses)/float64(max(len(evidence), 1))
}

// strength is agreement, or 0 if chance could explain it.
func strength(evidence []repeat, to *profile) float64 {
	if float64(len(evidence))*-math.Log2(to.chance) < leastSurprise {
		return 0
	}
	return agreement(evidence, to)
}

// dependencyRows are the rows on which dependencies are tested.
type dependencyRows struct {
	// sample has whole keys, and so shows what they fix. But it has few keys, so a
	// value that many keys share may seem to belong to one. The head of the input,
	// which has many, refutes that.
	sample, head []*profile
}

// fixes returns how strongly the from columns determine each target, keyed by column.
func (w dependencyRows) fixes(from []int, targets []*profile) map[int]float64 {
	evidence := repeats(pick(w.sample, from)...)
	// Two columns that together hardly ever repeat fix anything, and explain nothing.
	if len(from) > 1 && float64(len(evidence)) < leastPairRepeats*float64(len(w.sample[from[0]].ranks)) {
		return nil
	}
	var inHead []repeat
	found := map[int]float64{}
	for _, to := range targets {
		share := strength(evidence, to)
		if share == 0 || slices.Contains(from, to.index) {
			continue
		}
		if inHead == nil {
			inHead = repeats(pick(w.head, from)...)
		}
		if share = min(share, agreement(inHead, w.head[to.index])); share > 0 {
			found[to.index] = share
		}
	}
	return found
}

func pick(profiles []*profile, columns []int) []*profile {
	picked := make([]*profile, len(columns))
	for i, c := range columns {
		picked[i] = profiles[c]
	}
	return picked
}

// dependencies returns the nearest determinant of each column that has one. Where columns determine
// one another, the first in the sort order, or else in the schema, stands for them.
func (w dependencyRows) dependencies(f fixed, order []int, names []string) []Dependency {
	columns := richest(flat(w.sample, f))
	standing := func(p *profile) int {
		if at := slices.Index(order, p.index); at >= 0 {
			return at - len(order)
		}
		return p.index
	}
	slices.SortFunc(columns, func(a, b *profile) int { return standing(a) - standing(b) })
	fixes := map[int]map[int]float64{}
	for _, p := range columns {
		fixes[p.index] = w.fixes([]int{p.index}, columns)
	}

	var found []Dependency
	var leaders, orphans []*profile
	for _, p := range columns {
		twin := slices.IndexFunc(leaders, func(l *profile) bool { return fixes[l.index][p.index] > 0 && fixes[p.index][l.index] > 0 })
		if twin < 0 {
			leaders = append(leaders, p)
		} else {
			leader := leaders[twin].index
			found = append(found, Dependency{[]string{names[leader]}, names[p.index], fixes[leader][p.index]})
		}
	}
	// The determinant with the least entropy is the nearest. It must have more than the column itself,
	// which rules out cycles.
	slices.SortStableFunc(leaders, func(a, b *profile) int { return cmp.Compare(a.entropy, b.entropy) })
	for i, p := range leaders {
		var nearest *profile
		for _, l := range leaders[i+1:] {
			if share := fixes[l.index][p.index]; share > 0 && (nearest == nil || share == 1 && fixes[nearest.index][p.index] < 1) {
				nearest = l
			}
		}
		if nearest == nil {
			orphans = append(orphans, p)
		} else {
			found = append(found, Dependency{[]string{names[nearest.index]}, names[p.index], fixes[nearest.index][p.index]})
		}
	}
	found = append(found, w.pairDependencies(leaders, orphans, fixes, names)...)
	slices.SortStableFunc(found, func(a, b Dependency) int { return slices.Index(names, a.To) - slices.Index(names, b.To) })
	return found
}

// pairDependencies seeks two columns that fix a column which no single one does.
func (w dependencyRows) pairDependencies(leaders, orphans []*profile, fixes map[int]map[int]float64, names []string) []Dependency {
	var found []Dependency
	leaders = leaders[max(len(leaders)-maxPairColumns, 0):]
	for j, b := range leaders {
		for _, a := range leaders[:j] {
			if len(orphans) == 0 || fixes[b.index][a.index] > 0 {
				continue
			}
			from := []int{min(a.index, b.index), max(a.index, b.index)}
			shares := w.fixes(from, orphans)
			orphans = slices.DeleteFunc(orphans, func(to *profile) bool {
				// So many pairs are tried that only a nearly exact fit counts. And a column
				// that fixes one of the pair is that pair's cause, not its effect.
				if 1-shares[to.index] > (1-leastPairStrength)*(1-to.chance) || fixes[to.index][a.index] > 0 || fixes[to.index][b.index] > 0 {
					return false
				}
				found = append(found, Dependency{[]string{names[from[0]], names[from[1]]}, names[to.index], shares[to.index]})
				return true
			})
		}
	}
	return found
}
