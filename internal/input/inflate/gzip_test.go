package inflate

import (
	"bytes"
	"compress/gzip"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io"
	"slices"
	"testing"
	"testing/iotest"
)

func member(t *testing.T, header gzip.Header, data []byte) []byte {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	w.Header = header
	if _, err := w.Write(data); errors.Join(err, w.Close()) != nil {
		t.Fatal("cannot pack")
	}
	return packed.Bytes()
}

// withHeaderSum adds the field that Go's writer never writes to a member with no other.
func withHeaderSum(packed []byte) []byte {
	header := slices.Clone(packed[:10])
	header[3] = 2
	return append(binary.LittleEndian.AppendUint16(header, uint16(crc32.ChecksumIEEE(header))), packed[10:]...)
}

func gunzip(packed []byte) ([]byte, error) { return io.ReadAll(NewGzipReader(bytes.NewReader(packed))) }

func TestMembersAreJoined(t *testing.T) {
	long, short := sample(1, 2*outputBytes), sample(2, 100)
	packed := slices.Concat(
		member(t, gzip.Header{Name: "a.csv", Comment: "monday", Extra: []byte("BC\x02\x00\x00\x00")}, long),
		member(t, gzip.Header{}, nil), make([]byte, inputBytes+5),
		withHeaderSum(member(t, gzip.Header{}, short)), make([]byte, 3))
	for _, source := range []io.Reader{bytes.NewReader(packed), iotest.OneByteReader(bytes.NewReader(packed))} {
		if got, err := io.ReadAll(NewGzipReader(source)); err != nil || !bytes.Equal(got, slices.Concat(long, short)) {
			t.Errorf("got %d bytes, %v", len(got), err)
		}
	}
}

func TestCutFileIsCutShort(t *testing.T) {
	first := member(t, gzip.Header{Name: "a.csv", Extra: []byte{1, 2}}, sample(1, 500))
	packed := slices.Concat(first, withHeaderSum(member(t, gzip.Header{}, nil)))
	for cut := range packed {
		if _, err := gunzip(packed[:cut]); errors.Is(err, io.ErrUnexpectedEOF) == (cut == len(first)) {
			t.Errorf("cut at %d of %d: %v", cut, len(packed), err)
		}
	}
}

func TestDamageIsNeverSilent(t *testing.T) {
	data := sample(1, 1500)
	packed := withHeaderSum(member(t, gzip.Header{}, data))
	for bit := range 8 * len(packed) {
		packed[bit/8] ^= 1 << (bit % 8)
		got, err := gunzip(packed)
		// Only the bits that pad a block may change unnoticed.
		if inBlocks := bit >= 8*12 && bit < 8*(len(packed)-8); err == nil && (!inBlocks || !bytes.Equal(got, data)) {
			t.Errorf("bit %d went unnoticed", bit)
		}
		packed[bit/8] ^= 1 << (bit % 8)
	}
	if _, err := gunzip(append(packed, "3,z\n"...)); !errors.Is(err, errGzipHeader) {
		t.Errorf("text after the last member: %v", err)
	}
}

func TestFailureAfterMemberIsNoEnd(t *testing.T) {
	broken := errors.New("broken")
	source := io.MultiReader(bytes.NewReader(member(t, gzip.Header{}, []byte("a\n"))), iotest.ErrReader(broken))
	if _, err := io.ReadAll(NewGzipReader(source)); !errors.Is(err, broken) {
		t.Errorf("got %v", err)
	}
}
