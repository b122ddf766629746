package optimize

import (
	"path"

	"github.com/orcsmith/orcsmith/internal/base/lazy"
	"github.com/orcsmith/orcsmith/internal/meta/snapshot"
)

// bucket is what must stand before and after a file's name for engines to find its bucket.
type bucket struct{ prefix, suffix string }

var (
	sparkBucket = lazy.Regexp(`^(?:part-|optimized-).*(_\d{5})(?:\..*)?$`)
	trinoBucket = lazy.Regexp(`_bucket-(\d{5})(?:[-_.].*)?$`)
	// Hive names the files of a table without buckets in this way too.
	hiveBucket = lazy.Regexp(`^(0\d+)_\d+`)
)

// bucketOf returns the zero value for a file that is in no bucket. With hive, a name such as 000003_0 gives one.
func bucketOf(file string, hive bool) bucket {
	name := path.Base(file)
	if match := sparkBucket().FindStringSubmatch(name); match != nil {
		return bucket{suffix: match[1]}
	}
	if match := trinoBucket().FindStringSubmatch(name); match != nil {
		return bucket{prefix: "0" + match[1] + "_0_"}
	}
	if match := hiveBucket().FindStringSubmatch(name); match != nil && (hive || snapshot.PlanOf(name) != "") {
		return bucket{prefix: match[1] + "_0_"}
	}
	return bucket{}
}
