package eventfile

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/orcsmith/orcsmith/internal/base/disk"
)

// Create starts a file for a topic. Its lock, which lasts until it is closed or the process
// dies, tells readers that more may come.
func Create(dir, topic string) (*os.File, Header, error) {
	for {
		header := Header{Topic: topic}
		_, _ = rand.Read(header.ID[:]) // It never fails.
		path := filepath.Join(dir, fmt.Sprintf("%s-%x%s", time.Now().UTC().Format("20060102T150405.000000000"), header.ID, Suffix))
		file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
		if err != nil {
			return nil, header, err
		}
		locked, err := disk.TryLock(file)
		if locked {
			_, err = os.Stat(path)
		}
		// Before the lock, a reader may have taken the empty file for a dead producer's.
		if !locked && err == nil || errors.Is(err, fs.ErrNotExist) {
			file.Close()
			continue
		}
		if err == nil {
			_, err = file.Write(header.Bytes())
		}
		if err == nil {
			err = disk.SyncFolder(dir)
		}
		if err != nil {
			file.Close()
			os.Remove(path)
			return nil, header, err
		}
		return file, header, nil
	}
}
