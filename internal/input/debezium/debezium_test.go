package debezium

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/input/reshape"
	"github.com/orcsmith/orcsmith/internal/layout"
)

const source = `"source":{"lsn":5}`

func newInput(c Column) *Input {
	return &Input{Key: []string{"id"}, Column: func(name string) Column { return map[string]Column{"v": c}[name] }}
}

func decode(t *testing.T, in *Input, record string) (rows []map[string]json.RawMessage, out *reshape.Objects, err error) {
	t.Helper()
	out = new(reshape.Objects)
	if err := in.NewDecoder().Decode([]byte(record), out); err != nil {
		return nil, nil, err
	}
	for start, end := range out.All() {
		var row map[string]json.RawMessage
		if err := json.Unmarshal(out.Text[start:end], &row); err != nil {
			t.Fatalf("%s gave %s: %v", record, out.Text[start:end], err)
		}
		rows = append(rows, row)
	}
	return rows, out, nil
}

func creating(value string) string {
	return `{"op":"c","after":{"id":1,"v":` + value + `},` + source + `}`
}

func wantValue(t *testing.T, in *Input, record, want string) *reshape.Objects {
	t.Helper()
	rows, out, err := decode(t, in, record)
	if words, fails := strings.CutPrefix(want, "error: "); fails != (err != nil) || fails && !strings.Contains(err.Error(), words) {
		t.Errorf("%s gave %s and the error %v, want %s", record, rows, err, want)
	} else if !fails && string(rows[0]["v"]) != want {
		t.Errorf("%s gave %s, want %s", record, rows[0]["v"], want)
	}
	return out
}

func TestASchemaGivesLogicalTypes(t *testing.T) {
	const times, connect = `"name":"io.debezium.time.`, `"name":"org.apache.kafka.connect.data.`
	const money = `"type":"bytes",` + connect + `Decimal","parameters":{"scale":"2","connect.decimal.precision":"9"}`
	const variable = `"type":"struct","name":"io.debezium.data.VariableScaleDecimal"`
	for _, c := range [][4]string{
		{money, `"BNI="`, `12.34`, "decimal(9,2)"},
		{money, `"/w=="`, `-0.01`, "decimal(9,2)"},
		{money, `"AIA="`, `1.28`, "decimal(9,2)"},
		{money, `"1234"`, `-26588.24`, "decimal(9,2)"},
		{money, `12.5`, `12.5`, "decimal(9,2)"},
		{money, `null`, `null`, "decimal(9,2)"},
		{money, `"12.5"`, `error: is not base64`},
		{connect + `Decimal","parameters":{"scale":"-2","connect.decimal.precision":"3"}`, `"DA=="`, `1200`, "decimal(5,0)"},
		{connect + `Decimal","parameters":{"scale":"0"}`, `"AQAAAAAAAAAA"`, `18446744073709551616`, "decimal(38,0)"},
		{connect + `Decimal"`, `"DA=="`, `error: no scale`},
		{variable, `{"scale":3,"value":"Bdw="}`, `1.5`, "decimal(10,0)"},
		{variable, `{"scale":1,"value":"ZA=="}`, `10`, "decimal(10,0)"},
		{times + `Date"`, `-1`, `"1969-12-31"`, "date"},
		{connect + `Date"`, `19723`, `"2024-01-01"`, "date"},
		{times + `Date"`, `-2147483648`, `"-infinity"`, "date"},
		{times + `Date"`, `1.5`, `error: not the whole number`},
		{times + `Timestamp"`, `-1`, `"1969-12-31 23:59:59.999"`, "timestamp"},
		{connect + `Timestamp"`, `1529507596945`, `"2018-06-20 15:13:16.945"`, "timestamp"},
		{times + `MicroTimestamp"`, `1529507596945104`, `"2018-06-20 15:13:16.945104"`, "timestamp"},
		{times + `MicroTimestamp"`, `9223372036825200000`, `"infinity"`, "timestamp"},
		{times + `NanoTimestamp"`, `1`, `"1970-01-01 00:00:00.000000001"`, "timestamp"},
		{times + `ZonedTimestamp"`, `"2018-06-20T13:13:16Z"`, `"2018-06-20T13:13:16Z"`, "timestamp"},
		{times + `IsoTimestamp"`, `"2018-06-20T13:13:16Z"`, `"2018-06-20T13:13:16"`, "timestamp"},
		{times + `IsoDate"`, `"2018-06-20Z"`, `"2018-06-20"`, "date"},
		{times + `Time"`, `36000000`, `"10:00:00"`, "string"},
		{connect + `Time"`, `500`, `"00:00:00.5"`, "string"},
		{times + `MicroTime"`, `-3020399000001`, `"-838:59:59.000001"`, "string"},
		{times + `NanoTime"`, `86399999999999`, `"23:59:59.999999999"`, "string"},
		{`"type":"bytes"`, `"AP8="`, `"00ff"`, "binary"},
		{`"type":"int16"`, `7`, `7`, "smallint"},
		{`"type":"string"`, `"a\"\\\n\u00e9"`, `"a\"\\\né"`, "string"},
		{`"type":"array","items":{` + times + `Date"}`, `[0, null]`, `["1970-01-01",null]`, "string"},
	} {
		record := fmt.Sprintf(`{"schema":{"fields":[{"field":"after","fields":[{%s,"field":"v"}]}]},"payload":%s}`, c[0], creating(c[1]))
		if out := wantValue(t, newInput(Column{}), record, c[2]); out != nil && out.Type("v").String() != c[3] {
			t.Errorf("%s is %s, want %s", c[0], out.Type("v"), c[3])
		}
	}
}

