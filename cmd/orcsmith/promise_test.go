package main

import (
	"testing"

	"github.com/orcsmith/orcsmith/internal/app/usage"
	"github.com/orcsmith/orcsmith/internal/testing/promise"
	"github.com/orcsmith/orcsmith/table"
)

func TestPromises(t *testing.T) {
	reports := map[string]any{
		"audit --json":   table.AuditReport{},
		"compact --json": table.CompactReport{}, "delete --json": deleteReport{}, "export --json": table.ExportReport{},
		"usage --json": usage.Report{}, "users list --json": usersReport{},
		"status --json":  table.StatusReport{},
		"history --json": table.Commit{}, "index --json": table.IndexReport{}, "ingest --json": table.IngestReport{}, "stream --json": table.StreamReport{},
		"inspect --json": table.InspectReport{}, "ledger --json": table.SourceFile{}, "plan --json": table.PlanReport{},
		"prune --json": pruneReport{}, "quarantine --json": quarantineReport{}, "query --stats-json": timedStats{},
		"rewrite --json": table.RewriteReport{}, "rollback --json": table.RollbackReport{}, "vacuum --json": table.VacuumReport{},
		"verify --json": table.VerifyReport{}, "alter --json": table.AlterReport{}, "optimize --json": table.OptimizeReport{},
		"fact create --json": table.FactReport{}, "fact refresh --json": refreshReport{}, "fact verify --json": table.VerifyFactReport{},
		"hold add --json": holdAddReport{}, "hold list --json": holdListReport{}, "hold release --json": table.HoldReport{}, "erase --json": table.EraseReport{},
	}
	root := testRoot()
	for _, cmd := range root.Commands() {
		if cmd.Flag("json") != nil && reports[cmd.Name()+" --json"] == nil {
			t.Fatalf("add the type that %s --json prints to this test", cmd.Name())
		}
	}
	promise.Check(t, append(promise.Commands(root), promise.Members(reports)...))
}
