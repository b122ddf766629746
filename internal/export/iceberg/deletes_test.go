package iceberg_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/orcsmith/orcsmith/internal/meta/snapshot"
	"github.com/orcsmith/orcsmith/internal/testing/columntest"
	"github.com/orcsmith/orcsmith/internal/testing/tabletest"
	"github.com/orcsmith/orcsmith/storage"
	"github.com/orcsmith/orcsmith/table"
)

const filePathID = 2147483546

// column returns, as text, a column of an ORC file.
func (f fixture) column(url, name string) (values []string) {
	f.Helper()
	// Beside its table, the file would be read without its deleted rows.
	data, err := storage.ReadAll(f.Context(), f.Store, f.name(url))
	f.Must(err)
	alone := storage.NewMemory()
	f.Must(alone.Put(f.Context(), "alone.orc", data))
	opened, err := table.OpenFiles(f.Context(), alone)
	f.Must(err)
	values, _ = tabletest.Scan(f, opened, table.Query{Select: []string{name}})
	return values
}

// exportedIDs applies an export's position deletes by the specification's rules.
func (f fixture) exportedIDs(pin snapshot.Pin) (ids []string) {
	f.Helper()
	var m metadata
	f.Must(json.Unmarshal(f.read(pin.Metadata), &m))
	deletes, marked := f.listed(m, 1), 0
	for _, data := range f.files(m) {
		values := f.column(data.Path, "id")
		for _, d := range deletes {
			lower, _ := find(d.Lower, filePathID)
			upper, _ := find(d.Upper, filePathID)
			if !reflect.DeepEqual(d.Partition, data.Partition) || bytes.Compare(lower, []byte(data.Path)) > 0 || bytes.Compare(upper, []byte(data.Path)) < 0 {
				continue
			}
			paths, positions := f.column(d.Path, "file_path"), f.column(d.Path, "pos")
			if !slices.IsSorted(paths) || int64(len(paths)) != d.Rows || int64(len(f.read(d.Path))) != d.Size {
				f.Fatalf("%+v is out of order, or is not as its manifest says", d)
			}
			for i, path := range paths {
				if strings.Trim(path, `"`) == data.Path {
					var position int
					_, err := fmt.Sscan(positions[i], &position)
					f.Must(err)
					values[position] = ""
					marked++
				}
			}
		}
		ids = append(ids, slices.DeleteFunc(values, func(id string) bool { return id == "" })...)
	}
	summary := m.Snapshots[len(m.Snapshots)-1].Summary
	if got, want := summary["total-records"]+" "+summary["total-position-deletes"], fmt.Sprint(len(ids)+marked, marked); got != want {
		f.Errorf("the summary has %s records and deletes, want %s", got, want)
	}
	return tabletest.Sorted(ids)
}

func (f fixture) liveIDs() []string {
	ids, _ := tabletest.Scan(f, tabletest.Open(f, f.Store), table.Query{Select: []string{"id"}})
	return tabletest.Sorted(ids)
}

func merging(t *testing.T, calls []tabletest.Call) fixture {
	f := fixture{tabletest.NewFixture(t)}
	f.Load(tabletest.Merging(), calls)
	return f
}

func TestEveryKeptExportHasTheLiveRowsOfItsTime(t *testing.T) {
	for seed := range uint64(6) {
		rng, calls := rand.New(rand.NewPCG(seed, 3)), tabletest.Calls(0, 60, 2, 3, 4)
		f := merging(t, calls)
		var manual snapshot.Pin
		var manualIDs []string
		for step := range 14 {
			switch first := rng.IntN(55); rng.IntN(7) {
			case 0:
				f.Compact()
			case 1:
				f.Rollback(f.Latest().Oldest())
			case 2, 3:
				f.Append(tabletest.Revised(calls[first:first+5], step+2))
			default:
				f.Delete(fmt.Sprintf("id IN (%d, %d)", first, rng.IntN(60)))
			}
			if step%4 == 0 {
				_, err := table.ExportIceberg(t.Context(), f.Store, table.ExportOptions{})
				f.Must(err)
				_, pins := f.Latest().SplitExports()
				manual, manualIDs = pins[len(pins)-1], f.liveIDs()
			}
			served := f.publish()
			if step%3 == 0 {
				f.Vacuum()
			}
			columntest.EqualRows(t, f.exportedIDs(served), f.liveIDs())
			columntest.EqualRows(t, f.exportedIDs(manual), manualIDs)
		}
		f.Compact()
		_, err := table.ExportIceberg(t.Context(), f.Store, table.ExportOptions{})
		f.Must(err)
		f.Vacuum()
		f.WantNoWaste()
		if left := deleteFiles(f.Names(snapshot.ExportFolder)); len(left) > 0 {
			t.Errorf("%v are left", left)
		}
	}
}

func deleteFiles(names []string) []string {
	return slices.DeleteFunc(names, func(name string) bool { return !strings.HasSuffix(name, ".orc") })
}

func TestOtherDeletedRowsOfTheSameNumberArePublished(t *testing.T) {
	f := merging(t, tabletest.Calls(0, 20, 2))
	f.Delete("id = 3")
	first, firstIDs := f.publish(), f.liveIDs()
	f.Rollback(1)
	f.Delete("id = 4")
	columntest.EqualRows(t, f.exportedIDs(f.publish()), f.liveIDs())
	f.vacuumUpTo(first.Time)
	columntest.EqualRows(t, f.exportedIDs(first), firstIDs)
}

func TestDeleteFilesServeAgainUnlessLost(t *testing.T) {
	f := merging(t, tabletest.Calls(0, 20, 2, 3))
	f.publish()
	f.Delete("id < 4")
	written := f.writesOf(func(f fixture) { f.publish() })
	if exports := f.Latest().Exports; countManifests(written) > 0 || len(exports) != 1 || len(deleteFiles(slices.Clone(exports[0].Objects))) > 0 {
		t.Errorf("a delete wrote %v, and the exports are %v", written, exports)
	}
	f.Append(tabletest.Calls(30, 10, 4))
	if again := deleteFiles(f.writesOf(func(f fixture) { f.publish() })); len(again) > 0 {
		t.Errorf("an append wrote %v", again)
	}
	lost := deleteFiles(written)[0]
	f.Must(f.Store.Delete(t.Context(), lost))
	report, _ := table.Verify(t.Context(), f.Store, table.VerifyOptions{})
	if !strings.Contains(fmt.Sprintf("%+v", report), lost) {
		t.Errorf("verify missed %s: %+v", lost, report)
	}
	f.Append(tabletest.Calls(40, 10, 4))
	columntest.EqualRows(t, f.exportedIDs(f.publish()), f.liveIDs())
}
