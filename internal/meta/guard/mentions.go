package guard

import (
	"bytes"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/orcsmith/orcsmith/internal/base/lazy"
)

// This file finds values inside free text, such as a bad record, an error message or a reason.

// distinctive is the length from which a value hardly occurs by chance. A shorter one counts only as a whole word or number.
const distinctive = 8

// Blank stands in text for an erased value.
const Blank = "[erased]"

// lengthAt returns the length of the longest value that starts at a place in text, or 0.
func (s *Values) lengthAt(text []byte, at, shortest int) int {
	for _, length := range slices.Backward(s.lengths) {
		end := at + length
		if length < shortest || end > len(text) || length < distinctive && (joined(text, at) || joined(text, end)) {
			continue
		}
		if s.has(text[at:end]) {
			return length
		}
	}
	return s.spacedAt(text, at)
}

// spacedAt is lengthAt for a number that is written in groups, as 07700 900123 is.
func (s *Values) spacedAt(text []byte, at int) (length int) {
	const longest = len("+") + 17
	isDigit := func(c byte) bool { return '0' <= c && c <= '9' }
	if text[at] != '+' && !isDigit(text[at]) || joined(text, at) {
		return 0
	}
	number := append(make([]byte, 0, longest), text[at])
	for end, gap := at+1, 0; end < len(text) && len(number) < longest && gap <= len(") "); end++ {
		if c := text[end]; isDigit(c) {
			if number, gap = append(number, c), 0; len(number) >= distinctive && !joined(text, end+1) && s.has(number) {
				length = end + 1 - at
			}
		} else if gap++; !strings.ContainsRune(" -.()", rune(c)) {
			break
		}
	}
	return length
}

// joined reports whether a place in text is inside a word or a number.
func joined(text []byte, at int) bool {
	inWord := func(c byte) bool {
		return c >= unicode.MaxASCII || unicode.IsLetter(rune(c)) || unicode.IsDigit(rune(c))
	}
	return at > 0 && at < len(text) && inWord(text[at-1]) && inWord(text[at])
}

var escapes = lazy.Regexp(`\\u[0-9a-fA-F]{4}|%[0-9a-fA-F]{2}`)

// plain undoes what may hide a value in a bad record: the escapes of JSON and of URLs, and the zero bytes of UTF-16.
func plain(text []byte) []byte {
	return escapes().ReplaceAllFunc(bytes.ReplaceAll(text, []byte{0}, nil), func(escape []byte) []byte {
		code, _ := strconv.ParseUint(string(bytes.TrimLeft(escape, `\u%`)), 16, 16) // The pattern has checked it.
		if escape[0] == '%' {
			return []byte{byte(code)}
		}
		return []byte(string(rune(code)))
	})
}

// In reports whether text has one of the values, plainly or not.
func (s *Values) In(text []byte) bool {
	search := func(text []byte) bool {
		for at := range text {
			if s.lengthAt(text, at, 1) > 0 {
				return true
			}
		}
		return false
	}
	return s.Len() > 0 && (search(text) || bytes.ContainsAny(text, "\\%\x00") && search(plain(text)))
}

// In reports whether text has an erased value.
func (all Erased) In(text []byte) bool {
	return slices.ContainsFunc(all, func(s *Values) bool { return s.In(text) })
}

// Scrub returns text with [Blank] for each erased value.
func (all Erased) Scrub(text string) string { return all.scrub(text, 1) }

// ScrubDistinctive is [Erased.Scrub] for data, in which a short value is more likely something else.
func (all Erased) ScrubDistinctive(text string) string { return all.scrub(text, distinctive) }

func (all Erased) scrub(text string, shortest int) string {
	var scrubbed []byte
	for at, from := 0, []byte(text); at < len(from); {
		length := 0
		for _, s := range all {
			length = max(length, s.lengthAt(from, at, shortest))
		}
		switch {
		case bytes.HasPrefix(from[at:], []byte(Blank)):
			scrubbed, at = append(scrubbed, Blank...), at+len(Blank)
		case length > 0:
			scrubbed, at = append(scrubbed, Blank...), at+length
		default:
			scrubbed, at = append(scrubbed, from[at]), at+1
		}
	}
	return string(scrubbed)
}
