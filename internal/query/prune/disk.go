package prune

import (
	"encoding/hex"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/orcsmith/orcsmith/internal/index/wire"
)

const (
	diskFolder = "index-1"
	diskSuffix = ".block"
	// Each shard has its share of the budget, so trimming lists only one of them.
	diskShards = 16
	// minFileSize is what even the smallest file takes from a file system.
	minFileSize = 4 << 10
)

// disk keeps blocks in files, and drops those unused for longest. It is only a
// cache: whatever goes wrong is a miss. A nil disk keeps nothing.
type disk struct {
	dir    string
	shards [diskShards]shard
	limit  int64 // of each shard
}

type shard struct {
	sync.Mutex
	// room is how much may be written before the shard is measured again.
	room int64
}

func newDisk(dir string, limit int64) *disk {
	if dir == "" {
		return nil
	}
	return &disk{dir: filepath.Join(dir, diskFolder), limit: limit / diskShards}
}

// ClearDisk deletes all that any table's cache has kept in a folder, which may be "".
func ClearDisk(dir string) error {
	if dir == "" {
		return nil
	}
	return os.RemoveAll(filepath.Join(dir, diskFolder))
}

func (d *disk) place(key string) (*shard, string) {
	hash := xxh3.HashString128(key).Bytes()
	name := hex.EncodeToString(hash[:])
	return &d.shards[hash[0]>>4], filepath.Join(d.dir, name[:1], name+diskSuffix)
}

func (d *disk) has(key string) bool {
	if d == nil {
		return false
	}
	_, path := d.place(key)
	_, err := os.Stat(path)
	return err == nil
}

func (d *disk) get(key string) []byte {
	if d == nil {
		return nil
	}
	_, path := d.place(key)
	stored, err := os.ReadFile(path)
	if err != nil {
		return nil
	}
	data, err := wire.Unseal(stored, key, 0)
	if err != nil {
		_ = os.Remove(path)
		return nil
	}
	_ = os.Chtimes(path, time.Time{}, time.Now())
	return data
}

func (d *disk) put(key string, data []byte) {
	size := max(int64(len(data))+wire.SumSize, minFileSize)
	if d == nil || size > d.limit {
		return
	}
	s, path := d.place(key)
	folder := filepath.Dir(path)
	s.Lock()
	defer s.Unlock()
	if s.room < size {
		// Measuring again after a tenth of the share catches what other processes wrote.
		step := max(size, d.limit/10)
		trim(folder, d.limit-step)
		s.room = step
	}
	s.room -= size
	// Bounds hold values from the table, so only the user may read them.
	if os.MkdirAll(folder, 0o700) != nil {
		return
	}
	file, err := os.CreateTemp(folder, "*"+diskSuffix)
	if err != nil {
		return
	}
	_, err = file.Write(wire.Seal(slices.Clip(data), key, 0))
	if file.Close() != nil || err != nil || os.Rename(file.Name(), path) != nil {
		_ = os.Remove(file.Name())
	}
}

// trim removes a folder's oldest blocks until the rest fit in limit bytes.
func trim(folder string, limit int64) {
	entries, _ := os.ReadDir(folder)
	var files []fs.FileInfo
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && strings.HasSuffix(entry.Name(), diskSuffix) {
			files = append(files, info)
		}
	}
	slices.SortFunc(files, func(a, b fs.FileInfo) int { return b.ModTime().Compare(a.ModTime()) })
	for _, file := range files {
		if limit -= max(file.Size(), minFileSize); limit < 0 {
			_ = os.Remove(filepath.Join(folder, file.Name()))
		}
	}
}
