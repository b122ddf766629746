package main

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/orcsmith/orcsmith/internal/base/fault"
	"github.com/orcsmith/orcsmith/internal/meta/audit"
	"github.com/orcsmith/orcsmith/table"
)

// changers are the commands that change a table.
var changers = []string{
	"alter", "compact", "delete", "erase", "export", "fact create", "fact refresh", "hold add", "hold release",
	"index", "ingest", "optimize", "quarantine", "rewrite", "rollback", "status", "stream", "vacuum",
}

// addReasons gives --reason to each command that changes a table, also where Spark runs it.
func addReasons(cmd *cobra.Command) {
	for _, child := range cmd.Commands() {
		addReasons(child)
	}
	name := strings.TrimPrefix(strings.TrimPrefix(cmd.CommandPath(), "orcsmith "), "stage ")
	if !slices.Contains(changers, name) {
		return
	}
	if cmd.Flag("reason") == nil {
		cmd.Flags().String("reason", "", "say why, in `TEXT` that the table's audit trail keeps")
	}
	action := cmd.RunE
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		reason := cmd.Flag("reason").Value.String()
		if len(reason) > audit.MaxText {
			return fault.Usage("--reason has %d bytes, and the audit trail keeps %d: name a ticket or a document instead", len(reason), audit.MaxText)
		}
		cmd.SetContext(table.WithReason(cmd.Context(), reason))
		return action(cmd, args)
	}
}
