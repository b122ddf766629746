//go:build interop && unix

package main

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/orcsmith/orcsmith/internal/harness/peers"
	"github.com/orcsmith/orcsmith/internal/testing/tabletest"
)

var codeBlock = regexp.MustCompile("(?s)```\\w+\n(.*?)```")

// trinoManual follows the first section of docs/trino.md, which needs a Trino and so is not for TestTheManualsCommandsRun.
type trinoManual struct {
	plugin     string
	properties []string
	// later holds the blocks that make a table, serve it and query it.
	later []string
}

// installAsTheManualSays installs into a stand-in for Trino's folder, which leaves the real one as it is.
func installAsTheManualSays(t *testing.T) trinoManual {
	installed, err := peers.Find(peers.TrinoServer)
	tabletest.Check(t, err)
	page, err := os.ReadFile("../../docs/trino.md")
	tabletest.Check(t, err)
	var blocks []string
	for _, block := range codeBlock.FindAllStringSubmatch(strings.Split(string(page), "\n## ")[1], -1) {
		blocks = append(blocks, block[1])
	}
	if len(blocks) != 4 {
		t.Fatalf("the first section has %d blocks of code, want 4", len(blocks))
	}
	home := t.TempDir()
	for _, folder := range []string{"plugin", "etc/catalog"} {
		tabletest.Check(t, os.MkdirAll(filepath.Join(home, folder), 0o755))
	}
	for _, folder := range []string{"lib", "plugin/hive"} {
		tabletest.Check(t, os.Symlink(filepath.Join(installed.TrinoHome(), folder), filepath.Join(home, folder)))
	}
	shell := exec.CommandContext(t.Context(), "bash", "-eu", "-c", blocks[0])
	shell.Dir, shell.Env = "../..", append(installed.Command(t.Context(), "javac").Env, "TRINO_HOME="+home)
	if out, err := shell.CombinedOutput(); err != nil {
		t.Fatalf("%v:\n%s", err, out)
	}
	properties, err := os.ReadFile(filepath.Join(home, "etc/catalog/orcsmith.properties"))
	tabletest.Check(t, err)
	return trinoManual{filepath.Join(home, "plugin/orcsmith"), strings.Fields(string(properties)), blocks[1:]}
}

func (m trinoManual) firstQuery(t trinoSession) {
	dir, program := t.TempDir(), cliProcess(t)
	tabletest.Check(t, os.Symlink(program.Path, filepath.Join(dir, "orcsmith")))
	const await = "curl -sSf --retry 10 --retry-connrefused -o /dev/null localhost:8480/healthz\n"
	shell := exec.CommandContext(t.Context(), "bash", "-eu", "-c", "exec >log 2>&1\n"+m.later[0]+m.later[1]+await)
	shell.Dir, shell.Env = dir, append(program.Env, "PATH="+dir+":"+os.Getenv("PATH"))
	shell.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	tabletest.Check(t, shell.Start())
	defer func() { _ = syscall.Kill(-shell.Process.Pid, syscall.SIGKILL) }() // The server outlives the shell.
	if err := shell.Wait(); err != nil {
		log, _ := os.ReadFile(filepath.Join(dir, "log"))
		t.Fatalf("%v:\n%s", err, log)
	}
	var got int64
	for _, row := range t.query("%s", m.later[2]).Rows {
		count, err := row[1].(json.Number).Int64()
		tabletest.Check(t, err)
		got += count
	}
	if want := countWhere(t.T, filepath.Join(dir, "cdr"), "msisdn < 447100000000"); got != int64(want) || want == 0 {
		t.Errorf("the query counted %d rows, want %d", got, want)
	}
}
