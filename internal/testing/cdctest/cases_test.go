package cdctest

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/input/source"
	"github.com/orcsmith/orcsmith/internal/testing/columntest"
	"github.com/orcsmith/orcsmith/internal/testing/tabletest"
	"github.com/orcsmith/orcsmith/internal/write/load"
	"github.com/orcsmith/orcsmith/internal/write/pipeline"
	"github.com/orcsmith/orcsmith/storage"
	"github.com/orcsmith/orcsmith/table"
)

const unchanged = `"__debezium_unavailable_value"`

// orders is a table that follows events which a test writes out.
type orders struct{ tabletest.Fixture }

func newOrders(t *testing.T, events ...string) orders {
	o := orders{tabletest.NewFixture(t)}
	if len(events) > 0 {
		o.Must(o.try(following("id"), events...))
	}
	return o
}

func following(key ...string) table.RewriteOptions {
	return table.RewriteOptions{Mode: table.Append, CDC: "debezium", RecordKey: key}
}

func eventOf(name, op string, lsn int, members string) string {
	side := map[bool]string{false: "after", true: "before"}[op == "d"]
	return fmt.Sprintf(`{"op":%q,%q:{%s},"source":{"schema":"public","table":%q,"lsn":%d}}`, op, side, members, name, lsn)
}

func event(op string, lsn int, members string) string { return eventOf("orders", op, lsn, members) }

func tombstone(key string) string { return `{"op":"tombstone","before":{` + key + `}}` }

func (o orders) try(options table.RewriteOptions, events ...string) error {
	options.Input.Stdin = strings.NewReader(strings.Join(events, "\n") + "\n")
	_, err := table.Rewrite(o.Context(), o.Store, []string{"-"}, options)
	return err
}

func (o orders) add(events ...string) {
	o.Helper()
	o.Must(o.try(table.RewriteOptions{Mode: table.Append}, events...))
}

func (o orders) want(columns string, rows ...string) {
	o.Helper()
	got, _ := tabletest.Scan(o, tabletest.Open(o, o.Store), table.Query{Select: strings.Split(columns, ",")})
	columntest.EqualRows(o, tabletest.Sorted(got), rows)
}

func (o orders) alter(options table.AlterOptions) error {
	_, err := table.Alter(o.Context(), o.Store, options)
	return err
}

func (o orders) onDisk() (orders, string) {
	dir := o.TempDir()
	store, err := storage.Open(o.Context(), dir, storage.Options{})
	o.Must(err)
	o.CopyTo(store)
	return orders{o.On(store)}, dir
}

func typed(name, kind string) map[string]*column.Type {
	t, _ := column.ParseType(kind)
	return map[string]*column.Type{name: t}
}

func TestDeletesAloneStartATableAndKeepItsFlags(t *testing.T) {
	o, options := newOrders(t), following("id")
	options.PartitionBy, options.Input.Types = "zone", typed("price", "decimal(9,2)")
	o.Must(o.try(options, event("d", 20, `"id":1`), "null"))
	o.add(event("d", 21, `"id":3`))
	o.WantError(o.try(following("zone"), event("d", 22, `"zone":"a"`)), table.ErrUsage, "--record-key differs")
	o.add(event("c", 10, `"id":1,"zone":"a","price":"BNI="`), event("c", 11, `"id":2,"zone":"b","price":"BNI="`), event("c", 12, `"id":3,"zone":"b"`))
	o.want("id,zone,price", "2|b|12.34")
	if len(o.Names("zone=b/")) != 1 {
		t.Errorf("the table has %q", o.Names(""))
	}
	strict := table.RewriteOptions{Mode: table.Append, Warn: func(message string) { t.Error(message) }}
	strict.Input.OnDrift = "fail"
	o.Must(o.try(strict, event("d", 30, `"id":2`)))
	o.want("id")
}

func TestADeleteOutlastsTheWideningOfItsKey(t *testing.T) {
	for _, keys := range [][3]string{{"1", "2", "2.25"}, {"1.5", "2.5", "123456.125"}, {`"2024-01-01"`, `"2024-01-02"`, `"2024-01-03 10:00:00"`}} {
		o, options := newOrders(t), following("id")
		if keys[0][0] == '"' {
			options.Input.Types = typed("id", "date")
		}
		o.Must(o.try(options, event("c", 1, `"id":`+keys[0]+`,"v":1`), event("d", 9, `"id":`+keys[1])))
		o.add(event("c", 2, `"id":`+keys[2]+`,"v":2`), event("u", 3, `"id":`+keys[0]+`,"v":3`))
		o.add(event("c", 4, `"id":`+keys[1]+`,"v":4`))
		o.want("v", "2", "3")
	}
}

