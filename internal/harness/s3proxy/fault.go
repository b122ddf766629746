package s3proxy

import (
	"io"
	"math/rand/v2"
	"net"
	"net/http"
)

// Fault is a way for a request to go wrong.
type Fault int

// The faults.
const (
	None Fault = iota
	// Unavailable answers 503 SlowDown.
	Unavailable
	// Reset breaks the connection before the server sees the request.
	Reset
	// LoseReply breaks the connection after the server has acted.
	LoseReply
	// StallHeaders never answers.
	StallHeaders
	// StallBody sends half of the body and then nothing.
	StallBody
	// CutBody sends half of the body and closes the connection.
	CutBody
	// IgnoreRange sends the whole object.
	IgnoreRange
)

// Faults lists every fault.
func Faults() []Fault {
	return []Fault{Unavailable, Reset, LoseReply, StallHeaders, StallBody, CutBody, IgnoreRange}
}

func (f Fault) String() string {
	return [...]string{"none", "503", "reset", "lost reply", "stalled headers", "stalled body", "cut body", "ignored range"}[f]
}

// Random is for [Proxy.Inject]. It fails the given share of requests, each with
// one of the faults, or of all faults if none is named.
func Random(seed uint64, share float64, faults ...Fault) func(*http.Request) Fault {
	if len(faults) == 0 {
		faults = Faults()
	}
	rng := rand.New(rand.NewPCG(seed, 0))
	return func(*http.Request) Fault {
		if rng.Float64() >= share {
			return None
		}
		return faults[rng.IntN(len(faults))]
	}
}

// Sequence is for [Proxy.Inject]. It gives the next requests these faults in turn,
// and later ones none.
func Sequence(faults ...Fault) func(*http.Request) Fault {
	return func(*http.Request) (next Fault) {
		if len(faults) > 0 {
			next, faults = faults[0], faults[1:]
		}
		return next
	}
}

func (f Fault) halvesBody() bool { return f == StallBody || f == CutBody }

// strikeBefore reports whether the fault has dealt with the request.
func (f Fault) strikeBefore(w http.ResponseWriter, r *http.Request) bool {
	if f != Unavailable && f != Reset && f != StallHeaders {
		return false
	}
	// The server notices a client's leaving only once the body has been read.
	_, _ = io.Copy(io.Discard, r.Body)
	switch f {
	case Unavailable:
		w.WriteHeader(http.StatusServiceUnavailable)
		_, _ = io.WriteString(w, "<Error><Code>SlowDown</Code><Message>Please reduce your request rate.</Message></Error>")
	case Reset:
		reset(w)
	default:
		<-r.Context().Done()
	}
	return true
}

func (f Fault) strikeAfter(w http.ResponseWriter, r *http.Request) {
	if !f.halvesBody() || w.Header().Get("Content-Length") == "0" || r.Method == http.MethodDelete || r.Method == http.MethodHead {
		return
	}
	_ = http.NewResponseController(w).Flush()
	if f == StallBody {
		<-r.Context().Done()
	}
	panic(http.ErrAbortHandler)
}

// reset ends the handler with a TCP reset.
func reset(w http.ResponseWriter) {
	if conn, _, err := http.NewResponseController(w).Hijack(); err == nil {
		_ = conn.(*net.TCPConn).SetLinger(0)
		conn.Close()
	}
	panic(http.ErrAbortHandler)
}
