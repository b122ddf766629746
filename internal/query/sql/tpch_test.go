//go:build interop

package sql_test

import (
	"encoding/csv"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/orcsmith/orcsmith/internal/harness/peers"
	"github.com/orcsmith/orcsmith/internal/testing/columntest"
	"github.com/orcsmith/orcsmith/internal/testing/tabletest"
	"github.com/orcsmith/orcsmith/storage"
	"github.com/orcsmith/orcsmith/table"
)

var tpchSchema = flag.String("tpch", "tiny", "take TPC-H's tables from this schema of Trino's connector, such as sf1")

// tpchTables has the columns that the queries use. The first is the key.
var tpchTables = map[string]string{
	"lineitem": "l_orderkey:bigint,l_suppkey:bigint,l_quantity:decimal(12,2),l_extendedprice:decimal(12,2),l_discount:decimal(12,2),l_tax:decimal(12,2)," +
		"l_returnflag:string,l_linestatus:string,l_shipdate:date,l_commitdate:date,l_receiptdate:date,l_shipmode:string",
	"orders":   "o_orderkey:bigint,o_custkey:bigint,o_orderdate:date,o_orderpriority:string,o_shippriority:int",
	"customer": "c_custkey:bigint,c_name:string,c_address:string,c_nationkey:bigint,c_phone:string,c_acctbal:decimal(12,2),c_mktsegment:string,c_comment:string",
	"supplier": "s_suppkey:bigint,s_nationkey:bigint",
	"nation":   "n_nationkey:bigint,n_name:string,n_regionkey:bigint",
	"region":   "r_regionkey:bigint,r_name:string",
}

// tpchQueries ask what the benchmark's queries of those numbers do, with its validation parameters.
var tpchQueries = map[int]string{
	1: `SELECT l_returnflag, l_linestatus, sum(l_quantity), sum(l_extendedprice), sum(l_extendedprice * (1 - l_discount)),
		sum(l_extendedprice * (1 - l_discount) * (1 + l_tax)), avg(l_quantity), avg(l_extendedprice), avg(l_discount), count(*)
		FROM lineitem WHERE l_shipdate <= DATE '1998-12-01' - INTERVAL '90' DAY GROUP BY 1, 2 ORDER BY 1, 2`,
	3: `SELECT l_orderkey, sum(l_extendedprice * (1 - l_discount)) AS revenue, o_orderdate, o_shippriority
		FROM customer JOIN orders ON o_custkey = c_custkey JOIN lineitem ON l_orderkey = o_orderkey
		WHERE c_mktsegment = 'BUILDING' AND o_orderdate < DATE '1995-03-15' AND l_shipdate > DATE '1995-03-15'
		GROUP BY 1, 3, 4 ORDER BY revenue DESC, o_orderdate LIMIT 10`,
	5: `SELECT n_name, sum(l_extendedprice * (1 - l_discount)) AS revenue
		FROM customer JOIN orders ON o_custkey = c_custkey JOIN lineitem ON l_orderkey = o_orderkey
		JOIN supplier ON s_suppkey = l_suppkey AND s_nationkey = c_nationkey JOIN nation ON n_nationkey = s_nationkey JOIN region ON r_regionkey = n_regionkey
		WHERE r_name = 'ASIA' AND o_orderdate >= DATE '1994-01-01' AND o_orderdate < DATE '1994-01-01' + INTERVAL '1' YEAR
		GROUP BY n_name ORDER BY revenue DESC`,
	6: `SELECT sum(l_extendedprice * l_discount) FROM lineitem
		WHERE l_shipdate >= DATE '1994-01-01' AND l_shipdate < DATE '1994-01-01' + INTERVAL '1' YEAR AND l_discount BETWEEN 0.06 - 0.01 AND 0.06 + 0.01 AND l_quantity < 24`,
	10: `SELECT c_custkey, c_name, sum(l_extendedprice * (1 - l_discount)) AS revenue, c_acctbal, n_name, c_address, c_phone, c_comment
		FROM customer JOIN orders ON o_custkey = c_custkey JOIN lineitem ON l_orderkey = o_orderkey JOIN nation ON n_nationkey = c_nationkey
		WHERE o_orderdate >= DATE '1993-10-01' AND o_orderdate < DATE '1993-10-01' + INTERVAL '3' MONTH AND l_returnflag = 'R'
		GROUP BY c_custkey, c_name, c_acctbal, c_phone, n_name, c_address, c_comment ORDER BY revenue DESC LIMIT 20`,
	12: `SELECT l_shipmode, sum(CASE WHEN o_orderpriority = '1-URGENT' OR o_orderpriority = '2-HIGH' THEN 1 ELSE 0 END),
		sum(CASE WHEN o_orderpriority <> '1-URGENT' AND o_orderpriority <> '2-HIGH' THEN 1 ELSE 0 END)
		FROM orders JOIN lineitem ON l_orderkey = o_orderkey
		WHERE l_shipmode IN ('MAIL', 'SHIP') AND l_commitdate < l_receiptdate AND l_shipdate < l_commitdate
		AND l_receiptdate >= DATE '1994-01-01' AND l_receiptdate < DATE '1994-01-01' + INTERVAL '1' YEAR GROUP BY 1 ORDER BY 1`,
}

