package stream

import (
	"net/url"
	"path/filepath"
	"time"

	"github.com/orcsmith/orcsmith/internal/meta/ledger"
)

// mark returns what a commit of the batch records of the stream.
func (s *stream) mark(stored positions, batch []stretch) map[string]ledger.Stream {
	mark := ledger.Stream{Lag: s.progress.lagAfter(stored, batch), Args: s.args()}
	if !s.UntilEnd {
		mark.Every = s.CommitEvery
	}
	return map[string]ledger.Stream{s.Address.Topic: mark}
}

// args returns the arguments that the table does not remember, and that a stream needs to go on as this one.
// Without its registry one would quarantine every message, and without --keep it would expire snapshots.
func (o *Options) args() []string {
	args := []string{o.Address.String()}
	flag := func(name string, given bool, value ...string) {
		if given {
			args = append(append(args, name), value...)
		}
	}
	file := func(name, path string) {
		absolute, err := filepath.Abs(path)
		flag(name, path != "" && err == nil, absolute)
	}
	flag("--until-end", o.UntilEnd)
	flag("--commit-every", !o.UntilEnd, o.CommitEvery.String())
	flag("--group", o.Group != "", o.Group)
	flag("--set-aside", o.SetAside)
	flag("--no-upkeep", o.Keep == 0)
	flag("--keep", o.Keep != 0 && o.Keep != DefaultKeep, o.Keep.String())
	if registry, err := url.Parse(o.Registry); err == nil && o.Registry != "" {
		if registry.User != nil {
			registry.User = url.User(registry.User.Username())
		}
		flag("--schema-registry", true, registry.String())
	}
	flag("--kafka-tls", o.Security.TLS)
	file("--kafka-ca-file", o.Security.CAFile)
	file("--kafka-cert-file", o.Security.CertFile)
	file("--kafka-key-file", o.Security.KeyFile)
	flag("--kafka-user", o.Security.User != "", o.Security.User)
	flag("--kafka-sasl", o.Security.Mechanism != "", o.Security.Mechanism)
	return args
}

// DefaultKeep is the Keep of a command line that gives none.
const DefaultKeep = time.Hour
