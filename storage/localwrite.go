package storage

import (
	"context"
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/orcsmith/orcsmith/internal/base/disk"
)

// temporaryPrefix starts with a dot, so that Spark, Hive and Trino skip the file.
const temporaryPrefix = ".orcsmith-upload-"

func isTemporary(name string) bool { return strings.HasPrefix(path.Base(name), temporaryPrefix) }

// temporaryName holds the target's name, or as much as fits, so that Sweep can report it.
func temporaryName(target string) string {
	const longest = 200
	base := path.Base(target)
	return temporaryPrefix + rand.Text() + "-" + strings.ToValidUTF8(base[:min(len(base), longest)], "")
}

func targetOf(temporary string) string {
	folder, name := path.Split(temporary)
	_, target, _ := strings.Cut(strings.TrimPrefix(name, temporaryPrefix), "-")
	return folder + target
}

type localUpload struct {
	ctx        context.Context
	store      *local
	name, path string
	file       *os.File // nil once the upload has ended
	err        error    // of the first failed write
}

func (l *local) Create(ctx context.Context, name string) (Upload, error) {
	upload, err := l.create(ctx, name)
	if err != nil {
		return nil, err
	}
	return upload, nil
}

func (l *local) create(ctx context.Context, name string) (*localUpload, error) {
	target, err := l.path(ctx, name)
	if err != nil {
		return nil, l.failure("write", name, err)
	}
	upload := &localUpload{ctx: ctx, store: l, name: name, path: target}
	folder := filepath.Dir(target)
	err = l.inFolder(folder, func() (err error) {
		upload.file, err = os.OpenFile(filepath.Join(folder, temporaryName(name)), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
		return err
	})
	return upload, l.failure("write", name, err)
}

// inFolder makes a folder and runs fill, which puts a file in it. Another writer
// may remove the folder while it is empty, so that case is tried again.
func (l *local) inFolder(folder string, fill func() error) (err error) {
	for range 20 {
		if err = makeFolder(folder); err == nil {
			err = fill()
		}
		if !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, fs.ErrExist) {
			break
		}
	}
	if err != nil {
		l.removeEmpty(folder)
	}
	return err
}

// makeFolder creates a folder and its missing parents, durably.
func makeFolder(folder string) error {
	existing := nearestExisting(folder)
	if err := os.MkdirAll(folder, 0o777); err != nil {
		return err
	}
	for ; folder != existing; folder = filepath.Dir(folder) {
		if err := disk.SyncFolder(filepath.Dir(folder)); err != nil {
			return err
		}
	}
	return nil
}

// removeEmpty removes a folder and its parents for as long as they are empty.
func (l *local) removeEmpty(folder string) {
	for len(folder) > len(l.anchor) && syscall.Rmdir(folder) == nil {
		folder = filepath.Dir(folder)
	}
}

func (u *localUpload) check() error {
	switch {
	case u.file == nil:
		return errUploadEnded
	case u.err != nil:
		return u.err
	default:
		return u.ctx.Err()
	}
}

func (u *localUpload) Write(p []byte) (n int, err error) {
	if u.err = u.check(); u.err == nil {
		n, u.err = u.file.Write(p)
	}
	return n, u.store.failure("write", u.name, u.err)
}

func (u *localUpload) Commit() (Info, error) {
	if err := u.publish(os.Rename); err != nil {
		return Info{}, err
	}
	return u.store.Stat(context.WithoutCancel(u.ctx), u.name)
}

// publish syncs the temporary file, has place give it its name, and syncs the folder.
func (u *localUpload) publish(place func(temporary, target string) error) error {
	err := u.check()
	if err == nil {
		err = u.seal()
	}
	if err == nil {
		err = place(u.file.Name(), u.path)
	}
	if err != nil {
		return errors.Join(u.store.failure("write", u.name, err), u.Abort())
	}
	u.file = nil
	return u.store.failure("write", u.name, disk.SyncFolder(filepath.Dir(u.path)))
}

func (u *localUpload) seal() error {
	// The kernel's own stamps tick too slowly to tell quick rewrites apart. Where
	// the time cannot be set, the rest of the version has to do.
	_ = os.Chtimes(u.file.Name(), time.Time{}, time.Now())
	if err := u.file.Sync(); err != nil {
		return err
	}
	return u.file.Close()
}

func (u *localUpload) Abort() error {
	if u.file == nil {
		return nil
	}
	temporary := u.file.Name()
	u.file.Close()
	u.file = nil
	return u.store.failure("abort", u.name, u.store.remove(temporary))
}

func (l *local) remove(path string) error {
	if err := os.Remove(path); err != nil && !isMissing(err) {
		return err
	}
	l.removeEmpty(filepath.Dir(path))
	return nil
}

func (l *local) put(ctx context.Context, name string, data []byte, place func(temporary, target string) error) error {
	upload, err := l.create(ctx, name)
	if err != nil {
		return err
	}
	if _, err := upload.Write(data); err != nil {
		return errors.Join(err, upload.Abort())
	}
	return upload.publish(place)
}

func (l *local) Put(ctx context.Context, name string, data []byte) error {
	return l.put(ctx, name, data, os.Rename)
}

func (l *local) PutIfAbsent(ctx context.Context, name string, data []byte) error {
	return l.put(ctx, name, data, func(temporary, target string) error {
		err := renameIfAbsent(temporary, target)
		if errors.Is(err, fs.ErrExist) {
			return ErrExists
		}
		return err
	})
}

// linkIfAbsent renames by way of a hard link, which never replaces its target.
func linkIfAbsent(from, to string) error {
	if err := os.Link(from, to); err != nil {
		return err
	}
	// The object is published; a name left over is for Sweep.
	_ = os.Remove(from)
	return nil
}

func (l *local) Move(ctx context.Context, from, to string) error {
	source, err := l.path(ctx, from)
	if err != nil {
		return l.failure("move", from, err)
	}
	target, err := l.path(ctx, to)
	if err != nil {
		return l.failure("move", from, err)
	}
	err = l.inFolder(filepath.Dir(target), func() error {
		stat, err := os.Stat(source)
		if _, err := describe(from, stat, err); err != nil {
			return err
		}
		return os.Rename(source, target)
	})
	if err == nil {
		err = disk.SyncFolder(filepath.Dir(target))
		l.removeEmpty(filepath.Dir(source))
	}
	return l.failure("move", from, err)
}

func (l *local) Delete(ctx context.Context, name string) error {
	path, err := l.path(ctx, name)
	if err == nil {
		err = l.remove(path)
	}
	return l.failure("delete", name, err)
}
