package main

import (
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/orcsmith/orcsmith/orcwriter"
	"github.com/orcsmith/orcsmith/sortplan"
	"github.com/orcsmith/orcsmith/table"
)

// The flags in this file serve plan, rewrite, ingest and optimize alike.

func orderFlags(cmd *cobra.Command, key *string, sort, bloom *[]string, workload **sortplan.Workload) {
	flags := cmd.Flags()
	flags.StringVar(key, "key", "", "range-partition on `COL` (default: chosen from the workload or the data)")
	flags.Func("sort", "sort by `COL,...` after the key (default: planned)", columnList(sort))
	flags.Func("bloom", "give `COL,...` bloom filters, or none (default: planned)", columnList(bloom))
	flags.Func("workload", "choose the key, the filters and the layout from the SELECT statements in `FILE`; may be repeated", workloadFile(workload))
}

func layoutFlag(cmd *cobra.Command, layout *sortplan.Layout) {
	cmd.Flags().StringVar((*string)(layout), "layout", "", "cut stripes to suit `USE`: scan, or lookup, in which a key costs one request in each partition")
}

func writeModeFlag(cmd *cobra.Command, mode *table.WriteMode) {
	cmd.Flags().StringVar((*string)(mode), "write-mode", "", "update and delete rows by `MODE`: copy, which rewrites their files, or merge, which writes deletion vectors")
}

func planFileFlag(cmd *cobra.Command, plan **sortplan.Plan) {
	cmd.Flags().Func("plan", "follow the plan in `FILE`, as written by plan --json", func(path string) error {
		data, err := os.ReadFile(path)
		if err != nil {
			return err
		}
		parsed, err := sortplan.Parse(data)
		*plan = &parsed
		return err
	})
}

func placementFlags(cmd *cobra.Command, partitionBy, timezone *string) {
	flags := cmd.Flags()
	flags.Func("partition-by", "make folders by `SPEC`: COL, or [NAME=]day(COL), hour(COL) or month(COL), with commas between", partitionList(partitionBy))
	flags.StringVar(timezone, "timezone", "", "convert times that have an offset to `ZONE` (default UTC)")
}

// partitionList adds each value's levels to those before. "none" starts again, and is dropped if more follow.
func partitionList(spec *string) func(string) error {
	return func(text string) error {
		switch {
		case *spec == "" || *spec == "none" || text == "none":
			*spec = text
		case text != "" && text != *spec:
			*spec += "," + text
		}
		return nil
	}
}

func compressionFlag(cmd *cobra.Command, compression *orcwriter.Compression) {
	cmd.Flags().Func("compression", "compress with `CODEC`: zstd, snappy, zlib, lz4 or none (default zstd)", func(name string) error {
		*compression = orcwriter.Compression(strings.ToLower(name))
		return nil
	})
}

// columnList parses names with commas between them. "none" gives a list that is empty but not nil.
func columnList(names *[]string) func(string) error {
	return func(text string) error {
		*names = append([]string{}, *names...)
		for _, name := range splitNames(text) {
			if name != "" && text != "none" {
				*names = append(*names, name)
			}
		}
		return nil
	}
}

// workloadFile adds each file's queries to the workload.
func workloadFile(workload **sortplan.Workload) func(string) error {
	return func(path string) error {
		log, err := os.ReadFile(path)
		if err != nil {
			return err
		}
		sum, err := sortplan.ParseWorkload(string(log))
		if err == nil && *workload != nil {
			sum.Queries += (*workload).Queries
			for name, a := range (*workload).Columns {
				b := sum.Columns[name]
				sum.Columns[name] = sortplan.Use{Equality: a.Equality + b.Equality, Range: a.Range + b.Range, Join: a.Join + b.Join, Queries: a.Queries + b.Queries}
			}
		}
		*workload = sum
		return err
	}
}
