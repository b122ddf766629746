package bench

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
)

// The work folder has a folder for each dataset, with what any build of orcsmith can use, and one
// for what the current build wrote.
const buildPrefix = "build-"

var buildFolder = regexp.MustCompile("^" + buildPrefix + "[0-9a-f]{16}$")

func (s *session) buildDir() string { return filepath.Join(s.Work, buildPrefix+s.build) }

// builtDir is the folder for what the current build makes of a dataset.
func (s *session) builtDir(d *dataset) string {
	return filepath.Join(s.buildDir(), filepath.Base(d.dir))
}

// dropOtherBuilds deletes what other builds have left, which is never used again.
func (s *session) dropOtherBuilds() (err error) {
	entries, _ := os.ReadDir(s.Work)
	for _, entry := range entries {
		if path := filepath.Join(s.Work, entry.Name()); buildFolder.MatchString(entry.Name()) && path != s.buildDir() {
			err = errors.Join(err, os.RemoveAll(path))
		}
	}
	return err
}

// remembered returns the value that a file holds as JSON, and first computes it if there is no such file.
func remembered[T any](s *session, path string, compute func() (T, error)) (value T, err error) {
	err = s.ensure(path, func(w io.Writer) error {
		value, err := compute()
		if err != nil {
			return err
		}
		return json.NewEncoder(w).Encode(value)
	})
	if err != nil {
		return value, err
	}
	return readJSON[T](path)
}

func readJSON[T any](path string) (value T, err error) {
	text, err := os.ReadFile(path)
	if err == nil {
		err = json.Unmarshal(text, &value)
	}
	if err != nil {
		return value, fmt.Errorf("read %s: %w", path, err)
	}
	return value, nil
}

// ensure makes a file unless it is there. The file appears only once it is whole.
func (s *session) ensure(path string, write func(io.Writer) error) error {
	if _, err := os.Stat(path); err == nil {
		return nil
	}
	s.logf("making %s", path)
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	file, err := os.Create(path + ".tmp")
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	// Without Sync, the writing back would slow the first measurement.
	if err := errors.Join(write(file), file.Sync(), file.Close()); err != nil {
		return err
	}
	return os.Rename(file.Name(), path)
}

// sizeOf returns the bytes of a file, or of all files under a folder.
func sizeOf(root string) (size int64, err error) {
	if root, err = filepath.EvalSymlinks(root); err != nil {
		return 0, err
	}
	err = filepath.Walk(root, func(_ string, info os.FileInfo, err error) error {
		// Hadoop's local file system adds checksum files that an object store would not hold.
		if err == nil && info.Mode().IsRegular() && filepath.Ext(info.Name()) != ".crc" {
			size += info.Size()
		}
		return err
	})
	return size, err
}