func TestTPCHEqualsDuckDBs(t *testing.T) {
	installed, err := peers.Find("ORCSMITH_TRINO")
	tabletest.Check(t, err)
	trino, err := peers.StartTrino(t.Context(), t.TempDir(), "", peers.TrinoAddition{
		Plugins:  []string{filepath.Join(installed.TrinoHome(), "plugin", "tpch")},
		Catalogs: map[string][]string{"tpch": {"connector.name=tpch", "tpch.column-naming=STANDARD", "tpch.double-type-mapping=DECIMAL"}},
	})
	tabletest.Check(t, err)
	defer trino.Close()
	l := lake{}
	var statements []string
	for name, columns := range tpchTables {
		schema := columntest.Schema(t, "struct<"+columns+">")
		generated, err := trino.Query(t.Context(), fmt.Sprintf("SELECT %s FROM tpch.%s.%s", strings.Join(schema.Names(), ", "), *tpchSchema, name))
		tabletest.Check(t, err)
		dump, store := filepath.Join(t.TempDir(), name+".csv"), storage.NewMemory()
		writeCSV(t, dump, schema.Names(), generated.Rows)
		_, err = table.Rewrite(t.Context(), store, []string{dump}, table.RewriteOptions{Key: schema.Fields[0].Name, Input: table.InputOptions{Schema: schema}})
		tabletest.Check(t, err)
		l[name] = tabletest.Open(t, store)
		var types []string
		for _, f := range schema.Fields {
			types = append(types, fmt.Sprintf("'%s': '%s'", f.Name, f.Type))
		}
		statements = append(statements, fmt.Sprintf("CREATE TABLE %s AS FROM read_csv('%s', header = true, columns = {%s})", name, dump, strings.Join(types, ", ")))
	}
	numbers := []int{1, 3, 5, 6, 10, 12}
	for _, number := range numbers {
		statements = append(statements, tpchQueries[number])
	}
	for i, theirs := range askDuckDB(t, statements)[len(tpchTables):] {
		if differs := difference(t, l, tpchQueries[numbers[i]], true, theirs.Rows); differs != "" || len(theirs.Rows) == 0 {
			t.Errorf("query %d, with %d rows: %s %s", numbers[i], len(theirs.Rows), differs, theirs.Error)
		}
	}
}

func writeCSV(t *testing.T, path string, header []string, rows [][]any) {
	file, err := os.Create(path)
	tabletest.Check(t, err)
	defer file.Close()
	w := csv.NewWriter(file)
	tabletest.Check(t, w.Write(header))
	for _, row := range rows {
		record := make([]string, len(row))
		for i, value := range row {
			record[i] = fmt.Sprint(value)
		}
		tabletest.Check(t, w.Write(record))
	}
	w.Flush()
	tabletest.Check(t, w.Error())
}
