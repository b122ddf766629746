package spool

import (
	"errors"
	"os"
	"strings"
	"testing"
)

func openWithOneEvent(t *testing.T) *Writer {
	w, err := Open(t.TempDir(), "calls", Options{})
	if err == nil {
		t.Cleanup(func() { w.Close() })
		err = w.Append([]byte("first"))
	}
	if err != nil {
		t.Fatal(err)
	}
	return w
}

func TestAFullDiskIsAFullSpool(t *testing.T) {
	full, err := os.OpenFile("/dev/full", os.O_WRONLY, 0)
	if err != nil {
		t.Skip(err)
	}
	w := openWithOneEvent(t)
	w.mu.Lock()
	first := w.file.header.ID
	w.file.Close()
	w.file.File = full
	w.mu.Unlock()
	if err := w.Append([]byte("second")); !errors.Is(err, ErrFull) || !strings.Contains(err.Error(), "no space") {
		t.Errorf("got %v", err)
	}
	_ = w.Sync() // That device cannot be synced.
	if err := w.Append([]byte("second")); err != nil || w.file.header.ID == first {
		t.Errorf("the next event did not start a file: %v", err)
	}
}

func TestADeletedFileIsReported(t *testing.T) {
	w := openWithOneEvent(t)
	if err := os.Remove(w.file.Name()); err != nil {
		t.Fatal(err)
	}
	if err := errors.Join(w.Append([]byte("second")), w.Sync()); !errors.Is(err, os.ErrNotExist) {
		t.Errorf("got %v", err)
	}
	if err := errors.Join(w.Append([]byte("third")), w.Sync()); err != nil {
		t.Error(err)
	}
}
