package peers

import (
	"context"
	_ "embed" // the session's source
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"
)

//go:embed probe/SparkProbe.java
var sparkProbe []byte

// SparkOptions configure [StartSpark].
type SparkOptions struct {
	// Jars join the class path, after Spark's own.
	Jars []string
	// Conf adds to, or replaces, the settings of a quiet session on all cores with two shuffle partitions.
	Conf map[string]string
	// Zone is the JVM's, and so the session's unless Conf sets that. It is UTC by default.
	Zone string
	// Java holds further options of the JVM, and Env further variables as NAME=VALUE.
	Java, Env []string
}

// Spark is a local session that stays up. It runs one statement at a time.
type Spark struct {
	// Version is such as 4.1.2.
	Version string

	turn  sync.Mutex
	probe *Probe
}

// SparkHome returns the folder that SPARK_HOME would name.
func (in Installation) SparkHome() (string, error) {
	homes, _ := filepath.Glob(filepath.Join(in.Root, "lib", "python3.*", "site-packages", "pyspark"))
	if len(homes) == 0 {
		return "", fmt.Errorf("%s has no Spark", in.Root)
	}
	return homes[0], nil
}

// StartSpark starts a session of an installation's Spark, with its state in dir. It ends with the context.
func StartSpark(ctx context.Context, in Installation, dir string, options SparkOptions) (*Spark, error) {
	home, err := in.SparkHome()
	if err != nil {
		return nil, err
	}
	source := filepath.Join(dir, "SparkProbe.java")
	if err := errors.Join(os.MkdirAll(dir, 0o755), os.WriteFile(source, sparkProbe, 0o644)); err != nil {
		return nil, err
	}
	conf := map[string]string{
		"spark.master": "local[*]", "spark.app.name": "orcsmith", "spark.ui.enabled": "false", "spark.sql.shuffle.partitions": "2",
		"spark.driver.host": "127.0.0.1", "spark.driver.bindAddress": "127.0.0.1",
		"spark.local.dir": dir, "spark.sql.warehouse.dir": filepath.Join(dir, "warehouse"),
	}
	maps.Copy(conf, options.Conf)
	args := []string{"-Xmx2g", roomForCode, "-cp", strings.Join(append([]string{filepath.Join(home, "jars", "*")}, options.Jars...), string(filepath.ListSeparator))}
	// spark-submit would open these too.
	for _, name := range strings.Fields("java.lang java.lang.invoke java.lang.reflect java.io java.net java.nio java.util " +
		"java.util.concurrent java.util.concurrent.atomic jdk.internal.ref sun.nio.ch sun.nio.cs sun.security.action sun.util.calendar") {
		args = append(args, "--add-opens=java.base/"+name+"=ALL-UNNAMED")
	}
	for _, name := range slices.Sorted(maps.Keys(conf)) {
		args = append(args, "-D"+name+"="+conf[name])
	}
	if options.Zone != "" {
		args = append(args, "-Duser.timezone="+options.Zone)
	}
	process := in.Command(ctx, "java", slices.Concat(args, options.Java, []string{source})...)
	process.Dir = dir
	process.Env = slices.Concat(process.Env, []string{"AWS_EC2_METADATA_DISABLED=true", "LC_ALL=C.UTF-8"}, options.Env)
	s := new(Spark)
	if s.probe, err = startProbe(process); err != nil {
		return nil, fmt.Errorf("start Spark: %w", err)
	}
	result, err := s.Query("SELECT version()")
	if err != nil {
		_ = s.Close()
		return nil, fmt.Errorf("start Spark: %w", err)
	}
	s.Version, _, _ = strings.Cut(fmt.Sprint(result.Rows[0][0]), " ")
	return s, nil
}

// SparkResult is the answer to a statement.
type SparkResult struct {
	// Rows hold nil, text, or a []any for a list, a struct, or a map's pairs. Binary is in base64, and times are
	// in ISO 8601. A TIMESTAMP is in the session's zone, with its offset.
	Rows [][]any
	// Types are the columns' types, such as decimal(9,2).
	Types []string
	// Took is the time from the statement's text to its collected rows, measured inside the session.
	Took time.Duration
	// RowsRead and BytesRead add up the input metrics of its tasks.
	RowsRead, BytesRead int64
}

// Query runs one statement. Its error holds the messages of Spark's exception and of each cause.
func (s *Spark) Query(statement string) (*SparkResult, error) {
	s.turn.Lock()
	defer s.turn.Unlock()
	line, err := json.Marshal(statement)
	if err != nil {
		return nil, err
	}
	lines, err := s.probe.request("sql", string(line))
	if err != nil {
		return nil, err
	}
	var reply struct {
		SparkResult
		Error string
	}
	if err := json.Unmarshal([]byte(strings.Join(lines, "")), &reply); err != nil {
		return nil, fmt.Errorf("read Spark's reply: %w", err)
	}
	if reply.Error != "" {
		return nil, fmt.Errorf("%s, in: %.1000s", reply.Error, statement)
	}
	return &reply.SparkResult, nil
}

// Close ends the session and waits for it.
func (s *Spark) Close() error { return s.probe.Close() }

// Log returns Spark's warnings and errors. Call it after Close.
func (s *Spark) Log() string { return s.probe.log.String() }
