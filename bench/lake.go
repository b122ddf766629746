package bench

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/klauspost/compress/zstd"

	"github.com/orcsmith/orcsmith/internal/harness/peers"
	"github.com/orcsmith/orcsmith/internal/harness/s3proxy"
	"github.com/orcsmith/orcsmith/storage"
)

const storeLabel = "MinIO"

// lake is a dataset's tables on a MinIO, behind a counting proxy.
type lake struct {
	*dataset
	// setting names the lake in the report.
	setting          string
	dir, storeURL    string
	proxy            *s3proxy.Proxy
	optimised, plain storage.Store
}

// withLake runs the store that has its state in the lake's folder for as long as use takes.
// If there is no store to run, it reports the suite as not run.
func (s *session) withLake(ctx context.Context, suite string, l lake, use func(lake) error) error {
	url, stop, err := s.startStore(ctx, filepath.Join(l.dir, "store"))
	if err != nil {
		return s.keepNotRun(newMeasurement(suite, l.setting, "", storeLabel), err)
	}
	defer stop()
	s.results.forget(suite, l.setting, storeLabel)
	if l.proxy, err = s3proxy.Start(url, s3proxy.Options{}); err != nil {
		return err
	}
	defer l.proxy.Close()
	l.storeURL = url
	return use(l)
}

func startMinIO(ctx context.Context, dir string) (url string, stop func(), err error) {
	if _, err := peers.Find(peers.Main); err != nil {
		return "", nil, notInstalled
	}
	minio, err := peers.StartMinIO(ctx, dir)
	if err != nil {
		return "", nil, err
	}
	return minio.URL, minio.Close, nil
}

func tableURL(name string) string { return "s3://" + peers.MinIOBucket + "/" + name }

func (l lake) open(ctx context.Context, name string) (storage.Store, error) {
	return storage.Open(ctx, tableURL(name),
		storage.Options{Endpoint: l.proxy.URL, Region: "us-east-1", AccessKey: peers.MinIOAccessKey, SecretKey: peers.MinIOSecretKey})
}

func (l lake) upload(ctx context.Context, dir, name string) (storage.Store, error) {
	store, err := l.open(ctx, name)
	if err != nil {
		return nil, err
	}
	return store, fs.WalkDir(os.DirFS(dir), ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		object, err := store.Create(ctx, path)
		if err != nil {
			return err
		}
		if err := copyFile(ctx, object, filepath.Join(dir, path)); err != nil {
			return errors.Join(err, object.Abort())
		}
		_, err = object.Commit()
		return err
	})
}

// size returns the bytes of a table in the store.
func (l lake) size(ctx context.Context, name string) (size float64, err error) {
	store, err := l.open(ctx, name)
	if err == nil {
		err = store.List(ctx, "", "", func(object storage.Info) error { size += float64(object.Size); return nil })
	}
	return size, err
}

// fill uploads each folder that write makes in dir as a table, unless an earlier run has.
func (s *session) fill(ctx context.Context, l lake, write func(dir string) error) error {
	return s.ensure(filepath.Join(l.dir, "filled"), func(io.Writer) error {
		dir := filepath.Join(l.dir, "tables")
		if err := errors.Join(os.RemoveAll(dir), os.MkdirAll(dir, 0o777)); err != nil {
			return err
		}
		defer os.RemoveAll(dir)
		if err := write(dir); err != nil {
			return err
		}
		tables, err := os.ReadDir(dir)
		for _, table := range tables {
			if _, err := l.upload(ctx, filepath.Join(dir, table.Name()), table.Name()); err != nil {
				return err
			}
		}
		return err
	})
}

// dayDump returns the path of a generated dump of the dataset's size, for some day. It is compressed, as there are many.
func (s *session) dayDump(ctx context.Context, d *dataset, day int) (string, error) {
	path := filepath.Join(d.dir, "days", dayOf(day)+".csv.zst")
	return path, s.ensure(path, func(w io.Writer) error {
		packer, err := zstd.NewWriter(w, zstd.WithEncoderLevel(zstd.SpeedFastest))
		if err != nil {
			return err
		}
		return errors.Join(d.generator.write(ctx, packer, d.Digest.Rows, day), packer.Close())
	})
}

// dailyWriter returns the writer that appends a dump to a table as the partition of its day.
func (s *session) dailyWriter(d *dataset, flags ...string) writer {
	return s.orcsmith(d, ourLabel, slices.Concat(flags, []string{"--append", "--partition-by", "day(" + d.generator.when + ")"})...)
}

// loadDay has each writer add a day's dump to its folder.
func (s *session) loadDay(ctx context.Context, d *dataset, day int, writers map[string]writer) error {
	dump, err := s.dayDump(ctx, d, day)
	if err != nil {
		return err
	}
	for out, w := range writers {
		if err := os.MkdirAll(scratchOf(out), 0o777); err != nil {
			return err
		}
		_, err := w.write(ctx, dump, out)
		if err := errors.Join(err, os.RemoveAll(scratchOf(out))); err != nil {
			return fmt.Errorf("%s: %w", w.label, err)
		}
	}
	return nil
}
