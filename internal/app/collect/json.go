package collect

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"

	"github.com/orcsmith/orcsmith/internal/base/charset"
	"github.com/orcsmith/orcsmith/internal/base/fault"
)

// between is what may stand between values: white space, the mark of each file that was
// joined to another, and what DOS and padding leave at a file's end.
const between = " \t\r\n" + charset.Mark + "\x1a\x00"

// splitJSON finds the objects of JSON Lines, or of arrays. It goes by the syntax and not by
// lines, as an object may be indented, and curl -d drops a file's line ends.
func splitJSON(body []byte, add func(event []byte) error) error {
	text := charset.DecodeStream(body)
	for rest := bytes.TrimLeft(text, between); len(rest) > 0; rest = bytes.TrimLeft(rest, between) {
		at := len(text) - len(rest)
		value, err := firstValue(rest)
		if err != nil {
			if syntax, ok := errors.AsType[*json.SyntaxError](err); ok && rest[0] == '[' {
				at += int(syntax.Offset) - 1
			}
			return notAnObject(text, at, err)
		}
		rest = rest[len(value):]
		for object := range elements(value) {
			if object[0] != '{' {
				return notAnObject(text, cap(text)-cap(object), errors.New("this is another kind of value"))
			}
			if err := add(onOneLine(object)); err != nil {
				return err
			}
		}
	}
	return nil
}

// firstValue returns the JSON value with which a text starts.
func firstValue(text []byte) ([]byte, error) {
	// Most values are one line. The search is bounded, as the body may have no line end.
	const longLine = 64 << 10
	if end := bytes.IndexByte(text[:min(len(text), longLine)], '\n'); end > 0 && json.Valid(text[:end]) {
		return bytes.TrimRight(text[:end], " \t\r"), nil
	}
	decoder := json.NewDecoder(bytes.NewReader(text))
	err := decoder.Decode(new(json.RawMessage))
	if errors.Is(err, io.ErrUnexpectedEOF) {
		err = errors.New("the body ends within it")
	}
	return text[:decoder.InputOffset()], err
}

// elements yields the parts of a valid array, and any other value itself.
func elements(value []byte) func(yield func([]byte) bool) {
	return func(yield func([]byte) bool) {
		if value[0] != '[' {
			yield(value)
			return
		}
		const commas = ", \t\r\n"
		for rest := bytes.TrimLeft(value[1:], commas); rest[0] != ']'; {
			element, _ := firstValue(rest)
			if !yield(element) {
				return
			}
			rest = bytes.TrimLeft(rest[len(element):], commas)
		}
	}
}

func onOneLine(object []byte) []byte {
	if bytes.IndexByte(object, '\n') < 0 && bytes.IndexByte(object, '\r') < 0 {
		return object
	}
	var compact bytes.Buffer
	_ = json.Compact(&compact, object) // It is valid.
	return compact.Bytes()
}

func notAnObject(text []byte, at int, reason error) error {
	line := 1 + max(bytes.Count(text[:at], []byte("\n")), bytes.Count(text[:at], []byte("\r")))
	return fault.Usage("line %d, at %.30q, is not a JSON object: %v; nothing was written, so mend it and send the batch again", line, text[at:], reason)
}
