package quarantine

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"iter"
	"path"
	"strings"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/base/fault"
	"github.com/orcsmith/orcsmith/internal/base/lazy"
	"github.com/orcsmith/orcsmith/internal/layout/hive"
	"github.com/orcsmith/orcsmith/storage"
)

// File is one source's records, written out to be mended.
type File struct {
	Name    string `json:"name"`
	Source  string `json:"source"`
	Records int64  `json:"records"`
}

var (
	packedSuffix = lazy.Regexp(`(?i)(\.(gz|gzip|zst|zstd|bz2|xz|zip))+$`)
	unusualRun   = lazy.Regexp(`[^\pL\pN._-]+`)
)

// exporter writes one file at a time.
type exporter struct {
	ctx   context.Context
	to    storage.Store
	table *column.Schema
	files []File

	header string
	upload storage.Upload
	out    *bufio.Writer
}

// Export writes the records of each source to a file, under that source's header.
// The batches have the columns of [Schema], in order of file, header and line.
// The store must be empty, since what it holds may have been mended already.
func Export(ctx context.Context, to storage.Store, table *column.Schema, batches iter.Seq2[*column.Batch, error]) ([]File, error) {
	err := to.List(ctx, "", "", func(info storage.Info) error {
		return fault.Conflict("%s already holds %s: name an empty folder, so that nothing is overwritten or loaded twice", to.Location(), info.Name)
	})
	if err != nil {
		return nil, err
	}
	e := &exporter{ctx: ctx, to: to, table: table}
	if err := e.writeAll(batches); err != nil {
		return nil, errors.Join(err, e.discard())
	}
	return e.files, nil
}

func (e *exporter) writeAll(batches iter.Seq2[*column.Batch, error]) error {
	for batch, err := range batches {
		for row := 0; err == nil && row < batch.Len; row++ {
			err = e.write(batch.Columns, row)
		}
		if err != nil {
			return err
		}
	}
	return e.endFile()
}

func (e *exporter) write(columns []*column.Vector, row int) error {
	var header []byte
	if !columns[HeaderColumn].IsNull(row) {
		header = columns[HeaderColumn].Bytes(row)
	}
	if source := columns[FileColumn].Bytes(row); e.upload == nil || string(source) != e.files[len(e.files)-1].Source || string(header) != e.header {
		if err := e.beginFile(string(source), string(header), columns[LineColumn].Ints[row]); err != nil {
			return err
		}
	}
	e.files[len(e.files)-1].Records++
	if _, err := e.out.Write(columns[RawColumn].Bytes(row)); err != nil {
		return err
	}
	return e.out.WriteByte('\n')
}

func (e *exporter) beginFile(source, header string, line int64) error {
	if err := e.endFile(); err != nil {
		return err
	}
	name := e.nameFor(source)
	if strings.HasPrefix(source, topicPrefix) {
		// A later export of the partition must not look like a correction of this one.
		name += fmt.Sprint("-from-", line)
	}
	upload, err := e.to.Create(e.ctx, name)
	if err != nil {
		return err
	}
	e.files = append(e.files, File{Name: name, Source: source})
	if e.header, e.upload, e.out = header, upload, bufio.NewWriter(upload); header != "" {
		_, err = e.out.WriteString(header + "\n")
	}
	return err
}

// nameFor numbers a source's name, which others may share. It keeps the name=value
// folders that are columns, as the records do not hold those values.
func (e *exporter) nameFor(source string) string {
	parts := strings.Split(strings.ReplaceAll(source, `\`, "/"), "/")
	var kept []string
	for _, part := range parts[:len(parts)-1] {
		if folder, ok := hive.ParseFolder(part); ok && e.table.Index(folder.Name) >= 0 {
			kept = append(kept, part)
		}
	}
	return path.Join(append(kept, fmt.Sprintf("%d-%s", len(e.files)+1, stemOf(source)))...)
}

func (e *exporter) endFile() error {
	if e.upload == nil {
		return nil
	}
	if err := e.out.Flush(); err != nil {
		return err
	}
	_, err := e.upload.Commit()
	e.upload = nil
	return err
}

// discard removes what was written, so that nobody takes some of the records for all.
func (e *exporter) discard() (err error) {
	if e.upload != nil {
		err = e.upload.Abort()
	}
	for _, file := range e.files {
		err = errors.Join(err, e.to.Delete(context.WithoutCancel(e.ctx), file.Name))
	}
	return err
}