func TestDeclaredTypesDecodeEventsWithoutASchema(t *testing.T) {
	for _, c := range []struct {
		kind, style string
		perSecond   int64
		value, want string
	}{
		{"decimal(9,2)", "", 0, `"BNI="`, `12.34`},
		{"decimal(9,2)", "", 0, `"12.34"`, `"12.34"`},
		{"decimal(9,2)", "", 0, `"1234"`, `error: --cdc-decimals`},
		{"decimal(9,2)", layout.DecimalsText, 0, `"1234"`, `"1234"`},
		{"decimal(9,2)", layout.DecimalsBase64, 0, `"1234"`, `-26588.24`},
		{"decimal(9,2)", "", 0, `{"scale":1,"value":"Dw=="}`, `1.5`},
		{"string", "", 0, `{"scale":1,"value":"Dw==","unit":"kg"}`, `{"scale":1,"value":"Dw==","unit":"kg"}`},
		{"decimal(9,2)", "", 0, `"Infinity"`, `"Infinity"`},
		{"date", "", 0, `19723`, `"2024-01-01"`},
		{"timestamp", "", 1e6, `0`, `"1970-01-01 00:00:00"`},
		{"timestamp", "", 0, `20240101`, `error: --time-format`},
		{"timestamp", "", 0, `"2024-01-01T00:00:00Z"`, `"2024-01-01T00:00:00Z"`},
		{"timestamp", "", 1e3, `1700000000000000`, `error: 1700000000000000 milliseconds from 1970 is outside the years 1 to 9999: if it counts a finer unit, give --time-format COL=epoch_us`},
		{"date", "", 0, `1700000000000`, `error: 1700000000000 days`},
		{"binary", "", 0, `"AP8="`, `"00ff"`},
	} {
		kind, _ := column.ParseType(c.kind)
		in := newInput(Column{Type: kind, PerSecond: c.perSecond, Scale: kind.Scale, HasScale: kind.Kind == column.Decimal})
		in.CDC.Decimals = c.style
		wantValue(t, in, creating(c.value), c.want)
	}
}

func TestEveryPlaceholderBecomesNull(t *testing.T) {
	const inBase64 = `"X19kZWJleml1bV91bmF2YWlsYWJsZV92YWx1ZQ=="`
	const text = `"__debezium_unavailable_value"`
	for _, v := range []string{
		text, inBase64, `[` + text + `]`, `[ ` + inBase64 + ` ]`, `{` + text + `: ` + text + `}`, fmt.Sprintf("%q", `{`+text+`:`+text+`}`),
		`[95,95,100,101,98,101,122,105,117,109,95,117,110,97,118,97,105,108,97,98,108,101,95,118,97,108,117,101]`,
		`["b68a35a7-17ad-35b3-af2a-ae46edb4545a"]`,
	} {
		rows, _, err := decode(t, newInput(Column{}), creating(v))
		if err != nil || string(rows[0]["v"]) != "null" || string(rows[0][layout.InheritedColumn]) != `"{\"v\":\"\"}"` {
			t.Errorf("%s gave %s, %v", v, rows, err)
		}
	}
	wantValue(t, newInput(Column{}), creating(`[`+text+`,"x"]`), `[`+text+`,"x"]`)
}

