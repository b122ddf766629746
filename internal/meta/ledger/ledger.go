// Package ledger records which source files and tokens a table has taken in. It
// is a sorted map, stored as a few immutable sorted objects called runs. Each is far
// larger than the next, so a look-up or an addition costs about the same however long
// the history.
// docs/format-table.md gives the bytes.
package ledger

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/orcsmith/orcsmith/internal/base/fault"
	"github.com/orcsmith/orcsmith/storage"
)

// Folder holds every run.
const Folder = "_orcsmith/ledger/"

// State is the ledger of one snapshot. The zero value is empty.
type State struct {
	// Runs are oldest first. Of two records with one key, the later run's counts.
	Runs []Run `json:"runs,omitempty"`
	// Watermarks are by source, as an absolute path or URL.
	Watermarks map[string]Watermark `json:"watermarks,omitempty"`
	// Complete means that every row of the table came from the version of a file that is
	// recorded here. It needs no feature: a writer that does not know it drops it, which is safe.
	Complete bool `json:"complete,omitempty"`
	Feed     Feed `json:"feed,omitzero"`
}

// Run names one object of records.
type Run struct {
	ID      string `json:"id"`
	Records int64  `json:"records"`
	Size    int64  `json:"size"`
	// Directory is the size of the block directory, which ends the object.
	Directory int64 `json:"directory"`
}

// Object returns the run's name in the store.
func (r Run) Object() string { return Folder + r.ID + ".ledger" }

// Watermark says where the search for a source's new files may start.
type Watermark struct {
	// After is the file name after which listing starts. Every file up to it is in the
	// ledger, and was more than LookBack older than the source's newest file.
	After    string        `json:"after,omitempty"`
	LookBack time.Duration `json:"look_back,omitempty"`
	// Swept is when the whole source was last listed.
	Swept time.Time `json:"swept"`
}

// Objects names the runs.
func (s State) Objects() []string {
	var names []string
	for _, run := range s.Runs {
		names = append(names, run.Object())
	}
	return names
}

// Status says what became of a source file.
type Status string

// The statuses.
const (
	Loaded    Status = "loaded"
	Duplicate Status = "duplicate"
	SetAside  Status = "set aside"
	// An overwrite has taken out all of the file's rows, or some. With MaybeReplaced, it is
	// not known whether the file had rows in the overwritten partitions.
	Replaced       Status = "replaced"
	PartlyReplaced Status = "partly replaced"
	MaybeReplaced  Status = "maybe replaced"
)

// Entry is the record of one source file.
type Entry struct {
	// File is an absolute path or URL. It is the record's key.
	File    string `json:"-"`
	Size    int64  `json:"size"`
	Version string `json:"version,omitempty"`
	Hash    string `json:"hash,omitempty"`
	Status  Status `json:"status"`
	// Note is the file that a duplicate repeats, why a file was set aside, or what replaced it.
	Note     string `json:"note,omitempty"`
	Written  int64  `json:"written,omitempty"`
	Rejected int64  `json:"rejected,omitempty"`
	// Erased counts the rows that were dropped for an erased value.
	Erased int64 `json:"erased,omitempty"`
	// Records is how many were read, if shaping has made that differ from Written plus Rejected.
	Records int64 `json:"records,omitempty"`
	// Arrived is the time that the file's rows were given or judged by, if any.
	Arrived time.Time `json:"arrived,omitzero"`
	// Snapshot is set by Add, if it is 0.
	Snapshot int64 `json:"snapshot"`
	// Time is that of the commit which first recorded this version, if that is known.
	Time time.Time `json:"time,omitzero"`
	// Changed is set while the source has another version than the loaded one.
	Changed *Change `json:"changed,omitempty"`
	// Partitions names those that the file's rows went to and that no overwrite has emptied.
	// The names hold while the table is cut as Scheme says. Both are empty if they are not known.
	Partitions Words  `json:"partitions,omitempty"`
	Scheme     string `json:"scheme,omitempty"`
	// Zone is that in which its times without an offset were read, if that is known.
	Zone string `json:"zone,omitempty"`
	// Parts are the ids of the data files to which the rows went, if the commit also wrote others.
	Parts Words `json:"parts,omitempty"`
}

// Words is a list of names, with spaces between them.
type Words string

// WordsOf joins names that are not empty and have no space.
func WordsOf(names []string) Words { return Words(strings.Join(names, " ")) }

