package eventfile

import (
	"bytes"
	"errors"
	"hash/crc32"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"
)

var sample = Header{ID: [16]byte{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15}, Topic: "calls"}

// encode returns a file, and where each of its records ends.
func encode(events ...[]byte) (file []byte, ends []int) {
	file = sample.Bytes()
	for i, event := range events {
		file = sample.AppendRecord(file, uint32(i), event)
		ends = append(ends, len(file))
	}
	return file, ends
}

func save(t *testing.T, file []byte) string {
	path := filepath.Join(t.TempDir(), "a"+Suffix)
	must(t, os.WriteFile(path, file, 0o600))
	return path
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// read returns a file's events by their indexes, and its stretches of damage.
func read(t *testing.T, path string, limit int) (events map[uint32][]byte, damage []Batch) {
	t.Helper()
	r, err := Open(path)
	must(t, err)
	defer r.Close()
	events, buffer := map[uint32][]byte{}, new(Buffer)
	for at := (Position{}); ; {
		batch, err := r.Next(at, limit, buffer)
		if must(t, err); batch.Empty() {
			return events, damage
		}
		if len(batch.Events) > 1 && batch.To.Offset-batch.From.Offset > int64(limit) {
			t.Fatalf("a batch from %v to %v is over the limit of %d", batch.From, batch.To, limit)
		}
		for i, event := range batch.Events {
			events[batch.From.Index+uint32(i)] = bytes.Clone(event)
		}
		if at = batch.To; batch.Damaged {
			damage = append(damage, batch)
		}
	}
}

func TestTheGoldenFileIsReadAndWritten(t *testing.T) {
	const path = "testdata/v1.spool"
	want := [][]byte{[]byte(`{"id":1}`), []byte("two\nlines"), {0, 0xff}}
	golden, err := os.ReadFile(path)
	must(t, err)
	if written, _ := encode(want...); !bytes.Equal(written, golden) {
		t.Errorf("the format has changed:\n%x", written)
	}
	events, damage := read(t, path, 1<<20)
	if !slices.EqualFunc([][]byte{events[0], events[1], events[2]}, want, bytes.Equal) || len(events) != len(want) || len(damage) > 0 {
		t.Errorf("read %v and %v", events, damage)
	}
}

func TestDamageCostsOnlyTheRecordsThatItTouches(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	other := Header{ID: [16]byte{9}}
	for range 400 {
		var events [][]byte
		for i := range 1 + random.IntN(20) {
			// An event that holds a record of another file must not pass for one of this file.
			events = append(events, other.AppendRecord(nil, uint32(i+1), bytes.Repeat([]byte{byte(i + 1)}, 1+random.IntN(300))))
		}
		sound, ends := encode(events...)
		from := HeaderBytes + random.IntN(len(sound)-HeaderBytes)
		to := min(len(sound), from+1+random.IntN(500))
		file := bytes.Clone(sound)
		switch random.IntN(3) {
		case 0:
			file[from], to = ^file[from], from+1
		case 1:
			clear(file[from:to])
		default:
			file = slices.Delete(file, from, to)
		}
		got, damage := read(t, save(t, file), 1+random.IntN(2000))
		start := HeaderBytes
		for i, end := range ends {
			if event, found := got[uint32(i)]; found && !bytes.Equal(event, events[i]) || !found && (end <= from || start >= to) {
				t.Fatalf("after damage from %d to %d, event %d at %d is %q", from, to, i, start, event)
			}
			start = end
		}
		if endsAtRecord := len(file) == from && slices.Contains(append(ends, HeaderBytes), from); len(got) < len(events) && len(damage) == 0 && !endsAtRecord {
			t.Fatalf("damage from %d to %d was passed in silence", from, to)
		}
	}
}

func TestAnUnfinishedRecordIsTornOnlyOnceItsWriterHasGone(t *testing.T) {
	file, header, err := Create(t.TempDir(), "calls")
	must(t, err)
	defer file.Close()
	records := header.AppendRecord(header.AppendRecord(nil, 0, []byte("first")), 1, []byte("second"))
	for i := range len(records) - 1 {
		_, err := file.Write(records[i : i+1])
		must(t, err)
		if events, damage := read(t, file.Name(), 100); len(events) != min(1, (i+1)/(FrameBytes+len("first"))) || len(damage) > 0 {
			t.Fatalf("with %d bytes written, read %v and %v", i+1, events, damage)
		}
	}
	must(t, file.Close())
	if events, damage := read(t, file.Name(), 100); len(events) != 1 || len(damage) != 1 || !damage[0].Torn {
		t.Errorf("read %v and %v", events, damage)
	}
}

func TestHeaders(t *testing.T) {
	sound, _ := encode([]byte("event"))
	for at := 0; at < HeaderBytes; at += 7 {
		file := bytes.Clone(sound)
		file[at]++
		if events, _ := read(t, save(t, file), 100); string(events[0]) != "event" {
			t.Fatalf("a bad byte at %d cost the event", at)
		}
	}
	newer := bytes.Clone(sound)
	newer[versionAt]++
	le.PutUint32(newer[headerSumAt:], crc32.Checksum(newer[:headerSumAt], castagnoli))
	for want, file := range map[error][]byte{ErrNewerFormat: newer, ErrBadHeader: bytes.Repeat([]byte("{}\n"), 500)} {
		if _, err := Open(save(t, file)); !errors.Is(err, want) {
			t.Errorf("got %v, want %v", err, want)
		}
	}
}
