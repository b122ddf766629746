package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"runtime"
	"sync"
	"syscall"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/orcsmith/orcsmith/internal/app/locate"
	"github.com/orcsmith/orcsmith/storage"
	"github.com/orcsmith/orcsmith/table"
)

// app is what all commands share: the standard streams and the global flags.
type app struct {
	stdin  io.Reader
	stdout *resultStream
	stderr *messageStream

	storage storage.Options
	quiet   bool
	// engine is set when Spark runs the command.
	engine table.Engine
	// watch is set while a command keeps an access log.
	watch func(storage.Store) storage.Store
}

func newApp(stdin io.Reader, stdout, stderr io.Writer) *app {
	return &app{stdin: stdin, stdout: &resultStream{to: stdout}, stderr: &messageStream{to: stderr}}
}

func (a *app) addGlobalFlags(root *cobra.Command) {
	flags := root.PersistentFlags()
	flags.BoolVarP(&a.quiet, "quiet", "q", false, "show no progress or notes, only warnings and errors")
	flags.BoolVar(&a.storage.InstanceRole, "s3-instance-role", false, "take S3 credentials from the machine's or container's role")
	flags.BoolVar(&a.storage.GCSInstanceAccount, "gcs-instance-account", false, "take credentials for gs:// from the machine's metadata server")
	flags.StringVar(&a.storage.Encryption, "s3-sse", "", "encrypt new objects on the server, with `KIND` s3 or kms")
	flags.StringVar(&a.storage.KMSKey, "s3-kms-key", "", "encrypt new objects with the KMS key of this `ID`")
	flags.StringVar(&a.storage.CAFile, "s3-ca-file", "", "also trust the PEM certificates in `FILE` (default $AWS_CA_BUNDLE)")
	flags.Var((*durationValue)(&a.storage.StallTimeout), "s3-stall-timeout", "retry an s3:// or gs:// request that moves no byte for this long (default 10s)")
}

// openStore opens a folder or a URL with the global storage flags.
func (a *app) openStore(ctx context.Context, location string) (storage.Store, error) {
	return storage.Open(ctx, location, a.storage)
}

func (a *app) opener() locate.Opener {
	return locate.Opener{Storage: a.storage, CacheDir: a.cacheDir(), Warn: a.warn, Watch: a.watch}
}

// cacheDir is where index segments are kept between runs. It is empty if the
// user has no cache folder.
func (a *app) cacheDir() string {
	if dir := os.Getenv("ORCSMITH_CACHE_DIR"); dir != "" {
		return dir
	}
	dir, err := os.UserCacheDir()
	if err != nil {
		return ""
	}
	return filepath.Join(dir, "orcsmith")
}

// notef writes a line to standard error, unless --quiet is set.
func (a *app) notef(format string, args ...any) {
	if !a.quiet {
		fmt.Fprintln(a.stderr, fmt.Sprintf(format, args...))
	}
}

// warnf writes a warning to standard error.
func (a *app) warnf(format string, args ...any) {
	fmt.Fprintln(a.stderr, "warning:", fmt.Sprintf(format, args...))
}

// warn is warnf in the shape of the library's callbacks.
func (a *app) warn(message string) { a.warnf("%s", message) }

// log is for the commands that run until they are stopped.
func (a *app) log() *slog.Logger { return slog.New(slog.NewTextHandler(a.stderr, nil)) }

// errClosedPipe ends a command quietly when its reader, such as head, has left.
var errClosedPipe = errors.New("standard output was closed")

// resultStream is standard output. It keeps its first error, so that a command
// whose output was cut short fails even if it did not check each write. It is
// not safe for concurrent use.
type resultStream struct {
	to   io.Writer
	sent int64
	err  error
}

func (s *resultStream) Write(p []byte) (int, error) {
	if s.err != nil {
		return 0, s.err
	}
	n, err := s.to.Write(p)
	if isClosedPipe(err) {
		err = errClosedPipe
	}
	s.sent, s.err = s.sent+int64(n), err
	return n, err
}

func (s *resultStream) isTerminal() bool { return isTerminal(s.to) }

func isClosedPipe(err error) bool {
	const windowsBrokenPipe, windowsNoData = syscall.Errno(109), syscall.Errno(232)
	if runtime.GOOS == "windows" {
		return errors.Is(err, windowsBrokenPipe) || errors.Is(err, windowsNoData)
	}
	return errors.Is(err, syscall.EPIPE)
}

func isTerminal(w io.Writer) bool {
	file, ok := w.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

// messageStream is standard error. It is safe for concurrent use, and writes
// above the progress bar while one is showing.
type messageStream struct {
	mu  sync.Mutex
	to  io.Writer
	bar *progressBar
}

func (s *messageStream) Write(p []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.bar != nil {
		return s.bar.display.Write(p)
	}
	return s.to.Write(p)
}
