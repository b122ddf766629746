package spool

import (
	"os"
	"path/filepath"
	"testing"
)

func TestAFileReadsBackAndLeavesNothing(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "not", "made", "yet")
	file, err := Create(dir, "test")
	if err != nil {
		t.Fatal(err)
	}
	got := make([]byte, 4)
	if _, err := file.WriteString("some rows"); err != nil {
		t.Fatal(err)
	}
	if _, err := file.ReadAt(got, 5); err != nil || string(got) != "rows" {
		t.Errorf("read %q, %v", got, err)
	}
	if err := file.Close(); err != nil {
		t.Fatal(err)
	}
	if left, err := os.ReadDir(dir); err != nil || len(left) > 0 {
		t.Errorf("left %v, %v", left, err)
	}
}
