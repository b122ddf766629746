package forward

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"path/filepath"
	"sync"

	"github.com/orcsmith/orcsmith/internal/base/eventfile"
)

// batchBytes is within the default limits of the collector, and of common proxies.
const batchBytes = 1_000_000

// buffers are what one turn needs. A topic that is waiting holds none.
type buffers struct {
	file    eventfile.Buffer
	request requestBuffers
}

var spareBuffers = sync.Pool{New: func() any { return new(buffers) }}

// shipment is one file, as far as it went when it was opened.
type shipment struct {
	*forwarder
	*buffers
	reader *eventfile.Reader
	name   string
	at     eventfile.Position
}

// shipFiles ships a topic's files in order. Trouble with one file does not hold up the next.
func (f *forwarder) shipFiles(ctx context.Context, names []string) (first error) {
	b := spareBuffers.Get().(*buffers)
	defer spareBuffers.Put(b)
	for _, name := range names {
		s := shipment{forwarder: f, buffers: b, name: name, at: f.offsets.get(name)}
		err := s.ship(ctx)
		if _, ofTheFile := errors.AsType[*fs.PathError](err); err != nil && !ofTheFile {
			return err
		}
		first = cmp.Or(first, err)
	}
	return first
}

func (s *shipment) ship(ctx context.Context) (err error) {
	if s.reader, err = eventfile.Open(filepath.Join(s.dir, s.name)); errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if errors.Is(err, eventfile.ErrBadHeader) {
		return s.setFileAside(filepath.Join(s.dir, s.name), err)
	} else if err != nil {
		return err
	}
	defer s.reader.Close()
	for {
		batch, err := s.reader.Next(s.at, batchBytes, &s.file)
		s.at = batch.From
		switch {
		case err != nil:
			return err
		case batch.Empty() && s.reader.Finished:
			return s.reader.Remove()
		case batch.Empty():
			return nil
		case batch.Damaged:
			err = s.setDamageAside(batch)
		default:
			err = s.deliver(ctx, batch.Events)
		}
		if err != nil {
			return err
		}
	}
}

// deliver sends the next events. It halves a batch that is too large, down to the event at fault.
func (s *shipment) deliver(ctx context.Context, events [][]byte) error {
	size := 0
	for _, event := range events {
		size += len(event)
	}
	err := s.client.post(ctx, &s.reader.Header, s.at.Index, events, &s.request)
	switch _, large := errors.AsType[tooLarge](err); {
	case err == nil:
		s.events.Add(int64(len(events)))
		s.bytes.Add(int64(size))
	case large && len(events) == 1:
		err = s.setEventAside(events[0], err)
	case large:
		if err := s.deliver(ctx, events[:len(events)/2]); err != nil {
			return err
		}
		return s.deliver(ctx, events[len(events)/2:])
	}
	if err == nil {
		s.advance(eventfile.Position{Offset: s.at.Offset + int64(size+len(events)*eventfile.FrameBytes), Index: s.at.Index + uint32(len(events))})
	}
	return err
}

func (s *shipment) advance(to eventfile.Position) {
	s.at = to
	s.offsets.set(s.name, to)
}
