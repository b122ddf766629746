package stream_test

import (
	"errors"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/kversion"

	"github.com/orcsmith/orcsmith/internal/base/fault"
	"github.com/orcsmith/orcsmith/internal/testing/tabletest"
)

func (f *feed) remake() {
	tabletest.Check(f.t, f.DeleteTopic(topic))
	tabletest.Check(f.t, f.CreateTopic(topic, 1, nil))
}

func TestAGapStopsTheStreamUntilItIsAccepted(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		options []kfake.Opt
		cause   func(*feed)
		message string
		end     int
	}{
		"retention": {nil, func(f *feed) {
			f.send(0, events(10, 30)...)
			tabletest.Check(f.t, f.DeleteRecords(topic, 0, 20))
		}, "offsets 10 to 19 fell out of retention", 30},
		"made again, and longer": {nil, func(f *feed) { f.remake(); f.send(0, events(20, 50)...) }, "made again", 50},
		"made again, without ids": {
			[]kfake.Opt{kfake.MaxVersions(kversion.V2_7_0())}, func(f *feed) { f.remake(); f.send(0, events(20, 25)...) }, "made again", 25,
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := newFeed(t, 1, c.options...)
			f.send(0, events(0, 10)...)
			f.run(toEnd())
			c.cause(f)
			if _, err := f.try(toEnd()); !errors.Is(err, fault.ErrData) || !strings.Contains(err.Error(), c.message) || !strings.Contains(err.Error(), "--accept-gap") {
				t.Fatalf("got %v", err)
			}
			f.expect(0, 10)
			options := toEnd()
			var warned atomic.Bool
			options.AcceptGap, options.Warn = true, func(message string) { warned.CompareAndSwap(false, strings.Contains(message, c.message)) }
			if f.run(options); !warned.Load() {
				t.Error("there was no warning")
			}
			f.send(0, event(c.end))
			f.run(toEnd())
			f.expect(0, 10, 20, c.end+1)
		})
	}
}

func TestALogThatWasCutIsNoticedThoughItHasGrownAgain(t *testing.T) {
	t.Parallel()
	f := newFeed(t, 1)
	f.send(0, events(0, 10)...)
	f.run(toEnd())
	f.send(0, events(10, 15)...)
	f.ControlKey(kmsg.OffsetForLeaderEpoch.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		f.KeepControl()
		reply := request.ResponseKind().(*kmsg.OffsetForLeaderEpochResponse)
		reply.Topics = []kmsg.OffsetForLeaderEpochResponseTopic{{Topic: topic, Partitions: []kmsg.OffsetForLeaderEpochResponseTopicPartition{{EndOffset: 7}}}}
		return reply, nil, true
	})
	if _, err := f.try(toEnd()); !errors.Is(err, fault.ErrData) || !strings.Contains(err.Error(), "lost offsets 7 to 9") {
		t.Fatalf("got %v", err)
	}
	f.expect(0, 10)
	options := toEnd()
	options.AcceptGap = true
	f.run(options)
	// What is now at those offsets counts as new.
	f.expect(0, 10, 7, 15)
}

func TestARunningStreamNoticesThatItsTopicWasMadeAgain(t *testing.T) {
	t.Parallel()
	f := newFeed(t, 1)
	f.send(0, events(0, 10)...)
	stop, ended := f.follow(f.store, toEnd())
	f.awaitRows(10)
	f.remake()
	f.send(0, events(10, 40)...)
	<-ended
	if err := stop(); !errors.Is(err, fault.ErrData) || !strings.Contains(err.Error(), "--accept-gap") {
		t.Errorf("got %v", err)
	}
	f.expect(0, 10)
}

func TestANewTableStartsAtWhatTheTopicStillHas(t *testing.T) {
	t.Parallel()
	f := newFeed(t, 1)
	f.send(0, events(0, 10)...)
	tabletest.Check(t, f.DeleteRecords(topic, 0, 4))
	f.run(toEnd())
	f.expect(4, 10)
}
