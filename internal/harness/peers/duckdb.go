package peers

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"strings"
)

const duckDBScript = `
import duckdb, json, sys, time
def show(value: object) -> str:
    return "NULL" if value is None else str(value).lower() if isinstance(value, bool) else str(value)
def run(text: str) -> dict[str, object]:
    start = time.perf_counter()
    try:
        rows = db.execute(text).fetchall()
    except duckdb.Error as error:
        return {"error": str(error)}
    return {"seconds": time.perf_counter() - start, "rows": ["|".join(map(show, row)) for row in rows]}
db = duckdb.connect()
db.execute("SET enable_progress_bar = false")
print(json.dumps([run(text) for text in json.load(sys.stdin)]))
`

// DuckDBAnswer is the outcome of one statement. A row has | between its values.
type DuckDBAnswer struct {
	Rows    []string `json:"rows"`
	Seconds float64  `json:"seconds"`
	Error   string   `json:"error"`
}

// AskDuckDB runs some statements in one new session of DuckDB.
func AskDuckDB(ctx context.Context, statements ...string) (answers []DuckDBAnswer, _ error) {
	installed, err := Find(Main)
	if err != nil {
		return nil, err
	}
	input, err := json.Marshal(statements)
	if err != nil {
		return nil, err
	}
	python := installed.Command(ctx, "python", "-c", duckDBScript)
	var messages strings.Builder
	python.Stdin, python.Stderr = bytes.NewReader(input), &messages
	out, err := python.Output()
	if err != nil {
		return nil, fmt.Errorf("DuckDB: %w: %s", err, &messages)
	}
	err = json.Unmarshal(out, &answers)
	return answers, err
}
