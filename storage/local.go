package storage

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
)

// local keeps each object in a file. Folders come and go with their files.
type local struct {
	root string
	// anchor is the root, or its nearest ancestor that existed when the store was
	// opened. Only folders below it are ever removed.
	anchor string
}

func openLocal(folder string) (Store, error) {
	root, err := filepath.Abs(folder)
	if err != nil {
		return nil, err
	}
	return &local{root: root, anchor: nearestExisting(root)}, nil
}

func nearestExisting(path string) string {
	for {
		parent := filepath.Dir(path)
		if _, err := os.Lstat(path); err == nil || parent == path {
			return path
		}
		path = parent
	}
}

func (l *local) Location() string { return l.root }

func (l *local) path(ctx context.Context, name string) (string, error) {
	if err := begin(ctx, name); err != nil {
		return "", err
	}
	if !filepath.IsLocal(name) {
		return "", fs.ErrInvalid
	}
	return filepath.Join(l.root, filepath.FromSlash(name)), nil
}

// failure drops the path from a system error, since the message names the object.
func (l *local) failure(action, name string, err error) error {
	var pathErr *fs.PathError
	if errors.As(err, &pathErr) {
		err = pathErr.Err
	}
	return failure(l, action, name, err)
}

func isMissing(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)
}

// describe turns the result of a stat call into an object's description.
func describe(name string, file fs.FileInfo, err error) (Info, error) {
	if isMissing(err) || err == nil && file.IsDir() {
		return Info{}, ErrNotFound
	}
	if err != nil {
		return Info{}, err
	}
	id, changed := fileIdentity(file)
	version := fmt.Sprintf("%x-%x-%x-%x", id, changed, file.ModTime().UnixNano(), file.Size())
	return Info{Name: name, Size: file.Size(), Version: version, Modified: file.ModTime()}, nil
}

func (l *local) Stat(ctx context.Context, name string) (Info, error) {
	path, err := l.path(ctx, name)
	if err != nil {
		return Info{}, l.failure("stat", name, err)
	}
	file, err := os.Stat(path)
	info, err := describe(name, file, err)
	return info, l.failure("stat", name, err)
}

func (l *local) Get(ctx context.Context, name string, r Range) (io.ReadCloser, Info, error) {
	path, err := l.path(ctx, name)
	if err != nil {
		return nil, Info{}, l.failure("read", name, err)
	}
	file, err := os.Open(path)
	if isMissing(err) {
		err = ErrNotFound
	}
	if err != nil {
		return nil, Info{}, l.failure("read", name, err)
	}
	body := &localBody{ctx: ctx, store: l, name: name, file: file}
	stat, err := file.Stat()
	info, err := describe(name, stat, err)
	if err == nil {
		body.offset, body.left, err = r.within(info)
	}
	if err != nil {
		file.Close()
		return nil, Info{}, l.failure("read", name, err)
	}
	return body, info, nil
}

type localBody struct {
	ctx          context.Context
	store        *local
	name         string
	file         *os.File
	offset, left int64
}

func (b *localBody) Read(p []byte) (int, error) {
	if b.left == 0 {
		return 0, io.EOF
	}
	if err := b.ctx.Err(); err != nil {
		return 0, b.store.failure("read", b.name, err)
	}
	n, err := b.file.ReadAt(p[:min(int64(len(p)), b.left)], b.offset)
	b.offset += int64(n)
	b.left -= int64(n)
	if errors.Is(err, io.EOF) {
		err = ErrChanged
	}
	return n, b.store.failure("read", b.name, err)
}

func (b *localBody) Close() error { return b.file.Close() }

func (l *local) List(ctx context.Context, prefix, after string, visit func(Info) error) error {
	return l.walk(ctx, prefix, after, func(info Info) error {
		if isTemporary(info.Name) {
			return nil
		}
		return visit(info)
	})
}

func (l *local) Sweep(ctx context.Context, discard func(Info) bool) error {
	return l.walk(ctx, "", "", func(info Info) error {
		temporary := info.Name
		if info.Name = targetOf(temporary); isTemporary(temporary) && discard(info) {
			return l.Delete(ctx, temporary)
		}
		return nil
	})
}

func (l *local) walk(ctx context.Context, prefix, after string, visit func(Info) error) error {
	root, err := os.Stat(l.root)
	if isMissing(err) {
		return ctx.Err()
	}
	if err != nil {
		return l.failure("list", "", err)
	}
	// Going straight to the prefix's folder spares reading those above it, which may be huge.
	start, ancestors := "", []fs.FileInfo{root}
	for folders := strings.Split(prefix, "/"); len(folders) > 1 && begin(ctx, folders[0]) == nil; folders = folders[1:] {
		next, err := os.Stat(Locate(l, start+folders[0]))
		if isMissing(err) {
			return ctx.Err()
		}
		if err != nil || !next.IsDir() || slices.ContainsFunc(ancestors, func(above fs.FileInfo) bool { return os.SameFile(above, next) }) {
			break
		}
		start, ancestors = start+folders[0]+"/", append(ancestors, next)
	}
	return walker{l, prefix, after, visit}.folder(ctx, start, ancestors)
}

// walker visits files in the byte order of their names. It follows symbolic links.
type walker struct {
	store         *local
	prefix, after string
	visit         func(Info) error
}

// folder walks the folder of the given name, which is empty or ends in a slash.
func (w walker) folder(ctx context.Context, name string, ancestors []fs.FileInfo) error {
	children, err := w.children(name)
	if err != nil {
		return w.store.failure("list", name, err)
	}
	for _, child := range children {
		if ctx.Err() != nil {
			break
		}
		isSame := func(ancestor fs.FileInfo) bool { return os.SameFile(ancestor, child.stat) }
		switch {
		case child.stat.Mode().IsRegular() && child.name > w.after && strings.HasPrefix(child.name, w.prefix):
			info, _ := describe(child.name, child.stat, nil)
			err = w.visit(info)
		case child.name < w.after && !strings.HasPrefix(w.after, child.name):
			// All that is in it sorts too early.
		case child.stat.IsDir() && !slices.ContainsFunc(ancestors, isSame):
			err = w.folder(ctx, child.name, append(ancestors, child.stat))
		}
		if err != nil {
			return err
		}
	}
	return w.store.failure("list", name, ctx.Err())
}

type folderEntry struct {
	name string
	stat fs.FileInfo
}

// children returns, in order, the entries of a folder that may match the prefix
// or hold a match.
func (w walker) children(folder string) ([]folderEntry, error) {
	entries, err := os.ReadDir(Locate(w.store, folder))
	if err != nil && !isMissing(err) {
		return nil, err
	}
	var children []folderEntry
	for _, entry := range entries {
		name := folder + entry.Name()
		if !strings.HasPrefix(name, w.prefix) && !strings.HasPrefix(w.prefix, name+"/") {
			continue
		}
		stat, err := os.Stat(Locate(w.store, name))
		if isMissing(err) {
			continue
		}
		if err != nil {
			return nil, err
		}
		if stat.IsDir() {
			name += "/"
		}
		children = append(children, folderEntry{name, stat})
	}
	slices.SortFunc(children, func(a, b folderEntry) int { return strings.Compare(a.name, b.name) })
	return children, nil
}
