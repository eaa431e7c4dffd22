package engine

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"

	"github.com/waybill-sync/waybill/internal/data/report"
	"github.com/waybill-sync/waybill/internal/job"
)

// describe adds to a command line what the advice on its run must know of its job.
func describe(command *report.Invocation, j *job.Job) *report.Invocation {
	if command == nil || j.Reader.Reader == nil {
		return command
	}
	described, effects := *command, j.Effects()
	described.Repairable = j.Writer.Repairable
	described.Empties = effects.Empties
	described.Overwrites = effects.Replaces || effects.Upserts
	if effects.Deletes {
		described.Clears = clearedBy(j)
	}
	described.PostSQL = effects.PostSQL
	described.NeedsSameSource = j.Reader.Files && !effects.Restartable()
	return &described
}

// clearedBy hashes the conditions by which a job removes rows, since they may have the values of its parameters.
func clearedBy(j *job.Job) string {
	hash := sha256.New()
	for _, table := range j.Writer.Tables {
		if table.Cleared == "" {
			return report.ClearsUnknown
		}
		fmt.Fprintf(hash, "%q", table.Cleared)
	}
	return hex.EncodeToString(hash.Sum(nil)[:8])
}
