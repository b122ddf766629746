package users

import (
	"encoding/hex"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"

	"github.com/orcsmith/orcsmith/internal/base/fault"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func hashOf(token string) string {
	hash := digestOf(token)
	return hashPrefix + hex.EncodeToString(hash[:])
}

func reader(name string) User {
	return User{Name: name, Team: "fraud", Tables: []string{"cdr"}, Routes: []string{Query}, HasToken: true}
}

func TestAFileAsPeopleSaveIt(t *testing.T) {
	plain := "# staff\nzoë team=fraud tables=cdr,roam_* routes=query,splits token=" + hashOf("a") + "\n\netl team=platform\n"
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(plain)
	must(t, err)
	for name, text := range map[string]string{
		"plain": plain, "UTF-16": wide, "Windows-1252": strings.ReplaceAll(plain, "ë", "\xeb"), "marked": "\ufeff" + plain,
		"CRLF": strings.ReplaceAll(plain, "\n", "\r\n"), "CR": strings.ReplaceAll(plain, "\n", "\r"), "no end": strings.TrimSpace(plain),
		"spaced":   strings.NewReplacer(",", ", ", "=", " = ", " ", "\t\u00a0").Replace(plain),
		"capitals": strings.NewReplacer("routes=query", "Routes=Query", hashOf("a"), strings.ToUpper(hashOf("a"))).Replace(plain),
		"comment":  strings.Replace(plain, "\n\n", " # tables=*\n", 1),
	} {
		l, err := parse("users", []byte(text))
		if err != nil {
			t.Errorf("%s: %v", name, err)
			continue
		}
		u := l.Holder("a")
		if u == nil || u.Name != "zoë" || l.TeamOf("etl") != "platform" || l.Holder("") != nil || l.Holder("b") != nil {
			t.Fatalf("%s gave %+v", name, l.Users)
		}
		if !u.MayRead("roam_uk") || u.MayRead("cdr2") || u.MayRead("CDR") || !u.MayMean("CDR") || !u.MayUse(Query) || !u.MayUse(Tables) || u.MayUse(SQL) {
			t.Errorf("%s gave %+v", name, u)
		}
	}
}

func TestALineInDoubtIsRefused(t *testing.T) {
	token, rest := newToken(), " tables=a routes=* token="
	for line, reason := range map[string]string{
		"bo" + rest + token: "never the token", "bo " + token: "word 2", "bo routes=" + token: "unknown route", "bo" + rest + hashOf("b")[:40]: "64 hex",
		"bo" + rest + hashOf(""): "empty token", "bo" + rest + hashOf("a"): "token of ana", "ana": "also on line 1", "team=x": "name comes first",
		"bo tables=a token=" + hashOf("b"): "both tables and routes", "bo tables=a tables=*": "twice", "bo tables=": "cannot name a table",
		"bo tables=s3://lake/cdr": "cannot name a table", "(server)": "name comes first", "bo team=\x1b[2J": "the team",
	} {
		_, err := parse("users", []byte("ana"+rest+hashOf("a")+"\n"+line))
		if !errors.Is(err, fault.ErrData) || !strings.Contains(err.Error(), "users, line 2: ") || !strings.Contains(err.Error(), reason) ||
			strings.Contains(strings.ToUpper(err.Error()), token[len(tokenPrefix):]) {
			t.Errorf("%q gave %v, want %q", line, err, reason)
		}
	}
}

func TestALineThatIsCutShortGrantsNothing(t *testing.T) {
	u := reader("ana")
	u.Tables, u.hash = []string{"cdr_uk"}, digestOf("a")
	line := u.format()
	for end := range line {
		if l, err := parse("users", []byte(line[:end])); err == nil && l.Holder("a") != nil {
			t.Errorf("%q grants something", line[:end])
		}
	}
}

func TestEditsKeepTheRestOfTheFile(t *testing.T) {
	ctx, file := t.Context(), filepath.Join(t.TempDir(), "users")
	must(t, os.WriteFile(file, []byte("# staff\nana   team=risk  # on loan\nbo team=x"), 0o600))
	must(t, os.Chmod(file, 0o644)) // The server may be in its group.
	u := reader("ana")
	u.Team = ""
	first, err := Add(ctx, file, u, false)
	must(t, err)
	if _, err := Add(ctx, file, u, false); !errors.Is(err, fault.ErrConflict) {
		t.Errorf("a second token gave %v", err)
	}
	second, err := Add(ctx, file, u, true)
	must(t, err)
	if l, err := Load(file); err != nil || l.Holder(first) != nil || l.Holder(second) == nil || HideTokens(second) != "(a token)" {
		t.Errorf("after a replacement: %v", err)
	}
	for _, want := range []bool{true, false} {
		if had, err := Revoke(ctx, file, "ana", time.Date(2026, 3, 2, 10, 0, 0, 0, time.UTC)); err != nil || had != want {
			t.Errorf("Revoke gave %v, %v", had, err)
		}
	}
	text, _ := os.ReadFile(file)
	if want := "# staff\nana team=risk tables=cdr routes=query revoked=2026-03-02T10:00:00Z # on loan\nbo team=x\n"; string(text) != want {
		t.Errorf("the file is\n%s", text)
	}
	if info, _ := os.Stat(file); runtime.GOOS != "windows" && info.Mode().Perm() != 0o640 {
		t.Errorf("the mode is %v", info.Mode())
	}
	if _, err := Revoke(ctx, file, "cy", time.Time{}); !errors.Is(err, fault.ErrUsage) {
		t.Errorf("an unknown user gave %v", err)
	}
	if _, err := Add(ctx, file, reader("cy\ndi"), false); !errors.Is(err, fault.ErrUsage) {
		t.Errorf("a name of two lines gave %v", err)
	}
}

func TestEditsFollowALink(t *testing.T) {
	dir := t.TempDir()
	file, link := filepath.Join(dir, "users"), filepath.Join(dir, "link")
	token, err := Add(t.Context(), file, reader("ana"), false)
	must(t, err)
	if err := os.Symlink(file, link); err != nil {
		t.Skip(err)
	}
	_, err = Revoke(t.Context(), link, "ana", time.Time{})
	must(t, err)
	if l, err := Load(file); err != nil || l.Holder(token) != nil {
		t.Errorf("the linked file still has the token: %v", err)
	}
}

func TestEditsAtOnceAreAllKept(t *testing.T) {
	file := filepath.Join(t.TempDir(), "users")
	var edits sync.WaitGroup
	for i := range 8 {
		edits.Go(func() {
			if _, err := Add(t.Context(), file, reader(fmt.Sprint("u", i)), false); err != nil {
				t.Error(err)
			}
		})
	}
	edits.Wait()
	if l, err := Load(file); err != nil || len(l.Users) != 8 {
		t.Errorf("got %+v, %v", l, err)
	}
	if info, _ := os.Stat(file); runtime.GOOS != "windows" && info.Mode().Perm() != 0o600 {
		t.Errorf("a new file's mode is %v", info.Mode())
	}
}
