//go:build interop

// These tests run the jar in Spark 3.5 and 4.1, against a server in the test's process.
package spark_test

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/orcsmith/orcsmith/internal/app/server"
	"github.com/orcsmith/orcsmith/internal/harness/peers"
	"github.com/orcsmith/orcsmith/internal/testing/enginetest"
	"github.com/orcsmith/orcsmith/internal/testing/tabletest"
)

const token = "open-sesame"

func TestSparkCatalog(t *testing.T) {
	// The folder's name must not be taken for a URL's escapes, or its scheme.
	tables := enginetest.BuildAll(t, filepath.Join(t.TempDir(), "a:b 100%25"))
	url := enginetest.Serve(t, server.Options{Token: token}, tables...).URL
	// The release has one jar for both, which is built on the older.
	jar := buildJar(t, peers.Spark3)
	buildJar(t, peers.Main)

	for i, release := range []struct{ name, variable string }{{"3.5", peers.Spark3}, {"4.1", peers.Main}} {
		t.Run(release.name, func(t *testing.T) {
			spark, err := peers.StartSpark(t.Context(), installation(t, release.variable), t.TempDir(), peers.SparkOptions{
				Jars: []string{jar}, Zone: "America/Los_Angeles", Java: []string{"-XX:TieredStopAtLevel=1"},
				Conf: map[string]string{"spark.master": "local[2]", "spark.sql.datetime.java8API.enabled": "true"},
				Env:  []string{"ORCSMITH_TOKEN=" + token},
			})
			tabletest.Check(t, err)
			defer spark.Close()
			s := session{spark: spark, url: url, tables: tables, seed: uint64(i), catalogs: new(int)}
			for _, c := range cases {
				t.Run(c.name, func(t *testing.T) {
					s.T = t
					s.set("spark.sql.session.timeZone", "UTC")
					s.use(url)
					c.run(s)
				})
			}
		})
	}
}

var cases = []struct {
	name string
	run  func(session)
}{
	{"random filters", randomFilters},
	{"deleted rows", deletedRows},
	{"change events", changeEvents},
	{"times in a session's zone", timesInASessionsZone},
	{"changes of the clocks", changesOfTheClocks},
	{"filters with no translation", filtersWithNoTranslation},
	{"partitions of each type", partitionsOfEachType},
	{"files of Spark's own", filesOfSparksOwn},
	{"a stripe with no zone", aStripeWithNoZone},
	{"rare types", rareTypes},
	{"a compaction during a query", aCompactionDuringAQuery},
	{"reading on demand", readingOnDemand},
	{"pruning", pruning},
	{"runtime filters", runtimeFilters},
	{"limits", limits},
	{"statistics", statistics},
	{"time travel", timeTravel},
	{"names and schemas", namesAndSchemas},
	{"the data source", theDataSource},
	{"other file systems", otherFileSystems},
	{"writes", writes},
	{"failures", failures},
}

func installation(t *testing.T, variable string) peers.Installation {
	installed, err := peers.Find(variable)
	tabletest.Check(t, err)
	return installed
}

func buildJar(t *testing.T, variable string) string {
	jar := filepath.Join(t.TempDir(), "orcsmith-spark.jar")
	tabletest.Check(t, peers.BuildSparkJar(t.Context(), installation(t, variable), jar))
	return jar
}

// session is one case's use of a Spark that all cases share. They may not change its tables.
type session struct {
	*testing.T
	spark    *peers.Spark
	url      string
	tables   []*enginetest.Table
	seed     uint64
	catalogs *int
}

func (s session) table(kind string) *enginetest.Table {
	return s.tables[slices.Index(enginetest.Kinds, kind)]
}

func (s session) query(statement string) *peers.SparkResult {
	s.Helper()
	result, err := s.spark.Query(statement)
	tabletest.Check(s, err)
	return result
}

func (s session) rows(statement string) [][]any { return s.query(statement).Rows }

// text returns a statement's rows, with " | " between values and "; " between rows.
func (s session) text(statement string) string {
	s.Helper()
	var rows []string
	for _, row := range s.query(statement).Rows {
		var values []string
		for _, value := range row {
			values = append(values, fmt.Sprint(value))
		}
		rows = append(rows, strings.Join(values, " | "))
	}
	return strings.Join(rows, "; ")
}

func (s session) want(statement, want string) {
	s.Helper()
	if got := s.text(statement); got != want {
		s.Errorf("%s:\n got %s\nwant %s", statement, got, want)
	}
}

func (s session) wantPart(statement string, parts ...string) {
	s.Helper()
	got := s.text(statement)
	for _, part := range parts {
		if !strings.Contains(got, part) {
			s.Errorf("%s: no %q in %s", statement, part, got)
		}
	}
}

// wantError returns the message, which must have the words.
func (s session) wantError(statement, words string) string {
	s.Helper()
	_, err := s.spark.Query(statement)
	if err == nil || !strings.Contains(err.Error(), words) {
		s.Errorf("%s: got %v, want an error with %q", statement, err, words)
	}
	return fmt.Sprint(err)
}

// set changes a setting until the case ends.
func (s session) set(name, value string) {
	s.Helper()
	s.query("SET `" + name + "`=" + value)
	s.Cleanup(func() { s.query("RESET `" + name + "`") })
}

// catalog sets up a new catalog with pairs of names and values, and returns its name.
func (s session) catalog(settings ...string) string {
	*s.catalogs++
	name := fmt.Sprint("c", *s.catalogs)
	s.query("SET spark.sql.catalog." + name + "=org.orcsmith.spark.Catalog")
	for pair := range slices.Chunk(settings, 2) {
		s.query("SET `spark.sql.catalog." + name + "." + pair[0] + "`=" + pair[1])
	}
	return name
}

// use makes a server's tables the current ones, and returns their catalog's name.
func (s session) use(url string) string {
	name := s.catalog("server", url)
	s.query("USE " + name)
	return name
}

// serve uses a new server of some tables.
func (s session) serve(tables ...*enginetest.Table) enginetest.Server {
	served := enginetest.Serve(s, server.Options{}, tables...)
	s.use(served.URL)
	return served
}

func (s session) digest(from, where string) enginetest.Digest {
	s.Helper()
	return enginetest.ParseDigest(s, s.query("SELECT count(*), sum(id) FROM " + from + " WHERE " + where).Rows[0])
}
