package charset

import (
	"errors"
	"testing"

	"github.com/orcsmith/orcsmith/internal/base/fault"
)

func TestAppend(t *testing.T) {
	for _, c := range []struct {
		charset     *Charset
		value, want string
	}{
		{Undeclared, "plain", "plain"},
		{Undeclared, "Zoë", "Zoë"},
		{Undeclared, "Zoë \xe2\x82", "Zoë \xe2\x82"},
		{Undeclared, "\ufffd\xff", "\ufffd\xff"},
		{Undeclared, "Zo\xeb \x80", "Zoë €"},
		{Undeclared, "\xe9 ë", "é Ã«"},
		{Undeclared, "\x81\x8d\x8f\x90\x9d", "\u0081\u008d\u008f\u0090\u009d"},
		{UTF8, "Zo\xeb", "Zo\xeb"},
		{Windows1252, "Zoë", "ZoÃ«"},
	} {
		if got := string(c.charset.Append([]byte(">"), []byte(c.value))); got != ">"+c.want {
			t.Errorf("%q gave %q, want %q", c.value, got[1:], c.want)
		}
	}
}

func TestWholeFiles(t *testing.T) {
	for _, c := range []struct{ file, name, stream, text string }{
		{"", "UTF-8", "", ""},
		{"\ufeffa\xe9", "UTF-8", "a\xe9", "a\xe9"},
		{"\"\xe9\",\"é\" \xe9=é", "UTF-8", "\"\xe9\",\"é\" \xe9=é", `"é","é" é=é`},
		{"\xff\xfea\x00\xe9\x00", "UTF-16LE", "aé", "aé"},
		{"\xfe\xff\x00a\x00\xe9", "UTF-16BE", "aé", "aé"},
		{"a\x00\xe9\x00", "UTF-16LE", "aé", "aé"},
		{"\x00a\x00\xe9", "UTF-16BE", "aé", "aé"},
		{"\xff\xfea\x00b", "UTF-16LE", "a\ufffd", "a\ufffd"},
		{"\xff\xfe\x00\x00\xe9\x00\x00\x00", "UTF-32", "é", "é"},
		{"\x00\x00\xfe\xff\x00\x00\x00\xe9", "UTF-32", "é", "é"},
		{"ab\x00\x00\x00\x00", "UTF-8", "ab\x00\x00\x00\x00", "ab\x00\x00\x00\x00"},
	} {
		file := []byte(c.file)
		if name, stream, text := Detect(file).Name, string(DecodeStream(file)), DecodeText(file); name != c.name || stream != c.stream || text != c.text {
			t.Errorf("%q gave %s, %q and %q; want %s, %q and %q", c.file, name, stream, text, c.name, c.stream, c.text)
		}
	}
}

func TestNamed(t *testing.T) {
	for name, want := range map[string]*Charset{"UTF8": UTF8, "Latin-1": Windows1252, "cp1252": Windows1252, "utf16": utf16LE, "utf-16be": utf16BE} {
		if got, err := Named(name); got != want {
			t.Errorf("%s gave %v, %v", name, got, err)
		}
	}
	if got, err := Named("sjis"); err != nil || got.Name != "shift_jis" || got.Stream == nil {
		t.Errorf("sjis gave %v, %v", got, err)
	}
	if _, err := Named("morse"); !errors.Is(err, fault.ErrUsage) {
		t.Errorf("an unknown name gave %v", err)
	}
}
