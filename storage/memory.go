package storage

import (
	"bytes"
	"context"
	"crypto/rand"
	"io"
	"slices"
	"strings"
	"sync"
	"time"
)

// NewMemory returns an empty store that lives in memory. Its location is unique,
// and cannot be opened again.
func NewMemory() Store {
	return &memory{
		location: "memory://" + rand.Text(),
		objects:  map[string]memoryObject{},
		uploads:  map[*memoryUpload]Info{},
	}
}

type memory struct {
	location string
	mu       sync.RWMutex
	objects  map[string]memoryObject
	uploads  map[*memoryUpload]Info
}

type memoryObject struct {
	info Info
	data []byte
}

func (m *memory) Location() string { return m.location }

func (m *memory) find(ctx context.Context, name string) (memoryObject, error) {
	if err := begin(ctx, name); err != nil {
		return memoryObject{}, err
	}
	m.mu.RLock()
	defer m.mu.RUnlock()
	object, ok := m.objects[name]
	if !ok {
		return memoryObject{}, ErrNotFound
	}
	return object, nil
}

func (m *memory) Get(ctx context.Context, name string, r Range) (io.ReadCloser, Info, error) {
	object, err := m.find(ctx, name)
	if err != nil {
		return nil, Info{}, failure(m, "read", name, err)
	}
	start, length, err := r.within(object.info)
	if err != nil {
		return nil, Info{}, failure(m, "read", name, err)
	}
	return io.NopCloser(bytes.NewReader(object.data[start : start+length])), object.info, nil
}

func (m *memory) Stat(ctx context.Context, name string) (Info, error) {
	object, err := m.find(ctx, name)
	return object.info, failure(m, "stat", name, err)
}

func (m *memory) List(ctx context.Context, prefix, after string, visit func(Info) error) error {
	var found []Info
	m.mu.RLock()
	for name, object := range m.objects {
		if name > after && strings.HasPrefix(name, prefix) {
			found = append(found, object.info)
		}
	}
	m.mu.RUnlock()
	slices.SortFunc(found, func(a, b Info) int { return strings.Compare(a.Name, b.Name) })
	for _, info := range found {
		if ctx.Err() != nil {
			break
		}
		if err := visit(info); err != nil {
			return err
		}
	}
	return failure(m, "list", prefix, ctx.Err())
}

// keep stores data without copying it. The caller holds the lock.
func (m *memory) keep(name string, data []byte) Info {
	info := Info{Name: name, Size: int64(len(data)), Version: rand.Text(), Modified: time.Now()}
	m.objects[name] = memoryObject{info, data}
	return info
}

// change runs apply under the lock, if the name and the context allow it.
func (m *memory) change(ctx context.Context, action, name string, apply func() error) error {
	if err := begin(ctx, name); err != nil {
		return failure(m, action, name, err)
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	return failure(m, action, name, apply())
}

func (m *memory) Put(ctx context.Context, name string, data []byte) error {
	return m.change(ctx, "write", name, func() error {
		m.keep(name, bytes.Clone(data))
		return nil
	})
}

func (m *memory) PutIfAbsent(ctx context.Context, name string, data []byte) error {
	return m.change(ctx, "write", name, func() error {
		if _, taken := m.objects[name]; taken {
			return ErrExists
		}
		m.keep(name, bytes.Clone(data))
		return nil
	})
}

func (m *memory) Move(ctx context.Context, from, to string) error {
	return m.change(ctx, "move", from, func() error {
		if err := begin(ctx, to); err != nil {
			return err
		}
		object, ok := m.objects[from]
		if !ok {
			return ErrNotFound
		}
		delete(m.objects, from)
		m.keep(to, object.data)
		return nil
	})
}

func (m *memory) Delete(ctx context.Context, name string) error {
	return m.change(ctx, "delete", name, func() error {
		delete(m.objects, name)
		return nil
	})
}

func (m *memory) Sweep(ctx context.Context, discard func(Info) bool) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	for upload, info := range m.uploads {
		if ctx.Err() == nil && discard(info) {
			delete(m.uploads, upload)
		}
	}
	return ctx.Err()
}

func (m *memory) Create(ctx context.Context, name string) (Upload, error) {
	upload := &memoryUpload{ctx: ctx, store: m, name: name}
	err := m.change(ctx, "write", name, func() error {
		m.uploads[upload] = Info{Name: name, Modified: time.Now()}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return upload, nil
}

type memoryUpload struct {
	ctx   context.Context
	store *memory
	name  string
	data  bytes.Buffer
}

func (u *memoryUpload) Write(p []byte) (int, error) {
	if err := u.ctx.Err(); err != nil {
		return 0, failure(u.store, "write", u.name, err)
	}
	return u.data.Write(p)
}

func (u *memoryUpload) Commit() (info Info, err error) {
	defer u.forget()
	err = u.store.change(u.ctx, "write", u.name, func() error {
		if _, open := u.store.uploads[u]; !open {
			return errUploadEnded
		}
		info = u.store.keep(u.name, u.data.Bytes())
		return nil
	})
	return info, err
}

func (u *memoryUpload) Abort() error {
	u.forget()
	return nil
}

func (u *memoryUpload) forget() {
	u.store.mu.Lock()
	defer u.store.mu.Unlock()
	delete(u.store.uploads, u)
}
