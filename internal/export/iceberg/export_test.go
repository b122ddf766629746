package iceberg_test

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"math/big"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hamba/avro/v2"
	"github.com/hamba/avro/v2/ocf"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/base/fault"
	"github.com/orcsmith/orcsmith/internal/export/ddl"
	"github.com/orcsmith/orcsmith/internal/export/iceberg"
	"github.com/orcsmith/orcsmith/internal/layout"
	"github.com/orcsmith/orcsmith/internal/meta/snapshot"
	"github.com/orcsmith/orcsmith/internal/testing/columntest"
	"github.com/orcsmith/orcsmith/internal/testing/tabletest"
	"github.com/orcsmith/orcsmith/orcreader"
	"github.com/orcsmith/orcsmith/storage"
	"github.com/orcsmith/orcsmith/table"
)

// These types read an export by the names in the specification, independently of the package's own.
type (
	metadata struct {
		Version int    `json:"format-version"`
		UUID    string `json:"table-uuid"`
		Schemas []struct {
			Fields []struct {
				ID   int
				Name string
			}
		}
		Specs     []struct{ Fields []sourceField } `json:"partition-specs"`
		Orders    []struct{ Fields []sourceField } `json:"sort-orders"`
		Snapshots []struct {
			ID       int64  `json:"snapshot-id"`
			Parent   int64  `json:"parent-snapshot-id"`
			Sequence int64  `json:"sequence-number"`
			Time     int64  `json:"timestamp-ms"`
			List     string `json:"manifest-list"`
			Summary  map[string]string
		}
		Properties map[string]string
	}
	sourceField struct {
		Transform string
		Source    int `json:"source-id"`
	}
	manifest struct {
		Path     string `avro:"manifest_path"`
		Length   int64  `avro:"manifest_length"`
		Content  int    `avro:"content"`
		Snapshot int64  `avro:"added_snapshot_id"`
		Files    int    `avro:"added_files_count"`
		Rows     int64  `avro:"added_rows_count"`
	}
	entry struct {
		Status int      `avro:"status"`
		File   dataFile `avro:"data_file"`
	}
	dataFile struct {
		Content   int             `avro:"content"`
		Path      string          `avro:"file_path"`
		Format    string          `avro:"file_format"`
		Partition map[string]any  `avro:"partition"`
		Rows      int64           `avro:"record_count"`
		Size      int64           `avro:"file_size_in_bytes"`
		Values    *[]pair[int64]  `avro:"value_counts"`
		Nulls     *[]pair[int64]  `avro:"null_value_counts"`
		Lower     *[]pair[[]byte] `avro:"lower_bounds"`
		Upper     *[]pair[[]byte] `avro:"upper_bounds"`
		Offsets   *[]int64        `avro:"split_offsets"`
	}
	pair[T any] struct {
		Key   int `avro:"key"`
		Value T   `avro:"value"`
	}
)

func find[T any](pairs *[]pair[T], id int) (value T, found bool) {
	for _, p := range *pairs {
		if p.Key == id {
			return p.Value, true
		}
	}
	return value, false
}

type fixture struct{ tabletest.Fixture }

var now = time.Date(2026, 3, 2, 0, 0, 0, 0, time.UTC)

func newTable(t *testing.T, d layout.Definition, rows *column.Batch) fixture {
	f := fixture{tabletest.NewFixture(t)}
	tabletest.Append(t, f.Store, d, rows, tabletest.Sizes{File: 100, Stripe: 40, Group: 10})
	return f
}

// adopt returns a table of files that may differ in schema.
func adopt(t *testing.T, files ...*column.Batch) fixture {
	f := fixture{tabletest.NewFixture(t)}
	for i, rows := range files {
		tabletest.Put(t, f.Store, fmt.Sprintf("%d.orc", i), rows)
	}
	tabletest.Index(t, f.Store, table.IndexOptions{})
	return f
}

func (f fixture) name(url string) string {
	return strings.TrimPrefix(url, ddl.URL(f.Store.Location())+"/")
}

func (f fixture) read(url string) []byte {
	f.Helper()
	data, err := storage.ReadAll(f.Context(), f.Store, f.name(url))
	f.Must(err)
	return data
}

// export exports s, and pins the export in s as a commit would.
func (f fixture) export(s *snapshot.Snapshot) (result *iceberg.Result, m metadata) {
	f.Helper()
	result, err := iceberg.Export(f.Context(), f.Store, s, now)
	f.Must(err)
	f.Must(json.Unmarshal(f.read(result.Metadata), &m))
	s.Exports = append(s.Exports, snapshot.Pin{Metadata: result.Metadata, Objects: result.Objects})
	return result, m
}

