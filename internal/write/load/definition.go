package load

import (
	"slices"

	"github.com/orcsmith/orcsmith/internal/layout"
)

// definition returns what the table is to remember of what the pipeline wrote.
func (l *Load) definition(written layout.Definition) (*layout.Definition, error) {
	def := &written
	if l.Config.Planned {
		if err := l.checkWidening(def.Schema()); err != nil {
			return nil, err
		}
		remembered := *l.Txn.Base.Definition
		remembered.Columns, remembered.Attributes, remembered.Metadata = def.Columns, def.Attributes, def.Metadata
		remembered.RecordKey, remembered.Precombine = def.RecordKey, def.Precombine
		remembered.CDC = def.CDC
		remembered.LastColumnID, remembered.Bloom = def.LastColumnID, def.Bloom
		def = &remembered
	} else if l.Txn.Base != nil {
		def.Succeed(l.Txn.Base.Definition)
	}
	if len(def.Columns) == 0 {
		// An input without columns decides nothing, and the next load plans afresh.
		def = &layout.Definition{Timezone: def.Timezone, WriteMode: def.WriteMode, CDC: def.CDC, LastColumnID: def.LastColumnID}
		l.rememberFanOut(def)
		return def, nil
	}
	def.Input = l.toRemember()
	l.rememberFanOut(def)
	def.Lookups = slices.DeleteFunc(slices.Clone(def.Lookups), func(name string) bool {
		_, stays := def.Column(name)
		return !stays
	})
	if err := bindRecordKey(def); err != nil || len(l.origins) == 0 {
		return def, err
	}
	return def, def.CheckFollows(l.origins[0].Snapshot.Definition)
}
