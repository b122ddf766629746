//go:build interop && unix

package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"testing"
	"time"

	"github.com/orcsmith/orcsmith/internal/harness/peers"
	"github.com/orcsmith/orcsmith/internal/testing/s3test"
)

var (
	shellBlock = regexp.MustCompile("(?s)```sh\n(.*?)```")
	// These build, install or benchmark, which takes minutes.
	needsTheClone = regexp.MustCompile(`\bgo (run|test|build|install) |scripts/|pip `)
)

// The commands of each page run in order, in an empty folder.
func TestTheManualsCommandsRun(t *testing.T) {
	pages, err := filepath.Glob("../../docs/*.md")
	if err != nil || len(pages) == 0 {
		t.Fatalf("no pages: %v", err)
	}
	installed, err := peers.Find(peers.Main)
	if err != nil {
		t.Fatal(err)
	}
	s3test.MinIO(t).Setenv(t)
	bin, program := t.TempDir(), cliProcess(t)
	if err := os.Symlink(program.Path, filepath.Join(bin, "orcsmith")); err != nil {
		t.Fatal(err)
	}
	t.Setenv("PATH", bin+":"+os.Getenv("PATH"))
	t.Setenv(asProgram, "1")
	env := installed.Command(t.Context(), "python").Env
	integrations, err := filepath.Abs("../../integrations")
	if err != nil {
		t.Fatal(err)
	}

	env = append(env, "PYTHONPATH="+filepath.Join(integrations, "python"))

	for _, page := range append(pages, "../../README.md") {
		t.Run(filepath.Base(page), func(t *testing.T) {
			text, err := os.ReadFile(page)
			if err != nil {
				t.Fatal(err)
			}
			script := ""
			for _, block := range shellBlock.FindAllSubmatch(text, -1) {
				if !needsTheClone.Match(block[1]) {
					script += string(block[1])
				}
			}
			if script == "" {
				t.Skip("no commands")
			}
			shell := exec.CommandContext(t.Context(), "bash", "-eux", "-o", "pipefail", "-c", script)
			shell.Dir, shell.Env = t.TempDir(), env
			// A server that a page leaves running would hold the output open for ever.
			shell.WaitDelay = 10 * time.Second
			if err := os.Symlink(integrations, filepath.Join(shell.Dir, "integrations")); err != nil {
				t.Fatal(err)
			}
			if out, err := shell.CombinedOutput(); err != nil {
				t.Fatalf("%v:\n%s", err, out)
			}
		})
	}
}