func readAvro[T any](f fixture, url string) (records []T) {
	f.Helper()
	decoder, err := ocf.NewDecoder(bytes.NewReader(f.read(url)), ocf.WithDecoderSchemaCache(new(avro.SchemaCache)))
	f.Must(err)
	if header := decoder.Metadata(); string(header["format-version"]) != "2" || !bytes.Contains(header["avro.schema"], []byte(`"field-id"`)) {
		f.Fatalf("%s lacks its version or its field ids", url)
	}
	for decoder.HasNext() {
		var record T
		f.Must(decoder.Decode(&record))
		records = append(records, record)
	}
	f.Must(decoder.Error())
	return records
}

// files returns the newest snapshot's data files.
func (f fixture) files(m metadata) []dataFile { return f.listed(m, 0) }

// listed returns the newest snapshot's files of some content, and checks the manifest list against them.
func (f fixture) listed(m metadata, content int) (files []dataFile) {
	f.Helper()
	current := m.Snapshots[len(m.Snapshots)-1]
	for _, listed := range readAvro[manifest](f, current.List) {
		if listed.Content != content {
			continue
		}
		want := manifest{Content: content, Path: listed.Path, Length: int64(len(f.read(listed.Path))), Snapshot: current.ID}
		for _, e := range readAvro[entry](f, listed.Path) {
			if e.Status != 1 || e.File.Content != content || e.File.Format != "ORC" {
				f.Fatalf("not an added ORC file: %+v", e)
			}
			files, want.Files, want.Rows = append(files, e.File), want.Files+1, want.Rows+e.File.Rows
		}
		if listed != want {
			f.Fatalf("the list has %+v, want %+v", listed, want)
		}
	}
	return files
}

// compare orders row i and a bound, which it decodes as the specification says.
func compare(v *column.Vector, i int, bound []byte) int {
	if v.Type.Layout() == column.LayoutBytes {
		return bytes.Compare(v.Bytes(i), bound)
	}
	if v.Type.Kind == column.Decimal {
		n := new(big.Int).SetBytes(bound)
		if bound[0] >= 0x80 {
			n.Sub(n, new(big.Int).Lsh(big.NewInt(1), uint(8*len(bound))))
		}
		return v.Unscaled(i).Big().Cmp(n)
	}
	if len(bound) == 4 {
		return cmp.Compare(v.Ints[i], int64(int32(binary.LittleEndian.Uint32(bound))))
	}
	n := int64(binary.LittleEndian.Uint64(bound))
	if v.Type.Layout() == column.LayoutTime {
		return time.Unix(v.Ints[i], int64(v.Nanos[i])).Compare(time.UnixMicro(n))
	}
	return cmp.Compare(v.Ints[i], n)
}

// wantTrue checks an entry against its ORC file. It returns how many bounds there were.
func (f fixture) wantTrue(file dataFile) (bounds int) {
	data := f.read(file.Path)
	r, err := orcreader.New(file.Path, bytes.NewReader(data), int64(len(data)))
	f.Must(err)
	atOffset := func(s orcreader.Stripe, offset int64) bool { return s.Offset == offset }
	if file.Size != int64(len(data)) || file.Rows != r.Rows() || !slices.EqualFunc(r.Stripes(), *file.Offsets, atOffset) {
		f.Fatalf("wrong size, rows or offsets: %+v", file)
	}
	rows := column.NewBatch(r.Schema())
	for batch, err := range r.Scan(orcreader.Selection{}) {
		f.Must(err)
		rows.AppendRange(batch, 0, batch.Len)
	}
	for c, v := range rows.Columns {
		lower, hasLower := find(file.Lower, c+1)
		upper, hasUpper := find(file.Upper, c+1)
		var nulls int64
		for i := range v.Len {
			if v.IsNull(i) {
				nulls++
			} else if hasLower && compare(v, i, lower) < 0 || hasUpper && compare(v, i, upper) > 0 {
				f.Fatalf("%v %s is outside %x to %x", v.Type, v.Format(nil, i), lower, upper)
			}
		}
		gotValues, _ := find(file.Values, c+1)
		if gotNulls, known := find(file.Nulls, c+1); !known || gotNulls != nulls || gotValues != file.Rows {
			f.Fatalf("%v: got %d nulls in %d values, want %d in %d", v.Type, gotNulls, gotValues, nulls, file.Rows)
		}
		if hasLower && hasUpper {
			bounds++
		}
	}
	return bounds
}

