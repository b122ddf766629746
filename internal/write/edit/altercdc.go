package edit

import (
	"maps"
	"slices"
	"strings"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/base/fault"
	"github.com/orcsmith/orcsmith/internal/input/debezium"
	"github.com/orcsmith/orcsmith/internal/layout"
)

// setChanges keeps a table of change events able to take more, unless it loses its record key.
func (r *redefinition) setChanges() error {
	switch {
	case r.old.CDC == nil:
		return nil
	case len(r.next.RecordKey) == 0:
		r.next.CDC = nil
		r.note("change events: no longer taken, and the deleted keys are forgotten")
		return nil
	case !slices.Equal(r.surviving(r.old.RecordKey), r.next.RecordKey), r.next.Precombine != layout.PositionColumn:
		return fault.Usage("change events are applied by the table's record key and its column %s, which cannot change: %s", layout.PositionColumn, layout.StopFollowing)
	}
	if !slices.EqualFunc(r.old.RecordKey, r.next.RecordKey, strings.EqualFold) {
		r.note("change events: their key must now be named %s, or they are bad records", strings.Join(r.next.RecordKey, ", "))
	}
	r.setDeclarations()
	return r.next.CheckFollows(r.old)
}

// setDeclarations makes the source's scales follow their columns, and remembers the types that are declared late.
func (r *redefinition) setDeclarations() {
	cdc, late := *r.old.CDC, make(map[string]*column.Type)
	cdc.Scales = make(map[string]int)
	maps.Copy(cdc.Scales, r.old.CDC.Scales)
	for _, c := range r.old.Columns {
		delete(cdc.Scales, strings.ToLower(c.Name))
	}
	for at, c := range r.next.Columns {
		if scale, declared := r.old.CDC.Scale(r.old.Columns[r.from[at]].Name); declared {
			cdc.Scales[strings.ToLower(c.Name)] = scale
		} else if r.declaresLate(at) {
			late[c.Name] = c.Type
		}
	}
	r.next.CDC, r.next.Input = new(cdc.Declaring(nil, late)), r.next.Input.With(layout.Input{Types: late})
}

// declaresLate reports whether a column of next holds times, decimals or bytes as events without a schema spell them, and now gets its type.
func (r *redefinition) declaresLate(at int) bool {
	if r.old.CDC == nil {
		return false
	}
	was, to := r.old.Columns[r.from[at]], r.next.Columns[at].Type
	_, hasScale := r.old.CDC.Scale(was.Name)
	from := was.Type.Kind
	return !hasScale && (from == column.String && (to.Kind == column.Decimal || to.Kind == column.Binary) || from >= column.TinyInt && from <= column.BigInt && layout.IsTime(to))
}

// readAsEvents makes the cast read values as a load of events would.
func (c *cast) readAsEvents(cdc *layout.CDC) {
	described := debezium.Column{Type: c.to, Scale: c.to.Scale, HasScale: c.to.Kind == column.Decimal}
	if format := c.rules.Format; format != nil {
		if described.PerSecond, described.HasPattern = format.PerSecond(), true; described.PerSecond > 0 {
			c.rules.Format = nil
		}
	}
	c.respell = debezium.Respelling(described, cdc.Decimals)
}

func (c *cast) decodeEvent() (err error) {
	if c.respell == nil || slices.Contains(c.nulls, string(c.text)) {
		return nil
	}
	if c.spelled, err = c.respell(c.spelled[:0], c.text); err != nil {
		return fault.Data("column %q: %w; nothing was changed", c.name, err)
	}
	c.text, c.spelled = c.spelled, c.text
	return nil
}
