package quarantine

import (
	"fmt"
	"path"
	"strings"

	"github.com/orcsmith/orcsmith/internal/base/charset"
)

const topicPrefix = "topic "

// TopicSource names a Kafka partition where a record names its file. The record's line is its offset.
func TopicSource(topic string, partition int32) string {
	return fmt.Sprintf("%s%s, partition %d", topicPrefix, topic, partition)
}

func baseName(location string) string { return path.Base(strings.ReplaceAll(location, `\`, "/")) }

// stemOf returns what follows the number in the name of a source's export.
func stemOf(source string) string {
	return unusualRun().ReplaceAllString(packedSuffix().ReplaceAllString(baseName(source), ""), "-")
}

// ExportStem returns a file's name without the number that [Export] would have put first, if it has one.
func ExportStem(location string) (stem string, numbered bool) {
	number, stem, found := strings.Cut(baseName(location), "-")
	return stem, found && number != "" && number[0] != '0' && strings.Trim(number, "0123456789") == ""
}

// IsStemOf reports whether the records of a source file, or of a member of it, are exported under the stem.
func IsStemOf(stem, source string) bool {
	return stem == stemOf(source) || strings.HasPrefix(stem, stemOf(source+"!"))
}

// IsExportedAsUTF8 reports whether the records of files in the named encoding are converted.
func IsExportedAsUTF8(encoding string) bool {
	named, err := charset.Named(encoding)
	return err == nil && named.Stream != nil
}
