package main

import (
	"encoding/json"
	"fmt"
	"io"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"

	"github.com/orcsmith/orcsmith/internal/app/capacity"
	"github.com/orcsmith/orcsmith/internal/app/heap"
	"github.com/orcsmith/orcsmith/internal/input/kafka"
	"github.com/orcsmith/orcsmith/table"
)

func init() { register(newStreamCommand) }

func newStreamCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "stream kafka://HOST:PORT[,...]/TOPIC --to TABLE",
		GroupID: groupWrite,
		Short:   "Load a Kafka topic, each message once",
		Long: `Read a topic from its beginning, and commit its messages with their offsets. Stop
it at any moment, or run it twice: each message is in the table or its quarantine
once. Messages are JSON, delimited text, or Avro through a schema registry.

The first commit creates the table, and takes the flags of rewrite. The stream
merges small files and expires old snapshots as it goes, and waits out failures
of the brokers and of the store.`,
		Example: `  orcsmith stream kafka://broker:9092/calls --to calls --key msisdn --partition-by 'day(event_time)'
  orcsmith stream kafka://a:9092,b:9092/calls --to s3://lake/calls --group calls --metrics 127.0.0.1:9464
  orcsmith stream kafka://broker:9092/shop.public.orders --to orders --cdc debezium --write-mode merge
  orcsmith stream kafka://broker:9092/calls --to calls --until-end`,
		Args: positional("kafka://HOST:PORT[,...]/TOPIC"),
	}
	var options table.StreamOptions
	var metrics string
	var asJSON bool
	var limits capacity.Limits
	streamFlags(cmd, &options)
	capacityFlags(cmd, &limits)
	cmd.Flags().StringVar(&metrics, "metrics", "", "serve Prometheus metrics at http://`HOST:PORT`/metrics")
	parsed := a.rewriteFlags(cmd)
	for _, name := range []string{"append", "overwrite", "overwrite-partitions", "token", "force", "header", "skip-head", "skip-tail", "check-trailer", "types-row"} {
		cmd.Flag(name).Hidden = true
	}
	cmd.Flag("max-bad").Usage = "stop at a commit with more than `N` bad messages, or a share such as 0.1% (default: quarantine all)"
	cmd.Flag("input-format").Usage = "read messages as `FORMAT`: json, csv or avro (default json)"
	jsonFlag(cmd, &asJSON)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		to, rewriting, err := parsed()
		if err != nil {
			return err
		}
		store, err := a.openStore(cmd.Context(), to)
		if err != nil {
			return err
		}
		// To the library a zero duration means the default.
		options.RewriteOptions, options.CommitEvery, options.Keep = rewriting, max(options.CommitEvery, time.Millisecond), max(options.Keep, time.Second)
		if !options.UntilEnd {
			options.OnCommit = func(r *table.StreamReport) { a.showCommit(to, r, asJSON) }
		}
		if metrics != "" {
			dirs := []string{options.SpillDir}
			if filepath.IsAbs(store.Location()) {
				dirs = append(dirs, store.Location())
			}
			stop, err := a.serveStreamMetrics(metrics, watching(limits, dirs...), &options)
			if err != nil {
				return err
			}
			defer stop()
		}
		defer heap.Limit(options.Resources)()
		report, err := table.Stream(cmd.Context(), store, args[0], options)
		if err != nil && report.Commits > 0 {
			a.notef("Before this stopped, %s were committed, up to snapshot %d.", countOf(report.Messages, "message"), report.Snapshot)
		}
		if err != nil || !options.UntilEnd {
			return err
		}
		return a.report(asJSON, report, func(w io.Writer) { printStream(w, to, report) })
	}
	return cmd
}

func streamFlags(cmd *cobra.Command, options *table.StreamOptions) {
	flags := cmd.Flags()
	options.CommitEvery, options.CommitBytes, options.Keep = table.DefaultCommitEvery, table.DefaultStreamCommitBytes, table.DefaultStreamKeep
	durationFlag(cmd, &options.CommitEvery, "commit-every", "commit this often")
	sizeFlag(cmd, &options.CommitBytes, "commit-size", "commit once this much of messages waits, or less if --memory is small")
	flags.BoolVar(&options.UntilEnd, "until-end", false, "stop at the offsets that are last now")
	flags.StringVar(&options.Group, "group", "", "share the partitions with the other streams of the consumer group `NAME`")
	flags.BoolVar(&options.AcceptGap, "accept-gap", false, "go on where messages have left the topic unread, or the topic was made again")
	flags.BoolVar(&options.SetAside, "set-aside", false, "quarantine a message that would stop the stream")
	flags.StringVar(&options.SchemaRegistry, "schema-registry", "", "read Avro, with the schemas at this `URL`")
	durationFlag(cmd, &options.Keep, "keep", "expire the table's snapshots at this age")
	flags.BoolVar(&options.NoUpkeep, "no-upkeep", false, "leave compact and vacuum to others")
	durationFlag(cmd, &options.GiveUpAfter, "give-up-after", "exit once the brokers or the store have failed for this long (default 2m with --until-end, else never)")
	kafkaFlags(cmd, (*kafka.Security)(&options.Security))
}

// showCommit prints one commit of a stream. As JSON it is one line.
func (a *app) showCommit(to string, r *table.StreamReport, asJSON bool) {
	if asJSON {
		// Standard output keeps its first error for the exit code.
		_ = json.NewEncoder(a.stdout).Encode(r)
	} else if !a.quiet {
		fmt.Fprintf(a.stdout, "%s loaded %s from %s into %s, %s quarantined (snapshot %d)\n", time.Now().UTC().Format(time.RFC3339),
			countOf(r.RowsWritten, "row"), countOf(r.Messages, "message"), to, formatCount(r.Quarantined), r.Snapshot)
	}
}

func printStream(w io.Writer, to string, r *table.StreamReport) {
	if r.Commits == 0 {
		fmt.Fprintln(w, "Nothing new to load.")
		return
	}
	printLoads(w, to, &r.RewriteReport, r.Tables)
	fmt.Fprintf(w, "  %-8s %s in %s, %s sent twice\n", "messages", formatCount(r.Messages), countOf(r.Commits, "commit"), formatCount(r.Repeats))
}
