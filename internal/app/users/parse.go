package users

import (
	"cmp"
	"encoding/hex"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/orcsmith/orcsmith/internal/base/charset"
	"github.com/orcsmith/orcsmith/internal/base/fault"
	"github.com/orcsmith/orcsmith/internal/base/lazy"
)

const hashPrefix = "sha256:"

var (
	// A name has no brackets, so it cannot pass for one of those that the access log makes up.
	nameShape    = lazy.Regexp(`^[\pL\pN_][\pL\pM\pN_.@+$\\'&-]*$`)
	patternShape = lazy.Regexp(`^[A-Za-z0-9_*][A-Za-z0-9_.*-]*$`)
	// People put spaces after commas and around =.
	looseSign = lazy.Regexp(`[\s\pZ]*([,=])[\s\pZ]*`)
)

// List is the content of a file.
type List struct {
	Users []*User

	lines   []string
	byName  map[string]*User
	byToken map[digest]*User
}

// Load reads a file. Any line in doubt is an error, as a guess might grant too much.
func Load(file string) (*List, error) {
	data, err := read(file)
	if err != nil {
		return nil, err
	}
	return parse(file, data)
}

func read(file string) ([]byte, error) {
	data, err := os.ReadFile(file)
	if errors.Is(err, os.ErrNotExist) {
		return nil, fault.Usage("there is no users file %s: `%s` makes it", file, fault.Command("orcsmith", "users", "add", file, "NAME", "--tables", "TABLE"))
	}
	if err != nil {
		return nil, fmt.Errorf("read the users file: %w", err)
	}
	return data, nil
}

// TeamOf returns the team of a name, or nothing. The list may be nil.
func (l *List) TeamOf(name string) string {
	if l == nil || l.byName[name] == nil {
		return ""
	}
	return l.byName[name].Team
}

func parse(file string, data []byte) (*List, error) {
	l := &List{Users: []*User{}, byName: map[string]*User{}, byToken: map[digest]*User{}}
	text := strings.NewReplacer("\r\n", "\n", "\r", "\n", charset.Mark, "").Replace(charset.DecodeText(data))
	for line := range strings.Lines(text) {
		line = strings.TrimSuffix(line, "\n")
		u, err := parseLine(line)
		if err == nil && u != nil {
			u.line = len(l.lines)
			err = l.add(u)
		}
		if l.lines = append(l.lines, line); err != nil {
			return nil, fault.Data("%s, line %d: %s", file, len(l.lines), HideTokens(err.Error()))
		}
	}
	return l, nil
}

func (l *List) add(u *User) error {
	if first := l.byName[u.Name]; first != nil {
		return fmt.Errorf("%s is also on line %d: keep one of them", u.Name, first.line+1)
	}
	if first := l.byToken[u.hash]; u.HasToken && first != nil {
		return fmt.Errorf("%s has the token of %s, on line %d: give each its own", u.Name, first.Name, first.line+1)
	}
	if l.Users, l.byName[u.Name] = append(l.Users, u), u; u.HasToken {
		l.byToken[u.hash] = u
	}
	return nil
}

// parseLine returns nil for a line that holds at most a comment.
func parseLine(line string) (*User, error) {
	line, _, _ = strings.Cut(line, "#")
	words := strings.Fields(looseSign().ReplaceAllString(line, "$1"))
	if len(words) == 0 {
		return nil, nil
	}
	u, seen := &User{Name: words[0], Tables: []string{}, Routes: []string{}}, map[string]bool{}
	for i, word := range words[1:] {
		key, value, _ := strings.Cut(word, "=")
		if key = strings.ToLower(key); seen[key] {
			return nil, fmt.Errorf("%s= comes twice: keep one", key)
		}
		switch seen[key] = true; key {
		case "team":
			u.Team = value
		case "tables":
			u.Tables = strings.Split(value, ",")
		case "routes":
			u.Routes = strings.Split(strings.ToLower(value), ",")
		case "revoked":
			u.Revoked = cmp.Or(value, "yes")
		case "token":
			if err := u.setHash(value); err != nil {
				return nil, err
			}
		default: // It is not quoted, as it may be a secret.
			return nil, fmt.Errorf("word %d is not team=, tables=, routes=, token= or revoked=: write NAME team=TEAM tables=A,B routes=* token=%sHASH, with no space in a name", i+2, hashPrefix)
		}
	}
	u.HasToken = u.HasToken && u.Revoked == ""
	return u, u.check()
}

func (u *User) setHash(value string) error {
	digits, hashed := strings.CutPrefix(strings.ToLower(value), hashPrefix)
	hash, err := hex.DecodeString(digits)
	if !hashed || err != nil || len(hash) != len(u.hash) {
		return fmt.Errorf("token= takes %s and the 64 hex digits of the token's hash, never the token: `orcsmith users add` writes that", hashPrefix)
	}
	if u.hash, u.HasToken = digest(hash), true; u.hash == digestOf("") {
		return errors.New("token= has the hash of an empty token: `orcsmith users add` makes a real one")
	}
	return nil
}

func (u *User) check() error {
	if !nameShape().MatchString(u.Name) {
		return errors.New("a user's name comes first, and is made of letters, digits and _ . @ -")
	}
	if u.Team != "" && !nameShape().MatchString(u.Team) {
		return fmt.Errorf("the team %.60q must be made of letters, digits and _ . @ -", u.Team)
	}
	for _, pattern := range u.Tables {
		if !patternShape().MatchString(pattern) {
			return fmt.Errorf("%.60q cannot name a table: give the name under which it is served, in which * stands for any text", pattern)
		}
	}
	for _, route := range u.Routes {
		if route != All && !slices.Contains(Routes, route) {
			return fmt.Errorf("unknown route %.60q: use %s, or * for all", route, strings.Join(Routes, ", "))
		}
	}
	if u.HasToken && (len(u.Tables) == 0 || len(u.Routes) == 0) {
		return fmt.Errorf("%s has a token, and so needs both tables and routes: * grants all", u.Name)
	}
	return nil
}

// format puts the token last, so that a line which is cut short grants nothing.
func (u *User) format() string {
	line := u.Name
	add := func(key, value string) {
		if value != "" {
			line += " " + key + "=" + value
		}
	}
	add("team", u.Team)
	add("tables", strings.Join(u.Tables, ","))
	add("routes", strings.Join(u.Routes, ","))
	if add("revoked", u.Revoked); u.HasToken {
		add("token", hashPrefix+hex.EncodeToString(u.hash[:]))
	}
	return line
}
