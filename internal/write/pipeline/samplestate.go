package pipeline

import (
	"bytes"
	"encoding/binary"
	"encoding/gob"
	"hash/crc32"

	"github.com/orcsmith/orcsmith/internal/base/fault"
	"github.com/orcsmith/orcsmith/internal/infer/shape"
	"github.com/orcsmith/orcsmith/internal/plan/keysample"
)

// A saved sample passes between the tasks of one job: this magic and version, a
// gob of the sampler's state, and a little-endian CRC-32 of both.
const stateMagic = "OSMP\x01"

// Save returns what the collector has gathered, for [collector.Merge] in another
// process. The collector must not be used again.
func (c *collector) Save() ([]byte, error) {
	out := bytes.NewBufferString(stateMagic)
	if err := gob.NewEncoder(out).Encode(c.sampler.State()); err != nil {
		return nil, err
	}
	return binary.LittleEndian.AppendUint32(out.Bytes(), crc32.ChecksumIEEE(out.Bytes())), nil
}

// Merge adds what a collector with the same key and settings saved from other input.
func (c *collector) Merge(saved []byte) error {
	end := len(saved) - crc32.Size
	if end < len(stateMagic) || !bytes.HasPrefix(saved, []byte(stateMagic)) {
		return fault.Data("not a saved sample of this version of orcsmith")
	}
	if crc32.ChecksumIEEE(saved[:end]) != binary.LittleEndian.Uint32(saved[end:]) {
		return fault.Data("saved sample is damaged: its checksum does not match")
	}
	var state keysample.State[*shape.Shape]
	if err := gob.NewDecoder(bytes.NewReader(saved[len(stateMagic):end])).Decode(&state); err != nil {
		return fault.Data("saved sample is damaged: %w", err)
	}
	c.sampler.Merge(state)
	return nil
}
