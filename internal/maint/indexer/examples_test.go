package indexer_test

import (
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"

	"github.com/orcsmith/orcsmith/internal/testing/orctest"
	"github.com/orcsmith/orcsmith/internal/testing/tabletest"
	"github.com/orcsmith/orcsmith/storage"
	"github.com/orcsmith/orcsmith/table"
)

// Apache's examples come from writers of every age, with their faulty statistics.
func TestAdoptingApacheExamples(t *testing.T) {
	const mostRows = 50_000
	for _, path := range orctest.Examples(t) {
		t.Run(filepath.Base(path), func(t *testing.T) {
			store := storage.NewMemory()
			data, err := os.ReadFile(path)
			check(t, err)
			if len(data) == 0 {
				t.Skip("Hive takes an empty file for none")
			}
			check(t, store.Put(t.Context(), "part-0", data))
			if rows := tabletest.Index(t, store, table.IndexOptions{}).Rows; rows > 0 && rows <= mostRows {
				compare(t, rand.New(rand.NewPCG(3, 4)), store, 30)
			}
		})
	}
}
