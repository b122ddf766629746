// Package users keeps the file that says who may reach which tables and routes of a server,
// and in which team each is. docs/access.md describes the file.
package users

import (
	"crypto/rand"
	"crypto/sha256"
	"path"
	"slices"
	"strings"

	"github.com/orcsmith/orcsmith/internal/base/lazy"
)

// The routes that can be granted. Each stands for one or more of the server's.
const (
	Tables  = "tables"
	Splits  = "splits"
	Prune   = "prune"
	Query   = "query"
	SQL     = "sql"
	Iceberg = "iceberg"
	Metrics = "metrics"
	// All grants every route, or every table.
	All = "*"
)

// Routes lists those that can be granted.
var Routes = []string{Tables, Splits, Prune, Query, SQL, Iceberg, Metrics}

// User is a person, a team or a program. Without a token it only gives a name its team.
type User struct {
	Name string `json:"name"`
	Team string `json:"team"`
	// Tables are names, in which * stands for any text.
	Tables   []string `json:"tables"`
	Routes   []string `json:"routes"`
	HasToken bool     `json:"has_token"`
	// Revoked says when the token was taken away.
	Revoked string `json:"revoked,omitempty"`

	hash digest
	// line is the position in the file, from 0.
	line int
}

// Unlimited returns a user who is in no file, and may do anything.
func Unlimited(name string) *User {
	return &User{Name: name, Tables: []string{All}, Routes: []string{All}}
}

// MayUse reports whether a route is granted. An engine cannot ask for splits until it has a table's description.
func (u *User) MayUse(route string) bool {
	return slices.Contains(u.Routes, All) || slices.Contains(u.Routes, route) || route == Tables && slices.Contains(u.Routes, Splits)
}

// MayRead reports whether a table is granted. Case matters, as two tables may differ only in that.
func (u *User) MayRead(table string) bool {
	return slices.ContainsFunc(u.Tables, func(pattern string) bool { return matches(pattern, table) })
}

// MayMean reports whether a name, put in some case, could be that of a granted table.
func (u *User) MayMean(name string) bool {
	return slices.ContainsFunc(u.Tables, func(pattern string) bool { return matches(strings.ToLower(pattern), strings.ToLower(name)) })
}

func matches(pattern, name string) bool {
	ok, _ := path.Match(pattern, name) // The parser lets through no bad pattern.
	return ok
}

// A digest needs no salt and no slow hash, as a token is 130 random bits and cannot be guessed.
type digest = [sha256.Size]byte

func digestOf(token string) digest { return sha256.Sum256([]byte(token)) }

// tokenPrefix lets us, and scanners for secrets, tell a token from other text.
const tokenPrefix = "orcsmith_"

// tokenShape allows for a message that has put its text in lower case.
var tokenShape = lazy.Regexp(tokenPrefix + `(?:[A-Z2-7]{26}|[a-z2-7]{26}\b)`)

func newToken() string { return tokenPrefix + rand.Text() }

// HideTokens replaces the given ones, and whatever looks like one that [Add] made.
func HideTokens(text string, known ...string) string {
	const hidden = "(a token)"
	if strings.Contains(text, tokenPrefix) {
		text = tokenShape().ReplaceAllLiteralString(text, hidden)
	}
	for _, token := range known {
		if token != "" {
			text = strings.ReplaceAll(text, token, hidden)
		}
	}
	return text
}
