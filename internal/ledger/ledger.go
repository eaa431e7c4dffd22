// Package ledger stores runs, their dirty rows, what is expected of jobs, and the reports that
// wait to be sent. It is a SQLite file or a PostgreSQL schema, which any number of processes may use at once.
package ledger

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"time"

	"github.com/waybill-sync/waybill/internal/base/named"
	"github.com/waybill-sync/waybill/internal/base/secret"
	"github.com/waybill-sync/waybill/internal/connector"
)

// lockWait is how long a write waits for another process's.
const lockWait = 30 * time.Second

// A Ledger is safe for concurrent use.
type Ledger struct {
	session
	db *sql.DB
}

// A store is what differs between a file and a server.
type store interface {
	// name is for people, and holds no password.
	name() string
	// bind readies a statement that has ? for each argument.
	bind(query string, args []any) string
	// enter waits until a transaction that writes may begin.
	enter(ctx context.Context) (leave func(), err error)
	// lock keeps others from a name until the transaction ends.
	lock(ctx context.Context, tx session, name string) error
	// advice says what to do about an error, or is empty.
	advice(err error) string
	// passes reports whether an error may be gone soon.
	passes(err error) bool

	lease(name string) connector.Lease
	// mark is [Ledger.Hold], and died reports whether a run's mark was left by a process that is gone.
	mark(ctx context.Context, run string, ended func() bool) (release func())
	died(run string) bool
	spools() string
}

// ErrAddress is the refusal of a ledger's address.
var ErrAddress = errors.New("a ledger is the path of a file, or a URL like postgres://user@host/database")

func stateFolder() (folder string, err error) {
	folder = os.Getenv("XDG_STATE_HOME")
	switch {
	case filepath.IsAbs(folder):
	case runtime.GOOS == "windows" || runtime.GOOS == "darwin":
		folder, err = os.UserConfigDir()
	default:
		folder, err = os.UserHomeDir()
		folder = filepath.Join(folder, ".local", "state")
	}
	return filepath.Join(folder, "waybill"), err
}

// Open opens a ledger, creating or upgrading it if need be, and tells secrets of any password.
// An empty address means $WAYBILL_LEDGER, or else a file in the user's state folder. Either may be @name.
func Open(ctx context.Context, address string, secrets *secret.Scrubber) (*Ledger, error) {
	address = cmp.Or(address, os.Getenv("WAYBILL_LEDGER"))
	use, err := named.Parse(address)
	if err != nil {
		return nil, addressError{err}
	}
	if use != nil {
		return openNamed(ctx, use, secrets)
	}
	return openAddress(ctx, address, secrets)
}

func openAddress(ctx context.Context, address string, secrets *secret.Scrubber) (_ *Ledger, err error) {
	l := new(Ledger)
	switch {
	case strings.HasPrefix(address, "postgres://"), strings.HasPrefix(address, "postgresql://"):
		err = l.openServer(ctx, address, secrets)
	case strings.Contains(address, "://"), strings.Contains(address, "password="):
		return nil, ErrAddress
	case address == "":
		address, err = stateFolder()
		if err != nil {
			return nil, fmt.Errorf("there is no folder for the ledger (%w); give --ledger or WAYBILL_LEDGER", err)
		}
		err = l.openFile(ctx, filepath.Join(address, "ledger.db"))
	default:
		err = l.openFile(ctx, address)
	}
	if err != nil {
		if l.db != nil {
			_ = l.db.Close() // the first error is the one to show
		}
		return nil, l.wrap(err)
	}
	return l, nil
}

// Share lets requests be served side by side. A command does not need it.
func (l *Ledger) Share() {
	const connections = 8
	l.db.SetMaxOpenConns(connections)
	l.db.SetMaxIdleConns(connections)
}

// Path says where the ledger is, without any password.
func (l *Ledger) Path() string { return l.store.name() }

// Local reports whether the ledger is a file, which only one machine can use.
func (l *Ledger) Local() bool {
	_, local := l.store.(*file)
	return local
}

// Ping fails if the ledger cannot be read.
func (l *Ledger) Ping(ctx context.Context) error {
	_, err := l.Horizon(ctx)
	return err
}

// Close closes the ledger.
func (l *Ledger) Close() error { return l.wrap(l.db.Close()) }

// Lease returns one that the processes which share this ledger can see.
func (l *Ledger) Lease(name string) connector.Lease { return l.store.lease(name) }

// Spools returns the folder for runs' spools.
func (l *Ledger) Spools() string { return l.store.spools() }

func (l *Ledger) wrap(err error) error {
	if err == nil || l.store == nil || errors.Is(err, connector.ErrFenced) {
		return err
	}
	err = fmt.Errorf("the ledger %s: %w%s", l.Path(), err, l.store.advice(err))
	if l.store.passes(err) {
		return connector.Transient(err)
	}
	return err
}

// transact runs work in a transaction that writes. In SQLite it keeps all others out; in
// PostgreSQL, those that name the same lock.
func (l *Ledger) transact(ctx context.Context, lock string, work func(session) error) (err error) {
	defer func() { err = l.wrap(err) }()
	leave, err := l.store.enter(ctx)
	if err != nil {
		return err
	}
	defer leave()
	tx, err := l.db.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	within := session{tx, l.store}
	if lock != "" {
		err = l.store.lock(ctx, within, lock)
	}
	if err == nil {
		err = work(within)
	}
	if err != nil {
		_ = tx.Rollback() // the first error is the one to show
		return err
	}
	return tx.Commit()
}

// change runs one statement, and returns how many rows it changed.
func (l *Ledger) change(ctx context.Context, query string, args ...any) (changed int64, err error) {
	err = l.transact(ctx, "", func(tx session) error {
		changed, err = tx.count(ctx, query, args...)
		return err
	})
	return changed, err
}
