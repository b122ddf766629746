package tabletest

import (
	"bytes"
	"compress/flate"
	"io"
	"slices"
	"strings"

	"github.com/klauspost/compress/zstd"

	"github.com/orcsmith/orcsmith/internal/testing/columntest"
	"github.com/orcsmith/orcsmith/orcreader"
	"github.com/orcsmith/orcsmith/storage"
)

// Traces names the objects that hold a text: in their name or bytes, in any compressed part, or as a value of an ORC file.
func (f Fixture) Traces(text string) (names []string) {
	f.Helper()
	decoder, err := zstd.NewReader(nil, zstd.WithDecoderConcurrency(1))
	f.Must(err)
	defer decoder.Close()
	for _, name := range f.Names("") {
		data, err := storage.ReadAll(f.Context(), f.Store, name)
		f.Must(err)
		parts := append(unpacked(decoder, data), []byte(name), data)
		if strings.HasSuffix(name, ".avro") {
			parts = append(parts, inflated(data)...)
		}
		if strings.HasSuffix(name, ".orc") {
			parts = append(parts, f.printed(data))
		}
		if slices.ContainsFunc(parts, func(part []byte) bool { return bytes.Contains(part, []byte(text)) }) {
			names = append(names, name)
		}
	}
	return names
}

// WantNoTrace fails the test if any object holds the text.
func (f Fixture) WantNoTrace(text string) {
	f.Helper()
	if names := f.Traces(text); len(names) > 0 {
		f.Fatalf("%q is still in %v", text, names)
	}
}

// unpacked returns the content of whatever starts like a ZSTD frame.
func unpacked(decoder *zstd.Decoder, data []byte) (parts [][]byte) {
	for at := range data {
		if bytes.HasPrefix(data[at:], []byte{0x28, 0xb5, 0x2f, 0xfd}) && decoder.Reset(bytes.NewReader(data[at:])) == nil {
			part, _ := io.ReadAll(decoder) // What follows the frame is an error.
			parts = append(parts, part)
		}
	}
	return parts
}

// inflated returns the blocks of an Avro file. Each follows a marker, which also ends the file, and two varints.
func inflated(data []byte) (parts [][]byte) {
	const markerBytes = 16
	for _, block := range bytes.Split(data, data[len(data)-markerBytes:])[1:] {
		for range 2 {
			block = block[slices.IndexFunc(block, func(b byte) bool { return b < 0x80 })+1:]
		}
		part, _ := io.ReadAll(flate.NewReader(bytes.NewReader(block))) // The last is empty.
		parts = append(parts, part)
	}
	return parts
}

func (f Fixture) printed(file []byte) (rows []byte) {
	reader, err := orcreader.New("a file", bytes.NewReader(file), int64(len(file)))
	f.Must(err)
	for batch, err := range reader.Scan(orcreader.Selection{}) {
		f.Must(err)
		rows = append(rows, strings.Join(columntest.Rows(batch), "\n")+"\n"...)
	}
	return rows
}