func TestManifestsAreTrueOfTheFiles(t *testing.T) {
	schema := columntest.Schema(t, "struct<a:bigint,b:smallint,c:decimal(9,2),d:decimal(38,6),e:string,f:date,g:timestamp>")
	columns, bounded := 0, 0
	for seed := range uint64(20) {
		rng := rand.New(rand.NewPCG(seed, 1))
		rows := columntest.RandomBatch(rng, schema, 1+rng.IntN(300))
		f := newTable(t, layout.Definition{Key: "a", Sort: []string{"a"}}, rows)
		result, m := f.export(f.Latest())
		var paths []string
		for _, file := range f.files(m) {
			columns, bounded, paths = columns+len(schema.Fields), bounded+f.wantTrue(file), append(paths, f.name(file.Path))
		}
		if !slices.Equal(tabletest.Sorted(paths), f.Names("part-")) || !slices.Equal(paths, result.Files) ||
			!slices.Equal(tabletest.Sorted(result.Objects), f.Names(snapshot.ExportFolder)) {
			t.Errorf("seed %d: the manifests name %v, and the result is %+v", seed, paths, result)
		}
		if m.Version != 2 || m.Snapshots[0].Summary["total-records"] != fmt.Sprint(rows.Len) || m.Properties["gc.enabled"] != "false" ||
			!slices.Equal(m.Orders[0].Fields, []sourceField{{"identity", 1}}) {
			t.Errorf("seed %d: got %+v", seed, m)
		}
	}
	if bounded < columns*3/4 {
		t.Errorf("only %d of %d columns have bounds", bounded, columns)
	}
}

func TestLongStringsGetShortenedBoundsThatStillHold(t *testing.T) {
	long := strings.Repeat("é", 3000)
	f := newTable(t, layout.Definition{}, columntest.Batch(t, "struct<s:string>", long, long+"z"))
	_, m := f.export(f.Latest())
	file := f.files(m)[0]
	if upper, _ := find(file.Upper, 1); f.wantTrue(file) != 1 || len(upper) > 1024 {
		t.Errorf("got bounds %v and %v", *file.Lower, *file.Upper)
	}
}

func TestPartitionsBecomeASpecAndValues(t *testing.T) {
	for _, c := range []struct{ typ, value, by, transform, want string }{
		{"int", "-7", "c", "identity", "map[c:-7]"},
		{"string", "a/b", "c", "identity", "map[c:a/b]"},
		{"string", "NULL", "c", "identity", "map[c:<nil>]"},
		{"boolean", "true", "c", "identity", "map[c:true]"},
		{"decimal(9,2)", "-1.25", "c", "identity", "map[c:map[decimal_1000:-5/4]]"}, // Avro names a fixed type
		{"date", "1969-12-31", "c", "identity", "map[c:1969-12-31 00:00:00 +0000 UTC]"},
		{"timestamp", "1969-12-31 22:30:00", "p=hour(c)", "hour", "map[p:-2]"},
		{"timestamp", "1969-12-31 22:30:00", "p=day(c)", "day", "map[p:1969-12-31 00:00:00 +0000 UTC]"},
		{"date", "1969-11-30", "p=month(c)", "month", "map[p:-2]"},
		{"date", "2026-03-02", "p=month(c)", "month", "map[p:674]"},
		{"timestamp", "NULL", "p=day(c)", "day", "map[p:<nil>]"},
		{"timestamp", "1970-01-02 01:00:00", "m=month(c),p=hour(c)", "hour", "map[p:25]"}, // one unit for a column
	} {
		partitions, err := layout.ParsePartitions(c.by)
		tabletest.Check(t, err)
		f := newTable(t, layout.Definition{Partitions: partitions}, columntest.Batch(t, "struct<id:int,c:"+c.typ+">", "1|"+c.value))
		_, m := f.export(f.Latest())
		if got := fmt.Sprint(f.files(m)[0].Partition); got != c.want || !slices.Equal(m.Specs[0].Fields, []sourceField{{c.transform, 2}}) {
			t.Errorf("%s %s by %s: got %s and %v, want %s", c.typ, c.value, c.by, got, m.Specs, c.want)
		}
	}
}

