// Package topicname knows which names Kafka allows for a topic.
package topicname

import (
	"github.com/orcsmith/orcsmith/internal/base/fault"
	"github.com/orcsmith/orcsmith/internal/base/lazy"
)

var allowed = lazy.Regexp(`^[a-zA-Z0-9._-]{1,249}$`)

// Check returns a usage error if Kafka would refuse the name.
func Check(name string) error {
	if !allowed().MatchString(name) || name == "." || name == ".." {
		return fault.Usage("%.300q cannot name a topic: use up to 249 ASCII letters, digits, points, hyphens and underscores", name)
	}
	return nil
}
