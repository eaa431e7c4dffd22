package engine

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"path"

	"github.com/waybill-sync/waybill/internal/connector"
	"github.com/waybill-sync/waybill/internal/connector/files"
	"github.com/waybill-sync/waybill/internal/connector/store"
	"github.com/waybill-sync/waybill/internal/job"
)

// filesAreAtFault reports whether a failure to read a run's files lies in the files themselves:
// they are gone, or their store gives every byte of them, so that what it gives makes no sense.
func (r *run) filesAreAtFault(ctx context.Context, run string, failure error) bool {
	writer, ok := r.job.Writer.(*job.FileWriter)
	if !ok || ctx.Err() != nil || errors.Is(failure, connector.ErrTransient) {
		return false
	}
	s := files.OpenStore(writer.Store)
	defer s.Close()
	entries, err := s.List(ctx, writer.Folder)
	if err != nil {
		return errors.Is(err, fs.ErrNotExist)
	}
	for _, entry := range entries {
		own := writer.Wrote(run, entry.Name) || writer.Mode == job.Overwrite && entry.Name == writer.Name
		file := store.File{Store: s, Path: path.Join(writer.Folder, entry.Name), Size: entry.Size}
		if own && !entry.Folder && !fetchable(ctx, file) {
			return false
		}
	}
	return true
}

func fetchable(ctx context.Context, file store.File) bool {
	content := file.Section(ctx, 0, file.Size)
	defer content.Close()
	_, err := io.Copy(io.Discard, content)
	return err == nil
}
