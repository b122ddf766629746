// Package cdctest plays a database table's random life, and gives Debezium's events for it
// beside the rows that it ends with.
package cdctest

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/orcsmith/orcsmith/internal/input/debezium"
)

// Connectors are the sources whose positions a history can spell.
var Connectors = []string{"postgresql", "mysql", "sqlserver", "oracle"}

// Options size a history.
type Options struct {
	// Keys bounds the primary keys, and Changes counts the statements after the snapshot.
	Keys, Changes int
	// Connector is one of Connectors. The default is the first.
	Connector string
	// Envelope puts Kafka Connect's schema around each event.
	Envelope bool
	// Truncates lets the table be emptied now and then.
	Truncates bool
}

// Row is one of the source's.
type Row struct {
	ID     int64
	Region string
	// Cents is the column amount, a decimal(12,2).
	Cents int64
	Day   time.Time
	At    time.Time
	// Notes and Photo are large, so that an update leaves them out unless it changes them. Either may be null.
	Notes *string
	Photo []byte
}

// Event is a message of the table's topic.
type Event struct {
	// Key is nil for a truncate, and Value is nil for a tombstone.
	Key, Value []byte
}

// History is what happened to a table.
type History struct {
	Options
	// Events are in the order of the log. A tombstone follows each delete.
	Events []Event
	// Final has the rows at the end, by id.
	Final map[int64]Row

	rng *rand.Rand
	// step numbers the places in the log.
	step int64
}

// New plays the history that a seed gives.
func New(seed uint64, o Options) *History {
	h := &History{Options: o, Final: map[int64]Row{}, rng: rand.New(rand.NewPCG(seed, 1)), step: 1}
	for range o.Keys / 2 {
		if id := h.randomID(); !h.has(id) {
			h.write("r", nil, h.newRow(id), nil)
		}
	}
	// The first change shares the snapshot's position.
	for range o.Changes {
		h.change()
		h.step++
	}
	return h
}

func (h *History) randomID() int64 { return 1 + h.rng.Int64N(int64(h.Keys)) }

func (h *History) has(id int64) bool {
	_, has := h.Final[id]
	return has
}

func (h *History) newRow(id int64) Row {
	at := time.UnixMicro(1.7e15 + h.rng.Int64N(3*24*3600e6)).UTC()
	row := Row{
		ID: id, Region: []string{"north", "south", "east"}[h.rng.IntN(3)], Cents: h.rng.Int64N(2e7) - 1e7,
		Day: time.Unix((h.rng.Int64N(30000)-5000)*86400, 0).UTC(), At: at,
	}
	if h.rng.IntN(6) > 0 {
		row.Notes = new(fmt.Sprintf("note %d of \"%d\" é", h.step, id))
	}
	if h.rng.IntN(6) > 0 {
		row.Photo = fmt.Appendf([]byte{0xff, 0}, "%d", h.step)
	}
	return row
}

func (h *History) change() {
	id, other := h.randomID(), h.randomID()
	old, next := h.Final[id], h.newRow(id)
	switch choice := h.rng.IntN(20); {
	case h.Truncates && h.rng.IntN(h.Changes) < 2:
		clear(h.Final)
		h.Events = append(h.Events, Event{Value: h.event("t", nil, nil)})
	case !h.has(id):
		h.write("c", nil, next, nil)
	case choice < 4:
		h.delete(old)
	case choice == 4 && !h.has(other):
		// A change of key is a delete and a create at one position.
		h.delete(old)
		old.ID = other
		h.write("c", nil, old, nil)
	default:
		var omitted []string
		if h.rng.IntN(3) > 0 {
			next.Region = old.Region
		}
		if h.rng.IntN(3) > 0 {
			next.Notes, omitted = old.Notes, append(omitted, "notes")
		}
		if h.rng.IntN(2) > 0 {
			next.Photo, omitted = old.Photo, append(omitted, "photo")
		}
		h.write("u", &old, next, omitted)
	}
}

func keyOf(id int64) []byte { return fmt.Appendf(nil, `{"id":%d}`, id) }

func (h *History) write(op string, old *Row, row Row, omitted []string) {
	var before map[string]any
	if old != nil && h.rng.IntN(2) == 0 {
		before = old.members()
	}
	after := row.members()
	for _, name := range omitted {
		after[name] = map[string]any{"notes": debezium.Placeholder, "photo": []byte(debezium.Placeholder)}[name]
	}
	h.Final[row.ID], h.Events = row, append(h.Events, Event{keyOf(row.ID), h.event(op, before, after)})
}

// delete gives the whole row, or only its key, or the key among defaults.
func (h *History) delete(row Row) {
	before := []map[string]any{
		row.members(), {"id": row.ID}, {"id": row.ID, "region": "", "amount": "AA==", "day": 0, "at": 0, "notes": nil, "photo": nil},
	}[h.rng.IntN(3)]
	delete(h.Final, row.ID)
	h.Events = append(h.Events, Event{keyOf(row.ID), h.event("d", before, nil)}, Event{Key: keyOf(row.ID)})
}

// Shuffled returns the events in any order, with some of them more than once.
func (h *History) Shuffled() []Event {
	events := slices.Clone(h.Events)
	for range len(events) / 3 {
		events = append(events, h.Events[h.rng.IntN(len(h.Events))])
	}
	h.rng.Shuffle(len(events), func(i, j int) { events[i], events[j] = events[j], events[i] })
	return events
}

// Lines returns events as JSON Lines.
func Lines(events []Event) []byte {
	var lines bytes.Buffer
	for _, e := range events {
		if lines.Write(e.Value); e.Value == nil {
			lines.WriteString("null")
		}
		lines.WriteByte('\n')
	}
	return lines.Bytes()
}

// Rows returns the final rows in order of id.
func (h *History) Rows() (rows []Row) {
	for _, id := range slices.Sorted(maps.Keys(h.Final)) {
		rows = append(rows, h.Final[id])
	}
	return rows
}

func mustJSON(v any) []byte {
	text, err := json.Marshal(v)
	if err != nil {
		panic(err)
	}
	return text
}
