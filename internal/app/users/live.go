package users

import (
	"bytes"
	"sync/atomic"
)

// File follows a users file as it changes. It is safe for concurrent use.
type File struct {
	name string
	last atomic.Pointer[parsed]
}

type parsed struct {
	data []byte
	list *List
	err  error
}

// Follow checks a file, and returns it.
func Follow(name string) (*File, error) {
	f := &File{name: name}
	if _, err := f.Now(); err != nil {
		return nil, err
	}
	return f, nil
}

// Now reads the file each time, as its size and time can miss a quick edit. It never falls
// back on an earlier content, which may hold a token that was meant to go.
func (f *File) Now() (*List, error) {
	data, err := read(f.name)
	if err != nil {
		return nil, err
	}
	p := f.last.Load()
	if p == nil || !bytes.Equal(p.data, data) {
		p = &parsed{data: data}
		p.list, p.err = parse(f.name, data)
		f.last.Store(p)
	}
	return p.list, p.err
}

// Holder returns the user who has a token, or nil.
func (l *List) Holder(token string) *User { return l.byToken[digestOf(token)] }
