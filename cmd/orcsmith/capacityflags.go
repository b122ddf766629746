package main

import (
	"errors"
	"math"
	"os"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/orcsmith/orcsmith/internal/app/capacity"
)

// capacityFlags adds the limits of the capacity figure, for every command that serves metrics.
func capacityFlags(cmd *cobra.Command, limits *capacity.Limits) {
	const lead = "for the capacity figure, "
	cmd.Flags().Var((*coresValue)(&limits.CPU), "capacity-cpu", lead+"the cores that the process may use (default: the machine's or container's)")
	sizeFlag(cmd, &limits.Memory, "capacity-memory", lead+"the memory that it may use (default: the machine's or container's)")
	sizeFlag(cmd, &limits.Disk, "capacity-disk", lead+"how much may be on the disk (default: its size)")
	sizeFlag(cmd, &limits.Network, "capacity-network", lead+"the bytes a second each way (default: the link's speed, or 125MB)")
	cmd.Flags().Var((*foldersValue)(&limits.Dirs), "capacity-dir", lead+"watch the disk of this folder; may be repeated (default: those that the command writes to)")
}

// watching gives the limits some folders, unless the user has. An empty one is the temporary folder.
func watching(limits capacity.Limits, dirs ...string) capacity.Limits {
	if len(limits.Dirs) > 0 {
		return limits
	}
	for _, dir := range dirs {
		if dir == "" {
			dir = os.TempDir()
		}
		limits.Dirs = append(limits.Dirs, dir)
	}
	return limits
}

type coresValue float64

func (v *coresValue) Type() string { return "N" }

func (v *coresValue) String() string { return strconv.FormatFloat(float64(*v), 'g', -1, 64) }

func (v *coresValue) Set(text string) error {
	cores, err := strconv.ParseFloat(text, 64)
	if err != nil || cores <= 0 || math.IsNaN(cores) || math.IsInf(cores, 0) {
		return errors.New("write a number of cores, like 2 or 0.5")
	}
	*v = coresValue(cores)
	return nil
}

type foldersValue []string

func (v *foldersValue) Type() string { return "DIR" }

func (v *foldersValue) String() string { return "" }

func (v *foldersValue) Set(dir string) error {
	if info, err := os.Stat(dir); err != nil || !info.IsDir() {
		return errors.New("name a folder that exists on this machine")
	}
	*v = append(*v, dir)
	return nil
}
