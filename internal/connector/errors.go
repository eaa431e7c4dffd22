package connector

import (
	"errors"

	"github.com/waybill-sync/waybill/internal/data/record"
)

// A RowError is a target's refusal of at least one of the rows in a Write.
type RowError struct {
	// Row is the likely culprit, counted from 0, or -1. In an error it only guides the search.
	Row int
	// Column is empty if the target does not say.
	Column string
	Cause  record.Cause
	Err    error
}

func (e *RowError) Error() string { return e.Err.Error() }
func (e *RowError) Unwrap() error { return e.Err }

var (
	// ErrWriteFewer asks for the same rows in smaller writes. A Write of one row
	// never returns it.
	ErrWriteFewer = errors.New("the rows must be written fewer at a time")
	// ErrRolledBack means that the target undid a whole chunk, as after a deadlock,
	// and that writing it again may succeed.
	ErrRolledBack = errors.New("the transaction was undone")
	// ErrTransient marks a failure that a later try may not meet: a lost connection, a
	// server that is restarting, a lock that was not had in time.
	ErrTransient = errors.New("a passing failure")
	// ErrChanged means that a source is not as it was when a run began to read it.
	ErrChanged = errors.New("the source has changed since the run began")
	// ErrNoTable means that a table does not exist.
	ErrNoTable = errors.New("no such table")
	// ErrNoColumn means that a table lacks a column of its source.
	ErrNoColumn = errors.New("no column")
)

// Transient marks an error with [ErrTransient], and leaves its text alone.
func Transient(err error) error { return transientError{err} }

type transientError struct{ error }

func (e transientError) Is(target error) bool { return target == ErrTransient }
func (e transientError) Unwrap() error        { return e.error }
