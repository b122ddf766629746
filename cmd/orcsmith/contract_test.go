package main

import (
	"io"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/spf13/cobra"
)

func testRoot() *cobra.Command { return newRootCommand(newApp(nil, io.Discard, io.Discard)) }

// Scripts outside the project depend on these spellings, so none may ever go.
func TestPromisedSpellings(t *testing.T) {
	const loading = "to key sort bloom fpp plan compression file-size stripe-size memory threads spill-dir partition-by timezone " +
		"append overwrite overwrite-partitions schema type time-format null max-bad header no-header skip-head skip-tail " +
		"record-key precombine json"
	const querying = "where select limit count no-prune as-of format stats"
	root := testRoot()
	for name, flags := range map[string]string{
		"demo": "rows", "gen": "rows seed day", "plan": "key workload json",
		"rewrite": loading, "ingest": loading + " watch",
		"query": querying, "join": querying + " on", "prune": "where json", "index": "bloom lookup json",
		"inspect": "json", "verify": "json", "history": "json", "rollback": "to json",
		"compact": "dry-run json", "delete": "where dry-run json", "vacuum": "older-than orphan-age dry-run json",
		"export": "json", "serve": "listen",
	} {
		cmd, _, err := root.Find([]string{name})
		if err != nil {
			t.Error(err)
			continue
		}
		for flag := range strings.FieldsSeq(flags) {
			if cmd.Flag(flag) == nil {
				t.Errorf("%s has no --%s", name, flag)
			}
		}
	}
}

var (
	exampleCall = regexp.MustCompile(`\borcsmith ([^|)#\n]*)`)
	exampleFlag = regexp.MustCompile(` --([a-z0-9-]+)`)
)

func TestEveryCommandHasExamplesWithRealFlags(t *testing.T) {
	root := testRoot()
	var check func(*cobra.Command)
	check = func(cmd *cobra.Command) {
		if !strings.Contains(cmd.Example, cmd.CommandPath()) && !strings.HasPrefix(cmd.CommandPath(), "orcsmith stage ") {
			t.Errorf("%s has no example of itself", cmd.CommandPath())
		}
		for _, call := range exampleCall.FindAllStringSubmatch(cmd.Example, -1) {
			called, _, err := root.Find(strings.Fields(call[1]))
			for _, flag := range exampleFlag.FindAllStringSubmatch(call[1], -1) {
				if err == nil && called.Flag(flag[1]) == nil {
					t.Errorf("the example %q has the unknown flag --%s", call[0], flag[1])
				}
			}
			if err != nil {
				t.Errorf("the example %q: %v", call[0], err)
			}
		}
		for _, child := range cmd.Commands() {
			check(child)
		}
	}
	check(root)
}

func TestEveryCommandHasAGroupAndIsInTheManual(t *testing.T) {
	manual, err := os.ReadFile("../../docs/cli.md")
	if err != nil {
		t.Fatal(err)
	}
	for _, build := range commands {
		cmd := build(newApp(nil, io.Discard, io.Discard))
		if !cmd.Hidden && (cmd.GroupID == "" || !strings.Contains(string(manual), "| `"+cmd.Name())) {
			t.Errorf("%s needs a group, and a row in docs/cli.md", cmd.Name())
		}
	}
}

func TestCompletion(t *testing.T) {
	for _, shell := range []string{"bash", "zsh", "fish", "powershell"} {
		if script := mustRun(t, "completion", shell); !strings.Contains(script, "__complete") {
			t.Errorf("the script for %s is %.80q", shell, script)
		}
	}
	for line, want := range map[string]string{"rew": "rewrite\t", "query t --wh": "--where\t", "query t --format a": "arrow\n", "gen --s3-sse k": "kms\n"} {
		if got := mustRun(t, append([]string{"__complete"}, strings.Fields(line)...)...); !strings.Contains(got, want) {
			t.Errorf("%q completes to %q, want %q", line, got, want)
		}
	}
}
