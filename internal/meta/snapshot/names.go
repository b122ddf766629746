package snapshot

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/orcsmith/orcsmith/internal/index/segment"
	"github.com/orcsmith/orcsmith/internal/meta/ledger"
	"github.com/orcsmith/orcsmith/internal/meta/quarantine"
	"github.com/orcsmith/orcsmith/storage"
)

// The places in a table's folder. Engines that list the folder skip all of them,
// as they start with an underscore.
const (
	Root           = "_orcsmith/"
	HintObject     = Root + "hint"
	Folder         = Root + "snapshots/"
	ReplacedFolder = Root + "replaced/"
	ExportFolder   = Root + "iceberg/"
	PinFolder      = Root + "pins/"
	// AuditFolder has the audit entries of expired snapshots. [IsOurs] leaves it out, so no vacuum takes them for orphans.
	AuditFolder = Root + "audit/"
	// ScratchFolder holds what a run needs only while it lasts, under a NewID of its own.
	ScratchFolder = Root + "scratch/"
)

// NewID returns 32 random hexadecimal digits. Vacuum recognises the objects in
// the folders above by such an id in their names, and leaves any other alone.
func NewID() string {
	var id [16]byte
	rand.Read(id[:])
	return hex.EncodeToString(id[:])
}

// Object returns the name of a snapshot. Names sort as their numbers do.
func Object(number int64) string { return fmt.Sprintf("%s%020d.json", Folder, number) }

// NumberOf is the inverse of Object.
func NumberOf(name string) (int64, bool) {
	number, err := strconv.ParseInt(strings.TrimSuffix(strings.TrimPrefix(name, Folder), ".json"), 10, 64)
	return number, err == nil && number > 0 && Object(number) == name
}

var (
	dataFileName = regexp.MustCompile(`^([^/]+=[^/]*/)*part-[0-9a-f]{32}(-[0-9]+)?\.orc$`)
	ownFolders   = []string{ledger.Folder, quarantine.Folder, ExportFolder, PinFolder, GuardFolder, ScratchFolder}
	anID         = regexp.MustCompile(`[0-9a-f]{32}|[a-z2-7]{26}\.bad$`)
)

// WriterOf returns the id that a data file shares with the others that were written with it.
func WriterOf(dataFile string) string { return anID.FindString(path.Base(dataFile)) }

// IsDataFile reports whether orcsmith gives a table's data files such names.
func IsDataFile(name string) bool {
	return strings.HasSuffix(name, ".orc") && dataFileName.MatchString(name)
}

// IsOurs reports whether orcsmith gives its objects such names, the hint aside.
func IsOurs(name string) bool {
	_, isSnapshot := NumberOf(name)
	inOwnFolder := slices.ContainsFunc(ownFolders, func(folder string) bool { return strings.HasPrefix(name, folder) })
	return isSnapshot || segment.IsObject(name) || inOwnFolder && anID.MatchString(name) ||
		IsDataFile(strings.TrimPrefix(name, ReplacedFolder)) || isSwapped(name)
}

// Replaced returns where a data file moves when it leaves the table.
func Replaced(path string) string { return ReplacedFolder + path }

// FindingReplaced returns a store whose Get and Stat find a data file in either
// place. A file that is in its own place costs no further request.
func FindingReplaced(store storage.Store) storage.Store {
	if _, done := store.(eitherPlace); done {
		return store
	}
	return eitherPlace{store}
}

type eitherPlace struct{ storage.Store }

func (s eitherPlace) Get(ctx context.Context, name string, r storage.Range) (body io.ReadCloser, info storage.Info, err error) {
	version := r.Version
	err = inEitherPlace(name, version, func(place string) (err error) {
		if place != name {
			r.Version = "" // A move changes it, so the place's name stands for it.
		}
		body, info, err = s.Store.Get(ctx, place, r)
		return err
	})
	info.Name, info.Version = name, cmp.Or(version, info.Version)
	return body, info, err
}

func (s eitherPlace) Stat(ctx context.Context, name string) (info storage.Info, err error) {
	err = inEitherPlace(name, "", func(place string) (err error) {
		info, err = s.Store.Stat(ctx, place)
		return err
	})
	info.Name = name
	return info, err
}

// inEitherPlace need not look again: a rollback copies a file back and leaves the replaced one.
func inEitherPlace(name, version string, try func(place string) error) error {
	err := try(name)
	replaced := version != "" && (errors.Is(err, storage.ErrChanged) || errors.Is(err, storage.ErrRange))
	if !errors.Is(err, storage.ErrNotFound) && !replaced || strings.HasPrefix(name, Root) {
		return err
	}
	if moved := try(Kept(name, version)); !errors.Is(moved, storage.ErrNotFound) {
		return moved
	}
	return err
}
