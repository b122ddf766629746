package segment

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"

	"github.com/RoaringBitmap/roaring/v2/roaring64"
	"github.com/zeebo/xxh3"
	"golang.org/x/sync/errgroup"

	"github.com/orcsmith/orcsmith/internal/base/fault"
	"github.com/orcsmith/orcsmith/internal/index/wire"
	"github.com/orcsmith/orcsmith/storage"
)

// This file reads deletion vectors. Unlike the rest of the index they cannot be rebuilt
// from the data files, so damage to one is always an error.

const (
	vectorMagic = "OSDV"
	// wholeVectorRun is the size up to which a run is read whole, with its head.
	wholeVectorRun = 256 << 10
)

// VectorRef names a run of deletion vectors: some deleted rows of some live files.
// No row is in two runs of a state.
type VectorRef struct {
	ID   string `json:"id"`
	Size int64  `json:"size"`
	// Head is the size of the head, which ends the object.
	Head int64 `json:"head"`
	// Rows and Digest are the sums of those of its files.
	Rows   int64  `json:"rows"`
	Digest uint64 `json:"digest,string"`
}

// Object returns the run's name in the store.
func (r VectorRef) Object() string { return Folder + r.ID + vectorSuffix }

// Deleted counts the rows that the live files hold, but that are not in the table. The digest
// stands for which rows those are, however they are spread over runs.
func (s State) Deleted() (rows int64, digest uint64) {
	for _, ref := range s.Vectors {
		rows, digest = rows+ref.Rows, digest+ref.Digest
	}
	return rows, digest
}

// WithoutVectors returns the state for work that needs only the list of files.
func (s State) WithoutVectors() State {
	s.Vectors = nil
	return s
}

// Vector says how many rows of one file are deleted, and where their positions are stored.
// It is a JSON value. The zero value is that of a file without deleted rows.
type Vector struct {
	Rows int64 `json:"rows"`
	// Digest is the sum of a hash of each row. It tells two vectors of a file apart.
	Digest uint64       `json:"digest,string"`
	Parts  []VectorPart `json:"parts"`
}

// VectorPart is a file's block in one run.
type VectorPart struct {
	Run    string      `json:"run"`
	Extent wire.Extent `json:"extent"`
	// block is set if it was read along with the head.
	block []byte
}

// Same reports whether two vectors of a file have the same rows.
func (v Vector) Same(other Vector) bool { return v.Rows == other.Rows && v.Digest == other.Digest }

// LiveRows counts the file's rows that are not deleted.
func (f *File) LiveRows() int64 { return f.Rows - f.Deleted.Rows }

func digestRows(path string, rows *roaring64.Bitmap) (sum uint64) {
	var position [8]byte
	seed := Digest(path)
	for row := range roaring64.Values(rows) {
		binary.LittleEndian.PutUint64(position[:], row)
		sum += xxh3.HashSeed(position[:], seed)
	}
	return sum
}

// Read returns the positions in the file, from 0, of the deleted rows. The store only names
// objects in errors: all reading is by fetch.
func (v Vector) Read(ctx context.Context, store storage.Store, fetch Fetch) (*roaring64.Bitmap, error) {
	all := roaring64.New()
	for i, part := range v.Parts {
		add := func(block []byte) error {
			rows, err := parseVector(block, part)
			if err == nil {
				all.Or(rows)
			}
			return err
		}
		var err error
		object := VectorRef{ID: part.Run}.Object()
		if part.block != nil {
			err = add(part.block)
		} else {
			err = fetch(ctx, object, part.Extent, add)
		}
		if err == nil && i == len(v.Parts)-1 && all.GetCardinality() != uint64(v.Rows) {
			err = wire.Damaged("a file has %d deleted rows, and not %d", all.GetCardinality(), v.Rows)
		}
		if err != nil {
			return nil, explainVectors(store, object, err)
		}
	}
	return all, nil
}

func parseVector(block []byte, part VectorPart) (*roaring64.Bitmap, error) {
	payload, err := wire.Unseal(block, part.Run, part.Extent.Offset)
	if err != nil {
		return nil, err
	}
	rows := roaring64.New()
	// The library allocates by the count of 32-bit bitmaps, which comes first.
	if len(payload) < 8 || binary.LittleEndian.Uint64(payload) > uint64(len(payload)) {
		return nil, wire.Damaged("a bitmap is cut short")
	}
	if _, err = rows.ReadFrom(bytes.NewReader(payload)); err == nil {
		err = rows.Validate()
	}
	if err != nil {
		return nil, wire.Damaged("a bitmap is not valid: %v", err)
	}
	return rows, nil
}

