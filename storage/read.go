package storage

import (
	"context"
	"errors"
	"fmt"
	"io"
)

// ReadAll returns a whole object, in one request.
func ReadAll(ctx context.Context, s Store, name string) ([]byte, error) {
	data, _, err := Read(ctx, s, name, Range{})
	return data, err
}

// Read returns a range of an object, in one request, and describes the object.
// It allocates only once the object is known to hold the range.
func Read(ctx context.Context, s Store, name string, r Range) (data []byte, info Info, err error) {
	// If any version will do, one replaced in mid-read is simply read again.
	for range 3 {
		if data, info, err = readOnce(ctx, s, name, r); r.Version != "" || !errors.Is(err, ErrChanged) {
			break
		}
	}
	return data, info, err
}

func readOnce(ctx context.Context, s Store, name string, r Range) ([]byte, Info, error) {
	body, info, err := s.Get(ctx, name, r)
	if err != nil {
		return nil, Info{}, err
	}
	defer body.Close()
	_, length, err := r.within(info)
	if err != nil {
		return nil, Info{}, failure(s, "read", name, err)
	}
	data := make([]byte, length)
	if _, err := io.ReadFull(body, data); err != nil {
		return nil, Info{}, err
	}
	return data, info, nil
}

// ReadAt fills dst from the given offset of an object, in one request. The
// version may be empty, for any.
func ReadAt(ctx context.Context, s Store, name, version string, dst []byte, offset int64) error {
	if offset < 0 {
		return failure(s, "read", name, fmt.Errorf("%w: offset %d", ErrRange, offset))
	}
	if len(dst) == 0 {
		return nil
	}
	body, _, err := s.Get(ctx, name, Range{Offset: offset, Length: int64(len(dst)), Version: version})
	if err != nil {
		return err
	}
	defer body.Close()
	_, err = io.ReadFull(body, dst)
	return err
}

// NewReaderAt reads the object with the given name, size and version, with one
// request for each call. Its ReadAt is safe for concurrent use.
func NewReaderAt(ctx context.Context, s Store, object Info) *io.SectionReader {
	return io.NewSectionReader(objectReader{ctx, s, object}, 0, object.Size)
}

type objectReader struct {
	ctx    context.Context
	store  Store
	object Info
}

func (r objectReader) ReadAt(dst []byte, offset int64) (int, error) {
	if err := ReadAt(r.ctx, r.store, r.object.Name, r.object.Version, dst, offset); err != nil {
		return 0, err
	}
	return len(dst), nil
}