func TestTheNameMappingHasEverySpellingInTheFiles(t *testing.T) {
	f := adopt(t, columntest.Batch(t, "struct<id:int>", "1"), columntest.Batch(t, "struct<ID:bigint,note:string>", "2|x"))
	_, m := f.export(f.Latest())
	if got, want := m.Properties["schema.name-mapping.default"], `[{"field-id":1,"names":["id","ID"]},{"field-id":2,"names":["note"]}]`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	if nulls, _ := find(f.files(m)[0].Nulls, 2); nulls != 1 {
		t.Errorf("the file without the column has %d nulls in it", nulls)
	}
}

func TestHistoryContinuesOnlyWhereIcebergAllows(t *testing.T) {
	const before = "struct<id:int,at:date>"
	for name, c := range map[string]struct {
		schema, row string
		partitions  []layout.Partition
		metadata    string // if set, replaces that of the first export
		wantFields  string
		restarted   bool
	}{
		"no change":            {schema: before, row: "1|NULL", wantFields: "[{1 id} {2 at}]"},
		"widened and extended": {schema: "struct<n:int,at:date,id:bigint>", row: "1|NULL|1", wantFields: "[{3 n} {2 at} {1 id}]"},
		"a column is gone":     {schema: "struct<at:date>", row: "NULL", wantFields: "[{1 at}]", restarted: true},
		"another type":         {schema: "struct<id:string,at:date>", row: "x|NULL", wantFields: "[{1 id} {2 at}]", restarted: true},
		"damaged metadata":     {schema: before, row: "1|NULL", metadata: "{", wantFields: "[{1 id} {2 at}]", restarted: true},
		"other partitions": {
			schema: "struct<at:date,id:int>", row: "NULL|1", partitions: []layout.Partition{{Name: "day", Column: "at", Unit: layout.Day}},
			wantFields: "[{1 at} {2 id}]", restarted: true,
		},
	} {
		f := newTable(t, layout.Definition{}, columntest.Batch(t, before, "1|2026-03-02"))
		s := f.Latest()
		result, first := f.export(s)
		if c.metadata != "" {
			f.Must(f.Store.Put(t.Context(), result.Metadata, []byte(c.metadata)))
		}
		next := newTable(t, layout.Definition{Partitions: c.partitions}, columntest.Batch(t, c.schema, c.row))
		next.CopyTo(f.Store)
		s.Content = next.Latest().Content
		result, m := f.export(s)
		fields := fmt.Sprint(m.Schemas[len(m.Schemas)-1].Fields)
		if result.Restarted != c.restarted || (m.UUID != first.UUID) != c.restarted || fields != c.wantFields {
			t.Errorf("%s: got fields %s, and restarted is %v", name, fields, result.Restarted)
		}
		if old, added := m.Snapshots[0], m.Snapshots[len(m.Snapshots)-1]; !c.restarted && (added.Parent != old.ID || added.Sequence != 2 || added.Time <= old.Time) {
			t.Errorf("%s: %+v does not follow %+v", name, added, old)
		}
	}
}

func TestSnapshotsOfExpiredExportsAreDropped(t *testing.T) {
	f := newTable(t, layout.Definition{}, columntest.Batch(t, "struct<id:int>", "1"))
	s := f.Latest()
	f.export(s)
	second, _ := f.export(s)
	s.Exports = s.Exports[1:]
	third, m := f.export(s)
	if len(m.Snapshots) != 2 || m.Snapshots[0].ID != second.SnapshotID || m.Snapshots[1].ID != third.SnapshotID {
		t.Errorf("got %+v", m.Snapshots)
	}
}

func TestWhatIcebergWouldMisreadIsRefused(t *testing.T) {
	withID := func(id string) *column.Batch {
		rows := columntest.Batch(t, "struct<c:int>", "1")
		rows.Schema.Fields[0].Type.Attributes = map[string]string{"iceberg.id": id}
		return rows
	}
	for words, files := range map[string][]*column.Batch{
		"no union type":                {columntest.Batch(t, "struct<c:array<uniontype<int,string>>>", "NULL")},
		"cannot read one as the other": {columntest.Batch(t, "struct<c:decimal(5,1)>", "1"), columntest.Batch(t, "struct<c:decimal(6,2)>", "1")},
		"would read the wrong column":  {withID("1"), withID("2")},
	} {
		f := adopt(t, files...)
		_, err := iceberg.Export(t.Context(), f.Store, f.Latest(), now)
		if f.WantError(err, fault.ErrUsage, words); len(f.Names(snapshot.ExportFolder)) > 0 {
			t.Errorf("%s: the refused export left objects", words)
		}
	}
}
