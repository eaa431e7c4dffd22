package files

import (
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/zeebo/xxh3"

	"github.com/waybill-sync/waybill/internal/base/panics"
	"github.com/waybill-sync/waybill/internal/connector"
	"github.com/waybill-sync/waybill/internal/connector/store"
)

const (
	// piecesPerChannel keeps every channel busy until near the end.
	piecesPerChannel = 8
	// largestPiece stays in the page cache from being cut to being read.
	largestPiece = 256 << 20
	// ownFilePiece is worth a file of its own at the other end.
	ownFilePiece = 128 << 20
	mostPieces   = 1024
	// largestHashed is the size of the largest local file that is worth reading once more, so that
	// a copy of it on another machine is known to be the same.
	largestHashed = 256 << 20
)

// A spec says which piece of which file a split is, and what the file was like.
type spec struct {
	file          int
	stamp         string
	piece, pieces int
}

func (s spec) String() string {
	if s.pieces == 1 {
		return fmt.Sprintf("%d %s", s.file, s.stamp)
	}
	return fmt.Sprintf("%d %s %d/%d", s.file, s.stamp, s.piece, s.pieces)
}

func (s *Source) parseSpec(text string) (spec, error) {
	parsed, fields := spec{pieces: 1}, strings.Split(text, " ")
	_, err := fmt.Sscan(fields[0], &parsed.file)
	if len(fields) > 1 {
		parsed.stamp = fields[1]
	}
	if len(fields) > 2 && err == nil {
		_, err = fmt.Sscanf(fields[2], "%d/%d", &parsed.piece, &parsed.pieces)
	}
	if err != nil || parsed.file < 0 || parsed.file >= len(s.files) || parsed.piece < 0 || parsed.piece >= parsed.pieces {
		return parsed, fmt.Errorf("malformed split %q", text)
	}
	return parsed, nil
}

// Plan implements [connector.Source].
func (s *Source) Plan(ctx context.Context, options connector.PlanOptions) (splits []connector.Split, _ error) {
	stamps, err := s.stamps(ctx)
	if err != nil || len(s.Columns()) == 0 {
		return nil, err
	}
	var total int64
	for _, file := range s.files {
		total += file.Size
	}
	channels := int64(max(options.Channels, 1))
	pieceBytes := max(min(total/(channels*piecesPerChannel), largestPiece), 1)
	if !options.FindKey {
		pieceBytes = max(total/channels, ownFilePiece)
	}
	for i, file := range s.files {
		wanted := 1
		if channels > 1 {
			wanted = int(min(file.Size/pieceBytes, mostPieces))
		}
		pieces := s.reader.Cut(ctx, i, wanted)
		for piece := range pieces {
			splits = append(splits, connector.Split{
				Label: file.String(),
				Lines: s.lines,
				Spec:  spec{i, stamps[i], piece, pieces}.String(),
				Order: connector.Repeatable,
			})
		}
	}
	return splits, nil
}

// stamps returns for each file text that changes if the file does.
func (s *Source) stamps(ctx context.Context) ([]string, error) {
	stamps := make([]string, len(s.files))
	group, ctx := panics.GroupWithContext(ctx)
	group.SetLimit(requestsAtOnce)
	for i := 0; i < len(s.files) && !s.own; i++ {
		group.Go(func() (err error) {
			stamps[i], err = s.stamp(ctx, &s.files[i])
			return err
		})
	}
	return stamps, group.Wait()
}

func (s *Source) stamp(ctx context.Context, file *found) (_ string, err error) {
	if file.entry.Version != "" {
		return fmt.Sprintf("%d#%x", file.Size, xxh3.HashString(file.entry.Version)), nil
	}
	listed := file.entry
	file.entry, err = s.store.Stat(ctx, file.Path)
	if err != nil {
		return "", err
	}
	if s.protocol == store.HDFS {
		if err := checkEnd(ctx, file.File); err != nil {
			return "", err
		}
	}
	roughTimes := s.protocol == store.FTP // its listing may give only the minute, or the day
	switch {
	case file.entry.Size != file.Size, !roughTimes && !listed.Unchanged(file.entry):
		file.entry = listed // what was learnt from the file's start or footer is of that version
		return "", fmt.Errorf("%w: %s is being written to", connector.ErrChanged, file)
	case !onDisk(s.store) || file.Size > largestHashed:
		return fmt.Sprintf("%d@%d", file.Size, file.entry.Modified.UnixNano()), nil
	}
	in, hash := file.Section(ctx, 0, file.Size), xxh3.New()
	defer in.Close()
	_, err = io.Copy(hash, in)
	return fmt.Sprintf("%d#%x", file.Size, hash.Sum64()), err
}

// checkEnd fails if a file goes on past its size. HDFS leaves the block that is being written out of
// the size, although readers can see it.
func checkEnd(ctx context.Context, file store.File) error {
	in, err := file.Store.Open(ctx, file.Path, file.Size, 1)
	if err != nil {
		return err
	}
	defer in.Close()
	more, err := io.ReadAll(io.LimitReader(in, 1))
	if len(more) > 0 {
		return fmt.Errorf("%w: %s is being written to", connector.ErrChanged, file)
	}
	return err
}

// Resume implements [connector.Resumer]: the files must be the same ones, unchanged.
func (s *Source) Resume(ctx context.Context, planned []connector.Split) error {
	stamps, err := s.stamps(ctx)
	if err != nil {
		return err
	}
	files := 0
	for _, split := range planned {
		switch was, err := s.parseSpec(split.Spec); {
		case err != nil:
			return fmt.Errorf("%w: it had more files than the %d that it has", connector.ErrChanged, len(s.files))
		case was.piece > 0:
		case stamps[was.file] != was.stamp || s.reader.Cut(ctx, was.file, was.pieces) != was.pieces:
			return fmt.Errorf("%w: %s is different now", connector.ErrChanged, split.Label)
		default:
			files++
		}
	}
	if files != len(s.files) && len(s.Columns()) > 0 {
		return fmt.Errorf("%w: it had %d files, and has %d", connector.ErrChanged, files, len(s.files))
	}
	return nil
}
