// Package orcerr names the errors of every orcsmith package, for [errors.Is]. It
// imports neither Arrow nor a store, so any program can afford it.
package orcerr

import "github.com/orcsmith/orcsmith/internal/base/fault"

// The classes of error. An error in none of them is a plain failure, such as a full
// disk or a store that does not answer.
var (
	// ErrUsage means that the request is wrong, as with an unknown column.
	ErrUsage = fault.ErrUsage
	// ErrData means bad input, a damaged object or a stale index.
	ErrData = fault.ErrData
	// ErrConflict means that the table exists, or that another writer got in the way.
	ErrConflict = fault.ErrConflict
)

// Failures that are in none of the classes, and that each need their own response.
var (
	// ErrNoTable means that a store holds no snapshot.
	ErrNoTable = fault.ErrNoTable
	// ErrNewerFormat means that a later release of orcsmith wrote the table. The
	// table is not damaged, and was not changed: upgrade to use it.
	ErrNewerFormat = fault.ErrNewerFormat
	// ErrOutcomeUnknown means that the store stopped answering during a commit, which
	// may or may not have happened. Nothing was deleted. Repeating an append could
	// double its rows, unless it has a token: look at the table's history first.
	ErrOutcomeUnknown = fault.ErrOutcomeUnknown
)
