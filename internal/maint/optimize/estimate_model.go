package optimize

import (
	"slices"
)

// model gives the cost of rewriting any number of rows that are like a sample's.
type model struct {
	// trials are of all of the sample, of its first half, of its first quarter, and so on.
	trials    []trial
	key, fine entity
	// keys goes as far into the sample's group as is known, and fineValues to the end of the sample.
	keys, fineValues *keyGrowth
	// perRow, perKey and perFine are the bytes that one more row, distinct key or finer value adds.
	perRow, perKey, perFine float64
}

// fit charges the fields that an entity fixes to that entity alone. For the rest it compares two halves of
// the sample: half of the keys have about as many rows as the first half has, but fewer keys.
func (m *model) fit(halfOfKeys trial) {
	whole := m.trials[0]
	m.keys = whole.keys
	if len(m.trials) < 2 {
		m.perRow = whole.bytes / whole.rows
		return
	}
	free := func(t trial) float64 { return t.bytes - m.key.bytesIn(t) - m.fine.bytesIn(t) }
	// added is what each further row adds, from a half to the whole.
	added := func(half trial) (keys, bytes float64) {
		rows := max(1, whole.rows-half.rows)
		return (whole.keys.count() - half.keys.count()) / rows, (free(whole) - free(half)) / rows
	}
	keys, bytes := added(m.trials[1])
	moreKeys, moreBytes := added(halfOfKeys)
	// Where the halves hardly differ in their keys, the difference in their bytes is mostly chance.
	const chance = 0.03
	if apart := moreKeys - keys; apart > 0 {
		m.perKey = max(0, min((moreBytes-bytes)*apart/(apart*apart+chance*chance), bytes/max(keys, chance)))
	}
	m.perRow = max(0, bytes-m.perKey*keys)
	m.perKey += m.key.bytesIn(whole) / whole.keys.count()
	m.perFine = m.fine.bytesIn(whole) / m.fineValues.count()
}

// bytes returns the size of so many rows with so many distinct keys.
func (m *model) bytes(rows, keys float64) float64 {
	whole := m.trials[0]
	if rows >= whole.rows {
		return whole.bytes + m.perRow*(rows-whole.rows) + m.perKey*(keys-whole.keys.count()) + m.perFine*(m.fineValues.at(rows)-m.fineValues.count())
	}
	return m.between(rows, func(t trial) float64 { return t.bytes }) + m.perKey*(keys-whole.keys.at(rows))
}

func (m *model) seconds(rows float64) float64 {
	whole := m.trials[0]
	if rows < whole.rows {
		return m.between(rows, func(t trial) float64 { return t.seconds })
	}
	// Much of a short rewrite goes to starting it. A busy machine must not make that seem all of it.
	start := min(m.trials[min(3, len(m.trials)-1)].seconds, whole.seconds*2/3)
	return start + (whole.seconds-start)*rows/whole.rows
}

// between interpolates a measure of the trials.
func (m *model) between(rows float64, measure func(trial) float64) float64 {
	i := slices.IndexFunc(m.trials, func(t trial) bool { return t.rows <= rows })
	if i < 0 {
		return measure(m.trials[len(m.trials)-1])
	}
	low, high := m.trials[i], m.trials[i-1]
	return measure(low) + (measure(high)-measure(low))*(rows-low.rows)/(high.rows-low.rows)
}

// bytesAfter takes the sample's model to the group's rows, keys and widths.
func (g *surveyedGroup) bytesAfter() float64 {
	s, rows := g.sample, float64(g.rows)
	keys := g.keysToTrust().at(rows)
	bytes, whole := s.bytes(rows, keys), s.trials[0]
	if g.schema != s.of.schema {
		return bytes * g.bytesPerRow() / s.of.bytesPerRow()
	}
	// Of what a field has more or less than the sample's, as much stays as stayed of that.
	// A field that was all but empty tells nothing, so then the whole row's share counts.
	const nearlyEmpty = 0.05
	ofRow := whole.bytes / whole.rows / s.of.bytesPerRow()
	for field, wider := range g.widerThan(s.outlines) {
		after := whole.fields[field] / whole.rows
		if s.key.fixes[field] {
			after = whole.fields[field] / whole.keys.count() * keys / rows
		}
		stays := min(1, (after+nearlyEmpty*ofRow)/(s.outlines[0].widths[field]+nearlyEmpty))
		bytes += max(wider*stays, -after) * rows
	}
	return max(bytes, s.trials[len(s.trials)-1].bytes)
}

// keysToTrust returns the growth of the sample's keys, unless the group's own is better known or clearly differs.
func (g *surveyedGroup) keysToTrust() *keyGrowth {
	own, theirs := g.keys, g.sample.keys
	if own != nil && (own.reach() >= min(theirs.reach(), float64(g.rows)) || own.unlike(theirs)) {
		return own
	}
	return theirs
}
