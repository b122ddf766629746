// Package reshape turns one JSON record into the rows that it stands for.
package reshape

import (
	"iter"

	"github.com/orcsmith/orcsmith/column"
)

// Decoder is the first step for each record. One goroutine has it to itself, and
// sees only some of the records, so it may keep caches but no state that matters.
type Decoder interface {
	// Decode adds to out an object for each row of the record, which may be none. The record is a line of
	// UTF-8 that need not be JSON. An error is the reason to reject it, and undoes what was added.
	Decode(record []byte, out *Objects) error
}

// Objects are the JSON objects that a [Decoder] made of a record.
type Objects struct {
	// Text is to be appended to. [Objects.End] follows each object.
	Text []byte
	ends []int
	// types outlive the record.
	types map[string]*column.Type
}

// End completes the object that has been appended to Text.
func (o *Objects) End() { o.ends = append(o.ends, len(o.Text)) }

// Declare gives a type to the column of a key, and must come before the key's first use. The
// column may still widen. A type that the user or the table gives wins, as does an earlier call.
func (o *Objects) Declare(key string, t *column.Type) {
	if o.types == nil {
		o.types = map[string]*column.Type{}
	}
	if o.types[key] == nil {
		o.types[key] = t
	}
}

// Type returns what was declared for a key, or nil.
func (o *Objects) Type(key string) *column.Type { return o.types[key] }

// Reset starts the next record.
func (o *Objects) Reset() { o.Text, o.ends = o.Text[:0], o.ends[:0] }

// All yields the start and the end of each object in Text.
func (o *Objects) All() iter.Seq2[int, int] {
	return func(yield func(start, end int) bool) {
		start := 0
		for _, end := range o.ends {
			if !yield(start, end) {
				return
			}
			start = end
		}
	}
}
