package config

import (
	"fmt"
	"strings"
)

// A Place is a key in a job file. The zero value is nowhere.
type Place struct {
	File string
	Line int
	Path string
}

func (p Place) String() string {
	where := p.File
	if p.Line > 0 {
		where += fmt.Sprintf(":%d", p.Line)
	}
	return strings.Trim(where+": "+p.Path, ": ")
}

// Errorf returns an [*Error] at this place.
func (p Place) Errorf(format string, args ...any) error {
	return &Error{Place: p, Cause: fmt.Errorf(format, args...)}
}

// An Error means that a job is invalid or asks for what is not built. Nothing
// has been touched when one is returned.
type Error struct {
	Place Place
	Cause error
}

func (e *Error) Error() string {
	if e.Place == (Place{}) {
		return e.Cause.Error()
	}
	return e.Place.String() + ": " + e.Cause.Error()
}

func (e *Error) Unwrap() error { return e.Cause }

// A Phrase is a name or a piece of SQL, with the place that gave it.
type Phrase struct {
	Text  string
	Place Place
}
