package jsonline

import (
	"encoding/binary"
	"math/bits"
	"strings"
)

// This file accepts the values that encoding/json does, several times as fast. Each function takes the position
// of a value, and returns that of its end, or invalid.

const invalid = -1

// valueEnd allows so many levels of objects and arrays.
func valueEnd(text []byte, at, levels int) int {
	if at >= len(text) {
		return invalid
	}
	switch text[at] {
	case '"':
		return stringEnd(text, at)
	case '{', '[':
		return nestedEnd(text, at, levels)
	case 't':
		return wordEnd(text, at, "true")
	case 'f':
		return wordEnd(text, at, "false")
	case 'n':
		return wordEnd(text, at, "null")
	default:
		return numberEnd(text, at)
	}
}

func nestedEnd(text []byte, at, levels int) int {
	if levels == 0 {
		return invalid
	}
	closer := byte(']')
	if text[at] == '{' {
		closer = '}'
	}
	if at = spaceEnd(text, at+1); has(text, at, closer) {
		return at + 1
	}
	for {
		if closer == '}' {
			if at = keyEnd(text, at); at == invalid {
				return invalid
			}
		}
		if at = valueEnd(text, at, levels-1); at == invalid {
			return invalid
		}
		if at = spaceEnd(text, at); has(text, at, closer) {
			return at + 1
		}
		if !has(text, at, ',') {
			return invalid
		}
		at = spaceEnd(text, at+1)
	}
}

// keyEnd includes the colon, and the space after it.
func keyEnd(text []byte, at int) int {
	if !has(text, at, '"') {
		return invalid
	}
	if at = stringEnd(text, at); at == invalid {
		return invalid
	}
	if at = spaceEnd(text, at); !has(text, at, ':') {
		return invalid
	}
	return spaceEnd(text, at+1)
}

func stringEnd(text []byte, at int) int {
	for at++; ; {
		switch at = plainEnd(text, at); {
		case has(text, at, '"'):
			return at + 1
		case at+1 >= len(text) || text[at] != '\\':
			return invalid
		case strings.IndexByte(shortEscapes, text[at+1]) >= 0:
			at += 2
		default:
			unit, rest := codeUnit(text[at:])
			if unit < 0 {
				return invalid
			}
			at = len(text) - len(rest)
		}
	}
}

// plainEnd returns the position of the next quote, backslash or control character, or else the text's length.
func plainEnd(text []byte, at int) int {
	const ones, highBits = 0x0101010101010101, 0x8080808080808080
	for ; at+8 <= len(text); at += 8 {
		// A byte below what is subtracted gets its high bit set. It borrows only from later bytes.
		word := binary.LittleEndian.Uint64(text[at:])
		if found := ((word ^ '"'*ones - ones) | (word ^ '\\'*ones - ones) | (word - ' '*ones)) &^ word & highBits; found != 0 {
			return at + bits.TrailingZeros64(found)/8
		}
	}
	for at < len(text) && text[at] >= ' ' && text[at] != '"' && text[at] != '\\' {
		at++
	}
	return at
}

func numberEnd(text []byte, at int) int {
	if has(text, at, '-') {
		at++
	}
	if has(text, at, '0') {
		at++
	} else {
		at = digitsEnd(text, at)
	}
	if has(text, at, '.') {
		at = digitsEnd(text, at+1)
	}
	if has(text, at, 'e') || has(text, at, 'E') {
		if at++; has(text, at, '+') || has(text, at, '-') {
			at++
		}
		at = digitsEnd(text, at)
	}
	return at
}

func digitsEnd(text []byte, at int) int {
	end := at
	for end < len(text) && text[end]-'0' <= 9 {
		end++
	}
	if end == at {
		return invalid
	}
	return end
}

func wordEnd(text []byte, at int, word string) int {
	if end := at + len(word); end <= len(text) && string(text[at:end]) == word {
		return end
	}
	return invalid
}

func spaceEnd(text []byte, at int) int {
	for at < len(text) && text[at] <= ' ' && (text[at] == ' ' || text[at] == '\t' || text[at] == '\r') {
		at++
	}
	return at
}

// has is false at invalid.
func has(text []byte, at int, c byte) bool { return uint(at) < uint(len(text)) && text[at] == c }
