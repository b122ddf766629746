package storage

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"

	"github.com/minio/minio-go/v7"
)

// If a server ignores a range and sends the whole object, up to cheapSkip bytes are
// skipped rather than asking again. After rangeTries failures, any number is.
const (
	cheapSkip  = 1 << 20
	rangeTries = 2
)

// s3Body reads a range, and resumes it where a connection broke.
type s3Body struct {
	retrier
	info         Info
	offset, left int64
	reply        io.ReadCloser // nil when it must be opened again
	header       http.Header
	err          error
}

func (s *s3) Get(ctx context.Context, name string, r Range) (io.ReadCloser, Info, error) {
	body, err := s.get(ctx, name, r)
	if err != nil {
		return nil, Info{}, failure(s, "read", name, err)
	}
	return body, body.info, nil
}

func (s *s3) get(ctx context.Context, name string, r Range) (*s3Body, error) {
	if err := begin(ctx, name); err != nil {
		return nil, err
	}
	body := &s3Body{retrier: s.newRetry(ctx), info: Info{Name: name}}
	return body, body.open(r)
}

func (b *s3Body) open(r Range) error {
	for ranged := true; ; {
		err := b.request(r, ranged)
		switch status := serverError(err).StatusCode; {
		case err == nil:
			return nil
		case status == http.StatusPreconditionFailed:
			return ErrChanged
		case status == http.StatusRequestedRangeNotSatisfiable && ranged:
			// The headers of the whole object say whether the range is empty or too long.
			ranged = false
			continue
		}
		if err = b.after(err); err != nil {
			return err
		}
	}
}

// request sends one GET and leaves its reply at the first byte of the range. It
// checks the version and the range itself, as servers may ignore either.
func (b *s3Body) request(r Range, ranged bool) error {
	var options minio.GetObjectOptions
	if r.Version != "" {
		options.Set("If-Match", `"`+r.Version+`"`)
	}
	if header := rangeHeader(r); ranged && header != "" {
		options.Set("Range", header)
	}
	reply, object, header, err := b.store.client.GetObject(b.ctx, b.store.bucket, b.store.prefix+b.info.Name, options)
	if err != nil {
		return err
	}
	info := Info{Name: b.info.Name, Size: object.Size, Version: object.ETag, Modified: object.LastModified}
	first, last := int64(0), info.Size-1
	if sent := header.Get("Content-Range"); sent != "" {
		if _, err := fmt.Sscanf(sent, "bytes %d-%d/%d", &first, &last, &info.Size); err != nil {
			info.Size = -1
		}
	}
	start, length, err := r.within(info)
	switch {
	case info.Size < 0 || first < 0:
		err = fmt.Errorf("%w: it does not give the object's size", errBadReply)
	case err != nil || length == 0:
	case first > start || last < start || start-first > cheapSkip && b.failures < rangeTries:
		err = fmt.Errorf("%w: it holds bytes %d to %d, not the range from %d", errBadReply, first, last, start)
	default:
		_, err = io.CopyN(io.Discard, reply, start-first)
	}
	if err != nil {
		reply.Close()
		return unlessEOF(err)
	}
	b.info, b.offset, b.left, b.reply, b.header = info, start, length, reply, header
	return nil
}

func rangeHeader(r Range) string {
	switch {
	case r.Offset < 0:
		return fmt.Sprintf("bytes=%d", r.Offset)
	case r.Length > 0 && r.Offset+r.Length > 0:
		return fmt.Sprintf("bytes=%d-%d", r.Offset, r.Offset+r.Length-1)
	case r.Offset > 0:
		return fmt.Sprintf("bytes=%d-", r.Offset)
	default:
		return ""
	}
}

func unlessEOF(err error) error {
	if errors.Is(err, io.EOF) {
		return fmt.Errorf("%w: the body ended early", errBadReply)
	}
	return err
}

func (b *s3Body) Read(p []byte) (int, error) {
	for b.err == nil {
		if b.left == 0 {
			return 0, io.EOF
		}
		n, err := b.reply.Read(p[:min(int64(len(p)), b.left)])
		b.offset += int64(n)
		b.left -= int64(n)
		if n > 0 {
			b.progressed()
		}
		if err != nil && b.left > 0 {
			b.err = failure(b.store, "read", b.info.Name, b.resume(unlessEOF(err)))
		}
		if n > 0 || len(p) == 0 {
			return n, nil
		}
	}
	return 0, b.err
}

func (b *s3Body) resume(cause error) error {
	b.reply.Close()
	b.reply = nil
	if b.info.Version == "" {
		return cause // nothing would show that the rest is of the same object
	}
	if err := b.after(cause); err != nil {
		return err
	}
	return b.open(Range{Offset: b.offset, Length: b.left, Version: b.info.Version})
}

func (b *s3Body) Close() error {
	if b.reply != nil {
		b.reply.Close()
	}
	b.reply, b.err = nil, fs.ErrClosed
	return nil
}
