package dialect

import (
	"bytes"
	"encoding/json"

	"github.com/orcsmith/orcsmith/internal/base/lazy"
)

// JSONAdvice is for a file with [Table.MayBeJSON].
const JSONAdvice = "if this is JSON Lines with a bad first line, use --input-format json"

// arrayOfObjects matches an empty array too, and one that is cut short.
var arrayOfObjects = lazy.Regexp(`^\[\s*(\]$|\{\s*["}])`)

func (t *Table) looksLikeJSON(data []byte) bool {
	for at, tried := t.Start, 0; at < len(data) && tried < 5; {
		end, next := t.Line(data, at)
		line := bytes.TrimSpace(data[at:end])
		if t.options.Arrays && arrayOfObjects().Match(line) || bytes.HasPrefix(line, []byte("{")) && (json.Valid(line) || tried == 0 && bytes.HasPrefix(line, []byte(`{"`))) {
			// Only comments and broken objects come before the first; any other line is a header.
			return true
		}
		if len(line) > 0 && !bytes.ContainsAny(line[:1], "{#/`") {
			return false
		}
		if at = next; len(line) > 0 && line[0] != '#' {
			tried++
		}
	}
	return false
}

// objectsFollow reports whether most of the lines just after the first are JSON objects.
func (t *Table) objectsFollow(data []byte) bool {
	const sampleLines = 20
	var lines []string
	for at := t.Start; at < len(data) && len(lines) <= sampleLines; {
		end, next := t.Line(data, at)
		if line := bytes.TrimSpace(data[at:end]); len(line) > 0 {
			lines = append(lines, string(line))
		}
		at = next
	}
	return len(lines) > 1 && most(lines[1:], isObject)
}

// keepsObjectsWhole reports whether delimited text has a column of objects, and does not cut them at their commas.
func (t *Table) keepsObjectsWhole() bool {
	return most(t.body, func(r row) bool { return !r.faulty && r.used() <= len(t.Names) && isObject(r.value(0)) })
}

func isObject(text string) bool { return text != "" && text[0] == '{' && json.Valid([]byte(text)) }
