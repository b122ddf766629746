package main

import (
	"strings"

	"github.com/spf13/cobra"
)

// flagChoices are the words that completion offers after a flag, in any command.
var flagChoices = map[string]string{
	"bloom-sizing": "group stripe stock",
	"by":           "hour day",
	"compression":  "zstd snappy zlib lz4 none",
	"ddl":          "hive spark trino",
	"effort":       "fast default max",
	"empty-rows":   "keep skip",
	"escape":       "double backslash none",
	"format":       "table csv json arrow",
	"input-format": "csv json",
	"line-end":     "lf cr",
	"on-drift":     "warn fail",
	"s3-sse":       "s3 kms",
	"time-unit":    "s ms us ns",
}

// addCompletion adds the completion command. Call it once all others are there.
func addCompletion(root *cobra.Command) {
	for _, cmd := range append([]*cobra.Command{root}, root.Commands()...) {
		for name, words := range flagChoices {
			if cmd.Flags().Lookup(name) != nil || cmd.PersistentFlags().Lookup(name) != nil {
				// This fails only if the command has its own completion for the flag.
				_ = cmd.RegisterFlagCompletionFunc(name, cobra.FixedCompletions(strings.Fields(words), cobra.ShellCompDirectiveNoFileComp))
			}
		}
	}
	root.InitDefaultCompletionCmd()
	completion, _, _ := root.Find([]string{"completion"})
	examples := map[string]string{
		"bash":       "  source <(orcsmith completion bash)",
		"zsh":        "  source <(orcsmith completion zsh)",
		"fish":       "  orcsmith completion fish | source",
		"powershell": "  orcsmith completion powershell | Out-String | Invoke-Expression",
	}
	completion.Example = examples["bash"]
	for _, shell := range completion.Commands() {
		shell.Example = examples[shell.Name()]
	}
}
