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

	"github.com/klauspost/compress/gzip"
)

// The formats of a dump.
const (
	plainFormat = "plain"
	gzipFormat  = "gzip"
)

// inFormat returns the path of the dump as plain text or gzip.
func (s *session) inFormat(ctx context.Context, d *dataset, format string) (string, error) {
	if format == plainFormat {
		return d.path, nil
	}
	path := filepath.Join(d.dir, "dump.csv.gz")
	return path, s.ensure(path, func(w io.Writer) error {
		packer, err := gzip.NewWriterLevel(w, 6)
		if err != nil {
			return err
		}
		return errors.Join(copyFile(ctx, packer, d.path), packer.Close())
	})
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
