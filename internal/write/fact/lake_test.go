package fact_test

import (
	"context"
	"fmt"
	"testing"

	"github.com/orcsmith/orcsmith/internal/testing/columntest"
	"github.com/orcsmith/orcsmith/internal/testing/tabletest"
	"github.com/orcsmith/orcsmith/predicate"
	"github.com/orcsmith/orcsmith/storage"
	"github.com/orcsmith/orcsmith/table"
)

// lake is tables in memory, which a query names as mem://NAME.
type lake struct {
	testing.TB
	stores    map[string]storage.Store
	resources table.Resources
	warnings  []string
}

func newLake(t testing.TB) *lake {
	return &lake{TB: t, stores: map[string]storage.Store{}, resources: table.Resources{Memory: 256 << 20, Threads: 2}}
}

// named is a store whose location is its name in the lake.
type named struct {
	storage.Store
	location string
}

func (n named) Location() string { return n.location }

func (l *lake) store(name string) storage.Store {
	location := "mem://" + name
	if l.stores[location] == nil {
		l.stores[location] = named{storage.NewMemory(), location}
	}
	return l.stores[location]
}

func (l *lake) sources() table.FactSources {
	return table.FactSources{Open: func(_ context.Context, location string) (storage.Store, error) {
		if store := l.stores[location]; store != nil {
			return store, nil
		}
		return l.store(location), nil
	}}
}

func (l *lake) must(err error) {
	l.Helper()
	tabletest.Check(l, err)
}

func (l *lake) warn(message string) { l.warnings = append(l.warnings, message) }

func (l *lake) write(name string, options table.RewriteOptions, schema string, rows ...string) {
	l.Helper()
	options.Resources = tabletest.Resources()
	_, err := table.Write(l.Context(), l.store(name), table.Batches(columntest.Batch(l, schema, rows...)), options)
	l.must(err)
}

func (l *lake) delete(name, format string, args ...any) {
	l.Helper()
	_, err := table.Delete(l.Context(), l.store(name), tabletest.Where(l, fmt.Sprintf(format, args...)), table.UpkeepOptions{Resources: tabletest.Resources()})
	l.must(err)
}

func (l *lake) compact(name string) {
	l.Helper()
	_, err := table.Compact(l.Context(), l.store(name), predicate.Expr{}, table.UpkeepOptions{Resources: tabletest.Resources()})
	l.must(err)
}

func (l *lake) vacuum(name string) {
	l.Helper()
	_, err := table.Vacuum(l.Context(), l.store(name), tabletest.VacuumAll())
	l.must(err)
}

func (l *lake) tryCreate(name, query string, options table.RewriteOptions) (*table.FactReport, error) {
	options.Resources, options.Warn = l.resources, l.warn
	return table.CreateFact(l.Context(), l.store(name), query, l.sources(), options)
}

func (l *lake) create(name, query string, options table.RewriteOptions) *table.FactReport {
	l.Helper()
	report, err := l.tryCreate(name, query, options)
	if err != nil {
		l.Fatalf("%s: %v", query, err)
	}
	return report
}

func (l *lake) tryRefresh(store storage.Store) ([]table.FactReport, error) {
	return table.RefreshFact(l.Context(), store, table.RefreshOptions{FactSources: l.sources(), Resources: l.resources, Warn: l.warn})
}

// refresh returns the report on the fact itself.
func (l *lake) refresh(name string) table.FactReport {
	l.Helper()
	reports, err := l.tryRefresh(l.store(name))
	l.must(err)
	return reports[len(reports)-1]
}

// rows runs a query without pruning, and returns its sorted rows with times in UTC.
func (l *lake) rows(query string) []string {
	l.Helper()
	var opened []*table.Table
	options := table.SQLOptions{NoPrune: true, UTC: true, Resources: tabletest.Resources()}
	options.Table = func(ctx context.Context, name string) (*table.Table, error) {
		t, err := table.Open(ctx, l.store(name), table.Options{CacheBytes: 1 << 20})
		opened = append(opened, t)
		return t, err
	}
	rows, _, err := tabletest.Collect(table.SQL(l.Context(), query, options))
	if err != nil {
		l.Fatalf("%s: %v", query, err)
	}
	for _, t := range opened {
		t.Close()
	}
	return tabletest.Sorted(rows)
}

func (l *lake) wantEqual(name, query string) {
	l.Helper()
	columntest.EqualRows(l, l.rows("SELECT * FROM "+name), l.rows(query))
}

func (l *lake) verify(name string, options table.VerifyFactOptions) *table.VerifyFactReport {
	l.Helper()
	options.FactSources, options.Resources, options.Warn = l.sources(), l.resources, l.warn
	report, err := table.VerifyFact(l.Context(), l.store(name), options)
	l.must(err)
	return report
}
