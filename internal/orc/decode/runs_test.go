package decode

import (
	"bytes"
	"encoding/hex"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/orcsmith/orcsmith/internal/orc/meta"
)

// streamOf reads a byte at a time, so that every value spans a refill.
func streamOf(t *testing.T, text string) *stream {
	data, err := hex.DecodeString(strings.ReplaceAll(text, " ", ""))
	if err != nil {
		t.Fatal(err)
	}
	return &stream{source: bytes.NewReader(data), window: 1, end: int64(len(data)), buffers: new(buffers)}
}

func TestRunsOfTheSpecification(t *testing.T) {
	for _, c := range []struct {
		name, bytes string
		version2    bool
		want        []int64
	}{
		{"version 1 run", "02 ff 64", false, []int64{100, 99, 98, 97, 96}},
		{"version 1 literals", "fb 02 03 06 07 0b", false, []int64{2, 3, 6, 7, 11}},
		{"short repeat", "0a 27 10", true, []int64{10000, 10000, 10000, 10000, 10000}},
		{"direct", "5e 03 5c a1 ab 1e de ad be ef", true, []int64{23713, 43806, 57005, 48879}},
		{"delta", "c6 09 02 02 22 42 42 46", true, []int64{2, 3, 5, 7, 11, 13, 17, 19, 23, 29}},
		{
			"patched base", "8e 09 2b 21 07 d0 1e 00 14 70 28 32 3c 46 50 5a fc e8", true,
			[]int64{2030, 2000, 2020, 1000000, 2040, 2050, 2060, 2070, 2080, 2090},
		},
	} {
		s, got := streamOf(t, c.bytes), make([]int64, len(c.want))
		s.version2 = c.version2
		s.readInts(got[:2])
		s.readInts(got[2:])
		if s.err != nil || !slices.Equal(got, c.want) {
			t.Errorf("%s: got %v, %v; want %v", c.name, got, s.err, c.want)
		}
	}
}

func TestMalformedRunsFail(t *testing.T) {
	for bytes, want := range map[string]string{
		"5e 03 5c a1":                            "ends before",
		"8e 09 2b 20 07 d0":                      "0 patches",
		"8e 09 3f e1 07 d0":                      "of 72 bits",
		"8e 01 2b 21 07 d0 1e 00 fc e8":          "outside its run",
		"c6 00 02 02":                            "one value",
		"c0 09 ff ff ff ff ff ff ff ff ff ff ff": "longer than 64 bits",
	} {
		s := streamOf(t, bytes)
		s.version2 = true
		if s.readInts(make([]int64, 2)); s.err == nil || !strings.Contains(s.err.Error(), want) {
			t.Errorf("%s: got %v, want %q", bytes, s.err, want)
		}
	}
}

func TestUnpackAgreesWithReadingBitByBit(t *testing.T) {
	src := make([]byte, 8*40+padding)
	if _, err := rand.NewChaCha8([32]byte{}).Read(src); err != nil {
		t.Fatal(err)
	}
	for _, width := range widths {
		for n := range 40 {
			got, want := make([]int64, n), make([]int64, n)
			for bit := range n * width {
				want[bit/width] = want[bit/width]<<1 | int64(src[bit/8]>>(7-bit%8)&1)
			}
			if unpack(got, src[:(n*width+7)/8+padding], width); !slices.Equal(got, want) {
				t.Fatalf("width %d: got %v, want %v", width, got, want)
			}
		}
	}
}

func TestHybridDaysKeepTheirNames(t *testing.T) {
	for day, want := range map[int64]string{
		-141427: "1582-10-15", -141428: "1582-10-04", -719164: "0001-01-01",
		-354280: "1000-01-01", -354221: "1000-03-01", -354220: "1000-03-01", 0: "1970-01-01",
	} {
		if got := time.Unix(ProlepticDay(day)*secondsPerDay, 0).UTC().Format(time.DateOnly); got != want {
			t.Errorf("day %d is %s, want %s", day, got, want)
		}
	}
}

func TestZonesGiveTheWritersWallClock(t *testing.T) {
	const july2020, year1800 = 1593561600, -5364662400
	for _, c := range []struct {
		zone            string
		writer          meta.Writer
		instant, offset int64
	}{
		{"", meta.WriterJava, july2020, 0},
		{"PST", meta.WriterJava, july2020, -7 * 3600},
		{"GMT-03:30", meta.WriterJava, july2020, -3*3600 - 1800},
		{"Asia/Kolkata", meta.WriterCPP, july2020, 5*3600 + 1800},
		{"America/Denver", meta.WriterJava, year1800, -7 * 3600},
		{"America/Denver", meta.WriterCPP, year1800, -7*3600 + 4},
	} {
		z, err := newZone(c.zone, c.writer)
		if err != nil {
			t.Fatal(err)
		}
		seconds := []int64{0, c.instant}
		if z.toWallClock(seconds); seconds[1]-c.instant != c.offset {
			t.Errorf("%s by %v: offset %d, want %d", c.zone, c.writer, seconds[1]-c.instant, c.offset)
		}
	}
}

func TestFractionsBefore1970FollowTheirWriter(t *testing.T) {
	for writer, want := range map[meta.Writer][]int64{
		meta.WriterJava: {-5, -6, -6, 5}, meta.WriterTrino: {-6, -6, -6, 5},
	} {
		seconds, nanos := []int64{-5, -5, -5, 5}, []int32{500, 25e7, -25e7, 25e7}
		if roundDown(seconds, nanos, writer); !slices.Equal(seconds, want) || nanos[2] != 75e7 {
			t.Errorf("%v: got %v %v, want %v", writer, seconds, nanos, want)
		}
	}
}
