package report

import (
	"fmt"
	"slices"
)

// Brief returns a copy with only what a list of runs shows, and with long texts cut.
// Its size has a bound, whereas a whole document may take megabytes.
func (d *Document) Brief() *Document {
	const mostWarnings = 10
	brief := &Document{
		RunID: d.RunID, Kind: d.Kind, Identity: d.Identity, State: d.State, Verdict: d.Verdict,
		Error: clipped(d.Error), Reason: clipped(d.Reason), Inexact: clipped(d.Inexact),
		Origin: d.Origin, OwnReport: d.OwnReport, Lost: d.Lost,
		Totals: Totals{
			NumReads: d.NumReads, NumWrites: d.NumWrites, NumErrors: d.NumErrors,
			NumFiltered: d.NumFiltered, NumAltered: d.NumAltered,
		},
		Job: clipped(d.Job), Source: clipped(d.Source), Target: clipped(d.Target),
		NumSplits: d.NumSplits, Channels: d.Channels, SplitsLeft: d.SplitsLeft, Expected: d.Expected,
		Work: clipped(d.Work), After: clipped(d.After), Checks: clipped(d.Checks),
		StartedAt: d.StartedAt, ResumedAt: d.ResumedAt, ProgressedAt: d.ProgressedAt, EndedAt: d.EndedAt,
		Resumes: d.Resumes, Ending: d.Ending, Version: d.Version,
	}
	for _, warning := range d.Warnings[:min(len(d.Warnings), mostWarnings)] {
		brief.Warnings = append(brief.Warnings, clipped(warning))
	}
	if slices.Contains(d.Parameters, "sync") {
		brief.Parameters = []string{"sync"}
	}
	if f := d.Following; f != nil {
		brief.Following = &Following{Changes: f.Changes, LagSeconds: f.LagSeconds, RetainedBytes: f.RetainedBytes, Behind: clipped(f.Behind)}
	}
	if p := d.Position; p != nil {
		brief.Position = &Position{Column: clipped(p.Column), Start: clipped(p.Start), End: clipped(p.End)}
	}
	return brief
}

// clipped keeps no reference to a long text.
func clipped(text string) string {
	const mostRunes = 2000
	if len(text) <= mostRunes {
		return text
	}
	short := fmt.Sprintf("%.*s", mostRunes, text)
	if len(short) < len(text) {
		short += "…"
	}
	return short
}
