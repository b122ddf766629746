package storage

import (
	"context"
	"io"
	"sync/atomic"
)

// Counts are the calls made to a store and the bytes that they moved. A call
// counts once, however many tries, pages or parts it took.
type Counts struct {
	Gets  int64 `json:"gets"`
	Stats int64 `json:"stats"`
	// Lists includes sweeps.
	Lists int64 `json:"lists"`
	// Writes includes moves and deletions.
	Writes       int64 `json:"writes"`
	BytesRead    int64 `json:"bytes_read"`
	BytesWritten int64 `json:"bytes_written"`
}

// Requests is the number of calls of all kinds.
func (c Counts) Requests() int64 { return c.Gets + c.Stats + c.Lists + c.Writes }

// Counter is a [Store] that counts what it passes on to another.
type Counter struct {
	store                                     Store
	gets, stats, lists, writes, read, written atomic.Int64
}

// NewCounter wraps a store.
func NewCounter(s Store) *Counter { return &Counter{store: s} }

// Counts returns the totals so far.
func (c *Counter) Counts() Counts {
	return Counts{
		Gets: c.gets.Load(), Stats: c.stats.Load(), Lists: c.lists.Load(), Writes: c.writes.Load(),
		BytesRead: c.read.Load(), BytesWritten: c.written.Load(),
	}
}

// Location implements [Store].
func (c *Counter) Location() string { return c.store.Location() }

// Get implements [Store].
func (c *Counter) Get(ctx context.Context, name string, r Range) (io.ReadCloser, Info, error) {
	c.gets.Add(1)
	body, info, err := c.store.Get(ctx, name, r)
	if err != nil {
		return nil, Info{}, err
	}
	return countedBody{body, &c.read}, info, nil
}

// Stat implements [Store].
func (c *Counter) Stat(ctx context.Context, name string) (Info, error) {
	c.stats.Add(1)
	return c.store.Stat(ctx, name)
}

// List implements [Store].
func (c *Counter) List(ctx context.Context, prefix, after string, visit func(Info) error) error {
	c.lists.Add(1)
	return c.store.List(ctx, prefix, after, visit)
}

// Create implements [Store].
func (c *Counter) Create(ctx context.Context, name string) (Upload, error) {
	c.writes.Add(1)
	upload, err := c.store.Create(ctx, name)
	if err != nil {
		return nil, err
	}
	return countedUpload{upload, &c.written}, nil
}

// Put implements [Store].
func (c *Counter) Put(ctx context.Context, name string, data []byte) error {
	c.writes.Add(1)
	c.written.Add(int64(len(data)))
	return c.store.Put(ctx, name, data)
}

// PutIfAbsent implements [Store].
func (c *Counter) PutIfAbsent(ctx context.Context, name string, data []byte) error {
	c.writes.Add(1)
	c.written.Add(int64(len(data)))
	return c.store.PutIfAbsent(ctx, name, data)
}

// Move implements [Store].
func (c *Counter) Move(ctx context.Context, from, to string) error {
	c.writes.Add(1)
	return c.store.Move(ctx, from, to)
}

// Delete implements [Store].
func (c *Counter) Delete(ctx context.Context, name string) error {
	c.writes.Add(1)
	return c.store.Delete(ctx, name)
}

// Sweep implements [Store].
func (c *Counter) Sweep(ctx context.Context, discard func(Info) bool) error {
	c.lists.Add(1)
	return c.store.Sweep(ctx, discard)
}

type countedBody struct {
	io.ReadCloser
	bytes *atomic.Int64
}

func (b countedBody) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	b.bytes.Add(int64(n))
	return n, err
}

type countedUpload struct {
	Upload
	bytes *atomic.Int64
}

func (u countedUpload) Write(p []byte) (int, error) {
	n, err := u.Upload.Write(p)
	u.bytes.Add(int64(n))
	return n, err
}
