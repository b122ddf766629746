package server

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/orcsmith/orcsmith/internal/app/valuelist"
	"github.com/orcsmith/orcsmith/internal/base/fault"
	"github.com/orcsmith/orcsmith/predicate"
	"github.com/orcsmith/orcsmith/table"
)

// unmatchedHeader has, for each list, how many of its values matched nothing. A trailer
// would save a pass over the lists' columns, but most clients cannot read one.
const unmatchedHeader = "Orcsmith-Unmatched"

type listsRequest struct {
	In          []listRequest `json:"in"`
	NotIn       []listRequest `json:"not_in"`
	CountryCode word          `json:"country_code"`
}

type listRequest struct {
	Columns []string `json:"columns"`
	Values  []*word  `json:"values"`
}

type listReply struct {
	table.ListReport
	UnmatchedValues []string `json:"unmatched_values"`
}

func (r *listsRequest) addTo(q *table.Query) (err error) {
	code := 0
	if r.CountryCode != "" {
		if len(r.In)+len(r.NotIn) == 0 {
			return fault.Usage("country_code applies to the lists of in and not_in, not to where: put the numbers in a list")
		}
		if code, err = valuelist.ParseCountryCode(string(r.CountryCode)); err != nil {
			return fmt.Errorf("country_code: %w", err)
		}
	}
	if q.In, err = listsOf("in", r.In, code); err == nil {
		q.NotIn, err = listsOf("not_in", r.NotIn, code)
	}
	return err
}

func listsOf(member string, requests []listRequest, countryCode int) (lists []predicate.List, _ error) {
	for i, r := range requests {
		if len(r.Columns) == 0 || r.Values == nil {
			return nil, fault.Usage(`list %d of %s needs columns and values, such as {"columns": ["caller", "called"], "values": ["447700900123"]}`, i+1, member)
		}
		list := predicate.List{Columns: r.Columns, Values: make([]string, len(r.Values)), CountryCode: countryCode}
		for at, value := range r.Values {
			if value == nil {
				return nil, fault.Usage("value %d in list %d of %s is null, which equals nothing: leave it out, or test IS NULL in where", at+1, i+1, member)
			}
			list.Values[at] = string(*value)
		}
		lists = append(lists, list)
	}
	return lists, nil
}

// tellUnmatched must come before the reply's first byte.
func (e *exchange) tellUnmatched(result *table.Result) (replies []listReply, _ error) {
	reports, err := result.Unmatched()
	if err != nil || len(reports) == 0 {
		return nil, err
	}
	var counts []string
	for _, report := range reports {
		counts = append(counts, strconv.Itoa(report.Unmatched))
		replies = append(replies, listReply{report, append([]string{}, report.Values...)})
	}
	e.Header().Set(unmatchedHeader, strings.Join(counts, ", "))
	return replies, nil
}
