package ledger

import "context"

// A NoteKind starts the keys of one kind of note.
type NoteKind string

// Sender is the kind that says which of a sender's events a stream has taken.
const Sender NoteKind = "p"

// Token is the kind that has the tokens of appends.
const Token NoteKind = tokenKey

// Accepted is the kind that says which findings of `status` a user knows of.
const Accepted NoteKind = "a"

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

// AllNotes returns the values of all notes of a kind, by name.
func (r *Reader) AllNotes(ctx context.Context, s State, kind NoteKind) (map[string]string, error) {
	values := make(map[string]string)
	for _, run := range s.Runs {
		if err := r.eachOfKind(ctx, run, string(kind), func(name string, value []byte) { values[name] = string(value) }); err != nil {
			return nil, err
		}
	}
	return values, nil
}

// eachOfKind visits a run's records of one kind, and reads only the blocks that may hold them.
func (r *Reader) eachOfKind(ctx context.Context, run Run, kind string, visit func(name string, value []byte)) error {
	open, err := r.open(ctx, run)
	if err != nil {
		return err
	}
	end := open.blockOf(string(kind[0]+1)) + 1
	for from := open.blockOf(kind); from < end; from += blocksPerRead {
		records, err := open.read(ctx, from, min(from+blocksPerRead, end))
		if err != nil {
			return err
		}
		for _, rec := range records {
			if rec.key[:1] == kind {
				visit(rec.key[1:], rec.value)
			}
		}
	}
	return nil
}
