package main

import (
	"cmp"
	"os"

	"github.com/spf13/cobra"

	"github.com/orcsmith/orcsmith/internal/app/accesslog"
)

const accessLogVariable = "ORCSMITH_ACCESS_LOG"

func accessLogFlag(cmd *cobra.Command, file *string, what string) {
	cmd.Flags().StringVar(file, "access-log", "", "append a line of JSON for "+what+" to `FILE`, or to standard error for - (default $"+accessLogVariable+")")
}

// openAccessLog returns nil if neither the flag, the variable nor the fallback names one.
func (a *app) openAccessLog(flag, fallback string) (*accesslog.Log, error) {
	switch file := cmp.Or(flag, os.Getenv(accessLogVariable), fallback); file {
	case "":
		return nil, nil
	case "-":
		return accesslog.To(a.stderr), nil
	default:
		return accesslog.Open(file)
	}
}
