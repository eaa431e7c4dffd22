// Package job turns a DataX, FlinkX or ChunJun job file into one checked [Job].
// What the dialects mean differently is settled here; nothing past it asks.
package job

import (
	"fmt"
	"math/big"
	"strings"

	"github.com/waybill-sync/waybill/internal/data/record"
)

// MaxChannels is the most splits that a job may run at once.
const MaxChannels = 256

// A Job says what to copy, where to, and within which limits.
type Job struct {
	// Name is the job's own name, or else its file's without the extension.
	Name string
	// NamedByFile is set in the second case.
	NamedByFile bool
	// Path is where the job was read from. It is empty for a job built in code.
	Path string
	// Dialect is how the file was read, and Evidence why. They are for people.
	Dialect  Dialect
	Evidence string
	// Warnings name what the file says that has no effect.
	Warnings []string
	Recipe   Recipe

	Reader       Reader
	Transformers []Transformer
	Writer       Writer
	Totals       []Total

	Channels int
	// BytesPerSecond and RowsPerSecond cap the whole job. Zero is no cap.
	BytesPerSecond, RowsPerSecond int64
	ErrorLimit                    ErrorLimit
	Casts                         record.CastOptions
	// DryRun asks for a check instead of a run.
	DryRun bool
	// DirtyFolder and LogFolder, if set, get a copy of the dirty rows and the log.
	DirtyFolder, LogFolder string
	DirtyStore             Store
}

// A Reader is a [*DatabaseReader], a [*FileReader] or a [*StreamReader].
type Reader interface{ isReader() }

// A Writer is a [*DatabaseWriter], a [*FileWriter] or a [*StreamWriter].
type Writer interface{ isWriter() }

// An ErrorLimit is how many dirty rows a whole run may have. The zero value
// allows none.
type ErrorLimit struct {
	// Rows is the most dirty rows. A negative number is no limit.
	Rows int64
	// Share, if set, is the greatest fraction of the rows read.
	Share *big.Rat
	// Setting names where the limit came from, for messages.
	Setting string
}

// Unset reports whether the job says nothing of a limit, and so has none.
func (l ErrorLimit) Unset() bool { return l.Rows < 0 && l.Share == nil && l.Setting == "" }

// PassedBy reports whether so many dirty rows fail a run however it goes on.
func (l ErrorLimit) PassedBy(dirty int64) bool {
	return l.Rows >= 0 && dirty > l.Rows || l.Share != nil && l.Share.Sign() == 0 && dirty > 0
}

// PassedAtEnd reports whether a run that has read everything fails.
func (l ErrorLimit) PassedAtEnd(dirty, read int64) bool {
	return l.PassedBy(dirty) || l.Share != nil && read > 0 && big.NewRat(dirty, read).Cmp(l.Share) > 0
}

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
