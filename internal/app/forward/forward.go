// Package forward ships a spool's files to a collector, and deletes what it has acknowledged.
package forward

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"sync/atomic"
	"time"

	"github.com/orcsmith/orcsmith/internal/base/disk"
	"github.com/orcsmith/orcsmith/internal/base/eventfile"
	"github.com/orcsmith/orcsmith/internal/base/fault"
)

// DefaultTimeout is over the collector's own, so that it gets to say what took so long.
const DefaultTimeout = 90 * time.Second

const (
	lockName      = "forward.lock"
	refusedFolder = "refused"

	pollEvery               = 100 * time.Millisecond
	leastWait, longestWait  = 100 * time.Millisecond, 5 * time.Second
	repeatWarningsEvery     = time.Minute
	saveOffsetsEvery        = time.Second
	maxTopicsShippingAtOnce = 16
)

// Options configure a run.
type Options struct {
	// URL is the collector's.
	URL string
	// Token, if set, is called for each request, so that a renewed token is used at once.
	Token func() (string, error)
	TLS   *tls.Config
	// Timeout limits one request.
	Timeout time.Duration
	// UntilEnd stops the run once what was in the folder at its start is shipped or refused.
	UntilEnd bool
	Log      *slog.Logger
}

// Report counts the events that the collector acknowledged, and their bytes.
type Report struct{ Events, Bytes int64 }

// topic is shipped apart from the others, so that its trouble does not hold them up.
type topic struct {
	name     string
	shipping bool
	// wait is the pause after the last failure, or 0.
	wait            time.Duration
	retryAt, warned time.Time
	// outcome is that of the last turn.
	outcome error
}

type forwarder struct {
	Options
	dir     string
	client  *client
	offsets *offsets

	events, bytes atomic.Int64
	setAside      atomic.Bool

	// The rest belongs to the goroutine of Run.
	topics map[string]*topic
	// topicOf and unreadable are by a file's name.
	topicOf    map[string]string
	unreadable map[string]error
	// remaining holds, with UntilEnd, the files that still have to be shipped.
	remaining map[string]bool
	shipping  int
	turnEnded chan *topic
}

// Run ships a folder until the context ends, which is an error only with UntilEnd.
func Run(ctx context.Context, dir string, options Options) (Report, error) {
	options.Timeout, options.Log = cmp.Or(options.Timeout, DefaultTimeout), cmp.Or(options.Log, slog.New(slog.DiscardHandler))
	client, err := newClient(options)
	if err != nil {
		return Report{}, err
	}
	defer client.http.CloseIdleConnections()
	lock, err := lockFolder(dir)
	if err != nil {
		return Report{}, err
	}
	defer lock.Close()
	f := &forwarder{
		Options: options, dir: dir, client: client, offsets: loadOffsets(dir, options.Log),
		topics: map[string]*topic{}, topicOf: map[string]string{}, unreadable: map[string]error{}, turnEnded: make(chan *topic),
	}
	f.warnOfStrangers()
	err = f.run(ctx)
	return Report{f.events.Load(), f.bytes.Load()}, err
}

func lockFolder(dir string) (*os.File, error) {
	if info, err := os.Stat(dir); errors.Is(err, fs.ErrNotExist) || err == nil && !info.IsDir() {
		return nil, fault.Usage("%s is not a folder: name the one that the producer gives to spool.Open, or make it first", dir)
	}
	lock, err := os.OpenFile(filepath.Join(dir, lockName), os.O_RDWR|os.O_CREATE, 0o666)
	if err != nil {
		return nil, err
	}
	if locked, err := disk.TryLock(lock); !locked {
		lock.Close()
		return nil, cmp.Or(err, fault.Conflict("another forward is shipping %s: stop it first, as a folder needs only one", dir))
	}
	return lock, nil
}

// warnOfStrangers tells whoever has put a file of JSON Lines there that it will not be shipped.
func (f *forwarder) warnOfStrangers() {
	entries, _ := os.ReadDir(f.dir) // The first poll reports a failure.
	for _, entry := range entries {
		name := entry.Name()
		if !entry.IsDir() && filepath.Ext(name) != eventfile.Suffix && name[0] != '.' && name != lockName && name != OffsetsName {
			f.Log.Warn("only files that package spool wrote are shipped: post others to collect", "file", filepath.Join(f.dir, name))
			return
		}
	}
}

