package collect

import (
	"crypto/rand"
	"sync"
)

const (
	// After runEvents a run ends, so that the next may go to another partition.
	runEvents = 10_000
	maxRuns   = 10_000
)

// numbering names the events whose request gives them no identity. That cannot show a request which
// came twice, but it does show a message that we wrote twice because a broker's reply was lost.
// Batches share a sender, since a table keeps a record of each.
type numbering struct {
	mu sync.Mutex
	// runs are by team and topic.
	runs map[[2]string]run
}

type run struct {
	sender string
	next   uint64
}

func (n *numbering) assign(b *batch) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.runs == nil || len(n.runs) >= maxRuns {
		n.runs = make(map[[2]string]run)
	}
	key := [2]string{b.team, b.topic}
	r := n.runs[key]
	if r.sender == "" || r.next >= runEvents {
		r = run{sender: b.team + "/run:" + rand.Text()}
	}
	b.sender, b.first = r.sender, r.next
	n.runs[key] = run{r.sender, r.next + uint64(len(b.events))}
}
