package main

import (
	"os"
	"path/filepath"
	"regexp"
	"testing"
)

func TestDemoFindsAndSkips(t *testing.T) {
	temp, dir := t.TempDir(), t.TempDir()
	t.Setenv("TMPDIR", temp)
	for _, args := range [][]string{{"demo"}, {"demo", dir}, {"demo", dir}} {
		out := mustRun(t, append(args, "--rows", "20000")...)
		for _, want := range []string{
			`Wrote 20,000 rows`,
			`key .*msisdn = \d+ \W+[1-9]\d* \W+[1-9]\d* of`,
			`other column .*imei = \d+ \W+[1-9]\d* \W+[1-9]\d* of`,
			`absent value .*imei = \d+ \W+0 \W+[1-9]\d* of`,
		} {
			if !regexp.MustCompile(want).MatchString(out) {
				t.Fatalf("no %q in:\n%s", want, out)
			}
		}
	}
	if left, _ := os.ReadDir(temp); len(left) > 0 {
		t.Errorf("left behind: %v", left)
	}
	if count := mustRun(t, "query", filepath.Join(dir, "demo-table"), "--count"); count != "20000\n" {
		t.Errorf("the kept table has %q rows", count)
	}
	mustRun(t, "demo", "--rows", "1")
}

func TestDemoStreamsEachEventOnce(t *testing.T) {
	dir := t.TempDir()
	for _, rows := range []string{"3", "50"} {
		out := mustRun(t, "demo", dir, "--stream", "--rows", rows)
		if want := `(?s)99% under \d.*dropped ` + rows + ` repeats.*id >= 0 \W+` + rows + ` `; !regexp.MustCompile(want).MatchString(out) {
			t.Fatalf("no %q in:\n%s", want, out)
		}
		if count := mustRun(t, "query", filepath.Join(dir, "demo-stream-table"), "--count"); count != rows+"\n" {
			t.Errorf("the kept table has %q rows", count)
		}
	}
}
