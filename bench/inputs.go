package bench

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"

	"github.com/klauspost/compress/gzip"

	"github.com/orcsmith/orcsmith/internal/app/render"
)

// The formats of a dump.
const (
	plainFormat   = "plain"
	gzipFormat    = "gzip"
	jsonFormat    = "jsonl"
	parquetFormat = "parquet"
	orcFormat     = "orc"
)

var allFormats = []string{plainFormat, gzipFormat, jsonFormat, parquetFormat, orcFormat}

// formatOf goes by a file's name. It is empty for a compression that the peers are not told about.
func formatOf(path string) string {
	switch extension := strings.ToLower(filepath.Ext(path)); extension {
	case ".jsonl", ".ndjson", ".json":
		return jsonFormat
	case ".parquet", ".orc":
		return extension[1:]
	case ".gz", ".zst", ".bz2", ".xz", ".zip":
		return ""
	}
	return plainFormat
}

// formats returns those in which a dump is measured. Only delimited text is converted.
func (s *session) formats(d *dataset) []string {
	if d.format != plainFormat {
		return []string{d.format}
	}
	return s.Formats
}

// inFormat returns the path of the dump in some format.
func (s *session) inFormat(ctx context.Context, d *dataset, format string) (string, error) {
	if format == d.format {
		return d.path, nil
	}
	path := filepath.Join(d.dir, "dump."+format)
	switch format {
	case gzipFormat:
		path = filepath.Join(d.dir, "dump.csv.gz")
		return path, s.ensure(path, func(w io.Writer) error {
			packer, err := gzip.NewWriterLevel(w, 6)
			if err != nil {
				return err
			}
			return errors.Join(copyFile(ctx, packer, d.path), packer.Close())
		})
	case jsonFormat:
		return path, s.ensure(path, func(w io.Writer) error { return d.writeJSON(ctx, w) })
	}
	// Other programs write the typed formats, as our own files might suit our reader.
	return path, s.ensure(path, func(w io.Writer) error {
		scratch := scratchOf(path)
		defer os.RemoveAll(scratch)
		if err := errors.Join(os.RemoveAll(scratch), os.Mkdir(scratch, 0o777)); err != nil {
			return err
		}
		job := peerJob{Task: "convert-to-" + format, Input: d.path, Output: filepath.Join(scratch, "dump"), Scratch: scratch}
		if _, err := s.runPeer(ctx, d.described(job)); err != nil {
			return s.peerFailure(ctx, err)
		}
		return copyFile(ctx, w, job.Output)
	})
}

// writeJSON writes the rows in their order as JSON Lines, each with every key.
func (d *dataset) writeJSON(ctx context.Context, w io.Writer) error {
	out, err := render.New(w, d.Shape.Schema(), render.Options{Format: render.JSON})
	if err == nil {
		err = d.readInOrder(ctx, d.path, out.Write)
	}
	if err != nil {
		return err
	}
	return out.Close()
}

func copyFile(ctx context.Context, w io.Writer, path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	for ctx.Err() == nil {
		if _, err := io.CopyN(w, file, 16<<20); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
	}
	return ctx.Err()
}

// shuffled returns the path of a generated dump with its rows in random order.
func (s *session) shuffled(ctx context.Context, d *dataset) (string, error) {
	path := filepath.Join(d.dir, "shuffled.csv")
	return path, s.ensure(path, func(w io.Writer) error { return shuffleLines(ctx, w, d.path, 256<<20) })
}

// shuffleLines keeps the first line first. It deals the others into random piles
// that fit in memory, and reads the file once for each pile.
func shuffleLines(ctx context.Context, w io.Writer, path string, pileBytes int64) error {
	size, err := sizeOf(path)
	if err != nil {
		return err
	}
	// The writer keeps its first error for Flush.
	out := bufio.NewWriterSize(w, 1<<20)
	piles := int(size/pileBytes + 1)
	for pile := range piles {
		var lines [][]byte
		dealer := rand.New(rand.NewPCG(1, 1))
		err := eachLine(ctx, path, func(number int, line []byte) {
			if number == 0 && pile == 0 {
				_, _ = out.Write(line)
			} else if number > 0 && dealer.IntN(piles) == pile {
				lines = append(lines, bytes.Clone(line))
			}
		})
		if err != nil {
			return err
		}
		for _, i := range rand.New(rand.NewPCG(2, uint64(pile))).Perm(len(lines)) {
			_, _ = out.Write(lines[i])
		}
	}
	return out.Flush()
}

// quoted returns the path of a generated dump with quotes around every value. A null
// stays bare, as two quotes would be the empty string.
func (s *session) quoted(ctx context.Context, d *dataset) (string, error) {
	path := filepath.Join(d.dir, "quoted.csv")
	return path, s.ensure(path, func(w io.Writer) error {
		out := bufio.NewWriterSize(w, 1<<20)
		err := eachLine(ctx, d.path, func(_ int, line []byte) {
			record := out.AvailableBuffer()
			for field := range bytes.SplitSeq(line[:len(line)-1], []byte(",")) {
				if len(field) > 0 {
					record = append(append(append(record, '"'), field...), '"')
				}
				record = append(record, ',')
			}
			record[len(record)-1] = '\n'
			_, _ = out.Write(record)
		})
		return errors.Join(err, out.Flush())
	})
}

// eachLine visits the lines of a generated dump, each with its line feed.
func eachLine(ctx context.Context, path string, visit func(number int, line []byte)) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	in := bufio.NewReaderSize(file, 1<<20)
	for number := 0; ctx.Err() == nil; number++ {
		line, err := in.ReadSlice('\n')
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		visit(number, line)
	}
	return ctx.Err()
}
