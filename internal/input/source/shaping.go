package source

import (
	"cmp"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/base/fault"
	"github.com/orcsmith/orcsmith/internal/input/reshape"
	"github.com/orcsmith/orcsmith/internal/layout"
	"github.com/orcsmith/orcsmith/internal/value/clock"
)

// shaping is the part of the settings that makes other rows of the records than they spell.
type shaping struct {
	unnest  *reshape.Unnest
	windows []window
	// began is the arrival of the pieces that state none.
	began time.Time
	// unnested is set once some record has had an array to unnest.
	unnested atomic.Bool
	// paths has the first [reshape.Member.Path] of each column, by its name in lower case.
	paths sync.Map
}

// ErrShapedChanges refuses the flags under which a table would not follow its source.
var ErrShapedChanges = fault.Usage("--cdc keeps one row for each of the source's, so it takes no --unnest, --time-window or --fan-out; to follow one of several tables, give --cdc-table")

func (s *settings) setShaping() error {
	s.unnest, s.began = reshape.ParseUnnest(s.Unnest), time.Now()
	arrivalType, _ := s.declaredType(s.ArrivalTime)
	_, hasWindow := lookUp(s.TimeWindows, s.ArrivalTime)
	switch {
	case s.unnest != nil && s.unnest.Field == "" && s.Unnest != ".":
		return fault.Usage("--unnest %q: write FIELD, FIELD=PREFIX, or . for records that are arrays", s.Unnest)
	case s.MaxTables < 0:
		return fault.Usage("--max-tables cannot be negative")
	case s.Target.CDC != nil && (s.unnest != nil || len(s.TimeWindows) > 0 || s.FanOut != ""):
		return ErrShapedChanges
	case s.ArrivalTime == "":
	case s.fieldOf(s.Schema, s.ArrivalTime) != nil:
		return fault.Usage("--schema lists the columns of the input, and %q is added by --arrival-time: leave it out", s.ArrivalTime)
	case arrivalType != nil && !layout.IsTime(arrivalType):
		return fault.Usage("--arrival-time names column %q, which is a %s: name a new column, or one of times", s.ArrivalTime, arrivalType)
	case hasWindow, strings.EqualFold(s.ArrivalTime, s.FanOut):
		return fault.Usage("--time-window and --fan-out take a column of the input, and %q is the arrival time", s.ArrivalTime)
	}
	return s.setWindows()
}

// shapesJSON reports whether a JSON record may be anything but one row of its own members.
func (s *settings) shapesJSON() bool {
	return s.NewDecoder != nil || s.Flatten || s.unnest != nil || s.FanOut != ""
}

// staysWhole reports whether a nested value is declared as one column, which --flatten then leaves.
func (s *settings) staysWhole(name string) bool {
	t, fromTable := s.declaredType(name)
	return t != nil && (!fromTable || t.Nested()) || s.rememberedType(name) != nil
}

// clashAdvice says how two values with one name can be kept apart.
func (s *settings) clashAdvice() (advice string) {
	if s.Flatten {
		advice += "; if --flatten made the name, keep that object whole with --type OBJECT=string"
	}
	if s.unnest != nil && s.unnest.Field != "" {
		advice += "; if an element has it too, prefix the elements' names: " + fault.Command("--unnest", s.unnest.Field+"="+s.unnest.Field+reshape.Joint)
	}
	return advice
}

// notePath warns if different places in the records fill one column.
func (f *file) notePath(name string, path uint32) {
	folded := strings.ToLower(name)
	if first, _ := f.run.paths.LoadOrStore(folded, path); first != path {
		f.run.warnings.addOnce(f.name(), "path "+folded, fmt.Sprintf("column %q takes values from more than one place in the records%s", name, f.run.clashAdvice()), false)
	}
}

// warnOfIdleUnnest speaks up if the field is probably misspelled.
func (r *run) warnOfIdleUnnest() {
	if r.unnest != nil && r.Table == nil && r.report.Rows > 0 && !r.unnested.Load() {
		r.warnings.add(r.pieces[0].Location, fmt.Sprintf("no record has an array for --unnest %s, so each is one row; a field inside an object needs --flatten", r.Unnest))
	}
}

// arrived returns the time of arrival, as it is stored.
func (f *file) arrived() time.Time {
	return cmp.Or(f.Arrived, f.run.began).Truncate(time.Millisecond)
}

// isArrival reports whether a name is that of the column of arrival times.
func (s *settings) isArrival(name string) bool {
	return s.ArrivalTime != "" && strings.EqualFold(name, s.ArrivalTime)
}

func (s *settings) arrivalClash() string {
	return fmt.Sprintf("column %q: the input has it, and --arrival-time would too; name another column, or keep the input's with --ignore-flags arrival-time", s.ArrivalTime)
}

// arrivalColumn returns the name and the values of the column of arrival times.
func (f *file) arrivalColumn(rows int) (string, *column.Vector) {
	name, at := f.run.ArrivalTime, f.arrived()
	if field := f.run.fieldOf(f.run.Table, name); field != nil {
		name = field.Name
	}
	t, _ := f.run.declaredType(name)
	one := column.NewVector(cmp.Or(t, &column.Type{Kind: column.Timestamp}))
	switch wall, mark := clock.In(f.run.Zone).Wall(at.Unix()); one.Type.Kind {
	case column.Instant:
		one.AppendTime(at.Unix(), int32(at.Nanosecond()))
	case column.Date:
		one.AppendInt(wall / secondsPerDay)
	default:
		one.AppendTime(wall, int32(at.Nanosecond())|mark)
	}
	v := column.NewVector(one.Type)
	v.AppendRows(one, make([]int32, rows))
	return name, v
}
