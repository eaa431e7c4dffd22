package ledger

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"time"

	"github.com/ncruces/go-sqlite3"
	"github.com/ncruces/go-sqlite3/driver"

	"github.com/waybill-sync/waybill/internal/base/retry"
	"github.com/waybill-sync/waybill/internal/connector"
	"github.com/waybill-sync/waybill/internal/connector/filelease"
)

// applicationID marks a file as a ledger. It spells WAYB.
const applicationID = 0x57415942

// A file is a ledger in SQLite.
type file struct {
	path, absolute string
	// turn queues this process's writers, which SQLite would have poll.
	turn chan struct{}
}

func (l *Ledger) openFile(ctx context.Context, path string) (err error) {
	f := &file{path: path, turn: make(chan struct{}, 1)}
	l.store = f
	f.absolute, err = filepath.Abs(path)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(f.absolute), 0o777); err != nil {
		return err
	}
	name := url.URL{Scheme: "file", Path: filepath.ToSlash(f.absolute), OmitHost: true,
		RawQuery: fmt.Sprintf("_txlock=immediate&_pragma=busy_timeout(%d)&_pragma=synchronous(full)", lockWait.Milliseconds())}
	l.db, err = driver.Open(name.String())
	if err != nil {
		return err
	}
	l.db.SetMaxOpenConns(1)
	l.on = l.db
	if script, err := pendingInFile(ctx, l.session); err != nil || script == "" {
		return err
	}
	if err := useWAL(ctx, l.session); err != nil {
		return err
	}
	return errors.Unwrap(l.transact(ctx, "", func(tx session) error {
		script, err := pendingInFile(ctx, tx) // another process may have come first
		if err != nil {
			return err
		}
		return tx.exec(ctx, script+fmt.Sprintf("PRAGMA user_version = %d; PRAGMA application_id = %d", Format, applicationID))
	}))
}

func pendingInFile(ctx context.Context, s session) (script string, err error) {
	var version, id, tables int
	err = s.row(ctx, "SELECT user_version, application_id, (SELECT count(*) FROM sqlite_schema) FROM "+
		"pragma_user_version, pragma_application_id").
		Scan(&version, &id, &tables)
	switch {
	case err != nil:
		return "", err
	case id != applicationID && tables > 0:
		return "", errors.New("it is another program's database")
	}
	return migrationsAfter("sqlite", version)
}

// useWAL lets readers go on beside a writer. SQLite does not wait for the lock
// that the switch needs, so this does.
func useWAL(ctx context.Context, s session) error {
	const pause = 20 * time.Millisecond
	policy := retry.Policy{Retryable: retry.On(sqlite3.BUSY), FirstPause: pause, LongestPause: pause, For: lockWait}
	return policy.Do(ctx, func() error { return s.exec(ctx, "PRAGMA journal_mode = WAL") })
}

func (f *file) name() string                              { return f.path }
func (f *file) spools() string                            { return f.absolute + "-rows" }
func (*file) bind(query string, _ []any) string           { return query }
func (*file) lock(context.Context, session, string) error { return nil }
func (f *file) lease(name string) connector.Lease         { return f.lockFile(name) }
func (f *file) died(run string) bool                      { return f.lockFile(run).Abandoned() }

func (f *file) lockFile(name string) *filelease.Lease {
	return filelease.New(filepath.Join(f.absolute+"-live", name))
}

func (f *file) enter(ctx context.Context) (leave func(), err error) {
	select {
	case f.turn <- struct{}{}:
		return func() { <-f.turn }, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func (f *file) mark(ctx context.Context, run string, ended func() bool) (release func()) {
	lease := f.lockFile(run)
	_ = lease.ForceLock(ctx) // from a frozen process, if any; without it only the silence shows
	return func() {
		if ended() {
			lease.Unlock(ctx)
		} else {
			lease.Abandon()
		}
	}
}

func (*file) passes(error) bool { return false }

func (*file) advice(err error) string {
	switch {
	case errors.Is(err, sqlite3.BUSY):
		return fmt.Sprintf("; another process has kept it locked for over %s", lockWait)
	case errors.Is(err, sqlite3.FULL), errors.Is(err, sqlite3.IOERR_WRITE), errors.Is(err, sqlite3.IOERR_SHMSIZE):
		return "; is its disk full?"
	case errors.Is(err, sqlite3.CORRUPT), errors.Is(err, sqlite3.NOTADB):
		return "; it is damaged, so restore it or move it away: a run whose receipts are in its target resumes without it"
	}
	return ""
}
