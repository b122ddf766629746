// Package eventfile writes and reads the files of a producer's spool.
// docs/format-spool.md describes them.
package eventfile

import (
	"bytes"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io/fs"
	"os"
	"strings"

	"github.com/orcsmith/orcsmith/internal/base/topicname"
)

const (
	// Suffix ends the name of every file of events.
	Suffix = ".spool"
	// HeaderBytes is where the first record starts. The header is there twice, as no
	// event can be shipped without it.
	HeaderBytes = 2 * headerCopyBytes
	// FrameBytes is what a record takes besides its event.
	FrameBytes = 16
	// MaxEventBytes is the format's limit on one event.
	MaxEventBytes = 64 << 20
	// DefaultMaxEventBytes leaves room for headers within Kafka's default limit on a message.
	DefaultMaxEventBytes = 1_000_000

	magic   = "ORCSPOOL"
	version = 1

	versionAt, idAt, firstAt, topicAt, headerSumAt, headerCopyBytes = 8, 12, 28, 32, 284, 288
)

// The reasons why none of a file's events can be read.
var (
	ErrNewerFormat = errors.New("a later release wrote it: upgrade orcsmith")
	ErrBadHeader   = errors.New("its header is damaged, or it is not a spool file")
)

var (
	castagnoli = crc32.MakeTable(crc32.Castagnoli)
	le         = binary.LittleEndian
)

// Header says whose events a file holds.
type Header struct {
	// ID is random. With an event's index, it names that event for good.
	ID [16]byte
	// First is the index of the first event.
	First uint32
	Topic string
}

// Bytes returns the start of a file.
func (h *Header) Bytes() []byte {
	one := make([]byte, headerCopyBytes)
	copy(one, magic)
	le.PutUint32(one[versionAt:], version)
	copy(one[idAt:], h.ID[:])
	le.PutUint32(one[firstAt:], h.First)
	copy(one[topicAt:], h.Topic)
	le.PutUint32(one[headerSumAt:], crc32.Checksum(one[:headerSumAt], castagnoli))
	return append(one, one...)
}

func parseHeader(start []byte) (Header, error) {
	for ; len(start) >= headerCopyBytes; start = start[headerCopyBytes:] {
		if !bytes.HasPrefix(start, []byte(magic)) || le.Uint32(start[headerSumAt:]) != crc32.Checksum(start[:headerSumAt], castagnoli) {
			continue
		}
		if le.Uint32(start[versionAt:]) != version {
			return Header{}, ErrNewerFormat
		}
		topic := string(bytes.TrimRight(start[topicAt:headerSumAt], "\x00"))
		if topicname.Check(topic) == nil {
			return Header{ID: [16]byte(start[idAt:]), First: le.Uint32(start[firstAt:]), Topic: topic}, nil
		}
	}
	return Header{}, ErrBadHeader
}

// AppendRecord appends an event, with its frame, to dst.
func (h *Header) AppendRecord(dst []byte, index uint32, event []byte) []byte {
	start := len(dst)
	dst = le.AppendUint32(dst, uint32(len(event)))
	dst = le.AppendUint32(dst, index)
	dst = le.AppendUint32(dst, crc32.Checksum(event, castagnoli))
	dst = le.AppendUint32(dst, h.frameSum(dst[start:]))
	return append(dst, event...)
}

// frameSum covers the file's ID, so that a piece of another file never passes for a record.
func (h *Header) frameSum(frame []byte) uint32 {
	return crc32.Update(crc32.Checksum(h.ID[:], castagnoli), castagnoli, frame[:FrameBytes-4])
}

// List returns the files of events in a folder, oldest first.
func List(dir string) ([]fs.FileInfo, error) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	var files []fs.FileInfo
	for _, entry := range entries {
		if entry.IsDir() || !strings.HasSuffix(entry.Name(), Suffix) {
			continue
		}
		if info, err := entry.Info(); err == nil {
			files = append(files, info)
		} else if !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
	}
	return files, nil
}