// List returns the names.
func (w Words) List() []string { return strings.Fields(string(w)) }

// HadRecords reports whether any record was read from the file, good or bad.
func (e Entry) HadRecords() bool { return e.Read() > 0 }

// Read returns the number of the file's records.
func (e Entry) Read() int64 { return cmp.Or(e.Records, e.Written+e.Rejected) }

// HasRows reports whether the table may hold rows from the file.
func (e Entry) HasRows() bool { return e.Written > 0 && e.Status != Replaced }

// A key's first byte says what the rest of it is.
const (
	fileKey  = "f"
	hashKey  = "h"
	sizeKey  = "s"
	tokenKey = "t"
)

// Reader reads ledgers and caches their runs. It is not safe for concurrent use.
type Reader struct {
	store storage.Store
	runs  map[string]*openRun
}

// NewReader returns a reader of the table in store.
func NewReader(store storage.Store) *Reader {
	return &Reader{store: store, runs: make(map[string]*openRun)}
}

// Files returns the entries of those files that are recorded.
func (r *Reader) Files(ctx context.Context, s State, files []string) (map[string]Entry, error) {
	entries := make(map[string]Entry)
	err := r.find(ctx, s, fileKey, files, func(file string, value []byte) (err error) {
		entries[file], err = decodeEntry(file, value)
		return err
	})
	return entries, err
}

// Hashes returns, for each content hash that is recorded, the file loaded with it.
func (r *Reader) Hashes(ctx context.Context, s State, hashes []string) (map[string]string, error) {
	files := make(map[string]string)
	err := r.find(ctx, s, hashKey, hashes, func(hash string, value []byte) error {
		files[hash] = string(value)
		return nil
	})
	return files, err
}

// Sizes returns those of the sizes that a loaded file has.
func (r *Reader) Sizes(ctx context.Context, s State, sizes []int64) (map[int64]bool, error) {
	byName, found := make(map[string]int64, len(sizes)), make(map[int64]bool)
	for _, size := range sizes {
		byName[strconv.FormatInt(size, 10)] = size
	}
	err := r.find(ctx, s, sizeKey, slices.Collect(maps.Keys(byName)), func(name string, _ []byte) error {
		found[byName[name]] = true
		return nil
	})
	return found, err
}

// Token returns the snapshot that recorded a token, or 0.
func (r *Reader) Token(ctx context.Context, s State, token string) (snapshot int64, err error) {
	err = r.find(ctx, s, tokenKey, []string{token}, func(_ string, value []byte) error {
		if err := json.Unmarshal(value, &snapshot); err != nil {
			return fault.Data("damaged ledger record of token %q: %w", token, err)
		}
		return nil
	})
	return snapshot, err
}

// Each visits every file's entry, in order of name. It reads and checks every run.
func (r *Reader) Each(ctx context.Context, s State, visit func(Entry) error) error {
	return r.merge(ctx, s.Runs, nil, func(rec record) error {
		if rec.key[:1] != fileKey {
			return nil
		}
		entry, err := decodeEntry(rec.key[1:], rec.value)
		if err != nil {
			return err
		}
		return visit(entry)
	})
}

func decodeEntry(file string, value []byte) (Entry, error) {
	entry := Entry{File: file}
	if err := json.Unmarshal(value, &entry); err != nil {
		return Entry{}, fault.Data("damaged ledger record of %s: %w", file, err)
	}
	return entry, nil
}

// find visits the newest record of each name that has one.
func (r *Reader) find(ctx context.Context, s State, kind string, names []string, visit func(name string, value []byte) error) error {
	keys := make([]string, len(names))
	for i, name := range names {
		keys[i] = kind + name
	}
	slices.Sort(keys)
	return r.findKeys(ctx, s, slices.Compact(keys), func(rec record) error { return visit(rec.key[1:], rec.value) })
}

// findKeys is find for whole keys, which are sorted and distinct.
func (r *Reader) findKeys(ctx context.Context, s State, keys []string, visit func(record) error) error {
	for _, run := range slices.Backward(s.Runs) {
		if len(keys) == 0 {
			break
		}
		open, err := r.open(ctx, run)
		if err != nil {
			return err
		}
		keys, err = open.find(ctx, keys, visit)
		if err != nil {
			return err
		}
	}
	return nil
}
