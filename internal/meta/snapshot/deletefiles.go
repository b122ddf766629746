package snapshot

import (
	"fmt"
	"strconv"
	"strings"
)

// An export may have a position delete file for each partition. Their names follow
// from their manifest's, so that they do not make snapshots grow.
const deletesTag = "-deletes"

// DeleteManifest returns the name of an export's manifest of so many position delete files.
func DeleteManifest(stem string, files int) string {
	return fmt.Sprintf("%s%s%d.avro", stem, deletesTag, files)
}

// DeleteFiles names the position delete files of an export's object. Only a [DeleteManifest] has any.
func DeleteFiles(object string) (names []string) {
	stem := strings.TrimSuffix(object, ".avro")
	_, digits, _ := strings.Cut(stem, deletesTag)
	count, _ := strconv.Atoi(digits)
	for i := range count {
		names = append(names, fmt.Sprintf("%s-%d.orc", stem, i))
	}
	return names
}
