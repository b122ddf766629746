package sortplan_test

import (
	"context"
	"encoding/json"
	"errors"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"

	"github.com/orcsmith/orcsmith/bench/cdrgen"
	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/base/fault"
	"github.com/orcsmith/orcsmith/internal/testing/columntest"
	"github.com/orcsmith/orcsmith/sortplan"
)

func TestGeneratedCDRs(t *testing.T) {
	natural := dataCDRs(t, 60_000)
	shuffled, names := disguise(natural)
	var expert []string
	for _, name := range cdrgen.BestOrder() {
		expert = append(expert, names[name])
	}
	plan := planFor(t, shuffled, sortplan.Options{Key: expert[0]})
	if ratio := sizeInOrder(t, shuffled, plan.Sort, nil) / sizeInOrder(t, shuffled, expert, nil); ratio > 1.002 {
		t.Errorf("order %v is %.3f of the expert's size", reveal(plan.Sort, names), ratio)
	}

	plan = planFor(t, natural, sortplan.Options{Explain: true})
	if plan.Key != cdrgen.Key || !slices.Contains(plan.Bloom, "imsi") {
		t.Errorf("key %q and filters %v, want %q and one on imsi", plan.Key, plan.Bloom, cdrgen.Key)
	}
	// An order found on rows in time order must still be good once they are shuffled.
	for i, name := range plan.Sort {
		plan.Sort[i] = names[name]
	}
	if ratio := sizeInOrder(t, shuffled, plan.Sort, nil) / sizeInOrder(t, shuffled, expert, nil); ratio > 1.02 {
		t.Errorf("order %v is %.3f of the expert's size on shuffled rows", reveal(plan.Sort, names), ratio)
	}
	for to, from := range map[string]string{"imsi": "msisdn", "segment": "plan", "msisdn": "session_id", "region": "area_code", "area_code": "cell_id"} {
		if got := determinant(plan, to); got != from {
			t.Errorf("%s depends on %q, want %q", to, got, from)
		}
	}
}

func determinant(plan sortplan.Plan, to string) string {
	for _, d := range plan.Dependencies {
		if d.To == to {
			return strings.Join(d.From, "+")
		}
	}
	return ""
}

func TestDependencies(t *testing.T) {
	b := newBuilder(t, "struct<user:int,city:int,country:int,mostly:int,item:int,size:int,price:int,noise:int>")
	rng := rand.New(rand.NewPCG(1, 2))
	for range 5000 {
		user, item, size := rng.IntN(400), rng.IntN(50), rng.IntN(5)
		city, mostly := trait(user, 1, 40), trait(user, 2, 30)
		if rng.IntN(50) == 0 {
			mostly = rng.IntN(30)
		}
		b.add(user, city, city%7, mostly, item, size, trait(item*5+size, 3, 20), rng.IntN(9))
	}
	plan := planFor(t, b.Batch, sortplan.Options{Key: "user", Explain: true})
	for to, from := range map[string]string{"city": "user", "country": "city", "mostly": "user", "price": "item+size", "noise": "", "user": ""} {
		if got := determinant(plan, to); got != from {
			t.Errorf("%s depends on %q, want %q", to, got, from)
		}
	}
	for _, d := range plan.Dependencies {
		if exact := d.To != "mostly"; exact != (d.Strength == 1) {
			t.Errorf("%s has strength %v", d.To, d.Strength)
		}
	}
	if slices.Contains(plan.Sort, "city") || slices.Contains(plan.Sort, "country") {
		t.Errorf("order %v has a column that the key fixes", plan.Sort)
	}
}

