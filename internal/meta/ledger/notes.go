package ledger

import "context"

// A NoteKind starts the keys of one kind of note.
type NoteKind string

// Sender is the kind that says which of a sender's events a stream has taken.
const Sender NoteKind = "p"

// Note is a record whose value only its writer understands. It replaces any with the same kind and name.
type Note struct {
	Kind  NoteKind `json:"kind"`
	Name  string   `json:"name"`
	Value string   `json:"value"`
}

// Notes returns the values of those of the names that have a note of the kind.
func (r *Reader) Notes(ctx context.Context, s State, kind NoteKind, names []string) (map[string]string, error) {
	values := make(map[string]string)
	err := r.find(ctx, s, string(kind), names, func(name string, value []byte) error {
		values[name] = string(value)
		return nil
	})
	return values, err
}
