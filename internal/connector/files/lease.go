package files

import (
	"context"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/waybill-sync/waybill/internal/connector"
	"github.com/waybill-sync/waybill/internal/connector/filelease"
	"github.com/waybill-sync/waybill/internal/connector/store"
)

func newLease(s store.Store, root, token string) connector.Lease {
	if onDisk(s) {
		return filelease.New(path.Join(root, "lock"))
	}
	return &lease{store: s, root: root, token: token, sign: filelease.New(signOfLife(token))}
}

// A lease on a server is an empty file, named by its holder's token and by a number that each beat raises.
// A server cannot tell that a process has died, but one on the same machine can, by a local lock.
type lease struct {
	store       store.Store
	root, token string
	sign        *filelease.Lease
	beats       int
}

var lockName = regexp.MustCompile(`^lock-([A-Z2-7]{26})-\d+$`)

func signOfLife(token string) string { return filepath.Join(os.TempDir(), "waybill-"+token+".lock") }

func tokenOf(lock string) string { return lockName.FindStringSubmatch(lock)[1] }

func (l *lease) locks(ctx context.Context) (own, others []string, _ error) {
	entries, err := l.store.List(ctx, l.root)
	for _, entry := range entries {
		switch {
		case !lockName.MatchString(entry.Name):
		case tokenOf(entry.Name) == l.token:
			own = append(own, entry.Name)
		default:
			others = append(others, entry.Name)
		}
	}
	slices.Sort(others)
	return own, others, store.Gone(err)
}

func (l *lease) remove(ctx context.Context, locks []string) error {
	for _, lock := range locks {
		if err := store.Gone(l.store.Remove(ctx, path.Join(l.root, lock))); err != nil {
			return err
		}
	}
	return nil
}

func (l *lease) nextName() string {
	l.beats++
	return path.Join(l.root, "lock-"+l.token+"-"+strconv.Itoa(l.beats))
}

// TryLock looks again after it has left its file, so of two that try at once at least one gives way.
func (l *lease) TryLock(ctx context.Context) (bool, error) {
	_, others, err := l.locks(ctx)
	if err != nil || slices.ContainsFunc(others, func(lock string) bool {
		return !filelease.New(signOfLife(tokenOf(lock))).Abandoned()
	}) {
		return false, err
	}
	if err := l.take(ctx, others); err != nil {
		return false, err
	}
	for _, dead := range others {
		_ = os.Remove(signOfLife(tokenOf(dead))) // it may be another user's
	}
	own, others, err := l.locks(ctx)
	if err == nil && len(others) > 0 {
		return false, l.remove(ctx, own)
	}
	return err == nil, err
}

func (l *lease) take(ctx context.Context, from []string) error {
	_, _ = l.sign.TryLock(ctx) // without it, a successor only waits longer
	err := l.remove(ctx, from)
	if err == nil {
		err = l.store.MakeFolder(ctx, l.root)
	}
	if err != nil {
		return err
	}
	return store.Write(ctx, l.store, l.nextName(), nil, false)
}

func (l *lease) ForceLock(ctx context.Context) error {
	_, others, err := l.locks(ctx)
	if err != nil {
		return err
	}
	return l.take(ctx, others)
}

func (l *lease) LastHeartbeat(ctx context.Context) (string, error) {
	_, others, err := l.locks(ctx)
	return strings.Join(others, " "), err
}

func (l *lease) Heartbeat(ctx context.Context) error {
	own, _, err := l.locks(ctx)
	if err != nil {
		return err
	}
	if len(own) == 0 {
		return connector.ErrFenced
	}
	return l.store.Rename(ctx, path.Join(l.root, own[0]), l.nextName())
}

// Unlock keeps the local lock if it cannot remove its file, so that a successor sees when this process has gone.
func (l *lease) Unlock(ctx context.Context) {
	if own, _, err := l.locks(ctx); l.beats == 0 || err == nil && l.remove(ctx, own) == nil {
		l.sign.Unlock(ctx)
	}
}
