package verify

import (
	"context"

	"github.com/orcsmith/orcsmith/internal/index/segment"
)

// checkVectors reads every deletion vector, and compares it with the live files, which are nil if not all are known.
func (v *verifier) checkVectors(ctx context.Context, refs []segment.VectorRef, files map[string]*segment.File) error {
	var sound []segment.VectorRun
	for _, ref := range refs {
		run, err := segment.CheckVectorRun(ctx, v.store, ref)
		if err == nil {
			sound = append(sound, run)
		} else if err := v.note(ref.Object(), err); err != nil {
			return err
		}
	}
	for path, vector := range segment.JoinVectors(sound) {
		object, file := segment.VectorRef{ID: vector.Parts[0].Run}.Object(), files[path]
		switch rows, err := vector.Read(ctx, v.store, segment.Direct(v.store)); {
		case err != nil:
			if err := v.note(object, err); err != nil {
				return err
			}
		case files == nil:
		case file == nil:
			v.damaged(object, "it deletes rows of %s, which is not in the table", path)
		case vector.Rows >= file.Rows || rows.Maximum() >= uint64(file.Rows):
			v.damaged(object, "it does not fit the %d rows of %s", file.Rows, path)
		case v.chosen(file):
			v.report.Totals.Rows -= vector.Rows
		}
	}
	return nil
}