func TestKeysOfSeveralColumnsAndOtherOrders(t *testing.T) {
	o, options := newOrders(t), following("Shop", "id")
	options.Key, options.PartitionBy = "v", "shop"
	o.Must(o.try(options, event("r", 1, `"shop":"a","id":1,"v":1`), event("r", 1, `"shop":"a","id":2,"v":2`), event("r", 1, `"shop":"b","id":1,"v":3`), event("r", 1, `"shop":"b","id":2,"v":4`)))
	o.add(event("u", 2, `"shop":"a","id":1,"v":5`), event("d", 2, `"shop":"b","id":2`))
	o.want("shop,id,v", "a|1|5", "a|2|2", "b|1|3")
	columntest.EqualRows(t, o.Latest().Definition.Bloom, []string{"v", "id"})
}

func TestKeysThatShiftAtOnePosition(t *testing.T) {
	moved := func(from, to int) string {
		return fmt.Sprintf(`{"op":"u","before":{"id":%d},"after":{"id":%d,"v":%[1]d},"source":{"lsn":5}}`, from, to)
	}
	for _, commits := range [][][]string{
		{{moved(2, 3), moved(1, 2)}},
		{{moved(2, 3)}, {moved(1, 2)}, {moved(2, 3)}},
		{{event("d", 5, `"id":2`)}, {event("c", 5, `"id":2,"v":1`), event("c", 5, `"id":3,"v":2`)}, {event("d", 5, `"id":2`), event("d", 5, `"id":1`)}},
	} {
		o := newOrders(t, event("r", 5, `"id":1,"v":1`), event("r", 5, `"id":2,"v":2`))
		for _, events := range commits {
			o.add(events...)
		}
		o.want("id,v", "2|1", "3|2")
	}
}

func TestATombstoneDeletesWhatCameBeforeIt(t *testing.T) {
	o := newOrders(t, event("c", 1, `"id":1`), event("c", 2, `"id":2`), event("c", 3, `"id":3`))
	o.add("null", tombstone(`"id":1`), tombstone(`"id":2`), event("c", 5, `"id":2`), event("c", 6, `"id":4`), tombstone(`"id":4`), tombstone(`"id":9`))
	o.want("id", "2", "3")
	o.add(event("c", 1, `"id":1`), event("c", 6, `"id":4`), event("c", 7, `"id":9`))
	o.want("id", "2", "3", "9")
}

func TestRepeatedHoursKeepKeysAndValuesApart(t *testing.T) {
	const first, second = `"2026-10-25T00:30:00Z"`, `"2026-10-25T01:30:00Z"`
	o, options := newOrders(t), following("at")
	options.Timezone, options.Input.Types = "Europe/London", typed("at", "timestamp")
	o.Must(o.try(options, event("c", 1, `"at":`+first+`,"v":1,"n":`+second), event("c", 2, `"at":`+second+`,"v":2,"n":`+second)))
	o.add(event("d", 5, `"at":`+first), event("u", 4, `"at":`+second+`,"v":3,"n":`+unchanged))
	o.add(event("u", 3, `"at":`+first+`,"v":4`))
	rows, _ := tabletest.Scan(t, tabletest.Open(t, o.Store), table.Query{Select: []string{"at", "v", "n"}, UTC: true})
	columntest.EqualRows(t, rows, []string{"2026-10-25 01:30:00|3|2026-10-25 01:30:00"})
	o.WantError(o.alter(table.AlterOptions{Timezone: "UTC"}), table.ErrUsage, "keeps its zone")
}

func TestTheSourcesSchemaChanges(t *testing.T) {
	wrapped := func(fields, payload string) string {
		return `{"schema":{"fields":[{"field":"after","fields":[{"type":"int32","field":"id"},` + fields + `]}]},"payload":` + payload + `}`
	}
	const (
		cents    = `{"name":"org.apache.kafka.connect.data.Decimal","parameters":{"scale":"2","connect.decimal.precision":"6"},"field":"price"},`
		variable = `{"name":"io.debezium.data.VariableScaleDecimal","field":"rate"},{"type":"double","field":"f"},{"type":"int64","field":"seen"}`
	)
	o, options := newOrders(t), following("id")
	options.Timezone, options.Input.TimeFormats = "Asia/Tokyo", map[string]string{"seen": "epoch"}
	o.Must(o.try(options, wrapped(cents+variable, event("c", 1, `"id":1,"price":"BNI=","rate":null,"f":1.0E10,"seen":0`))))
	o.add(wrapped(strings.Replace(cents, `"2"`, `"4"`, 1)+variable, event("c", 2, `"id":4000000000,"price":"BNM=","rate":{"scale":1,"value":"Dw=="},"f":"NaN"`)))
	o.add(wrapped(variable+`,{"name":"io.debezium.time.Date","field":"day"}`, event("c", 3, `"id":3,"rate":{"scale":3,"value":"Dw=="},"f":0.30000000000000004,"day":1`)))
	o.want("id,price,rate,day,seen", "1|12.3400|NULL|NULL|1970-01-01 09:00:00", "3|NULL|0.015|1970-01-02|NULL", "4000000000|0.1235|1.500|NULL|NULL")
}

