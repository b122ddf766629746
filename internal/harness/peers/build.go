package peers

import (
	"context"
	"fmt"
	"os/exec"
	"path/filepath"
)

// BuildSparkJar builds orcsmith's catalog for an installation's Spark. The working
// directory must be within a clone.
func BuildSparkJar(ctx context.Context, in Installation, out string) error {
	home, err := in.SparkHome()
	if err != nil {
		return err
	}
	return in.build(ctx, "spark", "SPARK_HOME="+home, out)
}

// build runs an integration's build script, with the installation's JDK and one more variable.
func (in Installation) build(ctx context.Context, integration, variable, out string) error {
	module, err := exec.CommandContext(ctx, "go", "env", "GOMOD").Output()
	if err != nil {
		return fmt.Errorf("find the clone: %w", err)
	}
	build := exec.CommandContext(ctx, filepath.Join(filepath.Dir(string(module)), "integrations", integration, "build.sh"), out)
	build.Env = append(in.Command(ctx, "javac").Env, variable)
	if output, err := build.CombinedOutput(); err != nil {
		return fmt.Errorf("build integrations/%s: %w\n%s", integration, err, output)
	}
	return nil
}
