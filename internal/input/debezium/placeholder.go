package debezium

import (
	"bytes"
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"strings"
)

// Placeholder stands for a large value that an update did not change.
const Placeholder = "__debezium_unavailable_value"

// placeholderUUID is the UUID that Java makes of the placeholder's bytes.
const placeholderUUID = "b68a35a7-17ad-35b3-af2a-ae46edb4545a"

// placeholders has its spellings as text, bytes and hstore, and in arrays and maps.
var placeholders = func() map[string]bool {
	quoted := func(text string) string { return `"` + text + `"` }
	all := map[string]bool{
		"{" + quoted(Placeholder) + ":" + quoted(Placeholder) + "}":          true,
		"[" + quoted(placeholderUUID) + "]":                                  true,
		strings.ReplaceAll(fmt.Sprintf("%d", []byte(Placeholder)), " ", ","): true,
	}
	for _, text := range []string{Placeholder, base64.StdEncoding.EncodeToString([]byte(Placeholder)), hex.EncodeToString([]byte(Placeholder))} {
		all[text], all["["+quoted(text)+"]"] = true, true
	}
	return all
}()

func isPlaceholder(v value) bool {
	const longest = 256
	text := v.text
	if len(text) < len(Placeholder) || len(text) > longest {
		return false
	}
	if (text[0] == '[' || text[0] == '{') && bytes.IndexByte(text, ' ') >= 0 {
		text = bytes.ReplaceAll(text, []byte(" "), nil)
	}
	return placeholders[string(text)]
}
