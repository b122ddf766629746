package bench

import (
	"cmp"
	"fmt"
	"math"
)

// goal bounds a figure from below or from above.
type goal struct {
	fromBelow bool
	bound     float64
}

func atLeast(bound float64) goal { return goal{true, bound} }
func atMost(bound float64) goal  { return goal{false, bound} }

func (g goal) String() string {
	if g.fromBelow {
		return fmt.Sprint("at least ", g.bound)
	}
	return fmt.Sprint("at most ", g.bound)
}

// verdict gives the figure and whether it meets the goal. NaN stands for what was not measured.
func (g goal) verdict(value float64) string {
	if math.IsNaN(value) {
		return "not measured"
	}
	return cmp.Or(figure(value), "0") + g.outcome(value)
}

// judge gives the goal and the verdict.
func (g goal) judge(value float64) string { return g.String() + ": " + g.verdict(value) }

// outcome is what follows the figure in a verdict.
func (g goal) outcome(value float64) string {
	if g.fromBelow && value >= g.bound || !g.fromBelow && value <= g.bound {
		return ", met"
	}
	return ", **missed**"
}

// ratio is NaN if either figure was not measured.
func ratio(a, b float64) float64 {
	if a == 0 || b == 0 {
		return math.NaN()
	}
	return a / b
}
