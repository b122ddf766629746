package audit

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"strconv"

	"github.com/orcsmith/orcsmith/internal/base/lazy"
	"github.com/orcsmith/orcsmith/internal/meta/snapshot"
	"github.com/orcsmith/orcsmith/storage"
)

// archive is an object with a line of JSON for each snapshot of a span. Like other objects it
// never changes. It is deleted only once another, under a new name, has all its entries, so
// rivals and kills can leave an entry in two archives, but never in none.
type archive struct {
	name string
	Span
}

var archiveName = lazy.Regexp(`^` + snapshot.AuditFolder + `(0\d{19})-(0\d{19})-[0-9a-f]{32}\.jsonl$`)

// listArchives gives them in order of their first entries.
func listArchives(ctx context.Context, store storage.Store) (archives []archive, _ error) {
	err := store.List(ctx, snapshot.AuditFolder, "", func(object storage.Info) error {
		if parts := archiveName().FindStringSubmatch(object.Name); parts != nil {
			first, errFirst := strconv.ParseInt(parts[1], 10, 64)
			last, errLast := strconv.ParseInt(parts[2], 10, 64)
			if errFirst == nil && errLast == nil && 0 < first && first <= last {
				archives = append(archives, archive{object.Name, Span{first, last}})
			}
		}
		return nil
	})
	return archives, err
}

func spansOf(archives []archive) []Span {
	spans := make([]Span, len(archives))
	for i, a := range archives {
		spans[i] = a.Span
	}
	return spans
}

// line is an entry or, if it is none, the raw text.
type line struct {
	Entry
	raw []byte
}

func (a archive) read(ctx context.Context, store storage.Store) (lines []line, _ error) {
	data, err := storage.ReadAll(ctx, store, a.name)
	for text := range bytes.Lines(data) {
		var l line
		if json.Unmarshal(text, &l.Entry) != nil || l.Snapshot < 1 {
			l = line{raw: bytes.TrimSuffix(text, []byte("\n"))}
		}
		lines = append(lines, l)
	}
	return lines, err
}

func writeArchive(ctx context.Context, store storage.Store, span Span, lines []line) error {
	name := fmt.Sprintf("%s%020d-%020d-%s.jsonl", snapshot.AuditFolder, span.First, span.Last, snapshot.NewID())
	var data bytes.Buffer
	encoder := json.NewEncoder(&data)
	encoder.SetEscapeHTML(false)
	for _, l := range lines {
		if l.raw != nil {
			data.Write(l.raw)
			data.WriteByte('\n')
		} else if err := encoder.Encode(l.Entry); err != nil {
			return err
		}
	}
	return store.Put(ctx, name, data.Bytes())
}

// reconcile returns the one entry that two copies stand for, unless they differ by more
// than redaction. The later redaction wins, so that a slow vacuum cannot bring a text back.
func reconcile(a, b Entry) (_ Entry, same bool) {
	switch {
	case a.Damaged:
		return b, true
	case b.Damaged:
		return a, true
	case a.Hash != b.Hash || a.sum() != b.sum():
		return a, false
	}
	for i, text := range a.texts() {
		switch other := b.texts()[i]; {
		case other.By > text.By:
			*text = *other
		case other.By == text.By && *other != *text:
			return a, false
		}
	}
	return a, true
}
