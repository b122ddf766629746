package source

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/orcsmith/orcsmith/internal/base/fault"
	"github.com/orcsmith/orcsmith/internal/input/dialect"
	"github.com/orcsmith/orcsmith/internal/meta/quarantine"
)

const (
	maxWarnings  = 100
	shownRejects = 5
)

type warning struct {
	file, note string
	// others counts the other files with the same note.
	others int
}

// warnings gathers notes for the user, each once.
type warnings struct {
	mu      sync.Mutex
	notes   []*warning
	byTopic map[string]*warning
	dropped int
}

// add notes something about a file. The same note on several files becomes one.
func (w *warnings) add(file, note string) { w.addOnce(file, note, note, true) }

// addOnce keeps only the first note on a topic.
func (w *warnings) addOnce(file, topic, note string, countFiles bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	switch known := w.byTopic[topic]; {
	case known != nil:
		if countFiles && file != known.file {
			known.file, known.others = min(known.file, file), known.others+1
		}
	case len(w.notes) == maxWarnings:
		w.dropped++
	default:
		if w.byTopic == nil {
			w.byTopic = map[string]*warning{}
		}
		w.byTopic[topic] = &warning{file: file, note: note}
		w.notes = append(w.notes, w.byTopic[topic])
	}
}

func (w *warnings) list() (list []string) {
	slices.SortStableFunc(w.notes, func(a, b *warning) int { return cmp.Compare(a.file, b.file) })
	for _, n := range w.notes {
		if n.others > 0 {
			n.file = fmt.Sprintf("%s and %d more", n.file, n.others)
		}
		list = append(list, n.file+": "+n.note)
	}
	if w.dropped > 0 {
		list = append(list, fmt.Sprintf("%d more warnings about the input are not shown", w.dropped))
	}
	return list
}

// describeSkips lists the runs of skipped lines. total also counts those that were left out of runs.
func describeSkips(runs []dialect.Skip, total int64) string {
	var parts []string
	for _, s := range runs {
		if total -= s.Lines; s.Lines == 1 {
			parts = append(parts, fmt.Sprintf("line %d (%s)", s.Line, s.Why))
		} else {
			parts = append(parts, fmt.Sprintf("lines %d-%d (%s)", s.Line, s.Line+s.Lines-1, s.Why))
		}
	}
	if total > 0 {
		parts = append(parts, fmt.Sprintf("and %d more lines", total))
	}
	return "skipped " + strings.Join(parts, ", ")
}

// rejects counts bad records against the limit, and passes them on.
type rejects struct {
	mu    sync.Mutex
	count int64
	first []string
	// location is that of the first file with a bad record.
	location string
	advice   string
}

// add takes the next bad records of a file.
func (r *rejects) add(s *settings, location string, records []quarantine.Record, advice string) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.count, r.location, r.advice = r.count+int64(len(records)), cmp.Or(r.location, location), cmp.Or(r.advice, advice)
	place := "line"
	if s.Stream {
		place = "offset"
	}
	for _, record := range records[:min(len(records), shownRejects-len(r.first))] {
		r.first = append(r.first, fmt.Sprintf("%s: %s %d, %s\n    %s", record.File, place, record.Line, record.Reason, dialect.Excerpt(record.Raw)))
	}
	if s.MaxBadPercent == 0 && r.count > s.MaxBad {
		return r.failure(s, location, fmt.Sprintf("more bad records than --max-bad %d allows", s.MaxBad))
	}
	for _, record := range records {
		if s.Reject == nil {
			break
		}
		if err := s.Reject(record); err != nil {
			return err
		}
	}
	return nil
}

func (r *rejects) checkShare(s *settings, records int64) error {
	if s.MaxBadPercent == 0 || float64(r.count)*100 <= s.MaxBadPercent*float64(records) {
		return nil
	}
	return r.failure(s, r.location, fmt.Sprintf("%d of %d records are bad, more than --max-bad %g%% allows", r.count, records, s.MaxBadPercent))
}

func (r *rejects) failure(s *settings, location, summary string) error {
	fix := "mend them, or raise --max-bad to load the rest and quarantine these"
	if s.Stream {
		fix = "raise --max-bad, or leave it out, to load the rest and quarantine these"
	}
	if r.advice != "" {
		fix += ";\n" + r.advice
	}
	return &FileError{Location: location, Err: fault.Data("%s:\n  %s\n%s", summary, strings.Join(r.first, "\n  "), fix)}
}
