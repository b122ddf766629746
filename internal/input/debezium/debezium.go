// Package debezium turns Debezium's change events into rows, with or without Kafka Connect's
// schema envelope.
//
// A row has the source's columns, then layout.PositionColumn and layout.InheritedColumn. The row
// of a delete has only its key and position, and that of a truncate only its position.
//
// One line is ours and not Debezium's. {"op":"tombstone","before":KEY} deletes a key at whatever
// position it has, and may stand in an envelope whose schema describes "before". It is for a
// reader of a topic in which compaction has left only the tombstone of a delete.
package debezium

import (
	"bytes"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/input/dialect"
	"github.com/orcsmith/orcsmith/internal/input/reshape"
	"github.com/orcsmith/orcsmith/internal/layout"
	"github.com/orcsmith/orcsmith/internal/value/celltext"
)

// These bound the schemas and the names of tables that a decoder keeps.
const maxSchemas, maxTables = 16, 4096

// Column is what the flags and the table say of a column. It decodes events that have no schema.
type Column struct {
	// Type may be nil.
	Type *column.Type
	// Scale is that of the source's decimal, if HasScale says that it was declared.
	Scale    int
	HasScale bool
	// PerSecond is how many units of a time's number make a second, or 0.
	PerSecond int64
	// HasPattern says that another format is given, which reads numbers itself.
	HasPattern bool
}

// Input is what the decoders of one input share.
type Input struct {
	CDC layout.CDC
	// Key names the primary key's columns.
	Key []string
	// Known names the table's columns. A delete has nulls for them, so that they do not seem to be missing.
	Known  []string
	Column func(name string) Column

	sawRow atomic.Bool
	mu     sync.Mutex
	seen   Seen
}

// SawRow reports whether any event had a whole row.
func (in *Input) SawRow() bool { return in.sawRow.Load() }

// NewDecoder returns a decoder for one goroutine.
func (in *Input) NewDecoder() reshape.Decoder {
	d := &decoder{Input: in, schemas: map[string]map[string]field{}, guessed: map[string]field{}, taken: map[string]bool{}}
	for _, name := range in.Key {
		d.key = append(d.key, []byte(name))
	}
	for _, name := range in.Known {
		if !d.isKey([]byte(name)) && name != layout.PositionColumn && name != layout.InheritedColumn {
			d.nulls = append(celltext.AppendJSONString(d.nulls, []byte(name)), ":null,"...)
		}
	}
	return d
}

type decoder struct {
	*Input
	key [][]byte
	// nulls are the members of a delete for the columns that it does not give.
	nulls []byte

	// schemas has fields by the text of their envelope's schema. fields is nil if this event has none.
	schemas         map[string]map[string]field
	fields, guessed map[string]field

	envelope, payload, source, before, after object
	position, omitted, table, log, lastLog   []byte
	// taken says of some tables whether their events are applied.
	taken map[string]bool
}

func (d *decoder) isKey(name []byte) bool {
	for _, key := range d.key {
		if bytes.EqualFold(key, name) {
			return true
		}
	}
	return false
}

// Decode implements [reshape.Decoder].
func (d *decoder) Decode(record []byte, out *reshape.Objects) error {
	if string(bytes.TrimSpace(record)) == "null" {
		return nil // a tombstone has no position, and follows its delete
	}
	if err := d.envelope.parse(record); err != nil {
		return explainLayout(err, bytes.TrimSpace(record))
	}
	event, schema := &d.envelope, []byte(nil)
	if event.index("payload") >= 0 && !event.has("op") {
		if !event.has("payload") {
			return nil
		}
		d.payload.open(event.get("payload"))
		event, schema = &d.payload, event.text("schema")
	}
	op := string(event.text("op"))
	switch {
	case op == "" && isNotice(event), op == "m":
		return nil
	case op == "":
		return errors.New(`not a change event: it has no "op"; Debezium's events are needed whole, not as ExtractNewRecordState leaves them`)
	case op == "tombstone":
		d.position = d.position[:0]
	default:
		if taken, err := d.locate(event); err != nil || !taken {
			return err
		}
	}
	if err := d.useSchema(schema); err != nil {
		return err
	}
	out.Declare(layout.PositionColumn, stringType)
	out.Declare(layout.InheritedColumn, stringType)
	return d.addRows(event, op, out)
}

// explainLayout adds the fix to the error of a line that opens a JSON document.
func explainLayout(err error, line []byte) error {
	switch {
	case bytes.HasPrefix(line, []byte("[")):
		return fmt.Errorf("%w; each event needs a line of its own, so convert an array with jq -c '.[]'", err)
	case string(line) == "{":
		return fmt.Errorf("%w; each event must be on one line, so convert the file with jq -c '.'", err)
	}
	return err
}

// isNotice recognises a heartbeat, the bound of a transaction, and a change of schema.
func isNotice(event *object) bool {
	return event.has("ts_ms") && len(event.members) == 1 ||
		event.has("status") && event.has("id") && event.index("data_collections") >= 0 ||
		event.index("ddl") >= 0 && event.has("source") || event.has("tableChanges")
}

// locate finds the event's position, unless its table is to be passed over.
func (d *decoder) locate(event *object) (taken bool, err error) {
	d.source.open(event.get("source"))
	d.table = appendTable(d.table[:0], &d.source)
	taken, known := d.taken[string(d.table)]
	if !known {
		if taken = d.takes(string(d.table)); len(d.taken) < maxTables {
			d.taken[string(d.table)] = taken
		}
	}
	if !taken {
		return false, nil
	}
	if d.position, d.log, err = appendPosition(d.position[:0], d.log[:0], &d.source); err == nil && !bytes.Equal(d.log, d.lastLog) {
		d.log, d.lastLog = d.lastLog, d.log
		d.sawLog(string(d.lastLog))
	}
	return true, err
}

