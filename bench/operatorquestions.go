package bench

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/orcsmith/orcsmith/column"
	"github.com/orcsmith/orcsmith/internal/infer/shape"
)

// The questions that an operator is asked.
const (
	numberQuery  = "a number's history"
	numbersQuery = "ten numbers"
	eitherQuery  = "calls from or to a number"
	handsetQuery = "a handset's history"
	cellQuery    = "a cell for half an hour"
)

var operatorQueries = []string{numberQuery, numbersQuery, eitherQuery, handsetQuery, cellQuery}

const (
	// Each kind is asked in so many rounds, with other values in each. The first ones fill the disk cache.
	warmRounds, mostTimedRounds = 4, 12
	cellWindow                  = 30 * time.Minute
)

// request is a question that can also be answered without SQL, by a pass over the dumps.
type request struct {
	question
	// A row matches if one of the tested columns has one of the values, and its time is in the window, if any.
	tested, values []string
	window         time.Time
	want           digest
}

// requests returns one of each kind for each round. No two share a subscriber, if the probes have enough of them.
func (d *dataset) requests() (rounds [][]*request, err error) {
	g, all := d.generator, d.Shape.Schema().Names()
	key, probes, used := d.order[0], d.subscribers(), 0
	next := func(names ...string) (values []string) {
		for _, name := range names {
			values = append(values, probes[used%len(probes)][d.Shape.Index(name)])
		}
		used++
		return values
	}
	ask := func(kind string, values []string, tested ...string) *request {
		tests := make([]string, len(tested))
		for i, name := range tested {
			tests[i] = d.oneOf(d.Shape.Index(name), values)
		}
		return &request{question: question{kind: kind, where: strings.Join(tests, " OR "), columns: all}, tested: tested, values: values}
	}
	for range warmRounds + mostTimedRounds {
		var ten []string
		for range listLength {
			ten = append(ten, next(key)...)
		}
		round := []*request{ask(numberQuery, next(key), key), ask(numbersQuery, ten, key), ask(handsetQuery, next(g.handset), g.handset)}
		if g.callee != "" {
			round = append(round, ask(eitherQuery, next(key), key, g.callee))
		}
		place := next(g.cell, g.when)
		cell := ask(cellQuery, place[:1], g.cell)
		if cell.window, err = time.Parse(time.DateTime, place[1]); err != nil {
			return nil, err
		}
		cell.window, cell.columns = cell.window.Truncate(cellWindow), []string{key, g.sim, g.handset, g.when}
		cell.where += fmt.Sprintf(" AND %s >= TIMESTAMP '%s' AND %[1]s < TIMESTAMP '%[3]s'",
			g.when, cell.window.Format(time.DateTime), cell.window.Add(cellWindow).Format(time.DateTime))
		rounds = append(rounds, append(round, cell))
	}
	return rounds, nil
}

// answer fills in what each request finds in the days' dumps. The answers are kept for later runs.
func (s *session) answer(ctx context.Context, d *dataset, days int, requests []*request) error {
	asked := xxh3.New()
	for _, q := range requests {
		fmt.Fprintln(asked, q.where, q.columns)
	}
	for day := range days {
		dump, err := s.dayDump(ctx, d, day)
		if err != nil {
			return err
		}
		path := filepath.Join(d.dir, "answers", fmt.Sprintf("%s-%016x.json", dayOf(day), asked.Sum64()))
		found, err := remembered(s, path, func() ([]digest, error) { return d.search(ctx, dump, requests) })
		if err != nil {
			return err
		}
		for i, q := range requests {
			q.want.Rows += found[i].Rows
			q.want.Sum += found[i].Sum
		}
	}
	return nil
}

// search answers the requests from one dump. It shares no code with the queries that it checks.
func (d *dataset) search(ctx context.Context, dump string, requests []*request) ([]digest, error) {
	// askers lists the requests for each value of each tested column.
	askers := map[int]map[string][]int{}
	for i, q := range requests {
		for _, name := range q.tested {
			c := d.Shape.Index(name)
			if askers[c] == nil {
				askers[c] = map[string][]int{}
			}
			for _, value := range q.values {
				askers[c][value] = append(askers[c][value], i)
			}
		}
	}
	var mu sync.Mutex
	found, when := make([]digest, len(requests)), d.Shape.Index(d.generator.when)
	return found, readAll(ctx, dump, 0, func(chunk shape.Chunk) error {
		batch, err := chunk.In(d.Shape)
		if err != nil {
			return err
		}
		var text []byte
		var matches []int
		for row := range batch.Len {
			matches = matches[:0]
			for c, byValue := range askers {
				text = batch.Columns[c].Format(text[:0], row)
				matches = append(matches, byValue[string(text)]...)
			}
			slices.Sort(matches)
			for _, i := range slices.Compact(matches) {
				q := requests[i]
				if !q.window.IsZero() && !time.Unix(batch.Columns[when].Ints[row], 0).Truncate(cellWindow).Equal(q.window) {
					continue
				}
				selected := &column.Batch{Len: 1}
				for _, name := range q.columns {
					selected.Columns = append(selected.Columns, batch.Columns[d.Shape.Index(name)].Slice(row, row+1))
				}
				mu.Lock()
				found[i].add(hashRows(selected))
				mu.Unlock()
			}
		}
		return nil
	})
}
