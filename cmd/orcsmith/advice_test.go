package main

import (
	"path/filepath"
	"testing"
)

func TestABadFirstLineOfJSONIsQuarantined(t *testing.T) {
	location := newTable(t, "garbage\n"+`{"a":1,"b":2}`+"\n", "--max-bad", "1")
	wantOutput(t, "1,2", "query", location)
	wantOutput(t, "1,garbage", "quarantine", location, "--select", "line,raw")

	doubtful := writeDump(t, filepath.Join(t.TempDir(), "d"), "garbage\n"+`{"a":1}`+"\n"+`{"a":2}`+"\n"+`{"a":3,"b":4}`+"\n")
	mustFail(t, exitData, "--input-format json", "plan", doubtful)
	mustFail(t, exitUsage, "--input-format json", "plan", doubtful, "--max-bad", "1", "--key", "a")
	mustRun(t, "plan", doubtful, "--max-bad", "1", "--key", "a", "--input-format", "json")
}

// typedFile returns an ORC file that has a column v of the given type.
func typedFile(t *testing.T, typeName, value string) string {
	t.Helper()
	files, err := filepath.Glob(filepath.Join(newTable(t, `{"k":1,"v":`+value+"}\n", "--key", "k", "--type", "v="+typeName), "*.orc"))
	if err != nil || len(files) != 1 {
		t.Fatal(files, err)
	}
	return files[0]
}

func TestAClashOfTimesAdvisesATime(t *testing.T) {
	const at = `"2026-03-02 10:00:00"`
	stamps := typedFile(t, "timestamp", at)
	for _, other := range []string{typedFile(t, "timestamp with local time zone", at), typedFile(t, "string", at)} {
		mustFail(t, exitData, "as with --type v=timestamp", "plan", other, stamps, "--partition-by", "day(v)")
		mustRun(t, "plan", other, stamps, "--partition-by", "day(v)", "--type", "v=timestamp")
	}
}

func TestAClashOfTextAndAStructAdvisesTheStruct(t *testing.T) {
	const nested, line = "struct<lac:int,tag:string>", `{"k":2,"v":{"lac":7}}` + "\n"
	typed, text := typedFile(t, nested, `{"lac":1,"tag":"a"}`), writeDump(t, filepath.Join(t.TempDir(), "d"), line)
	mustFail(t, exitData, "--type 'v="+nested+"'", "plan", text, typed)
	mustRun(t, "plan", text, typed, "--type", "v="+nested)

	location := newTable(t, line, "--key", "k")
	mustFail(t, exitData, "orcsmith alter '"+location+"' --type 'v="+nested+"'", "ingest", typed, "--to", location)
	alter(t, location, "--type", "v="+nested)
	mustRun(t, "ingest", typed, "--to", location)
	wantOutput(t, `"{""lac"":7,""tag"":null}"`, "query", location, "--select", "v", "--where", "k = 2")
}

func TestTheValueThatIsNotATimeIsNamed(t *testing.T) {
	dump := writeDump(t, filepath.Join(t.TempDir(), "d"), "k,at\n1,2026-03-02 10:00:00\n2,bad\n")
	for _, command := range [][]string{{"plan"}, {"rewrite", "--to", filepath.Join(t.TempDir(), "t")}} {
		command = append(command, dump, "--key", "k", "--max-bad", "1", "--partition-by", "day(at)")
		mustFail(t, exitUsage, `line 3 has "bad"`, command...)
		mustRun(t, append(command, "--type", "at=timestamp")...)
	}
}
