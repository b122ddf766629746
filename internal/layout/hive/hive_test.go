package hive

import (
	"errors"
	"testing"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/base/fault"
	"github.com/orcsmith/orcsmith/storage"
)

func TestList(t *testing.T) {
	store := storage.NewMemory()
	put := func(name, data string) {
		if err := store.Put(t.Context(), name, []byte(data)); err != nil {
			t.Fatal(err)
		}
	}
	for _, name := range []string{"_SUCCESS", ".part-0.crc", "_temporary/0/a.orc", "a.orc._COPYING_", "_k=1/000000_0"} {
		put(name, "x")
	}
	put("empty.orc", "")
	if files, err := List(t.Context(), store); err != nil || len(files) != 1 || files[0].Name != "_k=1/000000_0" {
		t.Errorf("got %v, %v", files, err)
	}
	put("delta_0000001_0000001_0000/bucket_00000", "x")
	if _, err := List(t.Context(), store); !errors.Is(err, fault.ErrData) {
		t.Errorf("an ACID folder gave %v", err)
	}
}

func TestPartitions(t *testing.T) {
	fields, values := Partitions([]string{
		"day=2026-03-02/n=7/x=1.orc", "day=__HIVE_DEFAULT_PARTITION__/n=-1/code=007/f", "plain/code=a%2Fb/f",
	})
	if got := (&column.Schema{Fields: fields}).String(); got != "struct<day:date,n:bigint,code:string>" {
		t.Errorf("got %s", got)
	}
	for i, want := range []string{`"2026-03-02"/"7"/null/`, `null/"-1"/"007"/`, `null/null/"a/b"/`} {
		if got := values[i].Key(); got != want {
			t.Errorf("path %d: got %s, want %s", i, got, want)
		}
	}
}
