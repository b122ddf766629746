package audit

import (
	"cmp"
	"strings"
	"unicode"

	"github.com/orcsmith/orcsmith/internal/meta/snapshot"
)

// MaxText is the most bytes of a reason or a condition that an entry keeps.
const MaxText = 2000

// Text is free text, which may name a value that must later be erased. The chain covers only
// its salted digest, and once the salt has gone no guess at the text can be tested.
type Text struct {
	Text string `json:"text"`
	Salt string `json:"salt"`
	// Original is the digest before the first redaction, and By the snapshot that vouches for the latest.
	Original string `json:"original,omitempty"`
	By       int64  `json:"redacted_by,omitempty"`
}

// Redaction says that a text of an earlier entry, by its digest, may give way to another.
type Redaction struct {
	Snapshot int64  `json:"snapshot"`
	From     string `json:"from"`
	To       string `json:"to"`
}

func newText(text string) Text {
	if text == "" {
		return Text{}
	}
	return Text{Text: cut(valid(text)), Salt: snapshot.NewID()}
}

// Redacted reports whether the text is not the one that was committed.
func (t Text) Redacted() bool { return t.Original != "" }

func (t Text) digest() string {
	if t == (Text{}) {
		return ""
	}
	return digest(t.Salt, t.Text)
}

func (t Text) chained() string { return cmp.Or(t.Original, t.digest()) }

// valid does to text what JSON would, which must not change it after it is hashed.
func valid(text string) string { return strings.ToValidUTF8(text, "\uFFFD") }

// cut ends a long text between values, as an erasure would not recognise part of one.
func cut(text string) string {
	if len(text) <= MaxText {
		return text
	}
	head := text[:MaxText]
	end := strings.LastIndexFunc(head, func(r rune) bool { return r == ',' || unicode.IsSpace(r) })
	head = head[:max(end, 0)]
	if strings.Count(head, "'")%2 == 1 {
		head = head[:strings.LastIndexByte(head, '\'')]
	}
	return strings.TrimLeft(strings.TrimRight(head, " ")+" [cut]", " ")
}
