package main

import (
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/spf13/cobra"

	"github.com/orcsmith/orcsmith/bench"
)

func TestFlagsChangeTheTinyConfiguration(t *testing.T) {
	cmd := &cobra.Command{}
	configure := addFlags(cmd)
	if err := cmd.ParseFlags(strings.Fields("--rows 1.5M,20k --peers duckdb,spark:1 --suites none --delay 5ms --prices 1,2,0 --memory 128MiB --operator-rows 5k --tiny")); err != nil {
		t.Fatal(err)
	}
	want := bench.Tiny()
	want.Rows, want.Peers, want.Suites = []int64{1_500_000, 20_000}, map[string]int{"duckdb": 0, "spark": 1}, []string{}
	want.Delay, want.Prices = 5*time.Millisecond, bench.Prices{ThousandLists: 1, ThousandGets: 2}
	want.Memory, want.OperatorRows = 128<<20, 5000
	if got := configure(); !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestWrongUsage(t *testing.T) {
	for _, line := range []string{"dump.csv", "--rows many", "--rows 5", "--peers spark:0", "--peers hive", "--prices 1,2", "--runs 0", "--prepare", "--key caller", "--formats avro", "--operator-rows 1k,2k"} {
		cmd := newCommand()
		cmd.SetArgs(strings.Fields(line))
		if err := cmd.ExecuteContext(t.Context()); exitCode(err) != 2 {
			t.Errorf("%s gave %v, want wrong usage", line, err)
		}
	}
}
