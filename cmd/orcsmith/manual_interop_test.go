//go:build interop && unix

package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/orcsmith/orcsmith/internal/peers"
	"github.com/orcsmith/orcsmith/internal/s3test"
)

var (
	shellBlock = regexp.MustCompile("(?s)```sh\n(.*?)```")
	// These build, install or benchmark, which takes minutes.
	needsTheClone = regexp.MustCompile(`\bgo (run|test|build|install) |scripts/|integrations/`)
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
	env := append(program.Env, "PATH="+bin+":"+filepath.Join(installed.Root, "bin")+":"+os.Getenv("PATH"))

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
			if out, err := shell.CombinedOutput(); err != nil {
				t.Fatalf("%v:\n%s", err, out)
			}
		})
	}
}
