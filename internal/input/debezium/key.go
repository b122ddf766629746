package debezium

import (
	"bytes"
	"fmt"
)

// openKey parses a message's key, and returns its object and any schema of that.
func openKey(key []byte) (columns, schema value) {
	var outer object
	if whole := (value{text: bytes.TrimSpace(key)}); !outer.open(whole) {
		return null, null
	} else if len(outer.members) != 2 || !outer.get("payload").isObject() || outer.index("schema") < 0 {
		return whole, null
	}
	return outer.get("payload"), outer.get("schema")
}

// KeyColumns returns the columns of the primary key that a message's key has, if it is a JSON object.
func KeyColumns(key []byte) (names []string) {
	var columns object
	text, _ := openKey(key)
	columns.open(text)
	for i := range columns.members {
		// A router of topics adds this member, which is no column.
		if name := string(columns.key(i)); name != "__dbz__physicalTableIdentifier" {
			names = append(names, name)
		}
	}
	return names
}

// TombstoneEvent returns the line that deletes a message's key at whatever position it has.
func TombstoneEvent(key []byte) []byte {
	columns, schema := openKey(key)
	event := fmt.Appendf(nil, `{"op":"tombstone","before":%s}`, columns.text)
	if !schema.isObject() {
		return event
	}
	return fmt.Appendf(nil, `{"schema":{"fields":[{"field":"before",%s]},"payload":%s}`, schema.text[1:], event)
}
