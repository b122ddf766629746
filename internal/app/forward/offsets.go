package forward

import (
	"bytes"
	"encoding/json"
	"errors"
	"hash/crc32"
	"io/fs"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"sync"

	"github.com/orcsmith/orcsmith/internal/base/eventfile"
)

const (
	// OffsetsName is the file in a spool that holds the offsets.
	OffsetsName    = "forward.offsets"
	offsetsVersion = 1
)

// offsets say how far each file is acknowledged. Stale ones only cause events to be sent
// again, so no failure here stops the shipping, which is what frees a full disk.
type offsets struct {
	path    string
	log     *slog.Logger
	saved   map[string]eventfile.Position
	failing bool

	mu    sync.Mutex
	files map[string]eventfile.Position
}

// storedOffsets has a checksum, as a wrong digit could pass over events.
type storedOffsets struct {
	Version  int             `json:"version"`
	Checksum uint32          `json:"crc32c"`
	Files    json.RawMessage `json:"files"`
}

func checksum(text []byte) uint32 { return crc32.Checksum(text, crc32.MakeTable(crc32.Castagnoli)) }

func loadOffsets(dir string, log *slog.Logger) *offsets {
	o := &offsets{path: filepath.Join(dir, OffsetsName), log: log, files: map[string]eventfile.Position{}}
	var stored storedOffsets
	text, err := os.ReadFile(o.path)
	if err == nil {
		err = json.Unmarshal(text, &stored)
	}
	if err == nil && (stored.Version != offsetsVersion || stored.Checksum != checksum(stored.Files)) {
		err = errors.New("the file is damaged, or of another release")
	}
	if err == nil {
		err = json.Unmarshal(stored.Files, &o.saved)
	}
	if err == nil {
		maps.Copy(o.files, o.saved)
	} else if !errors.Is(err, fs.ErrNotExist) {
		log.Warn("the offsets cannot be read, so each file is sent from its start", "file", o.path, "error", err)
	}
	return o
}

func (o *offsets) get(name string) eventfile.Position {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.files[name]
}

func (o *offsets) set(name string, position eventfile.Position) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.files[name] = position
}

func (o *offsets) keepOnly(present map[string]bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	maps.DeleteFunc(o.files, func(name string, _ eventfile.Position) bool { return !present[name] })
}

// save writes the offsets, if they have changed. Only one goroutine may call it.
func (o *offsets) save() {
	o.mu.Lock()
	files := maps.Clone(o.files)
	o.mu.Unlock()
	if maps.Equal(files, o.saved) {
		return
	}
	// Neither value can fail to be encoded.
	listed, _ := json.Marshal(files)
	text, _ := json.Marshal(storedOffsets{offsetsVersion, checksum(listed), listed})
	err := writeDurably(o.path, bytes.NewReader(text))
	if err == nil {
		o.saved = files
	} else if !o.failing {
		o.log.Warn("the offsets cannot be saved, so a restart will send events again", "error", err)
	}
	o.failing = err != nil
}