func (d *decoder) useSchema(text []byte) (err error) {
	if d.fields = d.schemas[string(text)]; d.fields != nil || len(text) == 0 {
		return nil
	}
	if d.fields, err = fieldsOf(text, d.Column); err != nil {
		return err
	}
	if len(d.schemas) == maxSchemas {
		clear(d.schemas)
	}
	d.schemas[string(text)] = d.fields
	return nil
}

func (d *decoder) addRows(event *object, op string, out *reshape.Objects) error {
	rank := byte(rankUpdate)
	switch op {
	case "t":
		if d.joins(string(d.table)) {
			return fmt.Errorf("%s was truncated, and --cdc-table joins tables whose rows cannot be told apart: remove its rows with orcsmith delete", dialect.Excerpt(d.table))
		}
		out.Text = append(out.Text, '{')
		for _, key := range d.key {
			if err := d.addMember(key, null, out); err != nil {
				return err
			}
		}
		d.endDelete(rankWipe, out)
		return nil
	case "d", "tombstone":
		if rank = rankDelete; op != "d" {
			rank = rankWipe
		}
		d.before.open(event.get("before"))
		return d.addDelete(rank, out)
	case "r":
		rank = rankRead
	case "c":
		rank = rankCreate
	case "u":
	default:
		return fmt.Errorf(`the event's "op" is %s, and not one of c, r, u, d, t and m`, dialect.Excerpt([]byte(op)))
	}
	if !d.after.open(event.get("after")) {
		return errors.New(`the event's "after" is not an object`)
	}
	if err := d.checkKey(&d.after, "after"); err != nil {
		return err
	}
	d.before.members = d.before.members[:0]
	if op != "u" || !d.before.open(event.get("before")) || !d.changesKey() {
		return d.addRow(rank, out)
	}
	if err := d.addRow(rankCreate, out); err != nil {
		return err
	}
	return d.addDelete(rankDelete, out)
}

func (d *decoder) checkKey(row *object, name string) error {
	for _, key := range d.key {
		if i := row.indexFold(key); i < 0 || row.at(i).isNull || isPlaceholder(row.at(i)) {
			return fmt.Errorf("the event's %q has no value for %q of --record-key", name, key)
		}
	}
	return nil
}

// changesKey reports whether an update moves its row to another key. Debezium sends a delete and
// a create for that, but only if the record key is the one that it knows.
func (d *decoder) changesKey() (changes bool) {
	for _, key := range d.key {
		i := d.before.indexFold(key)
		if i < 0 || d.before.at(i).isNull || isPlaceholder(d.before.at(i)) {
			return false
		}
		changes = changes || !bytes.Equal(d.before.at(i).text, d.after.at(d.after.indexFold(key)).text)
	}
	return changes
}

func (d *decoder) addRow(rank byte, out *reshape.Objects) error {
	if !d.SawRow() {
		d.sawRow.Store(true)
	}
	out.Text, d.omitted = append(out.Text, '{'), d.omitted[:0]
	for i := range d.after.members {
		name, v := d.after.key(i), d.after.at(i)
		if isPlaceholder(v) {
			if v = d.before.get(string(name)); isPlaceholder(v) || v.isBlank() {
				v, d.omitted = null, append(celltext.AppendJSONString(append(d.omitted, ','), name), `:""`...)
			}
		}
		if err := d.addMember(name, v, out); err != nil {
			return err
		}
	}
	d.endRow(rank, d.omitted, out)
	return nil
}

// addDelete takes only the key. The other values may be mere defaults, which fit no column.
func (d *decoder) addDelete(rank byte, out *reshape.Objects) error {
	if err := d.checkKey(&d.before, "before"); err != nil {
		return err
	}
	out.Text = append(out.Text, '{')
	for _, key := range d.key {
		i := d.before.indexFold(key)
		if err := d.addMember(d.before.key(i), d.before.at(i), out); err != nil {
			return err
		}
	}
	d.endDelete(rank, out)
	return nil
}

func (d *decoder) addMember(name []byte, v value, out *reshape.Objects) (err error) {
	f, described := d.fields[string(name)]
	if !described {
		if f, described = d.guessed[string(name)]; !described {
			if f = guessedField(d.Column(string(name)), d.CDC.Decimals); len(d.guessed) < dialect.MaxColumns {
				d.guessed[string(name)] = f
			}
		}
	}
	if f.declared != nil && out.Type(string(name)) == nil {
		out.Declare(string(name), f.declared)
	}
	if out.Text, err = f.appendValue(append(celltext.AppendJSONString(out.Text, name), ':'), v); err != nil {
		return fmt.Errorf("column %q: %w", name, err)
	}
	out.Text = append(out.Text, ',')
	return nil
}

func (d *decoder) endDelete(rank byte, out *reshape.Objects) {
	out.Text = append(out.Text, d.nulls...)
	d.endRow(rank, nil, out)
}

// endRow takes the members of layout.InheritedColumn, each after a comma.
func (d *decoder) endRow(rank byte, omitted []byte, out *reshape.Objects) {
	text := append(append(out.Text, `"`+layout.PositionColumn+`":"`...), d.position...)
	text = append(append(text, rank), `","`+layout.InheritedColumn+`":`...)
	if len(omitted) == 0 {
		text = append(text, "null"...)
	} else {
		text = celltext.AppendJSONString(text, []byte("{"+string(omitted[1:])+"}"))
	}
	out.Text = append(text, '}')
	out.End()
}
