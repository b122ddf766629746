package main

import (
	"runtime/debug"

	"github.com/spf13/cobra"
)

// The groups under which help lists the commands.
const (
	groupWrite    = "write"
	groupRead     = "read"
	groupMaintain = "maintain"
	groupTry      = "try"
)

var commands []func(*app) *cobra.Command

// register adds a command. Each command's file calls it from init.
func register(build func(*app) *cobra.Command) { commands = append(commands, build) }

// version is set by the release build, with -ldflags "-X main.version=...".
var version string

func buildVersion() string {
	if version != "" {
		return version
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}

func newRootCommand(a *app) *cobra.Command {
	root := &cobra.Command{
		Use:   "orcsmith",
		Short: "Turn dumps of event records into small ORC files that answer lookups fast",
		Long: `orcsmith turns dumps of call detail records, or any wide event data, into small,
sorted, standard ORC files, and answers lookups through an index of their stripes.

SRC is a file, folder, glob, s3:// or gs:// URL, or - for standard input. TABLE is a
folder or such a URL. Sizes are written like 256MiB, durations like 7d or 90s.

S3 settings come from AWS_ENDPOINT_URL, AWS_REGION, AWS_ACCESS_KEY_ID,
AWS_SECRET_ACCESS_KEY, AWS_SESSION_TOKEN and AWS_PROFILE. For gs://, credentials
come from GOOGLE_APPLICATION_CREDENTIALS or gcloud's application-default login.

Exit codes: 0 done, 1 failed, 2 wrong usage, 3 bad or damaged data, 4 conflict,
5 a check of status failed, 130 interrupted.`,
		Example: `  orcsmith demo
  orcsmith rewrite cdr.csv.gz --to cdr --key msisdn
  orcsmith query cdr --where "msisdn = 447700900123"`,
		Version:           buildVersion(),
		SilenceErrors:     true,
		SilenceUsage:      true,
		PersistentPreRunE: checkSharedFlags,
	}
	root.SetFlagErrorFunc(explainNumbers)
	root.SetIn(a.stdin)
	root.SetOut(a.stdout)
	root.SetErr(a.stderr)
	root.SetVersionTemplate("orcsmith {{.Version}}\n")
	root.AddGroup(
		&cobra.Group{ID: groupWrite, Title: "Write tables:"},
		&cobra.Group{ID: groupRead, Title: "Read tables:"},
		&cobra.Group{ID: groupMaintain, Title: "Maintain tables:"},
		&cobra.Group{ID: groupTry, Title: "Try it out:"},
	)
	a.addGlobalFlags(root)
	for _, build := range commands {
		root.AddCommand(build(a))
	}
	addReasons(root)
	addCompletion(root)
	addHelp(root)
	for _, cmd := range root.Commands() {
		if cmd.HasSubCommands() && !cmd.Runnable() {
			requireSubcommand(cmd)
		}
	}
	return root
}

// addHelp adds cobra's help command, with an unknown topic as a usage error.
func addHelp(root *cobra.Command) {
	root.InitDefaultHelpCmd()
	help, _, _ := root.Find([]string{"help"})
	help.Example = "  orcsmith help rewrite"
	help.Args = func(_ *cobra.Command, topic []string) error {
		_, _, err := root.Find(topic)
		return err
	}
}

// requireSubcommand makes an unknown subcommand a usage error. Left alone, cobra
// prints help and succeeds.
func requireSubcommand(parent *cobra.Command) {
	parent.Args = cobra.NoArgs
	parent.RunE = func(cmd *cobra.Command, _ []string) error { return cmd.Help() }
}
