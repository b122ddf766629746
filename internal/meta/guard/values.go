package guard

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"encoding/binary"
	"errors"
	"math/bits"
	"slices"

	"github.com/dchest/siphash"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/expr/filter"
	"github.com/orcsmith/orcsmith/internal/meta/snapshot"
	"github.com/orcsmith/orcsmith/internal/value/widen"
	"github.com/orcsmith/orcsmith/storage"
)

// hash is 128 bits, as is a key.
type hash [2]uint64

const hashBytes = 16

func hashOf(b []byte) hash {
	return hash{binary.LittleEndian.Uint64(b), binary.LittleEndian.Uint64(b[8:])}
}

func (h hash) appendTo(dst []byte) []byte {
	return binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint64(dst, h[0]), h[1])
}

func compare(a, b hash) int { return cmp.Or(cmp.Compare(a[0], b[0]), cmp.Compare(a[1], b[1])) }

// Values is a set of texts that keeps only their keyed hashes. It never changes.
type Values struct {
	key hash
	// hashes are in order. Those of bucket i are from starts[i] to starts[i+1]. Every load
	// reads the set, and a map would take many times as long to build.
	hashes []hash
	starts []uint32
	// lengths are those of the texts, in order, so that they can be found inside other text.
	lengths []int
}

// NewValues returns an empty set with a key of its own.
func NewValues() *Values {
	var key [hashBytes]byte
	rand.Read(key[:])
	return &Values{key: hashOf(key[:])}
}

// Len counts the texts.
func (s *Values) Len() int { return len(s.hashes) }

func (s *Values) hash(text []byte) (h hash) {
	h[0], h[1] = siphash.Hash128(s.key[0], s.key[1], text)
	return h
}

// With returns the set with further texts.
func (s *Values) With(texts []string) *Values {
	more := &Values{key: s.key, hashes: slices.Clone(s.hashes), lengths: slices.Clone(s.lengths)}
	for _, text := range texts {
		more.hashes = append(more.hashes, s.hash([]byte(text)))
		if at, known := slices.BinarySearch(more.lengths, len(text)); !known {
			more.lengths = slices.Insert(more.lengths, at, len(text))
		}
	}
	slices.SortFunc(more.hashes, compare)
	more.hashes = slices.Compact(more.hashes)
	more.fillBuckets()
	return more
}

func (s *Values) bucket(h hash) uint64 {
	bucket, _ := bits.Mul64(h[0], uint64(len(s.hashes)))
	return bucket
}

func (s *Values) fillBuckets() {
	s.starts = make([]uint32, len(s.hashes)+2)
	for _, h := range s.hashes {
		s.starts[s.bucket(h)+1]++
	}
	for i := 1; i < len(s.starts); i++ {
		s.starts[i] += s.starts[i-1]
	}
}

func (s *Values) has(text []byte) bool {
	if !slices.Contains(s.lengths, len(text)) {
		return false
	}
	h := s.hash(text)
	bucket := s.bucket(h)
	return slices.Contains(s.hashes[s.starts[bucket]:s.starts[bucket+1]], h)
}

// AsStored returns how [Values.Find] spells the values of a list, in a column of the type.
func AsStored(t *column.Type, listed []string) (texts []string) {
	typed := column.NewVector(t)
	for _, text := range listed {
		for _, r := range (filter.Binder{}).Listed(t, text) {
			typed.Reset()
			r.Lo.AppendTo(typed)
			texts = append(texts, string(spell(nil, typed, 0)))
		}
	}
	return texts
}

func spell(dst []byte, v *column.Vector, row int) []byte {
	if dst = widen.AppendText(dst, v, row); v.Type.Kind == column.Char {
		return bytes.TrimRight(dst, " ")
	}
	return dst
}

// Find appends the rows whose value is in the set.
func (s *Values) Find(rows []int32, v *column.Vector) []int32 { return find(rows, v, s.has) }

// find appends the rows whose value, as it is hashed, passes.
func find(rows []int32, v *column.Vector, passes func(text []byte) bool) []int32 {
	if v.Type.Nested() {
		return rows
	}
	var text []byte
	test := func(row int) bool {
		text = spell(text[:0], v, row)
		return passes(text)
	}
	if v.Dict != nil && v.Dict.Len() <= v.Len {
		tested, found, slow := make([]bool, v.Dict.Len()), make([]bool, v.Dict.Len()), test
		test = func(row int) bool {
			code := v.Codes[row]
			if !tested[code] {
				tested[code], found[code] = true, slow(row)
			}
			return found[code]
		}
	}
	for row := range v.Len {
		if !v.IsNull(row) && test(row) {
			rows = append(rows, int32(row))
		}
	}
	return rows
}

// Collect adds to found those of the vector's values that are in the set, as a list spells them.
func (s *Values) Collect(found map[string]bool, v *column.Vector) {
	for _, row := range find(nil, v, func(text []byte) bool { return s.has(text) || s.hasWithoutZeros(text) }) {
		found[string(spell(nil, v, int(row)))] = true
	}
}

// hasWithoutZeros knows 447700900123.00, which a decimal column that became text has for a whole number.
func (s *Values) hasWithoutZeros(text []byte) bool {
	whole, zeros, _ := bytes.Cut(text, []byte("."))
	return len(zeros) > 0 && len(bytes.Trim(zeros, "0")) == 0 && len(bytes.Trim(whole, "-0123456789")) == 0 && s.has(whole)
}

// Write stores the set, and returns its object.
func (s *Values) Write(ctx context.Context, store storage.Store) (string, error) {
	body := binary.AppendUvarint(s.key.appendTo(nil), uint64(len(s.lengths)))
	for _, length := range s.lengths {
		body = binary.AppendUvarint(body, uint64(length))
	}
	for _, h := range s.hashes {
		body = h.appendTo(body)
	}
	return erasedKind.write(ctx, store, body)
}

// ReadValues reads what [Values.Write] stored.
func ReadValues(ctx context.Context, store storage.Store, object string) (*Values, error) {
	body, err := erasedKind.read(ctx, store, object)
	if err != nil {
		return nil, err
	}
	s, rest := new(Values), bytes.NewBuffer(body)
	key := rest.Next(hashBytes)
	count, err := binary.ReadUvarint(rest)
	for ; count > 0 && err == nil; count-- {
		var length uint64
		length, err = binary.ReadUvarint(rest)
		s.lengths = append(s.lengths, int(min(length, 1<<31-1)))
	}
	if err != nil || rest.Len()%hashBytes != 0 {
		return nil, damaged(store, object, errors.New("it is cut short"))
	}
	s.key, s.hashes = hashOf(key), make([]hash, 0, rest.Len()/hashBytes)
	for h := range slices.Chunk(rest.Bytes(), hashBytes) {
		s.hashes = append(s.hashes, hashOf(h))
	}
	s.fillBuckets()
	return s, nil
}

// RenameBack is the advice for a table that has lost a column with erased values.
const RenameBack = "if they are in a column of another name now, give it the old one with `alter --rename`, and run `erase --again`"

// Erased has the values of each of a snapshot's erased columns, in its order.
type Erased []*Values

// ReadErased reads them.
func ReadErased(ctx context.Context, store storage.Store, columns []snapshot.Erased) (all Erased, _ error) {
	for _, erased := range columns {
		values, err := ReadValues(ctx, store, erased.Object)
		if err != nil {
			return nil, err
		}
		all = append(all, values)
	}
	return all, nil
}
