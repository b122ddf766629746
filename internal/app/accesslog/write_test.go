package accesslog

import (
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/orcsmith/orcsmith/storage"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestTheLogFollowsRotation(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("an open file cannot be renamed")
	}
	dir := filepath.Join(t.TempDir(), "logs")
	file := filepath.Join(dir, "access.log")
	must(t, os.Mkdir(dir, 0o700))
	must(t, os.WriteFile(file, []byte("torn"), 0o600))
	log, err := Open(file)
	must(t, err)
	defer log.Close()
	write := func(line, want string) {
		t.Helper()
		must(t, log.Append([]byte(line+"\n")))
		if got, _ := os.ReadFile(file); string(got) != want {
			t.Errorf("the file has %q, want %q", got, want)
		}
	}
	write("a", "torn\na\n")
	must(t, os.Rename(file, file+".1"))
	write("b", "b\n")
	if info, _ := os.Stat(file); info.Mode().Perm() != 0o600 {
		t.Errorf("the mode is %v", info.Mode())
	}
	must(t, os.Truncate(file, 0))
	write("c", "c\n")
	must(t, os.RemoveAll(dir))
	if err := log.Append([]byte("d\n")); err == nil || !log.Failing() {
		t.Error("a line went to a file that has no name")
	}
	must(t, os.Mkdir(dir, 0o700))
	if write("e", "e\n"); log.Failing() {
		t.Error("the log has not recovered")
	}
}

func TestALineCutsNotesButNoCondition(t *testing.T) {
	long := strings.Repeat("x\n", 5000)
	e := Entry{Error: long, Condition: long + "end", Tables: []*Table{{Name: long}}}
	if line := string(e.Line()); strings.Count(line, "\n") != 1 || !strings.Contains(line, `end"`) || len(line) > 17_000 {
		t.Errorf("the line has %d bytes", len(line))
	}
}

func TestEachStoreRequestHasOnePayer(t *testing.T) {
	var background, request Meter
	store := background.Watch("calls", storage.NewMemory())
	must(t, store.Put(t.Context(), "a", []byte("12345")))
	ctx := request.Attach(t.Context())
	read := func() {
		_, err := storage.ReadAll(ctx, store, "a")
		must(t, err)
	}
	var own, rest Entry
	read()
	read()
	request.Close(&own)
	read()
	background.Drain(&rest)
	if got := own.Table("calls", store).Cost; got != (Cost{Requests: 2, BytesRead: 10}) {
		t.Errorf("the request has %+v", got)
	}
	if got := rest.Table("calls", store).Cost; got != (Cost{Requests: 2, ListsAndWrites: 1, BytesRead: 5}) {
		t.Errorf("the background has %+v", got)
	}
}
