package stripecache

import (
	"os/exec"
	"strings"
	"testing"
)

func TestLibrariesStandAlone(t *testing.T) {
	const module = "github.com/orcsmith/orcsmith/"
	unwanted := []string{module + "cmd", module + "table", module + "bench", "spf13", "arrow", "parquet"}
	for _, library := range []string{"stripecache", "orcwriter", "sortplan"} {
		out, err := exec.CommandContext(t.Context(), "go", "list", "-deps", module+library).Output()
		if err != nil || !strings.Contains(string(out), module+"column\n") {
			t.Fatalf("go list %s: %v\n%s", library, err, out)
		}
		for imported := range strings.FieldsSeq(string(out)) {
			for _, word := range unwanted {
				if strings.Contains(imported, word) {
					t.Errorf("%s pulls in %s", library, imported)
				}
			}
		}
	}
}
