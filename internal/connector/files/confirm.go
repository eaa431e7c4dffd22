package files

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/waybill-sync/waybill/internal/connector"
	"github.com/waybill-sync/waybill/internal/connector/format"
)

// vanished is the extent of a piece whose file was gone once it had been read. The file may
// have grown before it was moved. Being an extent, this reaches whichever process confirms the run.
var vanished = connector.Extent{From: -1, To: -1}

// A pieceRead is the reading of one piece of a file.
type pieceRead struct {
	spec
	rows int64
	// extent is nil if an earlier release read the piece.
	extent *connector.Extent
}

// Confirm implements [connector.Confirmer]. It judges the readings by the listing and the footers
// that the source was opened with, so a file that has appeared since then plays no part.
func (s *Source) Confirm(_ context.Context, read []connector.Reading) (connector.Confirmation, error) {
	byFile := make([][]pieceRead, len(s.files))
	for _, reading := range read {
		spec, err := s.parseSpec(reading.Spec)
		if err != nil {
			return connector.Confirmation{}, err
		}
		byFile[spec.file] = append(byFile[spec.file], pieceRead{spec, reading.Rows, reading.Extent})
	}
	var unsure connector.Confirmation
	for i, pieces := range byFile {
		if fault := s.faultIn(s.reader.Measure(i), pieces); fault != "" {
			return connector.Confirmation{Doubt: fmt.Sprintf("%s: %s", s.files[i], fault), Certain: true}, nil
		}
		if unsure.Doubt == "" && slices.ContainsFunc(pieces, pieceRead.vanished) {
			unsure.Doubt = fmt.Sprintf("%s was moved or removed while it was read, so it may have had more rows", s.files[i])
		}
	}
	return unsure, nil
}

func (p pieceRead) vanished() bool { return p.extent != nil && *p.extent == vanished }

// faultIn says how the pieces of a file fail to make up the whole, or returns "".
func (s *Source) faultIn(whole format.Measure, pieces []pieceRead) string {
	if len(s.Columns()) == 0 { // no row was seen to take columns from, so nothing was planned
		return rowsFault(whole, pieces)
	}
	if len(pieces) == 0 {
		return "it was not read"
	}
	slices.SortStableFunc(pieces, func(a, b pieceRead) int { return a.piece - b.piece })
	return cmp.Or(extentsFault(whole, pieces), piecesFault(pieces), rowsFault(whole, pieces))
}

// extentsFault finds a gap or an overlap. A piece with no known extent is taken to fill the gap that it is in.
func extentsFault(whole format.Measure, pieces []pieceRead) string {
	span := func(from, to int64) string {
		if from+1 == to {
			return fmt.Sprintf("%s %d of %d was", whole.Unit, to, whole.Length)
		}
		return fmt.Sprintf("%ss %d to %d of %d were", whole.Unit, from+1, to, whole.Length)
	}
	var end int64
	exact := true
	for _, piece := range pieces {
		extent := piece.extent
		switch {
		case extent == nil || piece.vanished():
			exact = false
			continue
		case extent.From < 0 || extent.To < extent.From || extent.To > whole.Length:
			return fmt.Sprintf("it has %d %ss, and a piece covered %d to %d", whole.Length, whole.Unit, extent.From, extent.To)
		case extent.From < end:
			return span(extent.From, min(end, extent.To)) + " read twice"
		case extent.From > end && exact:
			return span(end, extent.From) + " not read"
		}
		end = extent.To
		exact = true
	}
	if exact && end < whole.Length {
		return span(end, whole.Length) + " not read"
	}
	return ""
}

// piecesFault checks that there is one of each piece, all cut alike from one version of the file.
func piecesFault(pieces []pieceRead) string {
	first := pieces[0]
	for i, piece := range pieces {
		switch {
		case piece.stamp != first.stamp || piece.pieces != first.pieces:
			return "its pieces are not of one version of it"
		case piece.piece < i:
			return fmt.Sprintf("piece %d of %d was read twice", piece.piece+1, first.pieces)
		case piece.piece > i:
			return fmt.Sprintf("piece %d of %d was not read", i+1, first.pieces)
		}
	}
	if len(pieces) < first.pieces {
		return fmt.Sprintf("piece %d of %d was not read", len(pieces)+1, first.pieces)
	}
	return ""
}

func rowsFault(whole format.Measure, pieces []pieceRead) string {
	var rows int64
	for _, piece := range pieces {
		rows += piece.rows
	}
	if whole.Counted && rows != whole.Rows {
		return fmt.Sprintf("it has %d rows, and %d were read", whole.Rows, rows)
	}
	return ""
}
