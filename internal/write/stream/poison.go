package stream

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/orcsmith/orcsmith/internal/base/fault"
)

// refusal marks the failure of a load that its messages may have caused, as opposed to a bad message, which fails nothing.
type refusal struct{ error }

func (r refusal) Unwrap() error { return r.error }

// writeSound is [sink.write], but halves a batch that is refused. What comes before the message at
// fault is then committed, and the user can be told its offset, or have it quarantined.
func (k *sink) writeSound(ctx context.Context, batch []stretch) (positions, error) {
	stored, err := k.write(ctx, batch, "")
	if !errors.As(err, new(refusal)) {
		return stored, err
	}
	first, second := halves(batch)
	if len(second) > 0 {
		if _, err := k.writeSound(ctx, first); err != nil {
			return nil, err
		}
		return k.writeSound(ctx, second)
	}
	at := slices.IndexFunc(batch, func(s stretch) bool { return len(s.records) > 0 })
	if k.SetAside {
		return k.write(ctx, batch, err.Error())
	}
	return nil, fmt.Errorf("stopped at offset %d of partition %d: %w\nIf that message is at fault, --set-aside quarantines it and goes on",
		batch[at].records[0].Offset, batch[at].partition, err)
}

// blame marks an error as a refusal, if it is about the input.
func blame(err error) error {
	if errors.Is(err, fault.ErrData) || errors.Is(err, fault.ErrUsage) {
		return refusal{err}
	}
	return err
}

// halves divides the records of a batch. The second half is empty if there is only one.
func halves(batch []stretch) (first, second []stretch) {
	total := 0
	for _, s := range batch {
		total += len(s.records)
	}
	left := (total + 1) / 2
	for _, s := range batch {
		switch {
		case len(s.records) <= left:
			first, left = append(first, s), left-len(s.records)
		case left == 0:
			second = append(second, s)
		default:
			head := s.head(left)
			first, second, left = append(first, head), append(second, s.after(head.to)), 0
		}
	}
	return first, second
}
