package layout

// Fact is the query whose result a table holds. The snapshot's positions say which snapshots of its sources.
type Fact struct {
	SQL string `json:"sql"`
	// Sources has the location of each table, by the query's name for it. One that is
	// no URL and no absolute path is relative to the fact, with / between its parts.
	Sources map[string]string `json:"sources"`
}
