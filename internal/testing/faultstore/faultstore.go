// Package faultstore wraps a store, for tests that make each of a command's
// operations go wrong in turn:
//
//	for n := 1; ; n++ {
//		faulty := faultstore.At(fresh(), n, faultstore.Crash)
//		err := command(faulty)
//		// Check the underlying store.
//		if !faulty.Struck() {
//			break
//		}
//	}
package faultstore

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"

	"github.com/orcsmith/orcsmith/storage"
)

// ErrInjected is the cause of every injected failure.
var ErrInjected = errors.New("injected fault")

// Mode is a way for an operation to go wrong.
type Mode int

// The modes.
const (
	None Mode = iota
	// Fail returns an error, and the operation has no effect.
	Fail
	// LoseReply returns an error after the operation has taken effect.
	LoseReply
	// Crash fails the operation and all later ones, clean-up included, as if the
	// process had died.
	Crash
)

// Modes lists every way to go wrong.
func Modes() []Mode { return []Mode{Fail, LoseReply, Crash} }

func (m Mode) String() string { return [...]string{"none", "fail", "lose reply", "crash"}[m] }

// Op describes an operation.
type Op struct {
	// Number counts operations from 1.
	Number int
	// Method is that of the store, or Commit or Abort for an upload.
	Method string
	Name   string
}

// Writes reports whether the operation may change the store.
func (o Op) Writes() bool { return o.Method != "Get" && o.Method != "Stat" && o.Method != "List" }

// Store is a [storage.Store] whose operations can go wrong.
type Store struct {
	store  storage.Store
	choose func(Op) Mode

	mu              sync.Mutex
	ops             []Op
	struck, crashed bool
}

// New calls choose before each operation, on the operation's goroutine. To pause
// a command at a chosen point, choose may block.
func New(store storage.Store, choose func(Op) Mode) *Store {
	return &Store{store: store, choose: choose}
}

// At makes operation n go wrong. With n = 0 the store only records.
func At(store storage.Store, n int, mode Mode) *Store {
	return New(store, func(op Op) Mode {
		if op.Number == n {
			return mode
		}
		return None
	})
}

// Struck reports whether any operation has been made to go wrong.
func (s *Store) Struck() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.struck
}

// Ops returns the operations so far.
func (s *Store) Ops() []Op {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.ops)
}

func (s *Store) decide(method, name string) Mode {
	s.mu.Lock()
	op := Op{Number: len(s.ops) + 1, Method: method, Name: name}
	s.ops = append(s.ops, op)
	s.mu.Unlock()

	mode := s.choose(op)

	s.mu.Lock()
	defer s.mu.Unlock()
	s.struck = s.struck || mode != None
	if s.crashed = s.crashed || mode == Crash; s.crashed {
		return Crash
	}
	return mode
}

func (s *Store) run(method, name string, operation func() error) error {
	mode := s.decide(method, name)
	if mode == None {
		return operation()
	}
	if mode == LoseReply {
		_ = operation()
	}
	return fmt.Errorf("%s %s: %w (%v)", method, name, ErrInjected, mode)
}

// Location implements [storage.Store].
func (s *Store) Location() string { return s.store.Location() }

// Get implements [storage.Store].
func (s *Store) Get(ctx context.Context, name string, r storage.Range) (body io.ReadCloser, info storage.Info, err error) {
	err = s.run("Get", name, func() (err error) {
		body, info, err = s.store.Get(ctx, name, r)
		return err
	})
	if err != nil && body != nil {
		body.Close()
		return nil, storage.Info{}, err
	}
	return body, info, err
}

// Stat implements [storage.Store].
func (s *Store) Stat(ctx context.Context, name string) (info storage.Info, err error) {
	err = s.run("Stat", name, func() (err error) {
		info, err = s.store.Stat(ctx, name)
		return err
	})
	return info, err
}

// List implements [storage.Store].
func (s *Store) List(ctx context.Context, prefix, after string, visit func(storage.Info) error) error {
	return s.run("List", prefix, func() error { return s.store.List(ctx, prefix, after, visit) })
}

// Put implements [storage.Store].
func (s *Store) Put(ctx context.Context, name string, data []byte) error {
	return s.run("Put", name, func() error { return s.store.Put(ctx, name, data) })
}

// PutIfAbsent implements [storage.Store].
func (s *Store) PutIfAbsent(ctx context.Context, name string, data []byte) error {
	return s.run("PutIfAbsent", name, func() error { return s.store.PutIfAbsent(ctx, name, data) })
}

// Move implements [storage.Store].
func (s *Store) Move(ctx context.Context, from, to string) error {
	return s.run("Move", from, func() error { return s.store.Move(ctx, from, to) })
}

// Delete implements [storage.Store].
func (s *Store) Delete(ctx context.Context, name string) error {
	return s.run("Delete", name, func() error { return s.store.Delete(ctx, name) })
}

// Sweep implements [storage.Store].
func (s *Store) Sweep(ctx context.Context, discard func(storage.Info) bool) error {
	return s.run("Sweep", "", func() error { return s.store.Sweep(ctx, discard) })
}

// Create implements [storage.Store].
func (s *Store) Create(ctx context.Context, name string) (storage.Upload, error) {
	u := &upload{store: s, name: name}
	err := s.run("Create", name, func() (err error) {
		u.Upload, err = s.store.Create(ctx, name)
		return err
	})
	if err != nil {
		if u.Upload != nil {
			_ = u.Upload.Abort()
		}
		return nil, err
	}
	return u, nil
}

type upload struct {
	storage.Upload
	store *Store
	name  string
	ended bool
}

func (u *upload) Commit() (info storage.Info, err error) {
	err = u.store.run("Commit", u.name, func() (err error) {
		info, err = u.Upload.Commit()
		return err
	})
	if err != nil {
		_ = u.Abort()
		return storage.Info{}, err
	}
	u.ended = true
	return info, nil
}

func (u *upload) Abort() error {
	if u.ended {
		return nil
	}
	u.ended = true
	return u.store.run("Abort", u.name, u.Upload.Abort)
}
