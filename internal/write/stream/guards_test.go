package stream_test

import (
	"slices"
	"testing"

	"github.com/orcsmith/orcsmith/internal/testing/columntest"
	"github.com/orcsmith/orcsmith/internal/testing/tabletest"
	"github.com/orcsmith/orcsmith/predicate"
	"github.com/orcsmith/orcsmith/table"
)

func TestARunningStreamHeedsAnErasureAndAHold(t *testing.T) {
	f := newFeed(t, 1)
	f.send(0, events(0, 7)...)
	stop, _ := f.follow(f.store, toEnd())
	f.awaitRows(7)
	const who = "447700900123"
	report, err := table.Erase(t.Context(), f.store, []predicate.List{{Columns: []string{"caller"}, Values: []string{"c3", who}}}, table.EraseOptions{})
	if tabletest.Check(t, err); report.Rows != 1 || len(report.Failures) > 0 {
		t.Fatalf("the receipt is %+v", report)
	}
	_, err = table.AddHold(t.Context(), f.store, "case", tabletest.Where(t, "id = 17"), table.HoldOptions{})
	tabletest.Check(t, err)
	f.send(0, slices.Insert(events(7, 21), 0, `{"id":99,"caller":"`+who+`"}`)...)
	f.awaitRows(19)
	tabletest.Check(t, stop())
	f.expect(0, 3, 4, 10, 11, 21)

	// A commit of only such messages must still move the position, and a bad one must not keep the value.
	options := toEnd()
	options.Input.MaxBad = 1
	f.send(0, event(24))
	if first, again := f.run(options), f.run(options); first.Erased != 1 || again.Erased != 0 {
		t.Errorf("the runs dropped %d and %d", first.Erased, again.Erased)
	}
	f.send(0, `{"caller":"`+who+`", "id`)
	f.run(options)
	columntest.EqualRows(t, badOf(t, f.store, "raw"), []string{`{"caller":"[erased]", "id`})
	tabletest.NewFixture(t).On(f.store).WantNoTrace(who)
}
