package source

import (
	"bytes"
	"slices"
	"unicode/utf8"

	"github.com/orcsmith/orcsmith/internal/infer/jsonline"
	"github.com/orcsmith/orcsmith/internal/input/dialect"
)

// This file lets an append take a file that is not laid out as the table remembers. Scripts
// for the first release, which remembered nothing, rely on that.

// setGivenDialect prepares the dialect that the given flags alone would give.
func (s *settings) setGivenDialect() error {
	given := s.Target.Given
	if given == nil || s.Target.Remembered == nil {
		return nil
	}
	s.dialect.TailMayBeData = given.SkipTail == 0 && !s.CheckTrailer
	alone := &settings{Options: Options{Input: *given, Table: s.Table}}
	alone.Nulls, alone.DecimalMark = s.Nulls, s.DecimalMark
	s.givenDialect = &alone.dialect
	return alone.setDialect()
}

// contradictsEncoding reports whether a file starts with UTF-8 that the remembered encoding would garble.
func (t *text) contradictsEncoding(h *head) bool {
	run := t.file.run
	if run.givenDialect == nil || run.Target.Given.Encoding != "" || run.charset == nil {
		return false
	}
	lines := h.data
	if !h.ended {
		lines = lines[:bytes.LastIndexAny(lines, "\r\n")+1]
	}
	isUTF16 := bytes.Count(lines, []byte{0}) > len(lines)/8
	return utf8.Valid(lines) && utf8.RuneCount(lines) < len(lines) && !isUTF16
}

// otherLayout returns the dialect of a file whose header or first record names the table's columns, if the
// remembered flags would read that line otherwise. remembered is what they give, or nil.
func (t *text) otherLayout(head []byte, ended bool, remembered *dialect.Table) *dialect.Table {
	run := t.file.run
	if run.givenDialect == nil {
		return nil
	}
	own, err := dialect.Detect(head, ended, run.givenDialect)
	if err != nil {
		return nil
	}
	names := own.Names
	if own.JSON {
		names = firstKeys(own, head[own.Start:])
	}
	known := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return run.fieldOf(run.Table, name) == nil })
	switch {
	case !own.JSON && own.Header == nil, 2*len(known) <= len(names):
		return nil
	case remembered == nil, own.JSON != remembered.JSON:
		return own
	case own.JSON && own.Start == remembered.Start, !own.JSON && slices.Equal(own.Names, remembered.Names) && remembered.Header != nil:
		return nil
	case !own.JSON && run.NoHeader && run.SkipHead > 0:
		// Those flags may be meant to skip the header, and a row of units under it.
		return nil
	}
	return own
}

func firstKeys(table *dialect.Table, records []byte) (keys []string) {
	end, _ := table.Line(records, 0)
	// A line that is no object is reported when it is parsed.
	members, line, _ := jsonline.Split(nil, slices.Clone(records[:end]), 0, end, dialect.MaxNesting)
	for _, m := range members {
		keys = append(keys, string(line[m.KeyStart:m.KeyEnd]))
	}
	return keys
}
