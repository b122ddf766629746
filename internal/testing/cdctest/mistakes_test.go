package cdctest

import (
	"fmt"
	"strings"
	"testing"

	"github.com/orcsmith/orcsmith/table"
)

var appending = table.RewriteOptions{Mode: table.Append}

// warning returns options that fail the test unless a warning has the words.
func (o orders) warning(options table.RewriteOptions, words string) table.RewriteOptions {
	var all strings.Builder
	options.Warn = func(message string) { fmt.Fprintln(&all, message) }
	o.Cleanup(func() {
		if !strings.Contains(all.String(), words) {
			o.Errorf("no warning has %q in:\n%s", words, &all)
		}
	})
	return options
}

func ofTables(names ...string) table.RewriteOptions {
	options := following("id")
	options.CDCTables = names
	return options
}

func TestTextIsNotTakenForANumber(t *testing.T) {
	o := newOrders(t, event("c", 1, `"id":7,"zip":1000,"price":1.25`))
	const described = `{"schema":{"fields":[{"field":"after","fields":[{"type":"string","field":"id"}]}]},"payload":%s}`
	for _, bad := range []string{event("c", 2, `"id":"007"`), event("c", 2, `"id":8,"zip":"01234"`), event("d", 2, `"id":"+7"`), fmt.Sprintf(described, event("c", 2, `"id":"007"`))} {
		o.WantError(o.try(appending, bad), table.ErrData, "keeps as it is")
	}
	o.add(event("c", 3, `"id":"8","zip":1.0E10,"price":"0E-8"`), event("c", 3, `"id":9,"zip":12E2,"price":"12.50"`))
	o.want("id,zip,price", "7|1000|1.25", "8|10000000000|0.00", "9|1200|12.50")
}

func TestATextKeyStaysText(t *testing.T) {
	o := newOrders(t, `{"op":"t","source":{"lsn":1}}`, event("c", 2, `"id":"2026-01-01","day":"2026-01-01"`))
	o.add(event("c", 3, `"id":"abc"`))
	o.want("id", "2026-01-01", "abc")
	o.WantError(o.try(appending, event("c", 4, `"id":"x","day":"abc"`)), table.ErrData, "date")
}

func TestTheSourcesScaleOutlastsTheColumns(t *testing.T) {
	o, options := newOrders(t), following("id")
	options.Input.Types = typed("Amt", "decimal(10,2)")
	o.Must(o.try(options, event("c", 1, `"id":1,"amt":"BNI="`)))
	o, dir := o.onDisk()
	copied := newOrders(t)
	_, err := table.Rewrite(t.Context(), copied.Store, []string{dir}, table.RewriteOptions{Input: table.InputOptions{Types: typed("amt", "decimal(18,3)")}})
	o.Must(err)
	copied.add(event("c", 2, `"id":2,"amt":"BNI="`))
	copied.want("amt", "12.340", "12.340")

	o.Must(o.alter(table.AlterOptions{Types: typed("amt", "decimal(18,4)"), Rename: map[string]string{"amt": "total"}}))
	o.add(event("c", 2, `"id":2,"total":"BNI="`))
	options.Input.Types = typed("total", "decimal(10,3)")
	o.Must(o.try(o.warning(options, "taken to be 3, and was 2"), event("c", 3, `"id":3,"total":"BNI="`)))
	o.add(event("c", 4, `"id":4,"total":"BNI="`))
	o.want("id,total", "1|12.3400", "2|12.3400", "3|1.2340", "4|1.2340")
}

