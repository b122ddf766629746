package bench

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"time"

	"github.com/orcsmith/orcsmith/internal/harness/peers"
	"github.com/orcsmith/orcsmith/table"
)

// servedPrefix comes before a table's name to read it through orcsmith.
const servedPrefix = "orcsmith.default."

// engine is Spark or Trino, with each table declared under its own name and served under the prefix.
type engine struct {
	ask  func(sql string) (rows [][]any, took time.Duration, err error)
	stop func()
}

// limit calls abandon if a statement hangs.
func (e *engine) limit(abandon func()) {
	const longest = 5 * time.Minute
	ask := e.ask
	e.ask = func(sql string) ([][]any, time.Duration, error) {
		defer time.AfterFunc(longest, abandon).Stop()
		return ask(sql)
	}
}

func (s *session) startSparkEngine(ctx context.Context, l lake, dir, server string) (*engine, error) {
	// A task that waits for the store leaves its core idle, which would hurt the subjects with most requests.
	const tasksPerCore = 4
	in, err := peers.Find(peers.Main)
	if err != nil {
		return nil, notInstalled
	}
	if _, err := peers.Find(peers.TrinoServer); err != nil {
		return nil, notRun("its S3 file system comes from Trino, which is not installed")
	}
	options, err := peers.HadoopS3(ctx, in, dir, l.proxy.URL)
	if err != nil {
		return nil, err
	}
	jar := filepath.Join(dir, "orcsmith-spark.jar")
	if err := peers.BuildSparkJar(ctx, in, jar); err != nil {
		return nil, err
	}
	options.Jars, options.Java = append(options.Jars, jar), []string{"-Xmx3g", "-XX:+UseParallelGC"}
	options.Conf["spark.master"] = fmt.Sprintf("local[%d]", tasksPerCore*runtime.GOMAXPROCS(0))
	options.Conf["spark.sql.catalog.orcsmith"], options.Conf["spark.sql.catalog.orcsmith.server"] = "org.orcsmith.spark.Catalog", server
	spark, err := peers.StartSpark(ctx, in, dir, options)
	if err != nil {
		return nil, err
	}
	s.results.noteVersions(map[string]string{"Spark, for queries": spark.Version})
	e := &engine{stop: func() { _ = spark.Close() }, ask: func(sql string) ([][]any, time.Duration, error) {
		result, err := spark.Query(sql)
		if err != nil {
			return nil, 0, err
		}
		return result.Rows, result.Took, nil
	}}
	// A view lists its folder once.
	for _, name := range engineTables {
		if _, _, err := e.ask(fmt.Sprintf("CREATE TEMPORARY VIEW %s USING orc OPTIONS (path '%s')", name, tableURL(name))); err != nil {
			e.stop()
			return nil, err
		}
	}
	return e, nil
}

func (s *session) startTrinoEngine(ctx context.Context, l lake, dir, server string) (*engine, error) {
	if _, err := peers.Find(peers.TrinoServer); err != nil {
		return nil, notInstalled
	}
	plugin := filepath.Join(dir, "orcsmith")
	if err := peers.BuildTrinoPlugin(ctx, plugin); err != nil {
		return nil, err
	}
	s3 := peers.TrinoS3(l.proxy.URL)
	trino, err := peers.StartTrino(ctx, dir, l.proxy.URL, peers.TrinoAddition{Plugins: []string{plugin}, Catalogs: map[string][]string{
		"orcsmith": append([]string{"connector.name=orcsmith", "orcsmith.server=" + server}, s3...),
		"hive": append([]string{
			"connector.name=hive", "hive.metastore=file", "hive.metastore.catalog.dir=file://" + filepath.ToSlash(filepath.Join(dir, "hive")),
			"hive.security=allow-all", "hive.orc.bloom-filters.enabled=true", "hive.dynamic-filtering.wait-timeout=5s",
			"hive.metastore-cache-ttl=1d", "hive.file-status-cache-tables=*", "hive.file-status-cache-expire-time=1d",
		}, s3...),
	}})
	if err != nil {
		return nil, err
	}
	e := &engine{stop: trino.Close, ask: func(sql string) ([][]any, time.Duration, error) {
		start := time.Now()
		result, err := trino.Query(ctx, sql)
		if err != nil {
			return nil, 0, err
		}
		return result.Rows, time.Since(start), nil
	}}
	if err := s.declareInTrino(ctx, l, e); err != nil {
		e.stop()
		return nil, err
	}
	return e, nil
}

func (s *session) declareInTrino(ctx context.Context, l lake, e *engine) error {
	version, _, err := e.ask("SELECT version()")
	if err != nil {
		return err
	}
	s.results.noteVersions(map[string]string{"Trino": fmt.Sprint(version[0][0])})
	for _, name := range engineTables {
		store, err := l.open(ctx, name)
		if err != nil {
			return err
		}
		ddl, err := table.DDL(ctx, store, table.DDLOptions{Engine: "trino"})
		if err != nil {
			return err
		}
		for _, statement := range ddl {
			if _, _, err := e.ask(statement); err != nil {
				return err
			}
		}
	}
	return nil
}

// startServe runs `orcsmith serve` on our two tables, which it reaches at an endpoint.
func (s *session) startServe(ctx context.Context, dir, endpoint string) (url string, stop func(), err error) {
	// Each query checks for a newer snapshot by itself. Checks in between would be counted with the wrong one.
	cmd := exec.CommandContext(ctx, s.Binary, "serve", "--listen", "127.0.0.1:0", "--refresh", "24h",
		defaultTable+"="+tableURL(defaultTable), lookupTable+"="+tableURL(lookupTable))
	cmd.Env = append(os.Environ(), "ORCSMITH_CACHE_DIR="+filepath.Join(dir, "cache"), "ORCSMITH_TOKEN=")
	for name, value := range peers.S3Environment(endpoint) {
		cmd.Env = append(cmd.Env, name+"="+value)
	}
	pipe, err := cmd.StderrPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		return "", nil, err
	}
	stop = func() { _, _ = cmd.Process.Kill(), cmd.Wait() }
	log := bufio.NewReader(pipe)
	line, _ := log.ReadString('\n')
	_, url, started := strings.Cut(strings.TrimSpace(line), " tables at ")
	if !started {
		stop()
		return "", nil, fmt.Errorf("orcsmith serve did not start: %s", line)
	}
	go func() { _, _ = io.Copy(io.Discard, log) }()
	return url, stop, nil
}

// warmServe asks for the splits of lookups, which leaves the cache as it is on a server that is in use.
func warmServe(ctx context.Context, url string, conditions []string) error {
	for _, name := range []string{defaultTable, lookupTable} {
		for _, where := range conditions {
			body := strings.NewReader(fmt.Sprintf(`{"where": %q, "excerpts": true}`, where))
			request, err := http.NewRequestWithContext(ctx, http.MethodPost, url+"/v1/tables/"+name+"/splits", body)
			if err != nil {
				return err
			}
			response, err := http.DefaultClient.Do(request)
			if err != nil {
				return err
			}
			reply, err := io.ReadAll(response.Body)
			if err := errors.Join(err, response.Body.Close()); err != nil {
				return err
			}
			if response.StatusCode != http.StatusOK {
				return fmt.Errorf("orcsmith serve: %s: %s", response.Status, reply)
			}
		}
	}
	return nil
}
