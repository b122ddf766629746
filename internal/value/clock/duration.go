package clock

import (
	"strconv"
	"strings"
	"time"
)

// ParseDuration is [time.ParseDuration] with days of 24 hours, as in 1d12h. It takes no negative duration.
func ParseDuration(text string) (time.Duration, bool) {
	const hoursPerDay = 24
	if number, rest, found := strings.Cut(text, "d"); found && strings.Trim(number, "0123456789.") == "" {
		if days, err := strconv.ParseFloat(number, 64); err == nil {
			text = strconv.FormatFloat(days*hoursPerDay, 'f', -1, 64) + "h" + rest
		}
	}
	d, err := time.ParseDuration(text)
	return d, err == nil && d >= 0
}
