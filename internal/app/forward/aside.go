package forward

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/orcsmith/orcsmith/internal/base/disk"
	"github.com/orcsmith/orcsmith/internal/base/eventfile"
)

// setEventAside keeps an event as a spool of its own. It has the same ID and index, so it
// reaches a table once however it is shipped.
func (s *shipment) setEventAside(event []byte, reason error) error {
	header := s.reader.Header
	header.First = s.at.Index
	path, err := s.keep(fmt.Sprintf("%010d%s", header.First, eventfile.Suffix), bytes.NewReader(header.AppendRecord(header.Bytes(), header.First, event)))
	if err == nil {
		s.setAside.Store(true)
		s.Log.Error("an event is too large, and was set aside: raise the limit, and then forward its folder", "topic", header.Topic, "file", path, "error", reason)
	}
	return err
}

func (s *shipment) setDamageAside(damage eventfile.Batch) error {
	size := damage.To.Offset - damage.From.Offset
	path, err := s.keep(fmt.Sprintf("%010d.damaged", damage.From.Offset), io.NewSectionReader(s.reader, damage.From.Offset, size))
	if err != nil {
		return err
	}
	log := s.Log.With("topic", s.reader.Topic, "file", path, "bytes", size)
	if damage.Torn {
		log.Warn("a file ends within an event, as after a loss of power: that part was set aside")
	} else {
		if damage.To.Offset < s.reader.Size {
			log = log.With("events", damage.To.Index-damage.From.Index)
		}
		s.setAside.Store(true)
		log.Error("part of a file is damaged, and was set aside: the events around it are shipped")
	}
	s.advance(damage.To)
	return nil
}

// keep saves a part of the file under a name that a second attempt gives it too.
func (s *shipment) keep(suffix string, part io.Reader) (string, error) {
	path, err := s.refusedPath(strings.TrimSuffix(s.name, eventfile.Suffix) + "-" + suffix)
	if err != nil {
		return "", err
	}
	return path, writeDurably(path, part)
}

func (f *forwarder) setFileAside(path string, reason error) error {
	to, err := f.refusedPath(filepath.Base(path) + ".damaged")
	if err == nil {
		err = os.Rename(path, to)
	}
	if err == nil {
		f.setAside.Store(true)
		f.Log.Error("a whole file was set aside", "file", to, "error", reason)
	}
	return err
}

func (f *forwarder) refusedPath(name string) (string, error) {
	folder := filepath.Join(f.dir, refusedFolder)
	if err := os.MkdirAll(folder, 0o777); err != nil {
		return "", err
	}
	return filepath.Join(folder, name), disk.SyncFolder(f.dir)
}

// writeDurably replaces a file, whole or not at all.
func writeDurably(path string, content io.Reader) error {
	dir, name := filepath.Split(path)
	file, err := os.Create(filepath.Join(dir, "."+name+".new"))
	if err != nil {
		return err
	}
	_, err = io.Copy(file, content)
	if err = errors.Join(err, file.Sync(), file.Close()); err == nil {
		err = os.Rename(file.Name(), path)
	}
	if err != nil {
		os.Remove(file.Name())
		return err
	}
	return disk.SyncFolder(filepath.Dir(path))
}
