package source

import (
	"archive/zip"
	"bufio"
	"bytes"
	"compress/bzip2"
	"errors"
	"io"
	"path"
	"slices"
	"strings"

	"github.com/klauspost/compress/zstd"
	"github.com/ulikunitz/xz"

	"github.com/orcsmith/orcsmith/internal/base/fault"
	"github.com/orcsmith/orcsmith/internal/base/lazy"
	"github.com/orcsmith/orcsmith/internal/base/spool"
	"github.com/orcsmith/orcsmith/internal/input/inflate"
)

const (
	// maxWindowBytes is what zstd --long uses, and bounds a decoder's memory.
	maxWindowBytes = 128 << 20
	unpackBuffer   = 256 << 10
	// maxLayers bounds how often a file may have been packed.
	maxLayers = 3
)

var bzip2Magic = lazy.Regexp(`^BZh[1-9](1AY&SY|\x17rE8P)`)

// container names what a file is, from its first bytes, or is empty for plain text.
func container(head []byte) string {
	has := func(magic string) bool { return bytes.HasPrefix(head, []byte(magic)) }
	switch {
	case has("\x1f\x8b"):
		return "gzip"
	case has("\x28\xb5\x2f\xfd"), len(head) >= 4 && head[0]&0xf0 == 0x50 && string(head[1:4]) == "\x2a\x4d\x18":
		return "zstd"
	case bzip2Magic().Match(head[:min(len(head), 10)]):
		return "bzip2"
	case has("\xfd7zXZ\x00"):
		return "xz"
	case has("PK\x03\x04"), has("PK\x05\x06"):
		return "zip"
	case (has("ORC") || has("PAR1") || has("PARE")) && !startsAsText(head):
		return "columnar"
	}
	return ""
}

// startsAsText tells a header such as ORCID,name from the magic of a binary file.
func startsAsText(head []byte) bool {
	return !slices.ContainsFunc(head[:min(len(head), 512)], func(c byte) bool { return c < ' ' && c != '\t' && c != '\n' && c != '\r' })
}

// unpack returns a reader of the decompressed stream, and a function to release it.
func unpack(kind string, packed io.Reader) (io.Reader, func(), error) {
	source := &errorKeeper{Reader: packed}
	buffered := func() io.Reader { return bufio.NewReaderSize(source, unpackBuffer) }
	u, release := &unpacked{kind: kind, source: source}, func() {}
	var err error
	switch kind {
	case "gzip":
		u.Reader = inflate.NewGzipReader(source)
	case "zstd":
		var decoder *zstd.Decoder
		if decoder, err = zstd.NewReader(buffered(), zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxWindowBytes)); err == nil {
			u.Reader, release = decoder, decoder.Close
		}
	case "bzip2":
		u.Reader = bzip2.NewReader(buffered())
	default:
		u.Reader, err = xz.NewReader(buffered())
	}
	if err != nil {
		return nil, nil, u.explain(err)
	}
	return u, release, nil
}

// errorKeeper remembers a read error, so that it is not reported as damaged data.
type errorKeeper struct {
	io.Reader
	err error
}

func (k *errorKeeper) Read(p []byte) (int, error) {
	n, err := k.Reader.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		k.err = err
	}
	return n, err
}

// unpacked classes a decompressor's errors as damage.
type unpacked struct {
	io.Reader
	kind   string
	source *errorKeeper
}

func (u *unpacked) Read(p []byte) (int, error) {
	n, err := u.Reader.Read(p)
	if err != nil && err != io.EOF { //nolint:errorlint // Only a bare EOF is a clean end.
		err = u.explain(err)
	}
	return n, err
}

func (u *unpacked) explain(err error) error {
	switch {
	case u.source.err != nil:
		return u.source.err
	case errors.Is(err, io.ErrUnexpectedEOF), errors.Is(err, io.EOF):
		return fault.Data("the %s data is cut short", u.kind)
	default:
		return fault.Data("the %s data is damaged: %v", u.kind, err)
	}
}

// zipMembers returns the files in an archive, without folders and hidden files.
func zipMembers(archive io.ReaderAt, size int64) ([]*zip.File, error) {
	z, err := zip.NewReader(archive, size)
	if errors.Is(err, zip.ErrFormat) {
		return nil, fault.Data("the zip archive is cut short or damaged")
	}
	if err != nil && !errors.Is(err, zip.ErrInsecurePath) {
		return nil, err
	}
	z.RegisterDecompressor(zip.Deflate, func(r io.Reader) io.ReadCloser { return io.NopCloser(inflate.NewReader(r)) })
	var members []*zip.File
	for _, member := range z.File {
		const encrypted = 1
		switch {
		case member.Name == "[Content_Types].xml", member.Name == "mimetype":
			return nil, fault.Data("this is a spreadsheet or another office document: save it as CSV")
		case member.Flags&encrypted != 0:
			return nil, fault.Data("%s is encrypted: unpack the archive first", member.Name)
		case !strings.HasSuffix(member.Name, "/") && !strings.HasPrefix(path.Base(member.Name), ".") && !strings.HasPrefix(member.Name, "__MACOSX/"):
			members = append(members, member)
		}
	}
	return members, nil
}

// copyToDisk copies a stream to a temporary file, for formats that are read from their end.
func copyToDisk(r io.Reader, dir string) (whole *io.SectionReader, release func(), err error) {
	file, err := spool.Create(dir, "input")
	if err != nil {
		return nil, nil, err
	}
	release = func() { file.Close() }
	size, err := io.Copy(file, r)
	if err != nil {
		release()
		return nil, nil, err
	}
	return io.NewSectionReader(file, 0, size), release, nil
}
