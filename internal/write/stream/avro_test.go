package stream_test

import (
	"encoding/binary"
	"errors"
	"math"
	"math/big"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/hamba/avro/v2"
	"github.com/twmb/franz-go/pkg/sr"
	"github.com/twmb/franz-go/pkg/sr/srfake"

	"github.com/orcsmith/orcsmith/internal/base/fault"
	"github.com/orcsmith/orcsmith/internal/testing/tabletest"
)

const (
	cellSchema = `{"type":"record","name":"Cell","fields":[{"name":"area","type":"int"}]}`
	callFields = `{"name":"id","type":"long"},{"name":"caller","type":["null","string"]},
		{"name":"at","type":{"type":"long","logicalType":"timestamp-micros"}},{"name":"day","type":{"type":"int","logicalType":"date"}},
		{"name":"cost","type":{"type":"bytes","logicalType":"decimal","precision":9,"scale":3}},{"name":"loss","type":"double"},
		{"name":"kind","type":{"type":"enum","name":"Kind","symbols":["voice","sms"]}},{"name":"raw","type":"bytes"},
		{"name":"cell","type":"Cell"},{"name":"legs","type":{"type":"array","items":"int"}},{"name":"tags","type":{"type":"map","values":"boolean"}}`
)

// avroWriter registers a schema, and returns what encodes a value as a producer would.
func avroWriter(t *testing.T, registry *srfake.Registry, subject, text string, references ...sr.SchemaReference) func(map[string]any) string {
	id, _, err := registry.RegisterSchema(subject, sr.Schema{Schema: text, References: references})
	tabletest.Check(t, err)
	names := new(avro.SchemaCache)
	_, err = avro.ParseWithCache(cellSchema, "", names)
	tabletest.Check(t, err)
	schema, err := avro.ParseWithCache(text, "", names)
	tabletest.Check(t, err)
	return func(value map[string]any) string {
		body, err := avro.Marshal(schema, value)
		tabletest.Check(t, err)
		return string(binary.BigEndian.AppendUint32([]byte{0}, uint32(id))) + string(body)
	}
}

func TestAvroKeepsItsTypesAcrossVersionsAndOutages(t *testing.T) {
	t.Parallel()
	f, registry := newFeed(t, 1), srfake.New()
	defer registry.Close()
	avroWriter(t, registry, "cell", cellSchema)
	cell := sr.SchemaReference{Name: "Cell", Subject: "cell", Version: 1}
	first := avroWriter(t, registry, "a", `{"type":"record","name":"Call","fields":[`+callFields+`]}`, cell)
	second := avroWriter(t, registry, "b", `{"type":"record","name":"Call","fields":[`+callFields+`,{"name":"roaming","type":"boolean"}]}`, cell)
	at := time.Date(2026, 3, 2, 10, 0, 0, 123456000, time.UTC)
	call := map[string]any{
		"id": int64(1), "caller": "2026-03-02", "at": at, "day": at, "cost": big.NewRat(-1234, 1000), "loss": math.Inf(1), "kind": "sms",
		"raw": []byte{0xff, 0}, "cell": map[string]any{"area": 7}, "legs": []int{1, 2}, "tags": map[string]bool{"a\"\n": true}, "roaming": true,
	}
	whole := first(call)
	call["id"], call["caller"] = int64(2), nil
	f.send(0, whole, second(call), whole+"x", "\x00\x00\x00\x09\x09", event(3))
	for cut := range len(whole) {
		f.send(0, whole[:cut])
	}

	var status, outages atomic.Int64
	registry.Intercept(func(w http.ResponseWriter, _ *http.Request) bool {
		failing := outages.Add(-1) >= 0
		if failing {
			w.WriteHeader(int(status.Load()))
		}
		return failing
	})
	options := toEnd()
	options.SchemaRegistry, options.Timezone = strings.Replace(registry.URL(), "//", "//ann:secret@", 1), "Europe/Paris"
	status.Store(http.StatusUnauthorized)
	outages.Store(1)
	if _, err := f.try(options); !errors.Is(err, fault.ErrUsage) || strings.Contains(err.Error(), "secret") {
		t.Fatalf("a refusal gave %v", err)
	}
	status.Store(http.StatusServiceUnavailable)
	outages.Store(2)
	if report := f.run(options); report.RowsWritten != 2 || report.Quarantined != int64(3+len(whole)) {
		t.Fatalf("got %+v: %q", report, badOf(t, f.store, "line", "reason"))
	}
	const types = "struct<id:bigint,caller:string,at:timestamp,day:date,cost:decimal(9,3),loss:double,kind:string,raw:string,cell:string,legs:string,tags:string,roaming:boolean>"
	if got := tabletest.Open(t, f.store).Schema().String(); got != types {
		t.Errorf("the schema is %s", got)
	}
	const values = `|2026-03-02 11:00:00.123456|2026-03-02|-1.234|Infinity|sms|/wA=|{"area":7}|[1,2]|{"a\"\n":true}|`
	if got, want := rowsOf(t, f.store), []string{"1|2026-03-02" + values + "NULL", "2|NULL" + values + "true"}; !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}
