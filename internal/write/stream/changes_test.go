package stream_test

import (
	"fmt"
	"hash/crc32"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sr/srfake"

	"github.com/orcsmith/orcsmith/internal/testing/cdctest"
	"github.com/orcsmith/orcsmith/internal/testing/tabletest"
	"github.com/orcsmith/orcsmith/table"
)

func (f *feed) sendChanges(partitions uint32, events []cdctest.Event) {
	var records []*kgo.Record
	for _, e := range events {
		records = append(records, &kgo.Record{Topic: topic, Partition: int32(crc32.ChecksumIEEE(e.Key) % partitions), Key: e.Key, Value: e.Value})
	}
	f.Produce(records...)
}

func following(h *cdctest.History, mode table.WriteMode) table.StreamOptions {
	options := toEnd()
	resources := options.Resources
	options.RewriteOptions = h.Appending(mode)
	options.Resources, options.RecordKey = resources, nil
	return options
}

func TestShuffledChangeEventsGiveTheSourcesRows(t *testing.T) {
	t.Parallel()
	for seed := range uint64(4) {
		f, h := newFeed(t, 3), cdctest.New(seed, cdctest.Options{Keys: 30, Changes: 150, Envelope: seed < 2})
		f.sendChanges(3, h.Shuffled())
		options := following(h, []table.WriteMode{"copy", "merge"}[seed%2])
		options.CommitBytes = 24 << 10
		if report := f.run(options); report.Quarantined > 0 || report.Commits < 5 {
			t.Fatalf("seed %d gave %+v", seed, report)
		}
		h.Check(t, f.store)
	}
}

func TestATombstoneDeletesWhereCompactionHasTakenItsDelete(t *testing.T) {
	t.Parallel()
	for _, envelope := range []bool{false, true} {
		f, h := newFeed(t, 1), cdctest.New(5, cdctest.Options{Keys: 30, Changes: 200, Envelope: envelope})
		tabletest.Check(t, f.DeleteTopic(topic))
		tabletest.Check(t, f.CreateTopic(topic, 1, map[string]string{"cleanup.policy": "compact"}))
		f.sendChanges(1, h.Events[:len(h.Events)/2])
		f.run(following(h, "merge"))
		for _, e := range h.Events[len(h.Events)/2:] {
			f.sendChanges(1, []cdctest.Event{e})
		}
		f.Compact()
		options := toEnd()
		options.AcceptGap = true
		if report := f.run(options); report.Messages >= int64(len(h.Events)/2) || report.Quarantined > 0 {
			t.Fatalf("got %+v", report)
		}
		var want []string
		for _, row := range h.Rows() {
			want = append(want, fmt.Sprint(row.ID))
		}
		if got := rowsOf(t, f.store, "id"); fmt.Sprint(got) != fmt.Sprint(tabletest.Sorted(want)) {
			t.Errorf("the table has %v, and its source %v", got, want)
		}
	}
}

func TestChangeEventsInAvro(t *testing.T) {
	t.Parallel()
	f, registry := newFeed(t, 1), srfake.New()
	defer registry.Close()
	key := avroWriter(t, registry, "key", `{"type":"record","name":"Key","fields":[{"name":"id","type":"int"}]}`)
	value := avroWriter(t, registry, "value", `{"type":"record","name":"Envelope","fields":[
		{"name":"before","type":["null",{"type":"record","name":"Value","fields":[{"name":"id","type":"int"},
			{"name":"at","type":{"type":"long","connect.name":"io.debezium.time.MicroTimestamp"}}]}]},
		{"name":"after","type":["null","Value"]},{"name":"op","type":"string"},
		{"name":"source","type":{"type":"record","name":"Source","fields":[{"name":"connector","type":"string"},{"name":"lsn","type":"long"}]}}]}`)
	send := func(op, side string, id int, lsn int64) {
		event := map[string]any{"before": nil, "after": nil, "op": op, "source": map[string]any{"connector": "postgresql", "lsn": lsn}}
		event[side] = map[string]any{"Value": map[string]any{"id": id, "at": lsn * 1_000_000}}
		f.Produce(&kgo.Record{Topic: topic, Key: []byte(key(map[string]any{"id": id})), Value: []byte(value(event))})
	}
	send("c", "after", 1, 1)
	send("u", "after", 2, 4)
	send("d", "before", 1, 3)
	send("c", "after", 2, 2)
	options := toEnd()
	options.SchemaRegistry, options.CDC = registry.URL(), "debezium"
	f.run(options)
	if got := fmt.Sprint(rowsOf(t, f.store, "id", "at")); got != "[2|1970-01-01 00:00:04]" {
		t.Errorf("got %s", got)
	}
}
