package stream

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/orcsmith/orcsmith/internal/expr/syntax"
	"github.com/orcsmith/orcsmith/internal/meta/commit"
	"github.com/orcsmith/orcsmith/internal/meta/snapshot"
	"github.com/orcsmith/orcsmith/internal/write/edit"
	"github.com/orcsmith/orcsmith/storage"
)

const (
	// compactAfter commits, it is worth asking whether a table's files can be merged.
	compactAfter = 4
	// A table that gets no commits is looked at every lookEvery.
	lookEvery = time.Minute
	// A vacuum lists the table, so it runs only a few times in the period that it keeps.
	vacuumsPerKeep = 4
	longestRespite = time.Hour
)

// upkeep compacts and vacuums the tables that a stream writes, beside its commits.
type upkeep struct {
	*stream
	options edit.Options
	wake    chan struct{}
	cancel  context.CancelFunc
	ending  atomic.Bool
	ended   chan struct{}

	// writing is held by a commit, and by the compaction of a table with a record key. Those
	// two change the same files, and each would make the other start again.
	writing sync.Mutex

	mu     sync.Mutex
	tables map[string]*kept
}

// kept is a table in upkeep's care.
type kept struct {
	store storage.Store
	// commits have landed since it was last compacted.
	commits             atomic.Int64
	tiers               edit.Tiers
	compacted, vacuumed time.Time
}

func startUpkeep(ctx context.Context, s *stream, memory int64) *upkeep {
	u := &upkeep{stream: s, wake: make(chan struct{}, 1), ended: make(chan struct{}), tables: make(map[string]*kept)}
	budget := s.Settings.Budget
	// The other cores are left to the commits.
	budget.Memory, budget.Threads = memory, max(budget.WithDefaults().Threads/2, 1)
	u.options = edit.Options{Budget: budget.WithDefaults(), Warn: s.Events.Warn}
	ctx, u.cancel = context.WithCancel(ctx)
	go u.run(ctx)
	return u
}

// note tells of a commit.
func (u *upkeep) note(store storage.Store) {
	if u.Keep == 0 {
		return
	}
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.tables[store.Location()] == nil {
		u.tables[store.Location()] = &kept{store: store, compacted: time.Now(), vacuumed: time.Now()}
	}
	u.tables[store.Location()].commits.Add(1)
	signal(u.wake)
}

// finish stops the upkeep, after a last round if the stream has ended well.
func (u *upkeep) finish(well bool) {
	defer u.cancel()
	if u.ending.Store(true); !well {
		u.cancel()
	}
	signal(u.wake)
	<-u.ended
}

func (u *upkeep) run(ctx context.Context) {
	defer close(u.ended)
	for last := false; !last && ctx.Err() == nil; {
		select {
		case <-u.wake:
		case <-time.After(lookEvery):
		case <-ctx.Done():
			return
		}
		last = u.ending.Load()
		u.mu.Lock()
		tables := slices.Collect(maps.Values(u.tables))
		u.mu.Unlock()
		for _, t := range tables {
			// Where another writer got there first, the next round does what is left.
			if err := u.tend(ctx, t, last); err != nil && !errors.Is(err, commit.ErrOvertaken) && ctx.Err() == nil {
				u.OnFailure()
				u.warnf("the upkeep of %s has failed, and the stream goes on: %v", t.store.Location(), err)
			}
		}
	}
}

func (u *upkeep) tend(ctx context.Context, t *kept, last bool) (err error) {
	if last || t.commits.Load() >= compactAfter || time.Since(t.compacted) >= lookEvery {
		t.commits.Store(0)
		err = u.compact(ctx, t)
		t.compacted = time.Now()
	}
	if last || time.Since(t.vacuumed) >= min(u.Keep/vacuumsPerKeep, longestRespite) {
		err = errors.Join(err, u.Vacuum(ctx, t.store))
		t.vacuumed = time.Now()
	}
	return err
}

func (u *upkeep) compact(ctx context.Context, t *kept) error {
	base, err := snapshot.Latest(ctx, t.store)
	if err == nil && len(base.Definition.RecordKey) > 0 {
		u.writing.Lock()
		defer u.writing.Unlock()
		base, err = snapshot.Newer(ctx, t.store, base)
	}
	if err != nil || len(base.Definition.Columns) == 0 {
		return err
	}
	options := u.options
	options.Tiers = &t.tiers
	_, err = edit.Compact(ctx, t.store, base, syntax.Expr{}, options, func(edit.Compaction) {})
	return commit.Explain(ctx, t.store, base, err)
}
