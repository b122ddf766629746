package snapshot

import (
	"encoding/json"
	"fmt"
	"slices"

	"github.com/orcsmith/orcsmith/internal/base/fault"
	"github.com/orcsmith/orcsmith/internal/layout"
)

// The features. Each names something stored that an older program would drop or misread.
const (
	// FeatureCDC is the definition's record of change events, and the ledger's of the keys that they deleted.
	FeatureCDC = "cdc"
	// FeatureColumnIDs is the definition's record of ids whose columns have gone.
	FeatureColumnIDs = "column-ids"
	// FeatureDeletionVectors is the definition's write mode, and the index's record of deleted rows.
	FeatureDeletionVectors = "deletion-vectors"
	// FeatureErased is the record of the values that loads must drop.
	FeatureErased = "erased"
	// FeatureFact is the definition's query, and the rule that only a refresh changes the rows.
	FeatureFact = "fact"
	// FeatureHolds is the record of the rows that no command may destroy.
	FeatureHolds = "holds"
	// FeatureInput is the definition's record of input flags.
	FeatureInput = "input"
	// FeatureLookupLayout is the definition's layout, and the index's empty blocks for stripes that are read whole.
	FeatureLookupLayout = "lookup-layout"
	// FeatureRepeatedHours is the stripes' record of which pass through a repeated hour a time is in.
	FeatureRepeatedHours = "repeated-hours"
	// FeatureShaping is the input flags that shape records, and what the ledger and a fan-out keep for them.
	FeatureShaping = "shaping"
	// FeatureSwaps is the record of what optimize has done to an adopted table, and of its plan.
	FeatureSwaps = "swaps"
	// FeatureTrinoFolders is a folder that is spelled as Trino would, and not as the first release did.
	FeatureTrinoFolders = "trino-folders"
	// FeatureWidenedFloats is the rule by which the floats of old files are read as doubles.
	FeatureWidenedFloats = "widened-floats"
	// FeatureZonedPartitions is a partition that cuts instants in another zone than UTC.
	FeatureZonedPartitions = "zoned-partitions"
)

var knownFeatures = []string{
	FeatureCDC, FeatureErased, FeatureFact, FeatureHolds,
	FeatureColumnIDs, FeatureDeletionVectors, FeatureInput, FeatureLookupLayout, FeatureRepeatedHours, FeatureShaping, FeatureSwaps, FeatureTrinoFolders, FeatureWidenedFloats, FeatureZonedPartitions,
}

// Format returns the version in which s is stored. A table stays at 1, which
// every release reads, until it needs a feature.
func (s *Snapshot) Format() int {
	if len(s.Features) == 0 {
		return 1
	}
	return Format
}

// Require records that the table needs some features from now on.
func (s *Snapshot) Require(features ...string) {
	for _, feature := range features {
		if at, has := slices.BinarySearch(s.Features, feature); !has {
			s.Features = slices.Insert(slices.Clone(s.Features), at, feature)
		}
	}
}

// Complete finishes the successor of base, which may be nil. It keeps the ids of
// base's columns from being used again, and requires what the definition needs.
func (s *Snapshot) Complete(base *Snapshot) {
	if base != nil {
		s.Definition = s.Definition.After(base.Definition)
	}
	def := s.Definition
	for feature, needed := range map[string]bool{
		FeatureCDC:             def.CDC != nil,
		FeatureColumnIDs:       def.LastColumnID > 0,
		FeatureDeletionVectors: def.WriteMode == layout.Merge,
		FeatureErased:          len(s.Erased) > 0 || s.Erasure > 0,
		FeatureFact:            def.Fact != nil,
		FeatureHolds:           len(s.Holds) > 0,
		FeatureInput:           def.Input != nil,
		FeatureLookupLayout:    def.ForLookups(),
		FeatureShaping:         def.Input.Shapes() || def.Template != nil,
		FeatureSwaps:           def.Optimized != nil,
		FeatureWidenedFloats:   base != nil && s.Operation != Overwrite && s.Operation != Alter && def.WidensFloatOf(base.Definition),
		FeatureZonedPartitions: slices.ContainsFunc(def.Partitions, func(p layout.Partition) bool { return p.Zone != "" }),
	} {
		if needed {
			s.Require(feature)
		}
	}
}

func checkFeatures(body []byte) error {
	var s struct {
		Features []string `json:"features"`
	}
	if err := json.Unmarshal(body, &s); err != nil {
		return fault.Data("damaged snapshot: %w", err)
	}
	for _, feature := range s.Features {
		if !slices.Contains(knownFeatures, feature) {
			return fmt.Errorf("%w: it needs the feature %q, which this orcsmith lacks: upgrade orcsmith", ErrNewerFormat, feature)
		}
	}
	return nil
}