func TestEventsOfSeveralTablesAreNotMixed(t *testing.T) {
	mixed := []string{event("c", 1, `"id":1`), eventOf("users", "c", 2, `"name":"x"`), eventOf("orders_2", "c", 3, `"id":2`)}
	o := newOrders(t)
	o.WantError(o.try(following("id"), mixed...), table.ErrData, "public.orders, public.orders_2, public.users")
	o.Must(o.try(following("id"), mixed[0]))
	o.WantError(o.try(following("id"), mixed[2]), table.ErrData, "follows public.orders")
	o.Must(o.try(table.RewriteOptions{Mode: table.Append, CDCTables: []string{"orders*"}}, mixed...))
	o.add(`{"op":"t","source":{"table":"users","lsn":9}}`)
	o.want("id", "1", "2")
}

func TestALoadedTableStartsToFollowChanges(t *testing.T) {
	o := newOrders(t)
	o.Must(o.try(table.RewriteOptions{}, "id,v,n", "1,1,a", "1,2,a", "2,2,b", "3,3,c", "4,4,d"))
	o.Must(o.try(following("id"), event("u", 5, `"id":1,"v":5,"n":`+unchanged), event("d", 6, `"id":2`), tombstone(`"id":4`)))
	o.add(event("u", 7, `"id":1,"v":7,"n":`+unchanged))
	o.want("id,v,n", "1|7|a", "3|3|c")
	o.add(event("u", 6, `"id":1,"v":6,"n":"z"`), `{"op":"t","source":{"lsn":2}}`)
	o.want("id,v,n", "1|7|z")
}

func TestUpkeepKeepsWhatWasDeleted(t *testing.T) {
	late := event("c", 2, `"id":2,"v":2,"n":"b"`)
	o := newOrders(t, event("c", 1, `"id":1,"v":1,"n":"a"`))
	o.add(event("d", 5, `"id":2`))
	o.Must(o.alter(table.AlterOptions{Key: "v", PartitionBy: "n", Types: typed("id", "string"), WriteMode: "merge"}))
	o.Compact()
	undone := orders{o.Clone()}
	o.Vacuum()
	o.add(late)
	o.want("id", "1")
	o.WantSound()

	_, err := table.Rollback(t.Context(), undone.Store, 1, table.RollbackOptions{})
	o.Must(err)
	undone.add(late)
	undone.want("id", "1", "2")

	anew, overwrite := orders{o.Clone()}, following("id")
	overwrite.Mode, overwrite.Force = table.Overwrite, true
	o.Must(anew.try(overwrite, event("c", 1, `"id":7,"v":7,"n":"a"`)))
	anew.add(late)
	anew.want("id", "2", "7")

	o.Delete("v = 1")
	o.add(event("u", 9, `"id":1,"v":9,"n":"a"`))
	o.want("id,v", "1|9")
}

func TestACopyGoesOnFollowingChanges(t *testing.T) {
	o, dir := newOrders(t, event("c", 1, `"id":1,"v":1`), event("d", 3, `"id":2`)).onDisk()
	copied, _ := newOrders(t).onDisk()
	rewrite := func(options table.RewriteOptions) error {
		_, err := table.Rewrite(t.Context(), copied.Store, []string{dir}, options)
		return err
	}
	o.Must(rewrite(table.RewriteOptions{PartitionBy: "v"}))
	copied.add(event("c", 2, `"id":2,"v":2`), event("u", 4, `"id":1,"v":4`))
	copied.want("id,v", "1|4")
	o.WantError(rewrite(table.RewriteOptions{Mode: table.Append}), table.ErrUsage, "takes only events")

	o.add(event("d", 8, `"id":2`))
	o.Must(rewrite(table.RewriteOptions{Mode: table.Overwrite, Force: true}))
	copied.add(event("c", 7, `"id":2,"v":7`))
	copied.want("id,v", "1|1")
}

