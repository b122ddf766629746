package source

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"github.com/zeebo/xxh3"

	"github.com/orcsmith/orcsmith/internal/base/fault"
	"github.com/orcsmith/orcsmith/storage"
)

// hashBlock is part of the table format, as ledgers keep hashes.
const hashBlock = 4 << 10

// digest identifies a file's bytes. Each block's XXH3-128 is hashed again with
// the block's number, and the results are summed, so that ranges of whole blocks
// can be hashed apart and in any order.
type digest struct {
	hi, lo uint64
	// block is the number of the current block, and partial has its bytes so far.
	block   int64
	partial []byte
}

func (d *digest) Write(p []byte) (int, error) {
	total := len(p)
	for len(p) > 0 {
		n := min(len(p), hashBlock-len(d.partial))
		if n == hashBlock {
			d.addBlock(p[:n])
		} else if d.partial = append(d.partial, p[:n]...); len(d.partial) == hashBlock {
			d.flush()
		}
		p = p[n:]
	}
	return total, nil
}

func (d *digest) addBlock(data []byte) {
	var numbered [24]byte
	inner := xxh3.Hash128(data).Bytes()
	binary.BigEndian.PutUint64(numbered[copy(numbered[:], inner[:]):], uint64(d.block))
	outer := xxh3.Hash128(numbered[:])
	d.hi, d.lo, d.block = d.hi+outer.Hi, d.lo+outer.Lo, d.block+1
}

func (d *digest) flush() {
	if len(d.partial) > 0 {
		d.addBlock(d.partial)
		d.partial = d.partial[:0]
	}
}

// merge adds another range, which is complete.
func (d *digest) merge(other *digest) {
	other.flush()
	d.hi, d.lo = d.hi+other.hi, d.lo+other.lo
}

func (d *digest) text() string {
	d.flush()
	return fmt.Sprintf("%016x%016x", d.hi, d.lo)
}

// Hash reads a whole file and returns what [FileReport.Hash] would hold.
func Hash(ctx context.Context, piece Piece, input Input) (string, error) {
	store, name, err := storage.OpenObject(ctx, piece.Location, input.Storage)
	if err != nil {
		return "", err
	}
	return hashObject(ctx, store, name, piece.Version)
}

// hashObject hashes what a compressed file holds, so that packing it anew changes
// nothing. A zip archive, or a file that is damaged, is hashed as it is stored.
func hashObject(ctx context.Context, store storage.Store, name, version string) (hash string, err error) {
	for _, layers := range []int{maxLayers, 0} {
		var body io.ReadCloser
		if body, _, err = store.Get(ctx, name, storage.Range{Version: version}); err != nil {
			return "", err
		}
		hash, err = hashUnpacked(body, layers)
		if body.Close(); !errors.Is(err, fault.ErrData) {
			break
		}
	}
	return hash, err
}

func hashUnpacked(r io.Reader, layers int) (string, error) {
	const magicBytes = 512
	h := &head{rest: r}
	if err := h.fill(magicBytes); err != nil {
		return "", err
	}
	if kind := container(h.data); layers > 0 && kind != "" && kind != "zip" && kind != "columnar" {
		unpacked, release, err := unpack(kind, h.reader(0))
		if err != nil {
			return "", err
		}
		defer release()
		return hashUnpacked(unpacked, layers-1)
	}
	var d digest
	_, err := io.Copy(&d, h.reader(0))
	return d.text(), err
}
