package source

import (
	"bytes"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"

	"github.com/orcsmith/orcsmith/internal/base/fault"
)

// textEncoding says how a file's bytes become UTF-8.
type textEncoding struct {
	name string
	// stream, if set, decodes the file before it is parsed.
	stream encoding.Encoding
}

// These are parsed as they are and decoded field by field, so that a plain file
// is still read in parallel and the quarantine gets its own bytes.
var (
	encodingUTF8    = &textEncoding{name: "UTF-8"}
	encodingWindows = &textEncoding{name: "Windows-1252"}
	// encodingOpen has shown only ASCII so far. A field is Windows-1252 if it is not UTF-8.
	encodingOpen = &textEncoding{name: "UTF-8"}
)

var (
	encodingUTF16LE = &textEncoding{"UTF-16LE", unicode.UTF16(unicode.LittleEndian, unicode.UseBOM)}
	encodingUTF16BE = &textEncoding{"UTF-16BE", unicode.UTF16(unicode.BigEndian, unicode.UseBOM)}
	encodingUTF32   = &textEncoding{"UTF-32", utf32.UTF32(utf32.LittleEndian, utf32.UseBOM)}
)

const byteOrderMark = "\xef\xbb\xbf"

func encodingNamed(name string) (*textEncoding, error) {
	e, err := htmlindex.Get(strings.NewReplacer("latin-1", "latin1", "utf16", "utf-16").Replace(strings.ToLower(name)))
	if err != nil {
		return nil, fault.Usage("--encoding %q is unknown: write a name such as utf-8, utf-16le, windows-1252 or shift_jis", name)
	}
	canonical, _ := htmlindex.Name(e)
	known := map[string]*textEncoding{"utf-8": encodingUTF8, "windows-1252": encodingWindows, "utf-16le": encodingUTF16LE, "utf-16be": encodingUTF16BE}
	if found := known[canonical]; found != nil {
		return found, nil
	}
	return &textEncoding{canonical, e}, nil
}

// detectEncoding looks at the start of a file.
func detectEncoding(head []byte) *textEncoding {
	var zeros [2]int
	start := head[:min(len(head), 1024)]
	for i, c := range start {
		if c == 0 {
			zeros[i%2]++
		}
	}
	switch has := func(mark string) bool { return bytes.HasPrefix(head, []byte(mark)) }; {
	case has("\xff\xfe\x00\x00"), has("\x00\x00\xfe\xff"):
		return encodingUTF32
	case has("\xff\xfe"), zeros[1] > len(start)/4 && zeros[0] <= zeros[1]/8:
		return encodingUTF16LE
	case has("\xfe\xff"), zeros[0] > len(start)/4 && zeros[1] <= zeros[0]/8:
		return encodingUTF16BE
	case has(byteOrderMark):
		return encodingUTF8
	}
	valid, invalid := 0, 0
	for i := 0; i < len(head); i++ {
		if head[i] < utf8.RuneSelf {
			continue
		}
		if _, size := utf8.DecodeRune(head[i:]); size > 1 {
			valid, i = valid+1, i+size-1
		} else if len(head) < headBytes || utf8.FullRune(head[i:]) {
			invalid++
		}
	}
	switch {
	case valid+invalid == 0:
		return encodingOpen
	case 2*valid >= invalid:
		return encodingUTF8
	default:
		return encodingWindows
	}
}

// appendWindows appends Windows-1252 text as UTF-8. The five bytes that it leaves
// undefined become control characters, so that none is lost.
func appendWindows(dst, text []byte) []byte {
	for _, c := range text {
		r := charmap.Windows1252.DecodeByte(c)
		if r == utf8.RuneError {
			r = rune(c)
		}
		dst = utf8.AppendRune(dst, r)
	}
	return dst
}
