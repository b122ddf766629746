package table

import (
	"context"

	"github.com/orcsmith/orcsmith/internal/expr/listed"
	"github.com/orcsmith/orcsmith/predicate"
)

// maxExamples is how many unmatched values a report names.
const maxExamples = 5

// ListReport says which values of a list matched nothing. A value counts once,
// however often and in whichever spellings it was listed.
type ListReport struct {
	Columns []string `json:"columns"`
	// NotIn is set for a list of [Query.NotIn].
	NotIn     bool `json:"not_in,omitempty"`
	Listed    int  `json:"listed"`
	Unmatched int  `json:"unmatched"`
	// AtLeast is set if no row was read, so that more values may be unmatched.
	AtLeast bool `json:"at_least,omitempty"`
	// Values are the unmatched ones, as they were listed. Examples are the first few.
	Values   []string `json:"-"`
	Examples []string `json:"examples,omitempty"`
}

// Unmatched reports on each list of a query, as [Result.Unmatched] does, without running it.
// With no other condition, the unmatched values are those that the table does not hold.
func (t *Table) Unmatched(ctx context.Context, q Query) ([]ListReport, error) {
	result, err := t.Scan(ctx, q)
	if err != nil {
		return nil, err
	}
	return result.Unmatched()
}

// Unmatched reports on each list of [Query.In], and then of [Query.NotIn]. A value of the first kind is unmatched
// if no row of the result would hold it, were there no limit. One of the second is if no row that passes Where and In does.
//
// For In it reads nothing after a whole run with [Query.FindMissing]. Otherwise it looks for the values not yet seen.
func (r *Result) Unmatched() ([]ListReport, error) {
	unmatched, err := r.plan.Unmatched(r.ctx)
	return r.reports(unmatched, false), err
}

// RuledOut is [Result.Unmatched] from the index alone. It reports the values that no stripe which may pass Where can hold.
func (r *Result) RuledOut() ([]ListReport, error) {
	unmatched, err := r.plan.RuledOut(r.ctx)
	return r.reports(unmatched, true), err
}

func (r *Result) reports(unmatched []listed.List, atLeast bool) []ListReport {
	reports := make([]ListReport, len(unmatched))
	for i, rest := range unmatched {
		report := r.lists[i]
		for _, value := range rest.Values {
			report.Values = append(report.Values, value.Text)
		}
		report.Unmatched, report.Examples = len(report.Values), report.Values[:min(len(report.Values), maxExamples)]
		report.AtLeast = atLeast
		reports[i] = report
	}
	return reports
}

// spell prepares some lists for the plan, and starts the report on each.
func (r *Result) spell(lists []predicate.List, notIn bool) ([]listed.List, error) {
	spelled := make([]listed.List, len(lists))
	for i, list := range lists {
		var err error
		if spelled[i], err = listed.New(list.Columns, list.Values, list.CountryCode); err != nil {
			return nil, err
		}
		r.lists = append(r.lists, ListReport{Columns: list.Columns, NotIn: notIn, Listed: len(spelled[i].Values)})
	}
	return spelled, nil
}