func (f *forwarder) run(ctx context.Context) error {
	ctx, stop := context.WithCancel(ctx)
	defer func() {
		for stop(); f.shipping > 0; f.shipping-- {
			<-f.turnEnded
		}
		f.offsets.save()
	}()
	poll, save := time.NewTimer(0), time.NewTicker(saveOffsetsEvery)
	for f.remaining == nil || len(f.remaining) > 0 || f.shipping > 0 {
		select {
		case <-ctx.Done():
			if f.UntilEnd {
				return ctx.Err()
			}
			return nil
		case <-save.C:
			f.offsets.save()
		case t := <-f.turnEnded:
			if f.shipping, t.shipping = f.shipping-1, false; ctx.Err() == nil {
				f.judge(t)
			}
		case <-poll.C:
			if err := f.startTurns(ctx); err != nil {
				return err
			}
			poll.Reset(pollEvery)
		}
	}
	return f.failures()
}

// startTurns starts to ship each topic that has files, and is neither shipping nor waiting.
func (f *forwarder) startTurns(ctx context.Context) error {
	files, err := f.filesByTopic()
	if err != nil {
		return err
	}
	// The order of a map gives each topic its chance.
	for name, names := range files {
		t := cmp.Or(f.topics[name], &topic{name: name})
		f.topics[name] = t
		if t.shipping || time.Now().Before(t.retryAt) || f.shipping == maxTopicsShippingAtOnce {
			continue
		}
		f.shipping, t.shipping = f.shipping+1, true
		go func() {
			t.outcome = f.shipFiles(ctx, names)
			f.turnEnded <- t
		}()
	}
	return nil
}

func (f *forwarder) filesByTopic() (map[string][]string, error) {
	files, err := eventfile.List(f.dir)
	if err != nil {
		return nil, err
	}
	byTopic, topicOf, present := map[string][]string{}, map[string]string{}, map[string]bool{}
	for _, file := range files {
		name := file.Name()
		if present[name] = true; f.remaining != nil && !f.remaining[name] {
			continue
		}
		if topicOf[name] = f.topicOf[name]; topicOf[name] == "" {
			topicOf[name] = f.readTopic(name)
		}
		if topic := topicOf[name]; topic != "" {
			byTopic[topic] = append(byTopic[topic], name)
		}
	}
	f.offsets.keepOnly(present)
	if f.topicOf = topicOf; f.UntilEnd {
		f.remaining = map[string]bool{}
		for name, topic := range topicOf {
			if topic != "" {
				f.remaining[name] = true
			}
		}
	}
	return byTopic, nil
}

// readTopic returns a new file's topic, or deals with a file that has none.
func (f *forwarder) readTopic(name string) string {
	path := filepath.Join(f.dir, name)
	r, err := eventfile.Open(path)
	switch {
	case errors.Is(err, eventfile.ErrBadHeader):
		err = f.setFileAside(path, err)
	case err == nil && r.Topic == "" && r.Finished:
		err = r.Remove()
	case err == nil:
		r.Close()
		delete(f.unreadable, name)
		return r.Topic
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) && f.unreadable[name] == nil {
		f.unreadable[name] = fmt.Errorf("%s is not shipped: %w", path, err)
		f.Log.Error("a file is not shipped, and stays where it is", "file", path, "error", err)
	}
	return ""
}

// judge decides, after a topic's turn, when it gets the next.
func (f *forwarder) judge(t *topic) {
	_, passing := errors.AsType[outage](t.outcome)
	if f.UntilEnd && !passing {
		maps.DeleteFunc(f.remaining, func(name string, _ bool) bool { return f.topicOf[name] == t.name })
	}
	if t.outcome == nil {
		if t.wait > 0 {
			f.Log.Info("shipping again", "topic", t.name)
		}
		t.wait, t.warned = 0, time.Time{}
		return
	}
	t.wait = min(max(2*t.wait, leastWait), longestWait)
	// Chance keeps many machines from coming back at the same moment.
	t.retryAt = time.Now().Add(t.wait/2 + rand.N(t.wait/2))
	if time.Since(t.warned) < repeatWarningsEvery {
		return
	}
	if t.warned = time.Now(); passing {
		f.Log.Warn("the collector is not taking events: they stay in the spool, and are tried again", "topic", t.name, "error", t.outcome)
	} else if !f.UntilEnd {
		f.Log.Error("events are held in the spool until this is mended", "topic", t.name, "error", t.outcome)
	}
}

// failures returns all that kept a run from shipping every event.
func (f *forwarder) failures() error {
	var all []error
	for _, name := range slices.Sorted(maps.Keys(f.topics)) {
		if err := f.topics[name].outcome; err != nil {
			all = append(all, fmt.Errorf("the events for %s stay in the spool: %w", name, err))
		}
	}
	for _, name := range slices.Sorted(maps.Keys(f.unreadable)) {
		all = append(all, f.unreadable[name])
	}
	if f.setAside.Load() {
		all = append(all, fault.Data("what is damaged or too large was set aside in %s: see the errors above", filepath.Join(f.dir, refusedFolder)))
	}
	return errors.Join(all...)
}
