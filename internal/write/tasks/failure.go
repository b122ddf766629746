package tasks

import (
	"errors"

	"github.com/orcsmith/orcsmith/internal/base/fault"
	"github.com/orcsmith/orcsmith/internal/input/source"
)

var classes = map[string]error{"usage": fault.ErrUsage, "data": fault.ErrData, "conflict": fault.ErrConflict}

// Failure carries a task's error to the driver, with its class.
type Failure struct {
	Message string `json:"message"`
	Class   string `json:"class,omitempty"`
	// File is the source at fault, if one is.
	File string `json:"file,omitempty"`
}

// NewFailure describes an error.
func NewFailure(err error) *Failure {
	f := &Failure{Message: err.Error()}
	for name, class := range classes {
		if errors.Is(err, class) {
			f.Class = name
		}
	}
	if file, ok := errors.AsType[*source.FileError](err); ok {
		f.File = file.Location
	}
	return f
}

func (f *Failure) Error() string { return f.Message }

// Unwrap gives the class and the file back to errors.Is and errors.As.
func (f *Failure) Unwrap() error {
	if f.File == "" {
		return classes[f.Class]
	}
	return &source.FileError{Location: f.File, Err: &Failure{Message: f.Message, Class: f.Class}}
}
