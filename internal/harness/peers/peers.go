// Package peers finds and runs the other programs that the interop tests and
// the benchmarks compare orcsmith with. scripts/install-peers.sh installs them,
// and prints the environment variables that lead to them.
package peers

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
)

// The variables that name installations.
const (
	// Main has Spark 4.1, ORC Java and C++, pyarrow, DuckDB, pyiceberg and MinIO.
	Main = "ORCSMITH_PEERS"
	// Spark3 has Spark 3.5.
	Spark3 = "ORCSMITH_SPARK3"
	// TrinoServer has Trino.
	TrinoServer = "ORCSMITH_TRINO"
	// Kcat has kcat, a Kafka client.
	Kcat = "ORCSMITH_KCAT"
	// FakeGCSServer has fake-gcs-server.
	FakeGCSServer = "ORCSMITH_FAKE_GCS"
)

// roomForCode is what a JVM has by default. One that compiles quickly has a fifth of it, which many queries fill.
const roomForCode = "-XX:ReservedCodeCacheSize=240m"

// Installation is a conda environment.
type Installation struct{ Root string }

// Find returns the installation that a variable names.
func Find(variable string) (Installation, error) {
	root := os.Getenv(variable)
	if root == "" {
		return Installation{}, fmt.Errorf("%s is not set: scripts/install-peers.sh installs the peers and prints its value", variable)
	}
	if _, err := os.Stat(filepath.Join(root, "bin")); err != nil {
		return Installation{}, fmt.Errorf("%s does not name an installation: %w", variable, err)
	}
	return Installation{root}, nil
}

// Command returns a command that runs one of the installation's programs, such
// as python, java, spark-submit or orc-scan. It sees that installation's Java and
// Python first, runs in UTC, and has Spark listen on loopback.
func (in Installation) Command(ctx context.Context, program string, args ...string) *exec.Cmd {
	bin := filepath.Join(in.Root, "bin")
	cmd := exec.CommandContext(ctx, filepath.Join(bin, program), args...)
	cmd.Env = append(os.Environ(),
		"PATH="+bin+string(filepath.ListSeparator)+os.Getenv("PATH"),
		"JAVA_HOME="+filepath.Join(in.Root, "lib", "jvm"),
		"PYSPARK_PYTHON="+filepath.Join(bin, "python"),
		"SPARK_LOCAL_IP=127.0.0.1",
		"TZ=UTC",
		"TZDIR="+filepath.Join(in.Root, "share", "zoneinfo"),
	)
	return cmd
}
