// Package charset turns the bytes of a text file into UTF-8.
//
// The start of a file decides only whether it is UTF-16, UTF-32 or marked as UTF-8.
// In any other file each value is decided alone, so that its result never depends
// on its position or on other values.
package charset

import (
	"bytes"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"

	"github.com/orcsmith/orcsmith/internal/base/fault"
)

// Mark is the byte order mark in UTF-8.
const Mark = "\ufeff"

// Charset is the encoding of a file.
type Charset struct {
	Name string
	// Stream, if set, must decode the whole file before it is parsed.
	Stream encoding.Encoding
}

// These have no Stream: a file is parsed as it is and decoded value by value, so that
// it can be read in parallel and a bad record keeps its own bytes.
var (
	UTF8        = &Charset{Name: "UTF-8"}
	Windows1252 = &Charset{Name: "Windows-1252"}
	// Undeclared lets each value be either of those.
	Undeclared = &Charset{Name: "UTF-8"}
)

var (
	utf16LE  = &Charset{"UTF-16LE", unicode.UTF16(unicode.LittleEndian, unicode.UseBOM)}
	utf16BE  = &Charset{"UTF-16BE", unicode.UTF16(unicode.BigEndian, unicode.UseBOM)}
	utf32Any = &Charset{"UTF-32", utf32.UTF32(utf32.LittleEndian, utf32.UseBOM)}
)

// Named returns the charset that --encoding names.
func Named(name string) (*Charset, error) {
	e, err := htmlindex.Get(strings.NewReplacer("latin-1", "latin1", "utf16", "utf-16").Replace(strings.ToLower(name)))
	if err != nil {
		return nil, fault.Usage("--encoding %q is unknown: write a name such as utf-8, utf-16le, windows-1252 or shift_jis", name)
	}
	canonical, _ := htmlindex.Name(e)
	for _, c := range []*Charset{UTF8, Windows1252, utf16LE, utf16BE} {
		if strings.EqualFold(c.Name, canonical) {
			return c, nil
		}
	}
	return &Charset{canonical, e}, nil
}

// Detect returns the charset of the file that starts with head. UTF-16 without a
// mark shows in the zero byte of each ASCII character.
func Detect(head []byte) *Charset {
	var zeros [2]int
	head = head[:min(len(head), 1024)]
	for i, c := range head {
		if c == 0 {
			zeros[i%2]++
		}
	}
	switch has := func(mark string) bool { return bytes.HasPrefix(head, []byte(mark)) }; {
	case has("\xff\xfe\x00\x00"), has("\x00\x00\xfe\xff"):
		return utf32Any
	case has("\xff\xfe"), zeros[1] > len(head)/4 && zeros[0] <= zeros[1]/8:
		return utf16LE
	case has("\xfe\xff"), zeros[0] > len(head)/4 && zeros[1] <= zeros[0]/8:
		return utf16BE
	case has(Mark):
		return UTF8
	}
	return Undeclared
}

// IsWindows reports whether a value needs decoding from Windows-1252. In an undeclared
// file it does if its first character outside ASCII is not valid UTF-8.
func (c *Charset) IsWindows(value []byte) bool {
	first := slices.IndexFunc(value, func(b byte) bool { return b >= utf8.RuneSelf })
	if first < 0 {
		return false
	}
	_, size := utf8.DecodeRune(value[first:])
	return c == Windows1252 || c == Undeclared && size == 1
}

// Append appends a value to dst: decoded if it is Windows-1252, and otherwise byte for byte.
func (c *Charset) Append(dst, value []byte) []byte {
	if !c.IsWindows(value) {
		return append(dst, value...)
	}
	for _, b := range value {
		r := charmap.Windows1252.DecodeByte(b)
		if r == utf8.RuneError {
			r = rune(b) // The five undefined bytes become control characters, so that none is lost.
		}
		dst = utf8.AppendRune(dst, r)
	}
	return dst
}

// DecodeStream returns a whole file without its mark, and as UTF-8 if it was UTF-16 or UTF-32.
func DecodeStream(file []byte) []byte {
	if stream := Detect(file).Stream; stream != nil {
		file, _ = stream.NewDecoder().Bytes(file) // These replace what they cannot read, and never fail.
	}
	return bytes.TrimPrefix(file, []byte(Mark))
}

// DecodeText decodes a whole file that has no fields, such as SQL. Each word counts as a value.
func DecodeText(file []byte) string {
	var text []byte
	for c, rest := Detect(file), DecodeStream(file); len(rest) > 0; {
		n := bytes.IndexAny(rest, " \t\r\n\"'`,.;()<=>") + 1
		if n == 0 {
			n = len(rest)
		}
		text, rest = c.Append(text, rest[:n]), rest[n:]
	}
	return string(text)
}