func TestChooseKey(t *testing.T) {
	for name, c := range map[string]struct {
		batch *column.Batch
		want  []string
	}{
		"calls":     {voiceCalls(t, 100_000), []string{"caller", "sim"}},
		"flows":     {networkFlows(t, 50_000), []string{"src", "dst"}},
		"lineitems": {lineItems(t, 50_000), []string{"orderkey", "partkey"}},
		"sensors":   {sensorReadings(t, 50_000), []string{"meter"}},
	} {
		shuffled, names := disguise(c.batch)
		// So short a prefix shows few repeats of even the best key.
		for _, prefix := range []*column.Batch{c.batch, shuffled, shuffled.Slice(0, 600)} {
			key, err := sortplan.ChooseKey(prefix, sortplan.Options{})
			if got := reveal([]string{key.Column}, names)[0]; err != nil || !slices.Contains(c.want, got) || key.Reason == "" {
				t.Errorf("%s, %d rows: key %q (%s), error %v; want one of %v", name, prefix.Len, got, key.Reason, err, c.want)
			}
		}
	}
}

func TestWorkloadChoosesKeyAndFilters(t *testing.T) {
	workload, err := sortplan.ParseWorkload(`
		SELECT sum(price) FROM items WHERE OrderKey = 7 AND mode IN ('AIR');
		SELECT * FROM items i JOIN orders o ON i.orderkey = o.id WHERE shipped > DATE '1995-01-01';
		SELECT * FROM items WHERE partkey = ? OR orderkey BETWEEN 1 AND 9;
		SELECT * FROM items WHERE batch = 3 ORDER BY comment`)
	if err != nil {
		t.Fatal(err)
	}
	batch := lineItems(t, 5000)
	// This column rises with the key, so its bounds prune.
	rising := column.NewVector(&column.Type{Kind: column.BigInt})
	for _, order := range batch.Columns[0].Ints {
		rising.AppendInt(order / 50)
	}
	batch.Schema.Fields, batch.Columns = append(batch.Schema.Fields, column.Field{Name: "batch", Type: rising.Type}), append(batch.Columns, rising)

	plan := planFor(t, batch, sortplan.Options{Workload: workload})
	if want := []string{"orderkey", "partkey", "mode"}; plan.Key != "orderkey" || !slices.Equal(plan.Bloom, want) {
		t.Errorf("key %q and filters %v, want orderkey and %v", plan.Key, plan.Bloom, want)
	}
	if _, err := sortplan.ChooseKey(voiceCalls(t, 10), sortplan.Options{Workload: workload}); !errors.Is(err, fault.ErrUsage) {
		t.Errorf("a workload for another table gave %v", err)
	}
	if _, err := sortplan.ParseWorkload("-- SELECT nothing"); !errors.Is(err, fault.ErrUsage) {
		t.Errorf("an empty workload gave %v", err)
	}
}

