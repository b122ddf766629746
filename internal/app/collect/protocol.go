package collect

import (
	"encoding/binary"

	"github.com/orcsmith/orcsmith/internal/base/fault"
)

// What a client such as forward needs to know. docs/producers.md describes it.
const (
	// EventsPath is the route for batches.
	EventsPath = "/v1/topics/{topic}/events"
	// FramedType is the content type of a body that [AppendFramed] has made.
	FramedType = "application/vnd.orcsmith.events"
	// SenderHeader says who numbers the events.
	SenderHeader = "Orcsmith-Sender"
	// SequenceHeader gives the number of the first.
	SequenceHeader = "Orcsmith-Sequence"

	keyHeader   = "Idempotency-Key"
	lengthBytes = 4
)

// Receipt says that Kafka has every event of a batch.
type Receipt struct {
	Events int `json:"events"`
	Bytes  int `json:"bytes"`
	// Idempotent says that the same request, sent again, adds no row to a table.
	Idempotent bool `json:"idempotent"`
}

// AppendFramed appends events of any bytes to a body, each after its length.
func AppendFramed(body []byte, events [][]byte) []byte {
	for _, event := range events {
		body = append(binary.LittleEndian.AppendUint32(body, uint32(len(event))), event...)
	}
	return body
}

func splitFramed(body []byte, add func(event []byte) error) error {
	for at := 0; at < len(body); {
		rest, length := body[min(at+lengthBytes, len(body)):], int64(0)
		if len(rest) > 0 {
			length = int64(binary.LittleEndian.Uint32(body[at:]))
		}
		if length == 0 || length > int64(len(rest)) {
			return fault.Usage("the event at byte %d is empty or cut short: in %s, each follows its length, in 4 bytes with the lowest first", at, FramedType)
		}
		if err := add(rest[:length]); err != nil {
			return err
		}
		at += lengthBytes + int(length)
	}
	return nil
}
