package commit

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"sync"
	"syscall"

	"github.com/orcsmith/orcsmith/internal/meta/snapshot"
	"github.com/orcsmith/orcsmith/storage"
)

// running has the marks of this process's transactions that have not ended.
var running sync.Map

// writer is the content of a mark.
type writer struct {
	Operation string `json:"operation"`
	Host      string `json:"host"`
	Process   int    `json:"pid"`
}

func loads(operation string) bool {
	return slices.Contains([]string{snapshot.Rewrite, snapshot.Append, snapshot.Overwrite, snapshot.OverwritePartitions, snapshot.Ingest, snapshot.Refresh}, operation)
}

// putMark shows readers that the files to come are no table yet.
func (t *Txn) putMark(ctx context.Context) error {
	if t.Base != nil {
		return nil
	}
	ending := snapshot.AdoptMark
	if loads(t.operation) {
		ending = snapshot.LoadMark
	}
	t.mark = snapshot.ScratchFolder + snapshot.NewID() + ending
	running.Store(t.mark, nil)
	host, _ := os.Hostname()
	content, err := json.Marshal(writer{t.operation, host, os.Getpid()})
	if err != nil {
		return err
	}
	return t.written.Put(ctx, t.mark, content)
}

// checkMark makes sure that nobody has taken this run for a killed first load.
func (t *Txn) checkMark(ctx context.Context) error {
	if !snapshot.IsMark(t.mark, snapshot.LoadMark) {
		return nil
	}
	_, err := t.store.Stat(ctx, t.mark)
	if errors.Is(err, storage.ErrNotFound) {
		return Overtaken("a vacuum or another first load took this run's files for those of a killed one")
	}
	return err
}

// publishFirst creates a table, and clears away what killed first loads left.
func (t *Txn) publishFirst(ctx context.Context, first *snapshot.Snapshot) error {
	if err := t.checkMark(ctx); err != nil {
		return err
	}
	left, err := t.leftovers(ctx)
	if err != nil {
		return err
	}
	if len(left.Objects)+len(left.Uploads) > 0 {
		RecordCutoff(first, first.Number, left.Objects)
	}
	if err := t.publish(ctx, nil, first); err != nil {
		return err
	}
	ctx, cancel := detach(ctx)
	defer cancel()
	if err := t.withdrawIfSwept(ctx, first); err != nil {
		return err
	}
	names := make([]string, len(left.Objects))
	for i, object := range left.Objects {
		names[i] = object.Name
	}
	if err := errors.Join(ForEach(ctx, names, t.store.Delete), DiscardUploads(ctx, t.store, left.Uploads)); err != nil {
		t.warn(fmt.Sprintf("the files of a killed first load are left for vacuum: %v", err))
	}
	return nil
}

// withdrawIfSwept deletes the first snapshot again if a vacuum is deleting its files. With no
// snapshot to hold a cut-off, a vacuum takes the mark away and then looks for a table. We
// have made the table and now look for the mark, so at least one of us sees the other.
func (t *Txn) withdrawIfSwept(ctx context.Context, first *snapshot.Snapshot) error {
	swept := t.checkMark(ctx)
	if !errors.Is(swept, ErrOvertaken) {
		return nil
	}
	// A vacuum of the new table also deletes the mark, but commits before it does.
	newest, err := snapshot.ByListing(ctx, t.store)
	if err == nil && newest.ID != first.ID {
		return nil
	}
	if err == nil {
		err = t.store.Delete(ctx, snapshot.Object(first.Number))
	}
	if err != nil {
		return fmt.Errorf("%w: a vacuum took this run's files, and its snapshot could not be withdrawn (%s): see `orcsmith verify`", ErrUnknown, err.Error())
	}
	t.keep = false
	return swept
}

// leftovers lists what other first loads have written, unless one of them may yet commit.
// A wrong guess costs that load its work, but the cut-off keeps the table whole.
func (t *Txn) leftovers(ctx context.Context) (snapshot.Listing, error) {
	if !t.unfinished {
		return snapshot.Listing{}, nil
	}
	found, err := snapshot.ListOurs(ctx, t.store)
	if err != nil {
		return found, err
	}
	own := t.written.names()
	found.Objects = slices.DeleteFunc(found.Objects, func(object storage.Info) bool {
		_, isOwn := slices.BinarySearch(own, object.Name)
		_, isSnapshot := snapshot.NumberOf(object.Name)
		return isOwn || isSnapshot
	})
	// A load that began during the listing may have files in it and no mark, so marks are listed anew.
	var rival, unsure bool
	err = t.store.List(ctx, snapshot.ScratchFolder, "", func(object storage.Info) error {
		if object.Name != t.mark && snapshot.IsMark(object.Name, snapshot.LoadMark) {
			may, sure := t.mayCommit(ctx, object.Name)
			rival, unsure = rival || may, unsure || may && !sure
		}
		return nil
	})
	if unsure {
		t.warn("a first load on another machine has files here. If it was killed, `orcsmith vacuum` removes them; until then engines that list the folder count them")
	}
	if rival {
		return snapshot.Listing{}, err
	}
	return found, err
}

// mayCommit reports whether the writer of a mark may be running and able to add to a
// table, and whether that is more than a guess.
func (t *Txn) mayCommit(ctx context.Context, mark string) (may, sure bool) {
	if _, isRunning := running.Load(mark); isRunning {
		return true, true
	}
	var w writer
	content, err := storage.ReadAll(ctx, t.store, mark)
	if err != nil || json.Unmarshal(content, &w) != nil {
		return true, errors.Is(err, storage.ErrNotFound)
	}
	if host, _ := os.Hostname(); w.Host == host {
		return w.Process != os.Getpid() && isAlive(w.Process), true
	}
	return w.Operation != snapshot.Rewrite && w.Operation != snapshot.Overwrite && w.Operation != snapshot.Refresh, false
}

func isAlive(pid int) bool {
	process, err := os.FindProcess(pid)
	if err != nil {
		return false
	}
	defer process.Release() //nolint:errcheck // It only frees a handle.
	// Signal 0 is never delivered: it asks whether the process exists.
	return !errors.Is(process.Signal(syscall.Signal(0)), os.ErrProcessDone)
}
