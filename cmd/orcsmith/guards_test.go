package main

import (
	"path/filepath"
	"strings"
	"testing"
)

func TestAHoldKeepsEverySpellingUntilItsRelease(t *testing.T) {
	calls, list := spelledTable(t), "text,called="+listFile(t, "07700 900123", "07700 900999")
	added := runCLI(t, "hold", "add", calls, "case 1", "--in", list, "--country-code", "44", "--reason", "an order")
	wantWords(t, added.stdout+added.stderr, "covers 6 rows", "1 of 2")
	wantWords(t, mustRun(t, "hold", "list", calls), "case 1", "an order")
	wantWords(t, mustRun(t, "delete", calls, "--where", "id < 9"), `6 held rows (6 for hold "case 1")`)
	wantLines(t, "id 1 2 3 4 5 7 9 10 11", "query", calls, "--select", "id")
	mustFail(t, exitConflict, `hold "case 1"`, "alter", calls, "--drop", "number")

	mustFail(t, exitUsage, "say which rows to keep", "hold", "add", calls, "b")
	mustFail(t, exitUsage, "the list is empty", "hold", "add", calls, "b", "--in", "text="+listFile(t))
	mustFail(t, exitUsage, "orcsmith hold list", "hold", "release", calls, "b")
	mustRun(t, "hold", "release", calls, "case 1")
	mustRun(t, "delete", calls, "--where", "id < 9")
	wantLines(t, "id 9 10 11", "query", calls, "--select", "id")
}

func TestEraseGivesAReceiptWithoutTheValues(t *testing.T) {
	t.Setenv("ORCSMITH_CACHE_DIR", t.TempDir())
	calls := spelledTable(t)
	erased := runCLI(t, "erase", calls, "--in", "text="+listFile(t, "+44 7700 900123", "07700 900999"), "--country-code", "44", "--reason", "asked by 07700900123")
	said := erased.stdout + erased.stderr + mustRun(t, "audit", calls)
	wantWords(t, said, "Erased 5 rows", "1 of 2 listed values matched no row", "passed", `column "called" (1)`, "asked by [erased]")
	if strings.Contains(said, "900123") || strings.Contains(said, "900999") || erased.code != exitDone {
		t.Errorf("exit %d: %s", erased.code, said)
	}
	late := runCLIWithInput(t, spelledCalls, "rewrite", "-", "--to", calls, "--append")
	wantWords(t, late.stdout+late.stderr, "5 erased")
	wantLines(t, "12", "query", calls, "--count")

	copied := filepath.Join(t.TempDir(), "copy")
	mustRun(t, "rewrite", calls, "--to", copied)
	runCLIWithInput(t, spelledCalls, "rewrite", "-", "--to", copied, "--append")
	wantLines(t, "18", "query", copied, "--count")
	mustFail(t, exitUsage, "say which values to erase", "erase", calls)
	mustFail(t, exitUsage, "several columns", "erase", calls, "--in", "text="+listFile(t, "name,phone", "Bob,07700900124"))
	mustFail(t, exitUsage, "cannot be of type bigint", "erase", calls, "--in", "number="+listFile(t, "7700900124", "+44 7700 900124"))
	wantLines(t, "12", "query", calls, "--count")
}
