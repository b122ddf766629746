// Package spool makes the temporary files that hold what does not fit in memory.
package spool

import (
	"cmp"
	"errors"
	"io/fs"
	"os"

	"github.com/orcsmith/orcsmith/internal/base/fault"
)

// File is a temporary file that goes when it is closed. Where the system lets an
// open file lose its name, not even a killed process leaves it behind.
type File struct {
	*os.File
	unlinked bool
}

// Dir returns the folder that [Create] uses when it is given dir.
func Dir(dir string) string { return cmp.Or(dir, os.TempDir()) }

// Create makes a file in dir, or in the system's temporary folder if dir is empty.
// It makes the folder too. The purpose becomes part of the file's name.
func Create(dir, purpose string) (*File, error) {
	if err := os.MkdirAll(Dir(dir), 0o700); err != nil {
		return nil, err
	}
	file, err := os.CreateTemp(dir, "orcsmith-"+purpose+"-")
	if err != nil {
		return nil, err
	}
	return &File{File: file, unlinked: os.Remove(file.Name()) == nil}, nil
}

// Close closes and removes the file.
func (f *File) Close() error {
	err := f.File.Close()
	if !f.unlinked {
		if removal := os.Remove(f.Name()); !errors.Is(removal, fs.ErrNotExist) {
			err = errors.Join(err, removal)
		}
	}
	return err
}

// Try makes a folder that the user named and tests it, as its first use may be an hour away.
func Try(dir string) error {
	if dir == "" {
		return nil
	}
	file, err := Create(dir, "trial")
	if err != nil {
		return fault.Usage("--spill-dir needs a folder that can be written: %v", err)
	}
	return file.Close()
}
