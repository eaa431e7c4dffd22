package files

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"path"
	"strings"

	"github.com/waybill-sync/waybill/internal/connector"
	"github.com/waybill-sync/waybill/internal/connector/store"
)

var _ connector.Endpoint = location{}

func (l location) Address() string { return l.store.URL(l.path) }

func (location) HoldsFiles() bool { return true }

// Reach looks for the path or, if that has a wildcard, for the folder in which a search would begin.
func (l location) Reach(ctx context.Context, _ *slog.Logger) error {
	name := l.path
	if wildcard := strings.IndexAny(name, "*?"); wildcard >= 0 {
		name, _ = path.Split(name[:wildcard])
	}
	name = path.Clean(cmp.Or(name, "."))
	s := OpenStore(l.store)
	defer s.Close()
	_, err := s.Stat(ctx, name)
	if errors.Is(err, fs.ErrNotExist) && l.store.Protocol == store.S3 {
		name = "/" // S3 has no empty folders, so only the bucket can be missing
		_, err = s.Stat(ctx, name)
	}
	if errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("%s does not exist", s.URL(name))
	}
	return err
}
