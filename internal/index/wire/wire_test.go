package wire

import (
	"bytes"
	"errors"
	"math/rand/v2"
	"testing"
)

func TestABlockIsTiedToItsBytesAndPlace(t *testing.T) {
	block := Seal([]byte("payload"), "id", 40)
	if payload, err := Unseal(block, "id", 40); err != nil || string(payload) != "payload" {
		t.Fatalf("got %q, %v", payload, err)
	}
	refuse := func(block []byte, id string, offset int64) {
		t.Helper()
		if _, err := Unseal(block, id, offset); !errors.Is(err, ErrDamaged) {
			t.Errorf("% x at %d of %s gave %v", block, offset, id, err)
		}
	}
	refuse(block, "other", 40)
	refuse(block, "id", 41)
	for i := range block {
		changed := bytes.Clone(block)
		changed[i] ^= 1
		refuse(changed, "id", 40)
		refuse(block[:i], "id", 40)
	}
}

func TestPacking(t *testing.T) {
	for _, raw := range [][]byte{nil, []byte("x"), make([]byte, 1<<20)} {
		if got, err := Unpack(Pack(nil, raw)); err != nil || !bytes.Equal(got, raw) {
			t.Errorf("%d bytes came back as %d, with %v", len(raw), len(got), err)
		}
	}
	frame := encoder().EncodeAll(make([]byte, 1<<20), nil)
	for _, declared := range []int{10, 1 << 20} {
		if _, err := Unpack(AppendBytes(AppendInt(nil, declared), frame)); !errors.Is(err, ErrDamaged) {
			t.Errorf("a small block that declares %d bytes and expands to a megabyte gave %v", declared, err)
		}
	}
}

func TestSpoolReturnsWhatItSpilled(t *testing.T) {
	rng, spool := rand.NewChaCha8([32]byte{}), Spool{Dir: t.TempDir()}
	defer spool.Close()
	added := map[Extent][]byte{}
	for _, size := range []int{10, spoolMemory - 10, 1, 0, 2 * spoolMemory, 5} {
		data := make([]byte, size)
		_, _ = rng.Read(data)
		added[spool.Add(data)] = data
	}
	for e, want := range added {
		if got, err := spool.Append(nil, e); err != nil || !bytes.Equal(got, want) {
			t.Errorf("%+v came back changed, with %v", e, err)
		}
	}
}
