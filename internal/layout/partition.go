package layout

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/base/fault"
	"github.com/orcsmith/orcsmith/internal/value/clock"
	"github.com/orcsmith/orcsmith/internal/value/sortkey"
	"github.com/orcsmith/orcsmith/internal/value/widen"
)

// Unit is the span of time that a derived partition covers.
type Unit string

// The units. Identity partitions by the column's own value.
const (
	Identity Unit = ""
	Hour     Unit = "hour"
	Day      Unit = "day"
	Month    Unit = "month"
)

const (
	secondsPerHour = 60 * 60
	secondsPerDay  = 24 * secondsPerHour
)

// NullFolder is Hive's folder name for a null or empty partition value.
const NullFolder = "__HIVE_DEFAULT_PARTITION__"

var unitFormats = map[Unit]string{Hour: "2006-01-02-15", Day: time.DateOnly, Month: "2006-01"}

// Partition is one level of a table's folders. An identity partition has its
// column's name.
type Partition struct {
	Name   string `json:"name"`
	Column string `json:"column"`
	Unit   Unit   `json:"unit,omitempty"`
	// Zone is where the units begin, if the column holds instants. Empty is UTC.
	Zone string `json:"zone,omitempty"`
	// Digits marks another engine's folders, such as month=01, that are text only
	// because of their leading zeros. A condition may compare them with numbers.
	Digits bool `json:"digits,omitempty"`
}

const digitsAttribute = clock.QueryNote + "digits"

// HoldsDigits reports whether a query's column is a partition with [Partition.Digits].
func HoldsDigits(t *column.Type) bool { return t.Attributes[digitsAttribute] != "" }

// AsDigits returns a copy of a text type that [HoldsDigits].
func AsDigits(t *column.Type) *column.Type {
	marked := *t
	marked.Attributes = map[string]string{digitsAttribute: "true"}
	maps.Copy(marked.Attributes, t.Attributes)
	return &marked
}

// Values are one partition's values, a level each, as [column.Vector.Format]
// writes them. Nil is null.
type Values []*string

// Derived reports whether the partition is a function of its column.
func (p Partition) Derived() bool { return p.Unit != Identity }

// String returns the partition as --partition-by spells it.
func (p Partition) String() string {
	switch {
	case !p.Derived():
		return p.Column
	case p.Name == string(p.Unit):
		return fmt.Sprintf("%s(%s)", p.Unit, p.Column)
	default:
		return fmt.Sprintf("%s=%s(%s)", p.Name, p.Unit, p.Column)
	}
}

var derivedSpec = regexp.MustCompile(`^(?:([^=]+?)\s*=\s*)?(\w+)\(\s*(.+?)\s*\)$`)

// ParsePartitions reads a list such as "region,day(record_time),h=hour(record_time)".
func ParsePartitions(spec string) ([]Partition, error) {
	if strings.TrimSpace(spec) == "" {
		return nil, nil
	}
	var partitions []Partition
	for item := range strings.SplitSeq(spec, ",") {
		item = strings.TrimSpace(item)
		p := Partition{Name: item, Column: item}
		if m := derivedSpec.FindStringSubmatch(item); m != nil {
			p = Partition{Name: m[1], Column: m[3], Unit: Unit(strings.ToLower(m[2]))}
			if p.Name == "" {
				p.Name = string(p.Unit)
			}
		}
		if _, known := unitFormats[p.Unit]; item == "" || p.Derived() && !known {
			return nil, fault.Usage("--partition-by %q: want COL, or [NAME=]day(COL), hour(COL) or month(COL)", item)
		}
		if slices.ContainsFunc(partitions, func(o Partition) bool { return strings.EqualFold(o.Name, p.Name) }) {
			return nil, fault.Usage("--partition-by: two partitions are named %q; name one with NAME=", p.Name)
		}
		partitions = append(partitions, p)
	}
	return partitions, nil
}

// BindPartitions checks partitions against a schema, and returns them with
// their columns' names spelled as the schema spells them.
func BindPartitions(partitions []Partition, schema *column.Schema) ([]Partition, error) {
	bound, inFiles := slices.Clone(partitions), len(schema.Fields)
	for i, p := range bound {
		at, err := fault.Column(schema, p.Column)
		if err != nil {
			return nil, fmt.Errorf("--partition-by: %w", err)
		}
		f := schema.Fields[at]
		switch kind := f.Type.Kind; {
		case p.Derived() && !IsTime(f.Type):
			return nil, fault.Usage("--partition-by %s: column %q is %s, not a time; read it as one with --time-format or --type", p, f.Name, f.Type)
		case p.Derived() && schema.Index(p.Name) >= 0:
			return nil, fault.Usage("--partition-by %s: the data already has a column %q; name the partition, as in part_%s=%s(%s)", p, p.Name, p.Unit, p.Unit, p.Column)
		case f.Type.Nested() || kind == column.Binary || kind == column.Float || kind == column.Double:
			return nil, fault.Usage("--partition-by %s: a column of type %s cannot name a folder", p, f.Type)
		case !p.Derived():
			bound[i].Name = f.Name
			inFiles--
		}
		if name := bound[i].Name; strings.HasPrefix(name, "_") || strings.HasPrefix(name, ".") {
			return nil, fault.Usage("--partition-by %s: Hive and Trino skip folders that start with %q; give the column another name with --schema", p, name[:1])
		}
		bound[i].Column = f.Name
	}
	if len(bound) > 0 && inFiles == 0 {
		return nil, fault.Usage("--partition-by names every column; leave one for the files")
	}
	return bound, nil
}

