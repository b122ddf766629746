package table

import (
	"encoding/json"
	"errors"
	"reflect"
	"strings"
	"testing"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/input/source"
	"github.com/orcsmith/orcsmith/internal/layout"
	"github.com/orcsmith/orcsmith/storage"
)

func wantFlags(t *testing.T, in *layout.Input, want string) {
	t.Helper()
	if got := strings.Join(in.Flags(), " "); got != want || (in == nil) != (want == "") {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestFlagsFollowAnAlteredTable(t *testing.T) {
	schema, err := column.ParseSchema("struct<a:int,at:timestamp>")
	if err != nil {
		t.Fatal(err)
	}
	text := &column.Type{Kind: column.String}
	first, err := InputOptions{
		NoHeader: true, SkipTail: -1, MaxBadPercent: 0.5, Schema: schema, Types: map[string]*column.Type{"B": text},
		TimeFormats: map[string]string{"at": "epoch"}, Storage: storage.Options{KMSKey: "secret"},
	}.over(nil)
	if stored, _ := json.Marshal(first); err != nil || strings.Contains(string(stored), "secret") {
		t.Fatalf("%s, %v", stored, err)
	}
	const whole = "--no-header --skip-tail 0 --schema struct<a:int,at:timestamp> --type B=string --time-format at=epoch --max-bad 0.5%"
	wantFlags(t, first, whole)

	second, err := InputOptions{Header: true, MaxBad: 3, Types: map[string]*column.Type{"b": schema.Fields[0].Type}, Ignore: []string{"schema", "skip-tail"}}.over(first)
	if err != nil {
		t.Fatal(err)
	}
	wantFlags(t, second, "--header --type b=int --time-format at=epoch --max-bad 3")
	wantFlags(t, second.Dropped("at").Dropped("B").Without("header", "max-bad"), "")
	declared := first.Without("no-header", "skip-tail", "max-bad")
	wantFlags(t, declared.Renamed("at", "start").Renamed("b", "c"), "--schema struct<a:int,start:timestamp> --type c=string --time-format start=epoch")
	wantFlags(t, declared.Retyped("at", text).Dropped("a"), "--schema struct<a:int,at:string> --type B=string")
	wantFlags(t, (*layout.Input)(nil).Renamed("a", "b").Retyped("b", text).Dropped("b"), "")
	wantFlags(t, first, whole)

	if _, err := (InputOptions{OnDrift: "ignore"}).over(first); !errors.Is(err, ErrUsage) {
		t.Errorf("got %v", err)
	}
}

// A field that is added to InputOptions must be remembered, or be listed here.
func TestEveryInputOptionIsRemembered(t *testing.T) {
	carriedApart := map[string]bool{"Schema": true, "Types": true, "TimeFormats": true}
	for field := range reflect.TypeFor[InputOptions]().Fields() {
		if field.Name == "Ignore" || field.Name == "Storage" || field.Name == "Stdin" || carriedApart[field.Name] {
			continue
		}
		var given source.Input
		sample := map[reflect.Kind]string{reflect.String: `"x"`, reflect.Bool: "true", reflect.Slice: `["x"]`, reflect.Map: `{"x":"y"}`}[field.Type.Kind()]
		if sample == "" {
			sample = "1"
		}
		if err := json.Unmarshal([]byte(sample), reflect.ValueOf(&given).Elem().FieldByName(field.Name).Addr().Interface()); err != nil {
			t.Fatal(err)
		}
		if recalled := (source.Input{}).Filled(given.Over(nil)); !reflect.DeepEqual(recalled, given) {
			t.Errorf("%s comes back as %+v", field.Name, recalled)
		}
	}
}

func (o InputOptions) over(remembered *layout.Input) (*layout.Input, error) {
	return source.Input(o).Over(remembered), source.Input(o).ValidateForTable()
}
