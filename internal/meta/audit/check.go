package audit

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/orcsmith/orcsmith/internal/meta/snapshot"
	"github.com/orcsmith/orcsmith/storage"
)

// placed is a copy of an entry, and the object that has it.
type placed struct {
	Entry
	object string
}

// checker follows the chain from the first entry to the latest.
type checker struct {
	Trail
	options Options
	latest  *snapshot.Snapshot
	// stored and archived have the copies that are yet to be checked, from number next on.
	stored   map[int64]placed
	archived map[int64][]placed
	next     int64
	// last is the latest recorded entry so far. lastFault is the latest number with a problem,
	// after which a broken link is no news.
	last      placed
	lastFault int64
	// redacted entries need the vouchers, which come later: for each new digest, the one before.
	redacted []placed
	vouchers map[version]string
	headSeen bool
	// ahead is set if an entry was redacted by a later commit than latest.
	ahead bool
}

// version is one wording of a text of an entry.
type version struct {
	snapshot int64
	digest   string
}

func newChecker(latest *snapshot.Snapshot, options Options) *checker {
	return &checker{
		options: options, latest: latest, next: 1,
		stored: make(map[int64]placed), archived: make(map[int64][]placed), vouchers: make(map[version]string),
	}
}

func (c *checker) report(number int64, object, format string, args ...any) {
	c.Problems = append(c.Problems, Problem{Span: Span{number, number}, Object: object, Detail: fmt.Sprintf(format, args...)})
}

// fault reports an entry that the next one cannot be expected to link to.
func (c *checker) fault(number int64, object, format string, args ...any) {
	c.report(number, object, format, args...)
	c.lastFault = number
}

func (c *checker) addSnapshot(number int64, s *snapshot.Snapshot, err error) error {
	object := snapshot.Object(number)
	switch {
	case errors.Is(err, storage.ErrNotFound):
	case isDamage(err):
		c.stored[number] = placed{Entry{Snapshot: number, Damaged: true}, object}
	case err != nil:
		return err
	default:
		e := Of(s)
		if e.Snapshot != number {
			c.report(number, object, "is out of order: its snapshot has entry %d", e.Snapshot)
		} else if e.ID != s.ID || !e.Time.Equal(s.Time) || e.Operation != s.Operation {
			c.report(number, object, "has another id, time or operation than its snapshot")
		}
		c.stored[number] = placed{e, object}
	}
	return nil
}

func (c *checker) addArchive(a archive, lines []line) {
	seen, before := make(map[int64]bool), a.First-1
	for i, l := range lines {
		switch {
		case l.raw != nil:
			c.report(min(before+1, a.Last), a.name, "is at or after line %d, which is no entry", i+1)
			continue
		case !a.has(l.Snapshot) || seen[l.Snapshot]:
			c.report(l.Snapshot, a.name, "was inserted, at line %d", i+1)
			continue
		case l.Snapshot >= c.latest.Number:
			c.report(l.Snapshot, a.name, "is archived, though the table is only at snapshot %d", c.latest.Number)
			return
		case l.Snapshot < before:
			c.report(l.Snapshot, a.name, "is out of order, at line %d", i+1)
		}
		seen[l.Snapshot], before = true, l.Snapshot
		c.archived[l.Snapshot] = append(c.archived[l.Snapshot], placed{l.Entry, a.name})
	}
}

// checkBefore checks the entries below a number, all of whose copies have been added.
func (c *checker) checkBefore(end int64) {
	for ; c.next < min(end, c.latest.Number+1); c.next++ {
		number, copies := c.next, c.archived[c.next]
		// A late writer may have taken an expired number again, so the archive then counts alone.
		if own, has := c.stored[number]; has && (number >= c.latest.Oldest() || len(copies) == 0) {
			copies = append(copies, own)
		}
		delete(c.archived, number)
		delete(c.stored, number)
		switch {
		case number < c.latest.Oldest() && anyHas(c.Lost, number):
		case len(copies) == 0:
			c.missing(number)
		default:
			c.check(number, c.oneOf(number, copies))
		}
	}
}

func (c *checker) missing(number int64) {
	last := len(c.Problems) - 1
	switch {
	case number >= c.latest.Oldest():
		c.report(number, snapshot.Object(number), "was removed with its snapshot")
	case last >= 0 && c.Problems[last].Object == snapshot.AuditFolder && c.Problems[last].Last == number-1:
		c.Problems[last].Last, c.Problems[last].Detail = number, "were removed: no archive has them"
	default:
		c.report(number, snapshot.AuditFolder, "was removed: no archive has it")
	}
	c.lastFault = number
}

