package accesslog

import (
	"cmp"
	"context"
	"io"
	"maps"
	"slices"
	"sync"

	"github.com/orcsmith/orcsmith/storage"
)

type place struct{ name, location string }

// Meter adds up requests to stores. Caches are shared, so only the context of a request
// says on whose behalf it is made. The zero value is ready, and it is safe for concurrent use.
type Meter struct {
	mu     sync.Mutex
	costs  map[place]*Cost
	closed bool
}

type meterKey struct{}

// Attach makes the meter count what watched stores are asked under the returned context.
func (m *Meter) Attach(ctx context.Context) context.Context {
	return context.WithValue(ctx, meterKey{}, m)
}

// Watch returns a store whose requests go to the meter of their context. Those that
// have none, or come after it has closed, go to m.
func (m *Meter) Watch(name string, store storage.Store) storage.Store {
	return &watched{Store: store, place: place{name, store.Location()}, fallback: m}
}

// Drain moves the costs so far to an entry.
func (m *Meter) Drain(to *Entry) { m.drain(to, false) }

// Close is the last [Meter.Drain].
func (m *Meter) Close(to *Entry) { m.drain(to, true) }

func (m *Meter) drain(to *Entry, last bool) {
	m.mu.Lock()
	costs := m.costs
	m.costs, m.closed = nil, last
	m.mu.Unlock()
	for _, p := range slices.SortedFunc(maps.Keys(costs), func(a, b place) int {
		return cmp.Or(cmp.Compare(a.name, b.name), cmp.Compare(a.location, b.location))
	}) {
		to.table(p).add(*costs[p])
	}
}

func (m *Meter) count(p place, cost Cost) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.closed {
		return false
	}
	if m.costs == nil {
		m.costs = map[place]*Cost{}
	}
	if m.costs[p] == nil {
		m.costs[p] = new(Cost)
	}
	m.costs[p].add(cost)
	return true
}

type watched struct {
	storage.Store
	place    place
	fallback *Meter
}

var oneRead, oneListOrWrite = Cost{Requests: 1}, Cost{Requests: 1, ListsAndWrites: 1}

func (w *watched) count(ctx context.Context, cost Cost) {
	if m, _ := ctx.Value(meterKey{}).(*Meter); m == nil || !m.count(w.place, cost) {
		w.fallback.count(w.place, cost)
	}
}

func (w *watched) Get(ctx context.Context, name string, r storage.Range) (io.ReadCloser, storage.Info, error) {
	w.count(ctx, oneRead)
	body, info, err := w.Store.Get(ctx, name, r)
	if err != nil {
		return nil, info, err
	}
	return &watchedBody{body, ctx, w}, info, nil
}

type watchedBody struct {
	io.ReadCloser
	ctx   context.Context
	store *watched
}

func (b *watchedBody) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	if n > 0 {
		b.store.count(b.ctx, Cost{BytesRead: int64(n)})
	}
	return n, err
}

func (w *watched) Stat(ctx context.Context, name string) (storage.Info, error) {
	w.count(ctx, oneRead)
	return w.Store.Stat(ctx, name)
}

// listPage is how many names S3 and Cloud Storage give for one request.
const listPage = 1000

func (w *watched) List(ctx context.Context, prefix, after string, visit func(storage.Info) error) error {
	w.count(ctx, oneListOrWrite)
	seen := 0
	return w.Store.List(ctx, prefix, after, func(object storage.Info) error {
		if seen++; seen > 1 && seen%listPage == 1 {
			w.count(ctx, oneListOrWrite)
		}
		return visit(object)
	})
}

func (w *watched) Create(ctx context.Context, name string) (storage.Upload, error) {
	w.count(ctx, oneListOrWrite)
	return w.Store.Create(ctx, name)
}

func (w *watched) Put(ctx context.Context, name string, data []byte) error {
	w.count(ctx, oneListOrWrite)
	return w.Store.Put(ctx, name, data)
}

func (w *watched) PutIfAbsent(ctx context.Context, name string, data []byte) error {
	w.count(ctx, oneListOrWrite)
	return w.Store.PutIfAbsent(ctx, name, data)
}

// Move is a copy and a deletion.
func (w *watched) Move(ctx context.Context, from, to string) error {
	w.count(ctx, Cost{Requests: 2, ListsAndWrites: 2})
	return w.Store.Move(ctx, from, to)
}

func (w *watched) Delete(ctx context.Context, name string) error {
	w.count(ctx, oneListOrWrite)
	return w.Store.Delete(ctx, name)
}

func (w *watched) Sweep(ctx context.Context, discard func(storage.Info) bool) error {
	w.count(ctx, oneListOrWrite)
	return w.Store.Sweep(ctx, discard)
}
