package main

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/orcsmith/orcsmith/internal/base/spool"
	"github.com/orcsmith/orcsmith/internal/value/clock"
)

// sizeFlag adds a flag that takes a size such as 256MiB. The default is *size.
func sizeFlag(cmd *cobra.Command, size *int64, name, usage string) {
	cmd.Flags().Var((*sizeValue)(size), name, usage)
}

// durationFlag adds a flag that takes a duration such as 7d. The default is *duration.
func durationFlag(cmd *cobra.Command, duration *time.Duration, name, usage string) {
	cmd.Flags().Var((*durationValue)(duration), name, usage)
}

// jsonFlag adds --json to a command that prints a report.
func jsonFlag(cmd *cobra.Command, asJSON *bool) {
	cmd.Flags().BoolVar(asJSON, "json", false, "print the report as JSON")
}

// budgetFlags adds --memory, --threads and --spill-dir.
func budgetFlags(cmd *cobra.Command, memory *int64, threads *int, spillDir *string) {
	sizeFlag(cmd, memory, "memory", "use about this much memory (default: half of the machine's or container's)")
	threadsFlag(cmd, threads)
	cmd.Flags().StringVar(spillDir, "spill-dir", "", "put what does not fit in memory in `DIR` (default: the temporary folder)")
}

func threadsFlag(cmd *cobra.Command, threads *int) {
	cmd.Flags().IntVar(threads, "threads", 0, "use `N` threads (default: one for each core)")
}

// checkSharedFlags runs before every command. It refuses a zero where the library
// would take it for the default, and tries the spill folder.
func checkSharedFlags(cmd *cobra.Command, _ []string) error {
	for _, name := range []string{"memory", "threads", "file-size", "stripe-size", "piece-size"} {
		flag := cmd.Flag(name)
		if flag == nil || !flag.Changed {
			continue
		}
		if value := flag.Value.String(); value == "0" || strings.HasPrefix(value, "-") {
			return fmt.Errorf("--%s cannot be %s: give more than 0, or leave it out for the default", name, value)
		}
	}
	// A stage's spill folder is on the executors, and each task tries it.
	if flag := cmd.Flag("spill-dir"); flag != nil && cmd.Parent().Name() != "stage" {
		return spool.Try(flag.Value.String())
	}
	return nil
}

// explainNumbers replaces strconv's account of a bad number with what to write.
func explainNumbers(_ *cobra.Command, err error) error {
	number, ok := errors.AsType[*strconv.NumError](err)
	if !ok {
		return err
	}
	advice := map[string]string{
		"ParseInt": "write a whole number", "ParseUint": "write a whole number, 0 or more",
		"ParseFloat": "write a number", "ParseBool": "write true or false",
	}[number.Func]
	if advice == "" || errors.Is(number, strconv.ErrRange) {
		advice = number.Err.Error()
	}
	return errors.New(strings.Replace(err.Error(), number.Error(), advice, 1))
}

// positional checks a command's arguments against their names, such as "TABLE",
// "SRC..." for one or more, or "[DIR]" for an optional one.
func positional(names ...string) cobra.PositionalArgs {
	return func(_ *cobra.Command, args []string) error {
		if n := len(args); n < len(names) && !strings.HasPrefix(names[n], "[") {
			return fmt.Errorf("missing %s", strings.TrimSuffix(names[n], "..."))
		}
		if n := len(names); len(args) > n && (n == 0 || !strings.Contains(names[n-1], "...")) {
			return fmt.Errorf("unexpected argument %q", args[n])
		}
		return nil
	}
}

type sizeValue int64

func (v *sizeValue) Type() string { return "SIZE" }

func (v *sizeValue) String() string {
	size, unit := int64(*v), ""
	for _, larger := range []string{"KiB", "MiB", "GiB", "TiB"} {
		if size == 0 || size%1024 != 0 {
			break
		}
		size, unit = size/1024, larger
	}
	return strconv.FormatInt(size, 10) + unit
}

func (v *sizeValue) Set(text string) error {
	size, err := humanize.ParseBytes(text)
	// The parser drops commas, which would read 1,5GiB as 15GiB.
	if err != nil || size > math.MaxInt64 || strings.Contains(text, ",") {
		return errors.New("write a size like 256MiB, 1.5GiB or 500MB")
	}
	*v = sizeValue(size)
	return nil
}

type durationValue time.Duration

const hoursPerDay = 24

func (v *durationValue) Type() string { return "DURATION" }

func (v *durationValue) String() string {
	switch d := time.Duration(*v); {
	case d == 0:
		return "0"
	case d%(hoursPerDay*time.Hour) == 0:
		return fmt.Sprintf("%dd", d/(hoursPerDay*time.Hour))
	case d%time.Hour == 0:
		return fmt.Sprintf("%dh", d/time.Hour)
	case d%time.Minute == 0:
		return fmt.Sprintf("%dm", d/time.Minute)
	default:
		return d.String()
	}
}

func (v *durationValue) Set(text string) error {
	d, ok := clock.ParseDuration(text)
	if !ok {
		return errors.New("write a duration like 7d, 12h, 30m or 0s")
	}
	*v = durationValue(d)
	return nil
}