func TestOptionsFixParts(t *testing.T) {
	batch := voiceCalls(t, 2000)
	plan := planFor(t, batch, sortplan.Options{Sort: []string{"TARIFF", "Caller", "at", "caller"}, Bloom: []string{}, Partitions: []string{"tariff"}})
	if plan.Key != "caller" || !slices.Equal(plan.Sort, []string{"caller", "at"}) || plan.Bloom == nil || len(plan.Bloom) > 0 {
		t.Errorf("got %+v", plan)
	}
	for message, options := range map[string]sortplan.Options{
		`did you mean "caller"`:  {Key: "caler"},
		`did you mean "outcome"`: {Sort: []string{"at", "outcom"}},
		`did you mean "sim"`:     {Bloom: []string{"simm"}},
		"cannot have a bloom":    {Bloom: []string{"at"}},
		"partition column":       {Key: "tariff", Partitions: []string{"tariff"}},
	} {
		_, err := sortplan.New(t.Context(), sortplan.Sample{Rows: batch}, options)
		if !errors.Is(err, fault.ErrUsage) || !strings.Contains(err.Error(), message) {
			t.Errorf("%+v gave %v, want a usage error with %q", options, err, message)
		}
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := sortplan.New(ctx, sortplan.Sample{Rows: batch}, sortplan.Options{}); !errors.Is(err, context.Canceled) {
		t.Errorf("a cancelled context gave %v", err)
	}
}

func TestDegenerateInputs(t *testing.T) {
	unique, nulls := newBuilder(t, "struct<a:double,b:bigint>"), newBuilder(t, "struct<a:string,b:int,c:int>")
	for i := range 2000 {
		unique.add(float64(trait(i, 1, 1<<40)), trait(i, 2, 1<<40))
		nulls.add(nil, nil, i%300)
	}
	for name, c := range map[string]struct {
		batch *column.Batch
		sort  []string
	}{
		"no rows":     {columntest.Batch(t, "struct<a:int,b:int>"), []string{"a"}},
		"no columns":  {&column.Batch{Schema: &column.Schema{}}, []string{}},
		"one row":     {columntest.Batch(t, "struct<a:int,b:int>", "1|2"), []string{"a"}},
		"one column":  {columntest.Batch(t, "struct<a:string>", "x", "y", "x"), []string{"a"}},
		"all unique":  {unique.Batch, []string{"b"}},
		"all null":    {columntest.Batch(t, "struct<a:int>", "NULL", "NULL"), []string{"a"}},
		"nulls first": {nulls.Batch, []string{"c"}},
		"only nested": {columntest.RandomBatch(rand.New(rand.NewPCG(1, 1)), columntest.Schema(t, "struct<a:array<int>>"), 50), []string{}},
	} {
		if plan := planFor(t, c.batch, sortplan.Options{Explain: true}); !slices.Equal(plan.Sort, c.sort) {
			t.Errorf("%s: order %v, want %v", name, plan.Sort, c.sort)
		}
	}
}

func TestAnySchemaGivesAPlanThatReadsBack(t *testing.T) {
	for seed := range uint64(40) {
		rng := rand.New(rand.NewPCG(seed, 0))
		columns, rows := 1+rng.IntN(8), rng.IntN(700)
		if seed == 0 {
			columns, rows = 1500, 120
		}
		batch := columntest.RandomBatch(rng, columntest.RandomSchema(rng, columns, true), rows)
		plan := planFor(t, batch, sortplan.Options{Explain: true})
		if quick := planFor(t, batch, sortplan.Options{Threads: 1}); !slices.Equal(quick.Sort, plan.Sort) || !slices.Equal(quick.Bloom, plan.Bloom) {
			t.Errorf("seed %d: %v without an explanation, %v with one", seed, quick.Sort, plan.Sort)
		}
		text, err := json.Marshal(plan)
		if err != nil {
			t.Fatalf("seed %d: %v", seed, err)
		}
		parsed, err := sortplan.Parse(text)
		if err != nil || !reflect.DeepEqual(parsed.Sort, plan.Sort) || parsed.PredictedBytes != plan.PredictedBytes {
			t.Errorf("seed %d: %s read back as %+v, %v", seed, text, parsed, err)
		}
		if size := sizeInOrder(t, batch, plan.Sort, plan.Bloom); rows > 100 && (float64(plan.PredictedBytes) < 0.85*size || float64(plan.PredictedBytes) > 1.15*size) {
			t.Errorf("seed %d: predicted %d bytes, wrote %.0f", seed, plan.PredictedBytes, size)
		}
	}
}

func TestParseRefusesWhatIsNoPlan(t *testing.T) {
	for _, text := range []string{"", "[]", "{}", `{"key": 3}`, `{"kye": "a"}`, `{"key": "a"} x`} {
		if _, err := sortplan.Parse([]byte(text)); !errors.Is(err, fault.ErrUsage) {
			t.Errorf("%q gave %v", text, err)
		}
	}
}

func TestFilesAsWindowsSavesThem(t *testing.T) {
	for _, saved := range []encoding.Encoding{unicode.UTF8, unicode.UTF8BOM, unicode.UTF16(unicode.LittleEndian, unicode.UseBOM), charmap.Windows1252} {
		text, _ := saved.NewEncoder().String("{\r\n\"key\": \"numéro\"}\r\n")
		if plan, err := sortplan.Parse([]byte(text)); err != nil || plan.Key != "numéro" {
			t.Errorf("%v: key %q, %v", saved, plan.Key, err)
		}
		text, _ = saved.NewEncoder().String("SELECT 1 FROM t\r\nWHERE NUMÉRO = 1")
		if workload, err := sortplan.ParseWorkload(text); err != nil || workload.Columns["numéro"].Equality != 1 {
			t.Errorf("%v: workload %+v, %v", saved, workload, err)
		}
	}
}
