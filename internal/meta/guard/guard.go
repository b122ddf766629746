// Package guard stores and applies what a table must keep and keep out: the conditions of
// holds, and the keyed hashes of erased values. docs/format-table.md gives the bytes.
package guard

import (
	"bytes"
	"context"
	"fmt"
	"io"

	"github.com/klauspost/compress/zstd"

	"github.com/orcsmith/orcsmith/internal/base/fault"
	"github.com/orcsmith/orcsmith/internal/meta/snapshot"
	"github.com/orcsmith/orcsmith/storage"
)

// kind is one of the two kinds of object. Each is a checksummed ZSTD stream that starts with its magic.
type kind struct{ suffix, magic string }

var (
	holdKind   = kind{".hold", "orcsmith hold 1\n"}
	erasedKind = kind{".erased", "orcsmith erased 1\n"}
)

func (k kind) write(ctx context.Context, store storage.Store, body []byte) (name string, _ error) {
	encoder, err := zstd.NewWriter(nil, zstd.WithEncoderConcurrency(1), zstd.WithEncoderLevel(zstd.SpeedFastest))
	if err != nil {
		return "", err
	}
	name = snapshot.GuardFolder + snapshot.NewID() + k.suffix
	return name, store.Put(ctx, name, encoder.EncodeAll(append([]byte(k.magic), body...), nil))
}

func (k kind) read(ctx context.Context, store storage.Store, name string) ([]byte, error) {
	stored, err := storage.ReadAll(ctx, store, name)
	if err != nil {
		return nil, err
	}
	decoder, err := zstd.NewReader(bytes.NewReader(stored), zstd.WithDecoderConcurrency(1))
	if err != nil {
		return nil, err
	}
	defer decoder.Close()
	data, err := io.ReadAll(decoder)
	if err != nil {
		return nil, damaged(store, name, err)
	}
	body, ok := bytes.CutPrefix(data, []byte(k.magic))
	if !ok {
		return nil, damaged(store, name, fmt.Errorf("it does not start with %q", k.magic))
	}
	return body, nil
}

func damaged(store storage.Store, name string, cause error) error {
	return fault.Data("%s is damaged: %w; restore it from a backup", storage.Locate(store, name), cause)
}

// Copy stores the objects of one table's guards in another, and returns those guards.
func Copy(ctx context.Context, from, to storage.Store, g snapshot.Guards) (copied snapshot.Guards, _ error) {
	move := func(k kind, name string) (string, error) {
		body, err := k.read(ctx, from, name)
		if err != nil {
			return "", err
		}
		return k.write(ctx, to, body)
	}
	var err error
	for _, hold := range g.Holds {
		if hold.Object, err = move(holdKind, hold.Object); err != nil {
			return copied, err
		}
		copied.Holds = append(copied.Holds, hold)
	}
	for _, erased := range g.Erased {
		if erased.Object, err = move(erasedKind, erased.Object); err != nil {
			return copied, err
		}
		copied.Erased = append(copied.Erased, erased)
	}
	return copied, nil
}
