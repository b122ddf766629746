package load

import (
	"context"
	"errors"
	"fmt"

	"github.com/orcsmith/orcsmith/internal/base/fault"
	"github.com/orcsmith/orcsmith/internal/meta/ledger"
	"github.com/orcsmith/orcsmith/internal/meta/quarantine"
	"github.com/orcsmith/orcsmith/internal/write/edit"
)

// doubtError says that a replacement could harm rows from other input. No other way of finding the earlier rows helps.
type doubtError struct{ error }

func (doubtError) Unwrap() error { return ErrUnproved }

func doubt(files []ledger.Entry, format string, args ...any) error {
	return doubtError{fmt.Errorf("%s is not replaced: %s", someOf(filesOf(files), shownFiles), fmt.Sprintf(format, args...))}
}

// rivals returns the files whose rows may have lost to the earlier ones under the record key.
func (t *tracer) rivals(ctx context.Context) (rivals []edit.Rival, _ error) {
	const harm = "the new version drops records or lowers their precombine value"
	unknown := func(err error) error {
		if errors.As(err, new(unprovedError)) {
			return doubt(t.earlier, "%s, and other input may have had them too (%v). If none did, add --force", harm, err)
		}
		return err
	}
	others, err := t.neighbours(ctx)
	for _, entry := range others {
		rivals = append(rivals, edit.Rival{
			Rows: entry.Written + entry.Erased,
			Feed: func(ctx context.Context, sum edit.Sum) error {
				return unknown(t.feed(ctx, []ledger.Entry{entry}, sum, 1))
			},
			Contests: func() error {
				return doubt(t.earlier, "%s, and %s has them too, in rows that the table has not kept. Add --force, and then load its rows again: %s",
					harm, entry.File, fault.Command("orcsmith", "rewrite", sourceOf(entry.File, t.def), "--to", t.load.Settings.location, "--append"))
			},
		})
	}
	return rivals, unknown(err)
}

// checkUnmended refuses files whose bad records have left the quarantine. If those were mended
// and loaded, the new version would bring them a second time.
func (l *Load) checkUnmended(ctx context.Context, entries []ledger.Entry) error {
	for _, entry := range entries {
		missing := entry.Rejected
		for _, object := range l.Txn.Base.Quarantine {
			if missing <= 0 {
				break
			}
			err := quarantine.Read(ctx, l.Txn.Store(), object, func(record quarantine.Record) error {
				if isFrom(record, entry) {
					missing--
				}
				return nil
			})
			if err != nil {
				return err
			}
		}
		if missing > 0 {
			return doubt([]ledger.Entry{entry}, "its bad records have left the quarantine, and the new version may repeat those that were mended and loaded. "+
				"Delete any such rows, and then add --force")
		}
	}
	return nil
}
