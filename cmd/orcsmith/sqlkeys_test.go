package main

import "testing"

func TestJSONRepeatsNoKey(t *testing.T) {
	calls := tableFromCSV(t, t.TempDir(), "a,b\n1,2\n", "--key", "a")
	statement := "SELECT a, b AS a, 3 AS a_2, 4 AS A, 5 AS a FROM '" + calls + "'"
	wantLines(t, `{"a":1,"a_3":2,"a_2":3,"A":4,"a_4":5}`, "sql", statement, "--format", "json")
	wantLines(t, "a,a,a_2,A,a 1,2,3,4,5", "sql", statement)
}
