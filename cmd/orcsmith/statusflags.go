package main

import (
	"errors"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/orcsmith/orcsmith/internal/base/fault"
	"github.com/orcsmith/orcsmith/internal/input/kafka"
	"github.com/orcsmith/orcsmith/internal/maint/status"
	"github.com/orcsmith/orcsmith/table"
)

// statusFlags adds the thresholds that status and serve share, and returns what reads them.
func (a *app) statusFlags(cmd *cobra.Command) func() (table.StatusOptions, error) {
	o := table.StatusOptions{
		MaxAge: status.DefaultMaxAge, Window: status.DefaultWindow, Settle: status.DefaultSettle,
		MaxDeleted: status.DefaultMaxDeleted, Keep: table.DefaultRetention, Open: a.openStore,
	}
	flags := cmd.Flags()
	durationFlag(cmd, &o.MaxAge, "max-age", "fail if no row was loaded for this long")
	durationFlag(cmd, &o.MaxEventAge, "max-event-age", "fail if the newest event is older (default: no limit)")
	durationFlag(cmd, &o.MaxStreamAge, "max-stream-age", "fail if a stream has not committed for this long (default 15m, or --max-age after --until-end)")
	flags.Int64Var(&o.MaxLag, "max-lag", status.DefaultMaxLag, "fail if a stream is over `N` messages behind")
	durationFlag(cmd, &o.MaxFactLag, "max-fact-lag", "fail if a fact has been stale for this long (default 0s)")
	flags.Int64Var(&o.MaxQuarantined, "max-quarantined", 0, "fail if the quarantine has over `N` records")
	flags.StringVar(&o.TimeColumn, "time-column", "", "take the events' times from `COL` (default: the partitions' column, or the first timestamp)")
	flags.StringVar(&o.By, "by", "", "look for gaps and unusual volumes by `UNIT`: hour or day (default: hour, unless the table is sparse)")
	durationFlag(cmd, &o.Window, "window", "look for them this far back from the newest event")
	durationFlag(cmd, &o.Settle, "settle", "judge an hour only once it has been over for this long")
	flags.Float64Var(&o.VolumeRatio, "volume-ratio", status.DefaultVolumeRatio, "fail if a volume is over `X` times above or below the usual")
	flags.Int64Var(&o.MinVolume, "min-volume", status.DefaultMinVolume, "compare no volumes that are both under `N` rows")
	flags.IntVar(&o.MaxFiles, "max-files", status.DefaultMaxFiles, "fail if compact would save over `N` files in one partition")
	flags.Var((*percentValue)(&o.MaxDeleted), "max-deleted", "fail if a larger share of the rows is behind deletion vectors")
	durationFlag(cmd, &o.Keep, "keep", "advise a vacuum once snapshots are this old, and fail at twice that")
	flags.StringSliceVar(&o.Skip, "skip", nil, "leave out the checks in `LIST`: "+strings.Join(status.Checks, ", "))
	flags.StringVar(&o.Brokers, "brokers", "", "ask the brokers at `kafka://HOST:PORT[,...]` for the streams' lag")
	kafkaFlags(cmd, (*kafka.Security)(&o.Security))
	return func() (table.StatusOptions, error) {
		if min(o.MaxLag, o.MinVolume, int64(o.MaxFiles)) < 0 {
			return o, fault.Usage("--max-lag, --min-volume and --max-files cannot be negative")
		}
		for name, limit := range map[string]*time.Duration{"max-event-age": &o.MaxEventAge, "max-stream-age": &o.MaxStreamAge} {
			if cmd.Flag(name).Changed {
				*limit = max(*limit, time.Nanosecond)
			}
		}
		o.MaxAge, o.Window, o.Settle, o.Keep = meant(o.MaxAge), meant(o.Window), meant(o.Settle), meant(o.Keep)
		o.MaxLag, o.MinVolume, o.MaxFiles, o.MaxDeleted, o.VolumeRatio = meant(o.MaxLag), meant(o.MinVolume), meant(o.MaxFiles), meant(o.MaxDeleted), meant(o.VolumeRatio)
		return o, o.Check()
	}
}

// meant keeps the library from taking a zero for its default.
func meant[N int | int64 | float64 | time.Duration](n N) N {
	if n == 0 {
		return -1
	}
	return n
}

type percentValue float64

func (v *percentValue) Type() string { return "PERCENT" }

func (v *percentValue) String() string { return strconv.FormatFloat(float64(*v), 'g', -1, 64) + "%" }

func (v *percentValue) Set(text string) error {
	number, hasSign := strings.CutSuffix(text, "%")
	percent, err := strconv.ParseFloat(number, 64)
	if err != nil || !hasSign && percent != 0 || math.IsNaN(percent) || percent < 0 || percent > 100 {
		return errors.New("write a share like 10%")
	}
	*v = percentValue(percent)
	return nil
}
