package users

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/orcsmith/orcsmith/internal/base/disk"
	"github.com/orcsmith/orcsmith/internal/base/fault"
	"github.com/orcsmith/orcsmith/internal/base/wait"
)

const (
	heading = `# The users of "orcsmith serve", one a line. A change holds from the next request.
# NAME team=TEAM tables=A,B* routes=query,sql token=sha256:HASH
`
	lockTime, lockPause = 10 * time.Second, 10 * time.Millisecond
)

// Add puts a user in a file, which it makes if need be. If u.HasToken is set, it returns a new token.
// A user whose token still works is changed only with replace. One who was there keeps the team, unless u has one.
func Add(ctx context.Context, file string, u User, replace bool) (token string, err error) {
	if u.HasToken {
		token = newToken()
		u.hash = digestOf(token)
	}
	if err := u.check(); err != nil {
		return "", fault.Usage("%w", err)
	}
	err = edit(ctx, file, true, func(l *List) error {
		switch old := l.byName[u.Name]; {
		case old == nil:
			l.lines = append(l.lines, u.format())
		case old.HasToken && !replace:
			return fault.Conflict("%s, line %d: %s has a token already: give --replace for a new one, or edit the line to change only the grants", file, old.line+1, u.Name)
		default:
			u.Team = cmp.Or(u.Team, old.Team)
			l.rewrite(old.line, &u)
		}
		return nil
	})
	if err != nil {
		return "", err
	}
	return token, nil
}

// Revoke takes a user's token away, and reports whether there was one. The line stays, to give past use its team.
func Revoke(ctx context.Context, file, name string, now time.Time) (hadToken bool, err error) {
	err = edit(ctx, file, false, func(l *List) error {
		u := l.byName[name]
		if u == nil {
			return fault.Usage("%s has no user %.60q: `%s` lists them", file, HideTokens(name), fault.Command("orcsmith", "users", "list", file))
		}
		if hadToken = u.HasToken; hadToken {
			u.HasToken, u.Revoked = false, now.UTC().Format(time.RFC3339)
			l.rewrite(u.line, u)
		}
		return nil
	})
	return hadToken, err
}

// rewrite keeps the line's comment.
func (l *List) rewrite(line int, u *User) {
	_, comment, commented := strings.Cut(l.lines[line], "#")
	if l.lines[line] = u.format(); commented {
		l.lines[line] += " #" + comment
	}
}

// edit changes a file under a lock, or two commands at once might undo a revocation.
func edit(ctx context.Context, file string, create bool, change func(*List) error) error {
	target, err := filepath.EvalSymlinks(file)
	if err != nil {
		if target = file; !create {
			_, err = read(file)
			return err
		}
	}
	held, err := lock(ctx, target)
	if err != nil {
		return fmt.Errorf("lock the users file %s: %w", file, err)
	}
	defer held.Close()
	data, err := os.ReadFile(target)
	if errors.Is(err, os.ErrNotExist) {
		data, err = []byte(heading), nil
	}
	if err != nil {
		return fmt.Errorf("read the users file: %w", err)
	}
	l, err := parse(file, data)
	if err != nil {
		return err
	}
	if err := change(l); err != nil {
		return err
	}
	if err := replaceFile(target, strings.Join(l.lines, "\n")+"\n"); err != nil {
		return fmt.Errorf("write the users file %s: %w", file, err)
	}
	return nil
}

func lock(ctx context.Context, file string) (*os.File, error) {
	held, err := os.OpenFile(file+".lock", os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	copyOwner(held, file)
	ctx, cancel := context.WithTimeoutCause(ctx, lockTime, errors.New("another command is changing it: try again"))
	defer cancel()
	for {
		locked, err := disk.TryLock(held)
		if locked {
			return held, nil
		}
		if err == nil && wait.For(ctx, lockPause) != nil {
			err = context.Cause(ctx)
		}
		if err != nil {
			held.Close()
			return nil, err
		}
	}
}

// replaceFile never shows a server half a file.
func replaceFile(file, text string) error {
	next, err := os.CreateTemp(filepath.Dir(file), "."+filepath.Base(file)+".*")
	if err != nil {
		return err
	}
	defer os.Remove(next.Name())
	copyOwner(next, file)
	_, err = next.WriteString(text)
	if err := errors.Join(err, next.Sync(), next.Close()); err != nil {
		return err
	}
	if err := os.Rename(next.Name(), file); err != nil {
		return err
	}
	return disk.SyncFolder(filepath.Dir(file))
}