// explainVectors adds the object's location and the remedy to an error that means damage.
func explainVectors(store storage.Store, object string, err error) error {
	if !IsDamage(err) {
		return err
	}
	if errors.Is(err, wire.ErrDamaged) {
		err = fmt.Errorf("%s: %w", storage.Locate(store, object), err)
	}
	return fault.Data("%w; these deletion vectors cannot be rebuilt: restore the object from a backup, or `orcsmith rollback` to a snapshot before it", err)
}

// VectorRun is an opened run: the vectors in it, by the path of their files. It is immutable.
type VectorRun map[string]Vector

// OpenVectorRun reads a run's head, with one request.
func OpenVectorRun(ctx context.Context, store storage.Store, fetch Fetch, ref VectorRef) (run VectorRun, err error) {
	opening := wire.Extent{Offset: ref.Size - ref.Head, Length: ref.Head}
	if !validID(ref.ID) || !opening.Within(ref.Size) {
		return nil, explainVectors(store, ref.Object(), wire.Damaged("the snapshot's entry for it is not valid"))
	}
	if ref.Size <= wholeVectorRun {
		opening = wire.Extent{Length: ref.Size}
	}
	err = fetch(ctx, ref.Object(), opening, func(data []byte) (err error) {
		run, err = parseVectorRun(ref, data)
		return err
	})
	return run, explainVectors(store, ref.Object(), err)
}

// parseVectorRun takes the head, or else the whole object.
func parseVectorRun(ref VectorRef, data []byte) (VectorRun, error) {
	payload, err := wire.Unseal(data[int64(len(data))-ref.Head:], ref.ID, ref.Size-ref.Head)
	if err != nil {
		return nil, err
	}
	outer := wire.Decoder{Data: payload}
	if outer.Magic(vectorMagic, version); outer.Err != nil {
		return nil, outer.Err
	}
	raw, err := wire.Unpack(outer.Data)
	if err != nil {
		return nil, err
	}
	d, run, rest := wire.Decoder{Data: raw}, VectorRun{}, ref
	offset := int64(len(vectorMagic) + 1)
	for n := d.Count(11); n > 0 && d.Err == nil; n-- {
		path, v := string(d.Bytes()), Vector{Rows: d.Int(maxOffset), Digest: d.Uint64()}
		part := VectorPart{Run: ref.ID, Extent: wire.Extent{Offset: offset, Length: d.Int(wire.MaxBlock)}}
		if !part.Extent.Within(ref.Size) {
			d.Fail("the vector of %s lies outside its object", path)
		} else if int64(len(data)) == ref.Size {
			part.block = data[offset:part.Extent.End()]
		}
		v.Parts, offset = []VectorPart{part}, part.Extent.End()
		run[path], rest.Rows, rest.Digest = v, rest.Rows-v.Rows, rest.Digest-v.Digest
	}
	if rest.Rows != 0 || rest.Digest != 0 {
		d.Fail("its rows are not those that the snapshot records")
	}
	return run, d.End()
}

func openVectorRuns(ctx context.Context, store storage.Store, refs []VectorRef) ([]VectorRun, error) {
	runs := make([]VectorRun, len(refs))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(Parallel)
	for i, ref := range refs {
		group.Go(func() (err error) {
			runs[i], err = OpenVectorRun(ctx, store, Direct(store), ref)
			return err
		})
	}
	return runs, group.Wait()
}

// JoinVectors returns, by path, the whole vector of each file that is in some runs.
func JoinVectors(runs []VectorRun) map[string]Vector {
	all := make(map[string]Vector)
	for _, run := range runs {
		for path, v := range run {
			sum := all[path]
			all[path] = Vector{sum.Rows + v.Rows, sum.Digest + v.Digest, slices.Concat(sum.Parts, v.Parts)}
		}
	}
	return all
}

// Vectors returns, by path, the vector of each of a state's files that has deleted rows.
func Vectors(ctx context.Context, store storage.Store, state State) (map[string]Vector, error) {
	runs, err := openVectorRuns(ctx, store, state.Vectors)
	return JoinVectors(runs), err
}