func (c *checker) oneOf(number int64, copies []placed) placed {
	one := copies[0]
	for _, other := range copies[1:] {
		var same bool
		if one.Entry, same = reconcile(one.Entry, other.Entry); !same {
			c.fault(number, other.object, "differs from its copy in %s", one.object)
		}
	}
	return one
}

func (c *checker) check(number int64, e placed) {
	switch {
	case e.Damaged && e.object == snapshot.Object(number):
		c.fault(number, e.object, "cannot be read: its snapshot is damaged")
		return
	case e.Damaged:
		c.fault(number, e.object, "is lost: its snapshot was damaged or missing when a vacuum expired it")
		c.Problems[len(c.Problems)-1].Expired = true
		return
	case e.Snapshot != number:
		c.lastFault = number
		return
	case e.Recorded():
		c.checkRecorded(e)
	case isMarked(e.ID):
		c.fault(number, e.object, "was removed from a commit that had one")
		return
	default:
		c.Unrecorded++
		e.Entry = Entry{Snapshot: number, ID: e.ID, Time: e.Time, Operation: e.Operation}
	}
	if c.options.Keep == nil || c.options.Keep(&e.Entry) {
		if c.Entries = append(c.Entries, e.Entry); c.options.Last > 0 && len(c.Entries) > c.options.Last {
			c.Entries = c.Entries[1:]
		}
	}
}

func (c *checker) checkRecorded(e placed) {
	if e.Hash != e.sum() {
		c.fault(e.Snapshot, e.object, "was edited: it does not have its own hash")
	} else {
		c.checkLink(e)
		c.headSeen = c.headSeen || e.Hash == c.options.Head
		for _, r := range e.Redactions {
			c.vouchers[version{r.Snapshot, r.To}] = r.From
		}
	}
	if e.Reason.Redacted() || e.Condition.Redacted() {
		c.redacted = append(c.redacted, e)
	}
	c.Recorded++
	c.last, c.Head, c.HeadSnapshot = e, e.Hash, e.Snapshot
}

func (c *checker) checkLink(e placed) {
	last := &c.last
	cutOff := slices.ContainsFunc(c.Lost, func(s Span) bool { return s.Last > last.Snapshot && s.First < e.Snapshot })
	switch {
	case c.lastFault > 0 && c.lastFault >= min(last.Snapshot, e.Follows) && e.Follows > 0:
	case e.Follows > last.Snapshot && !anyHas(c.Lost, e.Follows):
		c.report(e.Follows, e.object, "was removed: entry %d follows it", e.Snapshot)
	case e.Follows < last.Snapshot && (e.Follows > 0 || !cutOff):
		c.report(last.Snapshot, last.object, "was inserted: entry %d does not follow it", e.Snapshot)
	case e.Follows != last.Snapshot:
	case e.Previous != last.Hash:
		c.report(max(last.Snapshot, 1), cmp.Or(last.object, e.object), "was edited or replaced: entry %d has another hash for it", e.Snapshot)
	case e.Follows == e.Snapshot-1 && !slices.Equal(e.Lost, last.Lost):
		c.report(e.Snapshot, e.object, "was edited: it says that an older release has lost entries, but none ran")
	}
}

// finish checks what takes the whole trail. gone is a snapshot after the latest that once existed, or 0.
func (c *checker) finish(gone int64) {
	for _, e := range c.redacted {
		for _, text := range e.texts() {
			c.ahead = c.ahead || text.By > c.latest.Number
			// The voucher may have been among the lost entries.
			if text.Redacted() && !c.vouched(e.Snapshot, text) && !slices.ContainsFunc(c.Lost, func(s Span) bool { return s.Last > e.Snapshot }) {
				c.report(e.Snapshot, e.object, "was edited: no later entry vouches for its redacted text")
			}
		}
	}
	if gone > 0 {
		c.report(gone, snapshot.Object(gone), "was removed with its snapshot, which %s names", snapshot.HintObject)
	}
	slices.SortStableFunc(c.Problems, func(a, b Problem) int { return cmp.Compare(a.First, b.First) })
	c.Problems = slices.Compact(c.Problems)
	if c.options.Head != "" && !c.headSeen {
		c.Problems = append(c.Problems, Problem{Detail: "no entry has the hash " + c.options.Head + ": the trail was rebuilt or cut short, or is another table's"})
	}
}

// vouched follows a text's redactions back to the digest that the chain covers.
func (c *checker) vouched(number int64, text *Text) bool {
	at, found := text.digest(), true
	for steps := 0; found && at != text.Original && steps <= len(c.vouchers); steps++ {
		at, found = c.vouchers[version{number, at}]
	}
	return found && at == text.Original
}

// String names the entries, and says what is wrong with them.
func (p Problem) String() string {
	if p.First == 0 {
		return p.Detail
	}
	return p.Span.String() + " " + p.Detail
}
