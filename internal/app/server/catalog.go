package server

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/orcsmith/orcsmith/internal/app/accesslog"
	"github.com/orcsmith/orcsmith/internal/app/httpd"
	"github.com/orcsmith/orcsmith/internal/app/locate"
	"github.com/orcsmith/orcsmith/internal/app/users"
	"github.com/orcsmith/orcsmith/internal/base/fault"
	"github.com/orcsmith/orcsmith/internal/base/wait"
	"github.com/orcsmith/orcsmith/internal/meta/snapshot"
	"github.com/orcsmith/orcsmith/storage"
	"github.com/orcsmith/orcsmith/table"
)

// parallelOpens is how many tables of a folder are opened at once.
const parallelOpens = 16

var tableName = regexp.MustCompile(`^[A-Za-z0-9_][A-Za-z0-9_.-]*$`)

// table returns the table of that name, or nil.
func (s *Server) table(name string) *served {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.tables[name]
}

// all returns the tables, in order of name.
func (s *Server) all() []*served {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return slices.SortedFunc(maps.Values(s.tables), func(a, b *served) int { return strings.Compare(a.name, b.name) })
}

// Len returns the number of tables.
func (s *Server) Len() int { return len(s.all()) }

// add opens a table, and follows its snapshots until the server is closed.
func (s *Server) add(ctx context.Context, t *served) (err error) {
	if !tableName.MatchString(t.name) {
		return fault.Usage("the table name %q is part of a URL: use letters, digits, _, . and -", t.name)
	}
	warn := func(message string) { t.log.Warn(message) }
	// A cache's bookkeeping is sized when it is made, so its share has to be about right.
	const typicalTables = 8
	share := s.options.CacheBytes
	if len(s.options.Folders) > 0 {
		share = max(1, share/typicalTables)
	}
	if t.Table, err = table.Open(ctx, t.store, table.Options{CacheBytes: share, CacheDir: s.options.CacheDir, Warn: warn}); err != nil {
		return fmt.Errorf("table %s: %w", t.name, locate.SuggestIndex(err, t.store))
	}
	s.change(func() { s.tables[t.name] = t })
	s.followers.Go(func() { s.follow(t) })
	return nil
}

// change edits the set of tables, and shares the cache's budget out again.
func (s *Server) change(edit func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	edit()
	for _, t := range s.tables {
		t.index().Resize(max(1, s.options.CacheBytes/int64(len(s.tables))))
	}
}

// follow keeps a table at its newest snapshot. After a failure the last one goes on serving.
func (s *Server) follow(t *served) {
	defer t.Close()
	for wait.For(s.life, s.options.Refresh) == nil {
		if err := t.refresh(s.life); t.discovered && errors.Is(err, table.ErrNoTable) {
			t.log.Info("table has gone")
			s.change(func() { delete(s.tables, t.name) })
			return
		}
	}
}

// granted returns a user's tables, in order of name.
func (s *Server) granted(user *users.User) []*served {
	return slices.DeleteFunc(s.all(), func(t *served) bool { return !user.MayRead(t.name) })
}

// find is the one way from a name in a request to a table. That may be a new one, or one whose name
// an engine has put in another case. A table that is not granted is treated just as if it were not there.
func (s *Server) find(ctx context.Context, e *exchange, name string) (*served, error) {
	t := s.table(name)
	if t == nil || !e.user.MayRead(name) {
		var err error
		if t, err = s.search(ctx, e.user, name); err != nil {
			e.entry.Tables = append(e.entry.Tables, &accesslog.Table{Name: name})
			return nil, err
		}
	}
	e.use(t)
	return t, nil
}

func (s *Server) search(ctx context.Context, user *users.User, name string) (*served, error) {
	if user.MayMean(name) {
		if err := s.discover(ctx, name); err != nil {
			return nil, err
		}
	}
	if t := s.table(name); t != nil && user.MayRead(name) {
		return t, nil
	}
	alike := slices.DeleteFunc(s.granted(user), func(t *served) bool { return !strings.EqualFold(t.name, name) })
	if len(alike) != 1 {
		return nil, httpd.Refuse(http.StatusNotFound, "no table is named %q: GET /v1/tables lists them", name)
	}
	return alike[0], nil
}

// openFolders adds the tables that are in the folders at the start, and refuses a folder that is a table itself.
func (s *Server) openFolders(ctx context.Context) error {
	for _, folder := range s.options.Folders {
		if _, err := snapshot.Latest(ctx, s.background.Watch("", folder)); err == nil {
			return fault.Usage("%q needs a name for its routes: write NAME=%s", folder.Location(), folder.Location())
		}
	}
	return s.discover(ctx)
}

// discover adds the new tables of the server's folders. Listing costs, so within one refresh
// interval of the last time it looks only for the wanted names.
func (s *Server) discover(ctx context.Context, wanted ...string) error {
	// All users gain by it, and it opens tables that this one may not be granted.
	ctx = s.background.Attach(ctx)
	s.discovering.Lock()
	defer s.discovering.Unlock()
	list := time.Since(s.discovered) >= s.options.Refresh
	var unreadable []string
	for _, folder := range s.options.Folders {
		names := slices.DeleteFunc(slices.Clone(wanted), func(name string) bool { return !tableName.MatchString(name) })
		if list {
			var err error
			if names, err = locate.Subfolders(ctx, s.background.Watch("", folder)); err != nil {
				return fmt.Errorf("list the tables in %s: %w", folder.Location(), err)
			}
		}
		failed, err := s.addFrom(ctx, folder, names)
		if err != nil {
			return err
		}
		unreadable = append(unreadable, failed...)
	}
	if list {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.discovered, s.unreadable = time.Now(), unreadable
	}
	return nil
}

// unserved returns the names that have no table, because their folder cannot be read.
func (s *Server) unserved() []string {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return slices.DeleteFunc(slices.Clone(s.unreadable), func(name string) bool { return s.tables[name] != nil })
}

// addFrom adds those of some subfolders that are tables, and returns the ones that it cannot read.
// As Hive does, it leaves out names that start with "." or "_".
func (s *Server) addFrom(ctx context.Context, folder storage.Store, names []string) (unreadable []string, _ error) {
	var opens errgroup.Group
	opens.SetLimit(parallelOpens)
	failed := make([]string, len(names))
	for i, name := range names {
		location := storage.Locate(folder, name)
		switch known := s.table(name); {
		case strings.IndexAny(name, "._") == 0:
		case known == nil:
			opens.Go(func() error {
				store, err := storage.Open(ctx, location, s.options.Storage)
				if err == nil {
					err = s.add(ctx, s.newServed(name, store, true))
				}
				if err != nil && ctx.Err() == nil && !errors.Is(err, table.ErrNoTable) {
					s.passOver(location, err)
					failed[i] = name
				}
				return ctx.Err()
			})
		case known.store.Location() != location:
			s.passOver(location, fmt.Errorf("%s has that name: serve this one as NAME=%s", known.store.Location(), location))
		}
	}
	err := opens.Wait()
	// A folder whose name is not allowed was never opened, and may be no table.
	return slices.DeleteFunc(failed, func(name string) bool { return !tableName.MatchString(name) }), err
}

// passOver logs, once, why a folder is not served. One bad table must not stop the others.
func (s *Server) passOver(location string, reason error) {
	if last, _ := s.passedOver.Swap(location, reason.Error()); last != reason.Error() {
		s.options.Log.Warn("not serving a folder", "folder", location, "error", reason)
	}
}