func TestEventsGoByTheirOwnFlagsAndNotADumps(t *testing.T) {
	o, options := newOrders(t), following("id")
	dump := table.InputOptions{Delimiter: ";", Nulls: []string{"none"}, SkipHead: 1, DecimalMark: ",", OnDrift: "fail", TimeFormats: map[string]string{"at": "epoch"}}
	dump.Types = typed("amt", "decimal(12,2)")
	o.Must(o.try(table.RewriteOptions{Input: dump}, "title", "id;amt;at;n", "1;1,50;0;a"))
	change := func(id int) string {
		return event("c", id, fmt.Sprintf(`"id":%d,"amt":"BNI=","at":1000000,"n":"none"`, id))
	}
	o.WantError(o.try(options, change(2)), table.ErrData, "does not carry its scale")
	options.Input.Types = typed("amt", "decimal(10,2)")
	o.WantError(o.try(options, change(2)), table.ErrData, "no schema gives the unit")
	options.Input.TimeFormats = map[string]string{"at": "epoch_us"}
	o.Must(o.try(o.warning(options, "now remembers"), change(2)))
	o.add(change(3))
	o.want("id,amt,at,n", "1|1.50|1970-01-01 00:00:00|a", "2|12.34|1970-01-01 00:00:01|none", "3|12.34|1970-01-01 00:00:01|none")
}

func TestAlterDeclaresATypeLate(t *testing.T) {
	o, options := newOrders(t), following("id")
	options.Timezone, options.PartitionBy = "Asia/Tokyo", "day"
	const members = `,"amt":"BNI=","day":20000,"at":1000000,"raw":"AP8="`
	o.Must(o.try(options, event("c", 1, `"id":1`+members), event("c", 1, `"id":2,"day":0,"hex":"00ff"`)))
	options.Input.TimeFormats = map[string]string{"at": "epoch_us"}
	o.WantError(o.try(options, event("c", 1, `"id":1`)), table.ErrUsage, "--type at=timestamp --time-format at=epoch_us")
	o.WantError(o.alter(table.AlterOptions{Types: typed("hex", "binary")}), table.ErrData, "may be hexadecimal")
	o.Must(o.alter(table.AlterOptions{Types: typed("raw", "binary")}))
	o.WantError(o.alter(table.AlterOptions{Types: typed("at", "timestamp")}), table.ErrData, "--time-format")
	o.Must(o.alter(table.AlterOptions{Types: typed("at", "timestamp"), Input: table.InputOptions{TimeFormats: map[string]string{"at": "epoch_us"}}}))
	o.Must(o.alter(table.AlterOptions{Types: typed("day", "date")}))
	o.Must(o.alter(table.AlterOptions{Types: typed("amt", "decimal(10,2)")}))
	o.add(event("c", 2, `"id":3`+members))
	o.want("id,amt,day,at", "1|12.34|2024-10-04|1970-01-01 00:00:01", "2|NULL|1970-01-01|NULL", "3|12.34|2024-10-04|1970-01-01 00:00:01")
	o.want("raw", "00ff", "00ff", "NULL")
	o.WantSound()
}

func TestOneTablesTruncateSparesThoseJoinedWithIt(t *testing.T) {
	o, truncate := newOrders(t), eventOf("orders_1", "t", 9, "")
	o.Must(o.try(ofTables("orders_*"), eventOf("orders_1", "c", 1, `"id":1`), eventOf("orders_2", "c", 2, `"id":2`)))
	for _, options := range []table.RewriteOptions{appending, ofTables("orders_1", "orders_2"), ofTables("orders_1")} {
		o.WantError(o.try(options, truncate), table.ErrData, "was truncated")
	}
	o = newOrders(t)
	o.Must(o.try(ofTables("orders_1"), eventOf("orders_1", "c", 1, `"id":1`)))
	o.add(truncate)
	o.want("id")
}

func TestANameMustFitOneTable(t *testing.T) {
	o, public := newOrders(t), event("c", 1, `"id":1`)
	archived := strings.Replace(event("c", 2, `"id":2`), "public", "archive", 1)
	o.WantError(o.try(ofTables("orders"), public, archived), table.ErrData, "archive.orders, public.orders")
	o.Must(o.try(ofTables("orders"), public))
	o.WantError(o.try(appending, archived), table.ErrData, "fits several tables")
	o.WantError(o.try(ofTables("odrers"), public), table.ErrUsage, "check the name")
	o.Must(o.try(o.warning(ofTables("public.orders", "odrers"), "--cdc-table odrers"), public, archived))
	o.want("id", "1")
	o.Must(o.try(ofTables("public.orders", "archive.orders"), archived))
	o.want("id", "1", "2")
}

