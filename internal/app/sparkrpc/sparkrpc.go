// Package sparkrpc is the binary's side of its exchange with integrations/spark and integrations/python.
// Messages are JSON on standard input and output. They may change between
// releases, as each package checks that the binary speaks its protocol.
package sparkrpc

import (
	"context"
	"encoding/json"
	"errors"
	"io"

	"github.com/orcsmith/orcsmith/internal/app/locate"
	"github.com/orcsmith/orcsmith/internal/base/fault"
)

// protocol is PROTOCOL in integrations/spark. Change both with the messages.
const protocol = 2

var errSchedulerLeft = errors.New("standard input was closed, so the scheduler has gone")

// SendVersion tells the Python package what it is talking to.
func SendVersion(out io.Writer, version string) error {
	return Session{out: out}.send(map[string]any{"protocol": protocol, "version": version})
}

// Session is one process's exchange with its parent.
type Session struct {
	messages <-chan json.RawMessage
	out      io.Writer
	opener   locate.Opener
}

// Listen starts to read messages. The context ends with the input: a process that
// has lost its parent must not go on writing.
func Listen(ctx context.Context, in io.Reader, out io.Writer, opener locate.Opener) (context.Context, Session) {
	ctx, cancel := context.WithCancelCause(ctx)
	messages := make(chan json.RawMessage)
	go func() {
		for decoder := json.NewDecoder(in); ctx.Err() == nil; {
			var message json.RawMessage
			if decoder.Decode(&message) != nil {
				break
			}
			select {
			case messages <- message:
			case <-ctx.Done():
			}
		}
		cancel(errSchedulerLeft)
	}()
	return ctx, Session{messages, out, opener}
}

func (s Session) send(message any) error { return json.NewEncoder(s.out).Encode(message) }

func (s Session) receive(ctx context.Context, into any) error {
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case message := <-s.messages:
		if err := json.Unmarshal(message, into); err != nil {
			return fault.Usage("the message does not match this binary's protocol: %v", err)
		}
		return nil
	}
}

// Output returns a writer that sends a command's own report as messages.
func (s Session) Output() io.Writer { return output{s} }

type output struct{ Session }

func (o output) Write(p []byte) (int, error) {
	return len(p), o.send(map[string]string{"output": string(p)})
}
