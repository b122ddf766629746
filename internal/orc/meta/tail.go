package meta

import (
	"errors"
	"fmt"
	"io"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/base/fault"
)

// Tail is the checked end of a file. Its errors do not name the file.
type Tail struct {
	PostScript PostScript
	Footer     Footer
	Layout     *Layout
	// Raw is the stored tail: stripe statistics, footer, postscript and length byte.
	Raw []byte
}

// tailGuess is the first read: enough for the whole tail of most files.
const tailGuess = 64 << 10

// ReadTail reads the tail of a file of the given size, in one read or two. A
// file of no bytes has no columns and no rows.
func ReadTail(r io.ReaderAt, size int64) (*Tail, error) {
	end, err := ReadRange(r, max(0, size-tailGuess), min(size, tailGuess))
	if err != nil {
		return nil, err
	}
	if size > 0 {
		_, length, err := parsePostScript(end, size)
		if err != nil {
			return nil, err
		}
		if missing := length - int64(len(end)); missing > 0 {
			start, err := ReadRange(r, size-length, missing)
			if err != nil {
				return nil, err
			}
			end = append(start, end...)
		}
	}
	return ParseTail(end, size)
}

// ReadRange returns exactly length bytes from offset, in a new buffer.
func ReadRange(r io.ReaderAt, offset, length int64) ([]byte, error) {
	data := make([]byte, length)
	return data, ReadFull(r, data, offset)
}

// ReadFull fills dst from offset. A file that ends too soon is damaged data.
func ReadFull(r io.ReaderAt, dst []byte, offset int64) error {
	if len(dst) == 0 {
		return nil
	}
	n, err := r.ReadAt(dst, offset)
	switch {
	case n == len(dst):
		return nil
	case err == nil || errors.Is(err, io.EOF):
		return fault.Data("the file ends before byte %d", offset+int64(len(dst)))
	default:
		return err
	}
}

// ParseTail reads the tail from the last bytes of a file of the given size.
// They must include all of it.
func ParseTail(end []byte, size int64) (*Tail, error) {
	if size == 0 {
		return emptyTail()
	}
	script, length, err := parsePostScript(end, size)
	if err != nil {
		return nil, err
	}
	if length > int64(len(end)) {
		return nil, fault.Data("the tail has %d bytes, but only %d were given", length, len(end))
	}
	t := &Tail{PostScript: script, Raw: end[int64(len(end))-length:]}
	c, err := script.codec()
	if err != nil {
		return nil, err
	}
	if err := parseSection(c, t.Raw[script.MetadataLength:][:script.FooterLength], &t.Footer); err != nil {
		return nil, fmt.Errorf("footer: %w", err)
	}
	if t.Layout, err = NewLayout(&t.PostScript, &t.Footer); err != nil {
		return nil, err
	}
	if err := t.checkStripes(size - length); err != nil {
		return nil, fmt.Errorf("footer: %w", err)
	}
	return t, nil
}

func emptyTail() (*Tail, error) {
	t := &Tail{PostScript: PostScript{Version: Version12}, Footer: Footer{Types: Types(&column.Schema{})}}
	var err error
	t.Layout, err = NewLayout(&t.PostScript, &t.Footer)
	return t, err
}

// parsePostScript also returns the length of the whole tail.
func parsePostScript(end []byte, size int64) (PostScript, int64, error) {
	var script PostScript
	notORC := fault.Data("not an ORC file, or one that is cut short: it does not end with a postscript")
	if len(end) <= len(Magic) {
		return script, 0, notORC
	}
	last := len(end) - 1
	length := int(end[last])
	if length > last || script.Unmarshal(end[last-length:last]) != nil {
		return script, 0, notORC
	}
	// Hive 0.11 left the magic out. Its files are known by a footer that parses.
	if !script.HasMagic && (script.Version != Version11 || script.FooterLength == 0) {
		return script, 0, notORC
	}
	if _, err := script.codec(); err != nil {
		return script, 0, err
	}
	total := script.MetadataLength + script.FooterLength + int64(length) + 1
	switch {
	case total > size:
		return script, 0, fault.Data("postscript: a tail of %d bytes does not fit a file of %d", total, size)
	case max(script.MetadataLength, script.FooterLength) > MaxSectionSize:
		return script, 0, fault.Data("postscript: a tail of %d bytes is over the limit of %d", total, MaxSectionSize)
	}
	return script, total, nil
}

// checkStripes makes sure that stripes are in order, apart and before the tail.
func (t *Tail) checkStripes(tailOffset int64) error {
	var end, rows int64
	for i, s := range t.Footer.Stripes {
		switch {
		case s.Offset < end || s.Offset+s.Length() > tailOffset:
			return fault.Data("stripe %d, of %d bytes at %d, overlaps another or lies outside the file", i, s.Length(), s.Offset)
		case s.Rows > MaxStripeRows:
			return fault.Data("stripe %d has %d rows, over the limit of %d", i, s.Rows, MaxStripeRows)
		case s.FooterLength > MaxSectionSize:
			return fault.Data("stripe %d has a footer of %d bytes, over the limit of %d", i, s.FooterLength, MaxSectionSize)
		}
		end, rows = s.Offset+s.Length(), rows+s.Rows
	}
	if t.Footer.Rows == 0 { // Some writers leave it out.
		t.Footer.Rows = rows
	}
	if rows != t.Footer.Rows {
		return fault.Data("the file declares %d rows, but its stripes hold %d", t.Footer.Rows, rows)
	}
	return nil
}

// StripeStatistics parses the statistics of every stripe, or returns nil if
// the file has none. Rows can be read even if they are damaged.
func (t *Tail) StripeStatistics() ([]StripeStatistics, error) {
	var m Metadata
	if err := parseSection(t.Layout.Codec, t.Raw[:t.PostScript.MetadataLength], &m); err != nil {
		return nil, fmt.Errorf("stripe statistics: %w", err)
	}
	if len(m.Stripes) > 0 && len(m.Stripes) != len(t.Footer.Stripes) {
		return nil, fault.Data("stripe statistics: there are %d entries for %d stripes", len(m.Stripes), len(t.Footer.Stripes))
	}
	return m.Stripes, nil
}

// UserMetadata returns the file's user metadata by name, or nil. Of a repeated name the last value counts.
func (t *Tail) UserMetadata() map[string][]byte {
	if len(t.Footer.Metadata) == 0 {
		return nil
	}
	items := make(map[string][]byte)
	for _, item := range t.Footer.Metadata {
		items[item.Name] = item.Value
	}
	return items
}
