package sparkrpc

import (
	"bytes"
	"context"
	"encoding/binary"
	"encoding/json"
	"io"
)

// The kinds of frame: JSON, Arrow IPC in the shared memory, and the same in the frame itself.
const (
	messageFrame, sharedFrame, inlineFrame = 'M', 'S', 'I'
)

// slots is the number of parts of the shared memory. The parent never keeps all of them: see _MOST_LENT there.
const slots = 6

// frames writes replies. Each is a byte for its kind, an offset and a size of 64 bits, and then its
// content unless that is in the shared memory.
type frames struct {
	out    io.Writer
	shared []byte
	// free has the offsets of the slots that the parent is not using.
	free chan int
}

func newFrames(out io.Writer, sharedFile int) *frames {
	f := &frames{out: out, shared: mapShared(sharedFile), free: make(chan int, slots)}
	for slot := range slots {
		f.free <- len(f.shared) / slots * slot
	}
	return f
}

func (f *frames) write(kind byte, offset, size int, content []byte) error {
	header := binary.LittleEndian.AppendUint64([]byte{kind}, uint64(offset))
	_, err := f.out.Write(binary.LittleEndian.AppendUint64(header, uint64(size)))
	if err == nil && len(content) > 0 {
		_, err = f.out.Write(content)
	}
	return err
}

func (f *frames) message(message any) error {
	content, err := json.Marshal(message)
	if err != nil {
		return err
	}
	return f.write(messageFrame, 0, len(content), content)
}

// sender returns a function that waits for a free slot, and sends what fill writes as one frame.
func (f *frames) sender(ctx context.Context) func(fill func(io.Writer) error) error {
	return func(fill func(io.Writer) error) error {
		var offset int
		select {
		case offset = <-f.free:
		case <-ctx.Done():
			return ctx.Err()
		}
		// A piece that outgrows the slot moves to the heap.
		size := len(f.shared) / slots
		piece := bytes.NewBuffer(f.shared[offset : offset : offset+size])
		err := fill(piece)
		if err == nil && piece.Len() <= size {
			return f.write(sharedFrame, offset, piece.Len(), nil)
		}
		f.free <- offset
		if err != nil {
			return err
		}
		return f.write(inlineFrame, 0, piece.Len(), piece.Bytes())
	}
}
