package pipeline

import (
	"io"
	"reflect"
	"slices"
	"sync"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/index/segment"
	"github.com/orcsmith/orcsmith/internal/orc/meta"
	"github.com/orcsmith/orcsmith/orcwriter"
)

// Lake says how to write files that take the place of another engine's. They get no index.
type Lake struct {
	// Timekeeping is that under which the feed's dates and times were stored.
	Timekeeping meta.Timekeeping
	// NextName returns the name of a new file. It must be safe for concurrent use.
	NextName func() string
	// Written is told of each file that has been stored, perhaps from several goroutines.
	Written func(segment.Source)
	// Writers may be nil. Source is what the feed's rows took in their files.
	Writers *Writers
	Source  segment.Totals
}

// Writers passes ORC writers on from one run to the next. A new writer tries many encodings,
// which in a small partition takes longer than the encoding itself. It is safe for concurrent use.
type Writers struct {
	// Most is how many idle writers are kept. Each holds a few megabytes.
	Most int

	mu   sync.Mutex
	idle []reusable
}

type reusable struct {
	*orcwriter.Writer
	types   []meta.Type
	options orcwriter.Options
	// learnt is the source on which the writer made its first choices.
	learnt segment.Totals
}

// suits reports whether the writer's choices are likely to hold for a source.
func (w reusable) suits(source segment.Totals) bool {
	const rowsApart, widthsApart = 2, 1.1
	within := func(a, b, factor float64) bool { return a <= b*factor && b <= a*factor }
	width := func(t segment.Totals) float64 { return float64(t.Bytes) / float64(t.Rows) }
	return within(float64(w.learnt.Rows), float64(source.Rows), rowsApart) && within(width(w.learnt), width(source), widthsApart)
}

// startWriter returns a writer to out. l may be nil.
func (l *Lake) startWriter(out io.Writer, schema *column.Schema, options orcwriter.Options) (w reusable, err error) {
	if l != nil && l.Writers != nil {
		ws := l.Writers
		w = reusable{types: meta.Types(schema), options: options, learnt: l.Source}
		ws.mu.Lock()
		defer ws.mu.Unlock()
		at := slices.IndexFunc(ws.idle, func(idle reusable) bool {
			return idle.suits(l.Source) && reflect.DeepEqual(idle.types, w.types) && reflect.DeepEqual(idle.options, options)
		})
		if at >= 0 {
			w = ws.idle[at]
			ws.idle = slices.Delete(ws.idle, at, at+1)
			return w, w.Reset(out)
		}
	}
	w.Writer, err = orcwriter.New(out, schema, options)
	return w, err
}

// keepWriter takes a writer that has been closed. l may be nil.
func (l *Lake) keepWriter(w reusable) {
	if l == nil || l.Writers == nil {
		return
	}
	ws := l.Writers
	ws.mu.Lock()
	defer ws.mu.Unlock()
	ws.idle = append(ws.idle, w)
	ws.idle = slices.Delete(ws.idle, 0, max(0, len(ws.idle)-ws.Most))
}