func TestPositionsSortAsTheLogDoes(t *testing.T) {
	for _, log := range [][]string{
		{`r "lsn":90`, `u "lsn":90`, `u "lsn":99,"sequence":"[null,\"99\"]"`, `u "lsn":100.0,"ts_ms":0`, `u "lsn":101,"sequence":"[\"1\",\"101\"]"`,
			`r "lsn":null,"sequence":"[\"101\",\"200\"]"`, // an incremental snapshot
			`u "lsn":150,"sequence":"[\"208\",\"150\"]"`,  // a transaction that was open during it
			`u "lsn":160,"sequence":"[\"208\",\"160\"]"`, `u "lsn":1000,"sequence":"[null,\"1000\"]"`},
		{`r "file":"b2.999999","pos":99,"row":0`, `c "file":"b2.999999","pos":99,"row":0`, `u "file":"b2.999999","pos":99,"row":9`,
			`u "file":"b2.999999","pos":99,"row":10`, `u "file":"b2.999999","pos":100,"row":0`, `u "file":"b2.1000000","pos":4,"row":0`},
		{`r "commit_lsn":"00000027:00000758:0005","change_lsn":null`,
			`u "commit_lsn":"00000027:00000758:0005","change_lsn":"00000027:00000758:0003","event_serial_no":9`,
			`c "commit_lsn":"00000027:00000758:0005","change_lsn":"00000027:00000758:0003","event_serial_no":10`,
			`c "commit_lsn":"00000027:00000AC0:0002","change_lsn":"00000027:00000001:0001"`, `c "commit_lsn":"00000027:00000b00:0002"`},
		{`r "scn":"995"`, `u "scn":"990","commit_scn":"1000","rs_id":" 0x000007.0000000f.0010 ","ssn":0`,
			`u "scn":"990","commit_scn":"1000","rs_id":"0x000007.00000010.0010","ssn":0`, `c "scn":"1001","commit_scn":"1002","txSeq":1`},
	} {
		var last string
		for _, event := range log {
			rows, _, err := decode(t, newInput(Column{}), fmt.Sprintf(`{"op":%q,"after":{"id":1},"source":{%s}}`, event[:1], event[2:]))
			if err != nil {
				t.Fatal(event, err)
			}
			position := string(rows[0][layout.PositionColumn])
			if position <= last {
				t.Errorf("%s is at %s, which is not after %s", event, position, last)
			}
			last = position
		}
	}
}

func TestWhatIsNoRow(t *testing.T) {
	for record, want := range map[string]string{
		`null`: "", `{"schema":null,"payload":null}`: "", `{"ts_ms":1}`: "", `{"schema":{},"payload":{"ts_ms":1}}`: "",
		`{"op":"m","message":{"prefix":"p"}}`: "", `{"source":{},"databaseName":"d","ddl":"DROP TABLE t","tableChanges":[]}`: "",
		`{"status":"BEGIN","id":"571:5","event_count":null,"data_collections":null}`: "",

		`{"id":1,"ts_ms":1}`: "not a change event", `{}`: "not a change event", `[1]`: "jq -c '.[]'", `{`: "jq -c '.'",
		`{"op":"x",` + source + `}`:                                `"op" is`,
		`{"op":"c","after":{"id":1},"source":{"ts_ms":5}}`:         "no log position",
		`{"op":"c","after":{"id":1},"source":{"lsn":"n\"a"}}`:      "no log position",
		`{"op":"r","after":{"id":1},"source":{"file":"","pos":0}}`: "no log position",
		`{"op":"c","after":{"id":1},"source":{"lsn":1.4e9}}`:       "no log position",
		`{"op":"c","after":"{}",` + source + `}`:                   "not an object",
		`{"op":"c","after":{"id":null},` + source + `}`:            `no value for "id"`,
		`{"op":"d","before":null,` + source + `}`:                  `"before" has no value`,
		`{"schema":7,"payload":` + creating("1") + `}`:             "not Kafka Connect's",
	} {
		rows, _, err := decode(t, newInput(Column{}), record)
		if len(rows) > 0 || (want == "") != (err == nil) || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%s gave %s and %v, want %q", record, rows, err, want)
		}
	}
}

func TestDamagedEventsGiveRowsOrReasons(t *testing.T) {
	const record = `{"schema":{"fields":[{"field":"after","fields":[{"type":"array","items":{"type":"bytes"},"field":"v"},` +
		`{"name":"org.apache.kafka.connect.data.Decimal","parameters":{"scale":"2"},"field":"d"}]}]},"payload":{"op":"u","before":{"id":2},` +
		`"after":{"id":1,"v":["AP8="],"d":"BNI=","n":"__debezium_unavailable_value"},"source":{"table":"t","lsn":15,"sequence":"[\"1\",\"15\"]"}}}`
	rng, sound := rand.New(rand.NewPCG(1, 1)), 0
	for range 5000 {
		damaged := []byte(record)
		damaged[rng.IntN(len(damaged))] = `"{}[]:,-19ae `[rng.IntN(13)]
		if _, _, err := decode(t, newInput(Column{}), string(damaged)); err == nil {
			sound++
		}
	}
	if sound == 0 || sound == 5000 {
		t.Errorf("%d damaged events were taken", sound)
	}
}
