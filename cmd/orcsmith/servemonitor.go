package main

import (
	"time"

	"github.com/spf13/cobra"

	"github.com/orcsmith/orcsmith/internal/app/server"
)

// monitoringFlags adds the flags for the metrics of the tables' status and of the server's capacity.
func (a *app) monitoringFlags(cmd *cobra.Command, m *server.Monitoring) {
	m.StatusEvery = server.DefaultStatusEvery
	durationFlag(cmd, &m.StatusEvery, "status-every", "for /metrics, check a table's status at most this often, with the thresholds of \"orcsmith status\"")
	thresholds, serve := a.statusFlags(cmd), cmd.RunE
	capacityFlags(cmd, &m.Capacity)
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		if m.Status, err = thresholds(); err != nil {
			return err
		}
		m.StatusEvery, m.Capacity = max(m.StatusEvery, time.Nanosecond), watching(m.Capacity, "", a.cacheDir())
		return serve(cmd, args)
	}
}