func TestAnotherLogStopsTheLoad(t *testing.T) {
	in := func(file string) string {
		return `{"op":"r","after":{"id":1,"log":"` + file + `"},"source":{"file":"` + file + `","pos":4}}`
	}
	o, options := newOrders(t), following("id")
	options.PartitionBy = "log"
	o.WantError(o.try(options, in("a.000009"), in("b.000001")), table.ErrData, "several logs")
	o.Must(o.try(options, in("a.000009"), in("a.000010")))
	for _, other := range []string{in("b.000001"), event("u", 5, `"id":1`)} {
		o.WantError(o.try(appending, other), table.ErrData, "--overwrite --cdc debezium --record-key id --force")
	}
	anew := following("id")
	anew.Mode, anew.Force = table.Overwrite, true
	o.Must(o.try(anew, in("b.000001")))
	o.add(in("b.000002"))
	o.want("log", "b.000002")
}

func TestFirstArrivalsOrderACreateAndADeleteAtOnePosition(t *testing.T) {
	events := map[rune]string{'c': event("c", 5, `"id":1`), 'd': event("d", 5, `"id":1`)}
	for _, commits := range []string{"cd", "c d", "cdc", "cd c", "c d c cd", "dc", "d c", "dcd", "dc d", "d c d dc"} {
		o, rows := newOrders(t, event("c", 1, `"id":2`)), []string{"2"}
		for commit := range strings.FieldsSeq(commits) {
			var lines []string
			for _, op := range commit {
				lines = append(lines, events[op])
			}
			o.add(lines...)
		}
		if commits[0] == 'd' {
			rows = []string{"1", "2"}
		}
		o.want("id", rows...)
	}
}

func TestBeforeGivesAnUnchangedValue(t *testing.T) {
	update := func(id int, before string) string {
		return fmt.Sprintf(`{"op":"u","before":{"id":%d,"n":%s},"after":{"id":%[1]d,"n":%[3]s},"source":{"lsn":5}}`, id, before, unchanged)
	}
	o := newOrders(t, event("c", 1, `"id":2,"n":"b"`), event("c", 1, `"id":3,"n":"c"`), event("c", 1, `"id":4,"n":"d"`))
	o.add(update(1, `"a"`), event("c", 6, `"id":5,"n":`+unchanged), update(2, `""`), update(3, "null"), update(4, unchanged))
	o.want("id,n", "1|a", "2|b", "3|c", "4|d", "5|NULL")
}

func TestLoadsSayWhenChangesAreNotFollowed(t *testing.T) {
	o, first := newOrders(t, event("c", 1, `"id":1,"v":1`)).onDisk()
	_, second := newOrders(t, event("c", 1, `"id":2,"v":2`)).onDisk()
	rewrite := func(options table.RewriteOptions, sources ...string) error {
		_, err := table.Rewrite(t.Context(), newOrders(t).Store, sources, options)
		return err
	}
	o.Must(rewrite(o.warning(table.RewriteOptions{}, "takes no change events"), first, second))
	o.Must(rewrite(o.warning(table.RewriteOptions{RecordKey: []string{"v"}, Precombine: "id"}, "takes no change events"), first))
	o.WantError(rewrite(table.RewriteOptions{RecordKey: []string{"v"}}, first), table.ErrUsage, "go together")
	o.Must(newOrders(t).try(o.warning(appending, "--cdc debezium"), event("c", 1, `"id":1`)))

	o, options := newOrders(t), following("id")
	options.Input.MaxBad = 1
	o.Write("a.json", `{"op":"c","after":{"id":1}}`+"\n")
	_, err := table.Ingest(t.Context(), o.Store, []string{o.Dir}, table.IngestOptions{RewriteOptions: o.warning(options, "no log position")})
	o.Must(err)

	o, options = newOrders(t), table.RewriteOptions{Input: table.InputOptions{MaxBad: 1, Types: typed("n", "int")}}
	o.Write("a.json", `{"n":"x"}`+"\n")
	_, err = table.Ingest(t.Context(), o.Store, []string{o.Dir}, table.IngestOptions{RewriteOptions: o.warning(options, `"x" is not`)})
	o.Must(err)
}
