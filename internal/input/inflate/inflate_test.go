package inflate

import (
	"bytes"
	"compress/flate"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"testing"
	"testing/iotest"
)

// sample mixes noise, skewed letters that get long codes, and matches of every length and distance.
func sample(seed uint64, size int) []byte {
	random := rand.New(rand.NewPCG(seed, 1))
	data := []byte{0}
	for len(data) < size {
		length := 1 + random.IntN(1<<random.IntN(10))
		distance := 1 + random.IntN(min(len(data), 1<<random.IntN(16)))
		kind := random.IntN(8)
		for range length {
			switch {
			case kind == 0 && seed%2 == 0:
				data = append(data, byte(random.Uint32()))
			case kind < 3:
				data = append(data, byte(2*random.ExpFloat64()))
			default:
				data = append(data, data[len(data)-distance])
			}
		}
	}
	return data[:size]
}

// deflated flushes after each piece, which gives empty stored blocks and short fixed ones.
func deflated(t testing.TB, data []byte, level, piece int) []byte {
	var packed bytes.Buffer
	w, err := flate.NewWriter(&packed, level)
	for ; err == nil && len(data) > piece; data = data[piece:] {
		_, err = w.Write(data[:piece])
		err = errors.Join(err, w.Flush())
	}
	_, last := w.Write(data)
	if err := errors.Join(err, last, w.Close()); err != nil {
		t.Fatal(err)
	}
	return packed.Bytes()
}

var levels = []int{flate.HuffmanOnly, flate.NoCompression, flate.BestSpeed, flate.DefaultCompression}

func TestRoundTrip(t *testing.T) {
	for seed, size := range []int{0, 1, 300, windowBytes + 1, outputBytes - 1, outputBytes, outputBytes + 1, 5 * outputBytes} {
		data := sample(uint64(seed), size)
		for _, level := range levels {
			for _, piece := range []int{40 + size/300, size} {
				packed := deflated(t, data, level, piece)
				for i, source := range []io.Reader{
					bytes.NewReader(packed), iotest.OneByteReader(bytes.NewReader(packed)), iotest.DataErrReader(bytes.NewReader(packed)),
				} {
					if got, err := io.ReadAll(NewReader(source)); err != nil || !bytes.Equal(got, data) {
						t.Errorf("%d bytes at level %d in pieces of %d, source %d: got %d bytes, %v", size, level, piece, i, len(got), err)
					}
				}
			}
		}
	}
}

func TestLongestMatchesAcrossBuffers(t *testing.T) {
	for _, period := range []int{1, 2, 15, 16, 17, 31, 32, 33, windowBytes} {
		unit := make([]byte, period)
		_, _ = rand.NewChaCha8([32]byte{}).Read(unit)
		data := bytes.Repeat(unit, 3*outputBytes/period)
		got, err := io.ReadAll(NewReader(bytes.NewReader(deflated(t, data, flate.BestCompression, len(data)))))
		if err != nil || !bytes.Equal(got, data) {
			t.Errorf("period %d: got %d bytes, %v", period, len(got), err)
		}
	}
}

func TestCutStreamGivesOnlyTrueBytes(t *testing.T) {
	data := sample(2, 3000)
	broken := errors.New("broken")
	for _, level := range levels {
		packed := deflated(t, data, level, 1450)
		for cut := range packed {
			for want, end := range map[error]error{io.ErrUnexpectedEOF: io.EOF, broken: broken} {
				got, err := io.ReadAll(NewReader(io.MultiReader(bytes.NewReader(packed[:cut]), iotest.ErrReader(end))))
				if !errors.Is(err, want) || !bytes.HasPrefix(data, got) {
					t.Fatalf("level %d, cut at %d: got %d bytes and %v, want a prefix and %v", level, cut, len(got), err, want)
				}
			}
		}
	}
}

func agreeWithStandardLibrary(t *testing.T, packed []byte) {
	want, wantErr := io.ReadAll(flate.NewReader(bytes.NewReader(packed)))
	got, err := io.ReadAll(NewReader(bytes.NewReader(packed)))
	if (err == nil) != (wantErr == nil) || err == nil && !bytes.Equal(got, want) {
		t.Fatalf("%x: got %d bytes and %v, want %d and %v", packed, len(got), err, len(want), wantErr)
	}
}

func TestFlippedBitsAgreeWithStandardLibrary(t *testing.T) {
	for _, level := range levels[2:] {
		packed := deflated(t, sample(3, 2500), level, 2400)
		for bit := range 8 * len(packed) {
			packed[bit/8] ^= 1 << (bit % 8)
			agreeWithStandardLibrary(t, packed)
			packed[bit/8] ^= 1 << (bit % 8)
		}
	}
}

func FuzzReader(f *testing.F) {
	for seed, level := range levels {
		f.Add(deflated(f, sample(uint64(seed), 600), level, 550))
	}
	f.Fuzz(agreeWithStandardLibrary)
}

func BenchmarkReader(b *testing.B) {
	random := rand.New(rand.NewPCG(1, 1))
	var data []byte
	for len(data) < 8<<20 {
		data = fmt.Appendf(data, "44710%06d,2026-01-01 10:%02d:00,internet,%d\n", random.IntN(5000)*199, random.IntN(60), random.IntN(1e6))
	}
	packed := deflated(b, data, flate.DefaultCompression, len(data))
	b.SetBytes(int64(len(data)))
	for b.Loop() {
		if _, err := io.Copy(io.Discard, NewReader(bytes.NewReader(packed))); err != nil {
			b.Fatal(err)
		}
	}
}