func TestIngestAddsFoldersAndArrivalTimes(t *testing.T) {
	o, options := newOrders(t), table.IngestOptions{RewriteOptions: following("id")}
	options.Input.ArrivalTime, options.Input.OnDrift, options.Input.MaxBad = "arrived", "fail", 1
	ingest := func(files ...string) {
		for i := 0; i < len(files); i += 2 {
			o.Must(os.MkdirAll(filepath.Dir(filepath.Join(o.Dir, files[i])), 0o750))
			o.Write(files[i], files[i+1]+"\n")
		}
		_, err := table.Ingest(t.Context(), o.Store, []string{o.Dir}, options)
		o.Must(err)
		options = table.IngestOptions{}
	}
	ingest("partition=0/a.json", event("d", 5, `"id":1`), "partition=0/b.json", event("c", 1, `"id":1,"v":1`)+"\n"+event("c", 2, `"id":2,"v":2`))
	ingest("partition=1/c.json", event("d", 6, `"id":2`)+"\n"+event("c", 7, `"id":3,"v":3`)+"\n"+`{"op":"c","after":{"id":4,"v":4}}`)
	ingest("partition=1/d.json", `{"ts_ms":1}`, "partition=1/e.json", event("d", 8, `"id":9`))
	o.want("id,v,partition", "3|3|1")
	if n := o.Latest().Quarantined(); n != 1 {
		t.Errorf("%d events are in quarantine", n)
	}
	o.WantSound()
}

func TestADeclaredSchemaNeedsOnlyTheSourcesColumns(t *testing.T) {
	o, options := newOrders(t), following("id")
	options.Input.Schema, _ = column.ParseSchema("struct<day:date,id:int>")
	o.Must(o.try(options, event("d", 1, `"id":1`), event("c", 2, `"id":2,"day":1`)))
	o.add(event("c", 3, `"id":3,"day":2`))
	o.want("*", "1970-01-02|2|b2.b2.1|NULL", "1970-01-03|3|b3.b3.1|NULL")
}

func TestWhatCannotWorkIsRefused(t *testing.T) {
	one := event("c", 1, `"id":1,"v":1`)
	fresh, o := newOrders(t), newOrders(t, one)
	o.WantError(fresh.try(following(), one), table.ErrUsage, "needs --record-key")
	o.WantError(fresh.try(table.RewriteOptions{CDC: "maxwell"}, one), table.ErrUsage, "the one format")
	o.WantError(fresh.try(table.RewriteOptions{CDCTables: []string{"a"}}, one), table.ErrUsage, "go with --cdc")
	o.WantError(fresh.try(table.RewriteOptions{CDC: "debezium", RecordKey: []string{"id"}, Precombine: "v"}, one), table.ErrUsage, "no --precombine")
	o.WantError(o.try(following("v"), one), table.ErrUsage, "--record-key differs")
	o.WantError(o.try(table.RewriteOptions{Mode: table.OverwritePartitions}, one), table.ErrUsage, "--overwrite-partitions")
	o.WantError(o.try(table.RewriteOptions{Mode: table.Append}, `{"id":1,"v":2}`), table.ErrData, "not a change event")
	o.WantError(o.try(table.RewriteOptions{Mode: table.Append}, "id,v", "1,2"), table.ErrData, "line 1")
	o.WantError(o.try(table.RewriteOptions{Mode: table.Append, Input: table.InputOptions{Flatten: true}}, one), table.ErrUsage, "--flatten")
	onSpark := load.Delegating(func(context.Context, *load.Load, []source.Piece) (*pipeline.Output, []load.Intake, error) {
		return nil, nil, errors.New("the events went to the cluster")
	}, nil)
	o.WantError(o.try(table.RewriteOptions{Mode: table.Append, Engine: table.Engine(onSpark)}, one), table.ErrUsage, "without Spark")
	_, err := table.Write(t.Context(), o.Store, table.Batches(columntest.Batch(t, "struct<id:bigint>", "1")), table.RewriteOptions{Mode: table.Append})
	o.WantError(err, table.ErrUsage, "no batches")
	_, err = table.Ingest(t.Context(), o.Store, []string{o.Dir}, table.IngestOptions{ReplaceChanged: true})
	o.WantError(err, table.ErrUsage, "--replace-changed")
	for _, alteration := range []table.AlterOptions{
		{RecordKey: []string{"v"}}, {Precombine: "v"}, {Drop: []string{"_inherited"}}, {Drop: []string{"_position"}},
		{Rename: map[string]string{"_position": "p"}}, {Types: typed("id", "tinyint")},
	} {
		o.WantError(o.alter(alteration), table.ErrUsage, "--record-key none")
	}
	o.Must(o.alter(table.AlterOptions{RecordKey: []string{}, Drop: []string{"_position", "_inherited"}}))
	o.add("id,v", "1,2")
	o.want("*", "1|1", "1|2")
}
