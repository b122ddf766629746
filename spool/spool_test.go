package spool_test

import (
	"bufio"
	"errors"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/orcsmith/orcsmith/internal/base/eventfile"
	"github.com/orcsmith/orcsmith/orcerr"
	"github.com/orcsmith/orcsmith/spool"
)

func Example() {
	calls, err := spool.Open("/var/spool/events", "calls", spool.Options{})
	if err != nil {
		log.Fatal(err)
	}
	defer calls.Close()
	switch err := calls.Append([]byte(`{"msisdn": 447700900123, "seconds": 42}`)); {
	case errors.Is(err, spool.ErrFull):
		log.Print("try again later: ", err)
	case err != nil:
		log.Print("not spooled: ", err)
	}
}

const producerFolder = "SPOOL_TEST_FOLDER"

// TestMain lets the test binary be a producer, which prints each event that it has appended.
func TestMain(m *testing.M) {
	dir := os.Getenv(producerFolder)
	if dir == "" {
		os.Exit(m.Run())
	}
	w, err := spool.Open(dir, "calls", spool.Options{FileBytes: 8 << 10})
	for i := 0; err == nil; i++ {
		event := fmt.Sprintf("%d-%d", os.Getpid(), i)
		if err = w.Append([]byte(event)); err == nil {
			fmt.Println(event)
		}
	}
	log.Fatal(err)
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func open(t testing.TB, dir string, options spool.Options) *spool.Writer {
	w, err := spool.Open(dir, "calls", options)
	must(t, err)
	t.Cleanup(func() { w.Close() })
	return w
}

// drain returns the events of a folder's finished files, and deletes those.
func drain(t *testing.T, dir string) (events []string) {
	files, err := eventfile.List(dir)
	must(t, err)
	for _, file := range files {
		r, err := eventfile.Open(filepath.Join(dir, file.Name()))
		if must(t, err); !r.Finished {
			r.Close()
			continue
		}
		batch, err := r.Next(eventfile.Position{}, 1<<30, new(eventfile.Buffer))
		must(t, err)
		for _, event := range batch.Events {
			events = append(events, string(event))
		}
		must(t, r.Remove())
	}
	return events
}

func TestGoroutinesAndWritersShareAFolderThatIsBeingEmptied(t *testing.T) {
	const goroutines, each = 6, 500
	dir := filepath.Join(t.TempDir(), "new", "folder")
	options := spool.Options{FileBytes: 4 << 10, SyncEvery: time.Millisecond}
	writers := []*spool.Writer{open(t, dir, options), open(t, dir, options)}
	var producers sync.WaitGroup
	for g := range goroutines {
		producers.Go(func() {
			for i := range each {
				if err := writers[g%2].Append(fmt.Appendf(nil, "%d-%d", g, i)); err != nil {
					t.Error(err)
				}
			}
		})
	}
	var events []string
	for range 200 {
		events = append(events, drain(t, dir)...)
	}
	producers.Wait()
	must(t, errors.Join(writers[0].Close(), writers[1].Close()))
	events = append(events, drain(t, dir)...)
	if n, distinct := len(events), len(slices.Compact(slices.Sorted(slices.Values(events)))); n != goroutines*each || distinct != n {
		t.Errorf("%d events, of which %d differ", n, distinct)
	}
}

func TestAppendedEventsOutlastKilledProcesses(t *testing.T) {
	dir := t.TempDir()
	var appended [3][]string
	var producers sync.WaitGroup
	for p := range appended {
		process := exec.CommandContext(t.Context(), os.Args[0])
		process.Env = append(os.Environ(), producerFolder+"="+dir)
		out, err := process.StdoutPipe()
		must(t, errors.Join(err, process.Start()))
		producers.Go(func() {
			for lines := bufio.NewScanner(out); lines.Scan(); {
				if appended[p] = append(appended[p], lines.Text()); len(appended[p]) == 1000 {
					_ = process.Process.Kill()
				}
			}
			_ = process.Wait()
		})
	}
	producers.Wait()
	events := drain(t, dir)
	for _, want := range appended {
		pid, _, _ := strings.Cut(want[0], "-")
		got := slices.DeleteFunc(slices.Clone(events), func(event string) bool { return !strings.HasPrefix(event, pid+"-") })
		if len(want) < 1000 || len(got) < len(want) || !slices.Equal(got[:len(want)], want) {
			t.Errorf("%d events were appended, and %d read", len(want), len(got))
		}
	}
}

func TestAFullSpoolRefusesEventsUntilItIsShipped(t *testing.T) {
	const limit = 64 << 10
	dir, event := t.TempDir(), make([]byte, 100)
	// No file ever reaches its size, so only being full can close one.
	options := spool.Options{MaxBytes: limit, FileBytes: 2 * limit}
	writers := []*spool.Writer{open(t, dir, options), open(t, dir, options)}
	accepted := 0
	for refusals, i := 0, 0; refusals < 50; i++ {
		if err := writers[i%2].Append(event); err == nil {
			accepted++
		} else if refusals++; !errors.Is(err, spool.ErrFull) || errors.Is(err, spool.ErrTooLarge) || !strings.Contains(err.Error(), dir) {
			t.Fatal(err)
		}
	}
	if size := accepted * (len(event) + eventfile.FrameBytes); size > limit+limit/64 || size < limit*9/10 {
		t.Errorf("took %d bytes", size)
	}
	if got := len(drain(t, dir)); got != accepted {
		t.Errorf("%d events were accepted, and %d read", accepted, got)
	}
	for err := writers[0].Append(event); err != nil; err = writers[0].Append(event) {
		if !errors.Is(err, spool.ErrFull) {
			t.Fatal(err)
		}
	}
}

func TestAnIdleFileIsClosedInTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir := t.TempDir()
		must(t, open(t, dir, spool.Options{}).Append([]byte("event")))
		if time.Sleep(9 * time.Minute); len(drain(t, dir)) != 0 {
			t.Error("closed early")
		}
		if time.Sleep(2 * time.Minute); len(drain(t, dir)) != 1 {
			t.Error("not closed")
		}
	})
}