// IsTime reports whether a derived partition can be taken from the type.
func IsTime(t *column.Type) bool { return t.Kind == column.Date || t.Layout() == column.LayoutTime }

// Start returns the first second of the unit that holds row i of a date or
// time vector, as a clock shows it. For instants that clock is in the given zone.
func (u Unit) Start(v *column.Vector, i int, zone *clock.Zone) int64 {
	seconds := v.Ints[i]
	switch v.Type.Kind {
	case column.Date:
		seconds *= secondsPerDay
	case column.Instant:
		seconds, _ = zone.Wall(seconds)
	}
	return u.floor(seconds)
}

func (u Unit) floor(seconds int64) int64 {
	switch u {
	case Hour:
		return floorTo(seconds, secondsPerHour)
	case Day:
		return floorTo(seconds, secondsPerDay)
	default:
		return floorTo(seconds, secondsPerDay) - int64(time.Unix(seconds, 0).UTC().Day()-1)*secondsPerDay
	}
}

func floorTo(n, step int64) int64 { return n - (n%step+step)%step }

// Span returns the seconds that a derived partition's value covers: from
// start up to, but not including, end.
func (u Unit) Span(value string) (start, end int64, ok bool) {
	t, err := time.Parse(unitFormats[u], value)
	if err != nil || u == Identity {
		return 0, 0, false
	}
	start, end = u.Around(t.Unix())
	return start, end, true
}

// Around is [Unit.Span] for the unit that holds a second.
func (u Unit) Around(seconds int64) (start, end int64) {
	switch start = u.floor(seconds); u {
	case Hour:
		return start, start + secondsPerHour
	case Day:
		return start, start + secondsPerDay
	default:
		return start, time.Unix(start, 0).UTC().AddDate(0, 1, 0).Unix()
	}
}

// FollowsClock reports whether the partition cuts its column c where the units begin in the table's zone.
func (p Partition) FollowsClock(c Column, zone string) bool {
	return c.Type.Kind != column.Instant || cmp.Or(p.Zone, "UTC") == cmp.Or(zone, "UTC")
}

// Value returns the partition's value for row i of its column.
func (p Partition) Value(v *column.Vector, i int) *string {
	switch {
	case v.IsNull(i):
		return nil
	case p.Derived():
		return new(time.Unix(p.Unit.Start(v, i, p.Clock()), 0).UTC().Format(unitFormats[p.Unit]))
	case v.Type.Kind == column.Timestamp && v.Nanos[i]&clock.SecondPass != 0:
		return new(string(clock.Unmarked(v.Slice(i, i+1)).Format(nil, 0)) + secondPass)
	default:
		return new(string(v.Format(nil, i)))
	}
}

// secondPass ends a timestamp's value in the second pass through a repeated hour.
// Its folder is that of the first pass, as other engines parse the name.
const secondPass = "\x00second pass"

// Shown returns a partition's value as users and other engines see it.
func Shown(value string) string { return strings.TrimSuffix(value, secondPass) }

// InSecondPass reports whether a value is a time in the second pass through a repeated hour.
func (values Values) InSecondPass() bool {
	return slices.ContainsFunc(values, func(v *string) bool { return v != nil && strings.HasSuffix(*v, secondPass) })
}

// Same reports whether rows i and j of the partition's column are in one partition.
func (p Partition) Same(v *column.Vector, i, j int) bool {
	if !p.Derived() || v.IsNull(i) || v.IsNull(j) {
		return sortkey.Compare(v, i, v, j) == 0
	}
	zone := p.Clock()
	return p.Unit.Start(v, i, zone) == p.Unit.Start(v, j, zone)
}

// AppendValue is the inverse of [Partition.Value], for a vector of the partition's type.
func AppendValue(v *column.Vector, value string) error {
	plain, marked := strings.CutSuffix(value, secondPass)
	if !marked || v.Type.Kind != column.Timestamp {
		return widen.ParseValue(v, value)
	}
	err := widen.ParseValue(v, plain)
	if err == nil {
		v.Nanos[v.Len-1] |= clock.SecondPass
	}
	return err
}

// Key returns a string that is equal only for equal values, for use in maps.
func (values Values) Key() string {
	var key []byte
	for _, v := range values {
		if v == nil {
			key = append(key, "null/"...)
		} else {
			key = fmt.Appendf(key, "%q/", *v)
		}
	}
	return string(key)
}
