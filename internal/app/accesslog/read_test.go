package accesslog

import (
	"bytes"
	"compress/gzip"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"

	"github.com/orcsmith/orcsmith/internal/base/fault"
)

// linesOf returns an entry for each user.
func linesOf(users ...string) (text string) {
	for _, user := range users {
		text += string((&Entry{Time: time.Unix(1e9, 0), User: user, Route: "query"}).Line())
	}
	return text
}

func gzipped(t *testing.T, text string) string {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	_, err := w.Write([]byte(text))
	must(t, errors.Join(err, w.Close()))
	return packed.String()
}

// readAll writes some files, and reads what a name among them stands for.
func readAll(t *testing.T, files map[string]string, name string) (users, warnings string, _ error) {
	dir := t.TempDir()
	for name, text := range files {
		must(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
	}
	var seen []string
	r := Reader{Visit: func(e *Entry) { seen = append(seen, e.User) }, Warn: func(message string) { warnings += message }}
	found, err := Find(filepath.Join(dir, name))
	for _, file := range found {
		err = errors.Join(err, r.Read(t.Context(), file))
	}
	slices.Sort(seen)
	return strings.Join(seen, " "), warnings, err
}

func TestRotatedCopiesAreReadOnce(t *testing.T) {
	files := map[string]string{
		"access.log": linesOf("a"), "access.log.1": linesOf("b", "c"), "access.log.1.gz": gzipped(t, linesOf("b", "c", "d")),
		"access.log-20260302.gz": gzipped(t, linesOf("e")) + gzipped(t, linesOf("f")), "access.log.2": "", "access.log.other": linesOf("g"), ".hidden": "x",
	}
	for name, want := range map[string]string{"access.log": "a b c d e f", "": "a b c d e f g", "*.gz": "b c d e f"} {
		if got, warnings, err := readAll(t, files, name); got != want || warnings != "" || err != nil {
			t.Errorf("%q gave %q, %q, %v", name, got, warnings, err)
		}
	}
	delete(files, "access.log")
	if got, _, err := readAll(t, files, "access.log"); got != "b c d e f" || err != nil {
		t.Errorf("just after a rotation: %q, %v", got, err)
	}
	if _, _, err := readAll(t, files, "acess.log"); !errors.Is(err, fault.ErrUsage) {
		t.Errorf("a misspelt name gave %v", err)
	}
}

func TestALogAsOtherToolsSaveIt(t *testing.T) {
	plain := linesOf("a", "zoë")
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(plain)
	must(t, err)
	long := string((&Entry{Time: time.Unix(1e9, 0), User: "a", Route: "sql", Condition: strings.Repeat("x", 1<<20)}).Line())
	for name, text := range map[string]string{
		"UTF-16": wide, "gzipped UTF-16": gzipped(t, wide), "Windows-1252": strings.ReplaceAll(plain, "ë", "\xeb"), "marked": "\ufeff" + plain,
		"CRLF": strings.ReplaceAll(plain, "\n", "\r\n"), "CR": strings.ReplaceAll(plain, "\n", "\r"), "no end": strings.TrimSpace(plain),
		"zeros": "\x00\x00" + plain + "\n\n", "long": long + linesOf("zoë"), "later members": strings.ReplaceAll(plain, "{", `{"new":1,`),
	} {
		if got, warnings, err := readAll(t, map[string]string{"log": text}, "log"); got != "a zoë" || warnings != "" || err != nil {
			t.Errorf("%s gave %q, %q, %v", name, got, warnings, err)
		}
	}
}

func TestDamageIsNeverSilent(t *testing.T) {
	last := linesOf("b")
	for end := 1; end < len(last)-1; end++ {
		if got, warnings, err := readAll(t, map[string]string{"log": linesOf("a") + last[:end]}, "log"); got != "a" || !strings.Contains(warnings, "line 2: the last line is cut short") || err != nil {
			t.Fatalf("%q gave %q, %q, %v", last[:end], got, warnings, err)
		}
	}
	with := func(member string) string { return strings.Replace(last, "{", "{"+member+",", 1) }
	for bad, flaw := range map[string]string{
		last[:20]: "it is not one whole", "level=INFO": "it is not one whole", "{}": "it lacks", "null": "it lacks", "[]": "an entry cannot be a JSON array",
		with(`"tables":[null]`): "one of its tables", with(`"tables":[{"store_read_bytes":-1}]`): "one of its tables", with(`"rows":"1"`): "rows cannot be a JSON string",
		with(`"rows":1.0`): "rows must be a whole", with(`"time":"2026-03-02 10:00:00Z"`): "time must be",
	} {
		if got, warnings, err := readAll(t, map[string]string{"log": linesOf("a") + bad + "\n" + linesOf("c")}, "log"); got != "a c" || !strings.Contains(warnings, "line 2: "+flaw) || err != nil {
			t.Errorf("%q gave %q, %q, %v", bad, got, warnings, err)
		}
	}
	packed := gzipped(t, linesOf("a", "b"))
	for text, reason := range map[string]string{"id,note\n1,a\n": "not an access log", packed[:len(packed)-9]: "cut short", packed[:5]: "cut short"} {
		if _, _, err := readAll(t, map[string]string{"log": text}, "log"); !errors.Is(err, fault.ErrData) || !strings.Contains(err.Error(), reason) {
			t.Errorf("%q gave %v", text, err)
		}
	}
}
