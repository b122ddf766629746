package orcstream

const maxTrialInterval = 127

// Schedule spaces out trials: the longer a choice keeps winning, the less often
// it is questioned. The zero value is due at once.
type Schedule struct{ wait, interval int }

// Due reports whether to hold a trial now. Call it once for each opportunity.
func (s *Schedule) Due() bool {
	if s.wait > 0 {
		s.wait--
		return false
	}
	return true
}

// Tried records a trial, and whether it overturned the choice.
func (s *Schedule) Tried(overturned bool) {
	if overturned {
		s.interval = max(s.interval/2, 3)
	} else {
		s.interval = min(s.interval*4+3, maxTrialInterval)
	}
	s.wait = s.interval
}
