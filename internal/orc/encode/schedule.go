package encode

const maxTrialInterval, maxThoroughInterval = 127, 15

// schedule spaces out trials: the longer a choice keeps winning, the less often it is
// tried again. The zero value is due at once.
type schedule struct{ wait, interval int }

// drifts counts the times that data was unlike that of the last trial.
type drifts int

// add reports whether to run a trial. Only the 1st, 2nd, 4th, 8th and so on start one, so
// data that keeps changing costs few.
func (d *drifts) add() bool {
	*d++
	return *d&(*d-1) == 0
}

// due reports whether to run a trial now. Call it once for each opportunity.
func (s *schedule) due() bool {
	if s.wait > 0 {
		s.wait--
		return false
	}
	return true
}

// tried records a trial, and whether it overturned the choice.
func (s *schedule) tried(overturned bool) {
	if overturned {
		s.interval = max(s.interval/2, 3)
	} else {
		s.interval = min(s.interval*4+3, maxTrialInterval)
	}
	s.wait = s.interval
}
