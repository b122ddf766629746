package peers

import (
	"context"
	_ "embed" // the file system's source
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

//go:embed probe/VectoredS3.java
var vectoredS3 []byte

// HadoopS3 returns the jars and settings with which Spark 4 reads s3:// URLs on a server from
// [StartMinIO]. Spark ships no S3 file system, so this builds one in dir, on Trino's for Hadoop.
func HadoopS3(ctx context.Context, spark Installation, dir, endpoint string) (SparkOptions, error) {
	trino, err := Find(TrinoServer)
	if err != nil {
		return SparkOptions{}, err
	}
	options := SparkOptions{Conf: map[string]string{}}
	// The folder's other jars include a second Hadoop, and loggers that would clash with Spark's.
	for _, name := range []string{
		"trino-hdfs", "trino-filesystem", "trino-memory-context", "trino-plugin-toolkit", "trino-spi", "aws-java-sdk-*", "ion-java", "jmespath-java",
		"concurrent", "configuration", "log", "slice", "stats", "units", "jmxutils", "failsafe", "jol-core",
	} {
		jars, _ := filepath.Glob(filepath.Join(trino.TrinoHome(), "plugin", "hive", "hdfs", name+"-[0-9]*.jar"))
		if len(jars) == 0 {
			return SparkOptions{}, fmt.Errorf("%s has no jar of %s", trino.Root, name)
		}
		options.Jars = append(options.Jars, jars...)
	}
	// With fixed keys and an endpoint, the S3 client looks for nothing else.
	for name, value := range map[string]string{
		"fs.s3.impl": "VectoredS3", "trino.s3.endpoint": endpoint, "trino.s3.path-style-access": "true",
		"trino.s3.max-connections": "500",
		"trino.s3.access-key":      MinIOAccessKey, "trino.s3.secret-key": MinIOSecretKey,
	} {
		options.Conf["spark.hadoop."+name] = value
	}
	classes := filepath.Join(dir, "s3")
	err = compileVectoredS3(ctx, spark, classes, options.Jars)
	options.Jars = append(options.Jars, classes)
	return options, err
}

func compileVectoredS3(ctx context.Context, spark Installation, dir string, jars []string) error {
	source := filepath.Join(dir, "VectoredS3.java")
	home, err := spark.SparkHome()
	if err := errors.Join(err, os.MkdirAll(dir, 0o755), os.WriteFile(source, vectoredS3, 0o644)); err != nil {
		return err
	}
	path := strings.Join(append([]string{filepath.Join(home, "jars", "*")}, jars...), string(filepath.ListSeparator))
	output, err := spark.Command(ctx, "javac", "-J-XX:TieredStopAtLevel=1", "-proc:none", "-Xlint:all,-path,-classfile", "-Werror", "-cp", path, source).CombinedOutput()
	if err != nil {
		return fmt.Errorf("compile Spark's S3 file system: %w\n%s", err, output)
	}
	return nil
}
