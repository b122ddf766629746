package ledger

import "time"

// Feed says how rows have been arriving. It needs no feature: a writer that does not know it drops it,
// and what that writer loads is then known not to be counted. Its parts are shared between snapshots, and never changed.
type Feed struct {
	// Loaded is when a load last brought a row.
	Loaded time.Time `json:"loaded,omitzero"`
	// Folders are the sources of the last ingest that named more than single files.
	Folders []string `json:"folders,omitempty"`
	// Streams are by topic.
	Streams map[string]Stream `json:"streams,omitempty"`
	Tally   Tally             `json:"tally,omitzero"`
}

// Stream is a stream as of its last commit.
type Stream struct {
	Time time.Time `json:"time"`
	// Lag counts the offsets that the topic had and the table still lacked.
	Lag int64 `json:"lag,omitempty"`
	// Every is the time between commits, or 0 for a run that stops at the topic's end.
	Every time.Duration `json:"every,omitempty"`
	// Args start it again, between "stream" and "--to". They hold no password.
	Args []string `json:"args,omitempty"`
}
