package cdctest

import (
	"encoding/binary"
	"encoding/json"
	"fmt"
	"strconv"
)

const rowSchema = `"type":"struct","optional":true,"name":"shop.public.orders.Value","fields":[` +
	`{"type":"int64","optional":false,"field":"id"},{"type":"string","optional":false,"field":"region"},` +
	`{"type":"bytes","name":"org.apache.kafka.connect.data.Decimal","version":1,"parameters":{"scale":"2","connect.decimal.precision":"12"},"field":"amount"},` +
	`{"type":"int32","name":"io.debezium.time.Date","version":1,"field":"day"},` +
	`{"type":"int64","name":"io.debezium.time.MicroTimestamp","version":1,"field":"at"},` +
	`{"type":"string","optional":true,"field":"notes"},{"type":"bytes","optional":true,"field":"photo"}]`

const envelopeSchema = `{"type":"struct","name":"shop.public.orders.Envelope","fields":[` +
	`{` + rowSchema + `,"field":"before"},{` + rowSchema + `,"field":"after"},{"type":"string","field":"op"}]}`

// members returns the row as Kafka Connect's JSON converter writes it.
func (r Row) members() map[string]any {
	amount := binary.BigEndian.AppendUint64(nil, uint64(r.Cents))
	for len(amount) > 1 && int8(amount[0]) == int8(amount[1])>>7 {
		amount = amount[1:]
	}
	return map[string]any{
		"id": r.ID, "region": r.Region, "amount": amount, "day": r.Day.Unix() / 86400, "at": r.At.UnixMicro(), "notes": r.Notes, "photo": r.Photo,
	}
}

func (h *History) event(op string, before, after map[string]any) []byte {
	// The clocks are random, as they must not matter.
	source := h.position(op == "r")
	source["connector"], source["db"], source["schema"], source["table"], source["ts_ms"] = h.Connector, "shop", "public", "orders", h.rng.Int64N(2e12)
	event := map[string]any{"before": before, "after": after, "source": source, "op": op, "ts_ms": h.rng.Int64N(2e12)}
	if h.Envelope {
		event = map[string]any{"schema": json.RawMessage(envelopeSchema), "payload": event}
	}
	return mustJSON(event)
}

// position spells the step with numbers that gain digits on the way.
func (h *History) position(isSnapshot bool) map[string]any {
	switch n := h.step; h.Connector {
	case "mysql":
		return map[string]any{"file": fmt.Sprintf("mysql-bin.%06d", 999998+n/60), "pos": 4 + n%60/3*70, "row": n % 3}
	case "sqlserver":
		if isSnapshot {
			return map[string]any{"commit_lsn": "00000027:000000f0:0003", "change_lsn": nil, "event_serial_no": nil}
		}
		return map[string]any{
			"commit_lsn": fmt.Sprintf("00000027:%08x:0003", 0xf0+n/6), "change_lsn": fmt.Sprintf("00000027:%08x:%04x", 0xe0+n/6, n%6/2*9), "event_serial_no": 1 + n%2,
		}
	case "oracle":
		if isSnapshot {
			return map[string]any{"scn": "9990", "commit_scn": nil, "rs_id": nil, "ssn": 0}
		}
		return map[string]any{
			"scn": strconv.FormatInt(9980+n/4, 10), "commit_scn": strconv.FormatInt(9991+n/8*2, 10), "rs_id": fmt.Sprintf("0x000007.%08x.0010", n/2), "ssn": n % 2,
		}
	default:
		lsn, lastCommit := 99000+8*n, "null"
		if n >= 5 {
			lastCommit = fmt.Sprintf(`"%d"`, 99000+8*(n/5*5)-4)
		}
		return map[string]any{"lsn": lsn, "sequence": fmt.Sprintf(`[%s,"%d"]`, lastCommit, lsn)}
	}
}