func TestOpenFilesMakeWayInAFolderThatIsHalfFull(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir := t.TempDir()
		for writers := 1; writers <= 6; writers++ {
			must(t, open(t, dir, spool.Options{MaxBytes: 1_100_000}).Append(make([]byte, 100_000)))
			if time.Sleep(1500 * time.Millisecond); (len(drain(t, dir)) > 0) != (writers == 6) {
				t.Errorf("with %d writers, files were closed too early or too late", writers)
			}
		}
	})
}

func TestRefusals(t *testing.T) {
	dir := t.TempDir()
	errorOf := func(_ *spool.Writer, err error) error { return err }
	w, closed := open(t, dir, spool.Options{MaxEventBytes: 5}), open(t, dir, spool.Options{})
	must(t, errors.Join(closed.Close(), closed.Close()))
	for want, errs := range map[error][]error{
		spool.ErrTooLarge: {w.Append([]byte("123456")), open(t, dir, spool.Options{MaxBytes: 1000}).Append(make([]byte, 1000))},
		spool.ErrClosed:   {closed.Append([]byte("a"))},
		orcerr.ErrUsage: {
			w.Append(nil), errorOf(spool.Open(dir, "a/b", spool.Options{})), errorOf(spool.Open(dir, "", spool.Options{})),
			errorOf(spool.Open("", "a", spool.Options{})), errorOf(spool.Open(dir, "a", spool.Options{FileAge: -1})),
		},
	} {
		for _, err := range errs {
			if !errors.Is(err, want) || errors.Is(err, spool.ErrFull) {
				t.Errorf("got %v, want %v", err, want)
			}
		}
	}
	must(t, errors.Join(w.Append([]byte("12345")), w.Close()))
	if got := drain(t, dir); !slices.Equal(got, []string{"12345"}) {
		t.Errorf("read %q", got)
	}
}

func BenchmarkAppend(b *testing.B) {
	w, event := open(b, b.TempDir(), spool.Options{MaxBytes: 1 << 40}), make([]byte, 500)
	b.SetBytes(int64(len(event)))
	for b.Loop() {
		must(b, w.Append(event))
	}
}
