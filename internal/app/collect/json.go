package collect

import (
	"bytes"

	"github.com/orcsmith/orcsmith/internal/base/charset"
	"github.com/orcsmith/orcsmith/internal/base/fault"
	"github.com/orcsmith/orcsmith/internal/infer/jsonline"
	"github.com/orcsmith/orcsmith/internal/input/dialect"
)

// between is what may stand between objects: white space, commas, the mark of each file
// that was joined to another, and what DOS and padding leave at a file's end.
const between = " \t\r\n," + charset.Mark + "\x1a\x00"

// splitJSON finds the objects of JSON Lines, or of arrays. It goes by the syntax and not by
// lines, as an object may be indented, and curl -d drops a file's line ends.
func splitJSON(body []byte, add func(event []byte) error) (err error) {
	var members []jsonline.Member
	var scratch, array []byte
	text := charset.DecodeStream(body)
	for rest := bytes.TrimLeft(text, between); len(rest) > 0; rest = bytes.TrimLeft(rest, between) {
		switch {
		case rest[0] == '[' && array == nil:
			array, rest = rest, rest[1:]
		case rest[0] == ']' && array != nil:
			array, rest = nil, rest[1:]
		case rest[0] != '{':
			return badJSON(text, rest, "expected a JSON object")
		default:
			length := objectLength(rest)
			object := onOneLine(rest[:length])
			// This is the loader's parser, so what passes here is JSON to a table too.
			if members, scratch, err = jsonline.Split(members[:0], append(scratch[:0], object...), 0, len(object), dialect.MaxNesting); err != nil {
				return badJSON(text, rest, err.Error())
			}
			if err := add(object); err != nil {
				return err
			}
			rest = rest[length:]
		}
	}
	if array != nil {
		return badJSON(text, array, "the body ends within this array")
	}
	return nil
}

// objectLength finds where an object ends if it is valid, and otherwise where it cannot go on.
func objectLength(text []byte) int {
	depth, quoted := 0, false
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '"':
			quoted = !quoted
		case quoted && c == '\\':
			i++
		case quoted && (c == '\n' || c == '\r'):
			return i
		case !quoted && c == '{':
			depth++
		case !quoted && c == '}':
			if depth--; depth == 0 {
				return i + 1
			}
		}
	}
	return len(text)
}

// onOneLine puts one space in place of each line end, and of the indentation after it.
func onOneLine(object []byte) []byte {
	if bytes.IndexByte(object, '\n') < 0 && bytes.IndexByte(object, '\r') < 0 {
		return object
	}
	joined := make([]byte, 0, len(object))
	for line := range bytes.FieldsFuncSeq(object, func(c rune) bool { return c == '\n' || c == '\r' }) {
		joined = append(append(joined, ' '), bytes.TrimLeft(line, " \t")...)
	}
	return joined[1:]
}

func badJSON(text, rest []byte, reason string) error {
	before := text[:len(text)-len(rest)]
	line := 1 + max(bytes.Count(before, []byte("\n")), bytes.Count(before, []byte("\r")))
	return fault.Usage("line %d, at %#.30q: %s; nothing was written, so mend it and send the batch again", line, rest, reason)
}
