package source

import (
	"context"
	"io"
	"strings"

	"github.com/orcsmith/orcsmith/storage"
)

// Subfolder returns one of a store's folders as a store, with the settings that the store was opened with.
func Subfolder(store storage.Store, name string) storage.Store { return subfolder{store, name + "/"} }

type subfolder struct {
	above  storage.Store
	prefix string
}

func (s subfolder) Location() string {
	return storage.Locate(s.above, strings.TrimSuffix(s.prefix, "/"))
}

func (s subfolder) own(info storage.Info) storage.Info {
	// A disk that ignores case may spell the folder otherwise.
	info.Name = info.Name[min(len(s.prefix), len(info.Name)):]
	return info
}

func (s subfolder) Get(ctx context.Context, name string, r storage.Range) (io.ReadCloser, storage.Info, error) {
	body, info, err := s.above.Get(ctx, s.prefix+name, r)
	return body, s.own(info), err
}

func (s subfolder) Stat(ctx context.Context, name string) (storage.Info, error) {
	info, err := s.above.Stat(ctx, s.prefix+name)
	return s.own(info), err
}

func (s subfolder) List(ctx context.Context, prefix, after string, visit func(storage.Info) error) error {
	return s.above.List(ctx, s.prefix+prefix, s.prefix+after, func(info storage.Info) error { return visit(s.own(info)) })
}

func (s subfolder) Create(ctx context.Context, name string) (storage.Upload, error) {
	upload, err := s.above.Create(ctx, s.prefix+name)
	if err != nil {
		return nil, err
	}
	return subfolderUpload{upload, s}, nil
}

func (s subfolder) Put(ctx context.Context, name string, data []byte) error {
	return s.above.Put(ctx, s.prefix+name, data)
}

func (s subfolder) PutIfAbsent(ctx context.Context, name string, data []byte) error {
	return s.above.PutIfAbsent(ctx, s.prefix+name, data)
}

func (s subfolder) Move(ctx context.Context, from, to string) error {
	return s.above.Move(ctx, s.prefix+from, s.prefix+to)
}

func (s subfolder) Delete(ctx context.Context, name string) error {
	return s.above.Delete(ctx, s.prefix+name)
}

func (s subfolder) Sweep(ctx context.Context, discard func(storage.Info) bool) error {
	return s.above.Sweep(ctx, func(info storage.Info) bool { return strings.HasPrefix(info.Name, s.prefix) && discard(s.own(info)) })
}

type subfolderUpload struct {
	storage.Upload
	folder subfolder
}

func (u subfolderUpload) Commit() (storage.Info, error) {
	info, err := u.Upload.Commit()
	return u.folder.own(info), err
}
