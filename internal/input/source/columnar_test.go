package source

import (
	"errors"
	"strings"
	"testing"

	"github.com/orcsmith/orcsmith/internal/base/fault"
	"github.com/orcsmith/orcsmith/internal/testing/columntest"
	"github.com/orcsmith/orcsmith/orcwriter"
)

func TestDeclaredTypesConvertColumnarFiles(t *testing.T) {
	batch := columntest.Batch(t, "struct<id:bigint,at:bigint,n:string>", "2001|1700000000|12", "NULL|NULL|300")
	var orc strings.Builder
	w, err := orcwriter.New(&orc, batch.Schema, orcwriter.Options{})
	if err != nil || errors.Join(w.Write(batch), w.Close()) != nil {
		t.Fatal("cannot write the file", err)
	}
	runCases(t, []textCase{
		{
			name: "converted", files: files(orc.String()), input: Input{Types: types("id", "string", "n", "int"), TimeFormats: map[string]string{"at": "epoch"}},
			schema: "id:string,at:timestamp,n:int", rows: "2001|2023-11-14 22:13:20|12\n∅|∅|300",
		},
		{name: "a misfit", files: files(orc.String()), input: Input{Types: types("n", "tinyint")}, class: fault.ErrData, says: says("f0", `column "n": "300"`)},
	})
}
