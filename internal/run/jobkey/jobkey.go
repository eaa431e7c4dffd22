// Package jobkey has the keys by which a job's runs, records and position are found. docs/dev/formats.md specifies them.
package jobkey

import (
	"crypto/sha256"
	"encoding/hex"
	"sync"

	"github.com/waybill-sync/waybill/internal/data/report"
	"github.com/waybill-sync/waybill/internal/job"
)

// Keys are what a job is known by.
type Keys struct {
	// Job finds its last run, Records its unfinished one, and Position how far it has read.
	Job, Records, Position string
}

// Of goes by what the job says, before any server has been asked what its names mean.
func Of(j *job.Job, id report.Identity) Keys {
	var start string
	increment := j.Increment()
	if increment != nil {
		start = increment.Start.Text
	}
	k := Keys{Job: j.Key(id.TaskID, id.Sync, id.ScheduleTime, start), Position: j.Key(id.TaskID, id.Sync)}
	k.Records = k.Job
	// Runs that share a position must follow one another, whatever their schedule times.
	if increment != nil && (start == "" || increment.Poll > 0) {
		k.Records = k.Position
	}
	return k
}

// In returns the keys of the job whose tables are in a namespace.
func (k Keys) In(namespace string) Keys {
	return Keys{In(k.Job, namespace), In(k.Records, namespace), In(k.Position, namespace)}
}

// In is [Keys.In] for one key.
func In(key, namespace string) string {
	if namespace == "" {
		return key
	}
	sum := sha256.Sum256([]byte(key + "\n" + namespace))
	return hex.EncodeToString(sum[:16])
}

// A Set has the keys of the runs that one command makes.
type Set struct {
	// Given is the job as the command gave it.
	Given    *job.Job
	Identity report.Identity
	// SyncFromFile is set if the identity's sync is only the name of the job's file, and so changes if that does.
	SyncFromFile bool

	// Plain keys go by the job's text. Keys are the same until the first connection has shown the Namespace.
	Plain Keys
	Keys
	Namespace string
	resolving sync.Once
}

// NewSet returns one that has yet to be resolved.
func NewSet(j *job.Job, id report.Identity) *Set {
	return &Set{Given: j, Identity: id, Plain: Of(j, id), Keys: Of(j, id)}
}

// Resolve settles the keys. Only its first call has an effect.
func (s *Set) Resolve(namespace string) {
	s.resolving.Do(func() {
		s.Namespace = namespace
		s.Keys = s.Plain.In(namespace)
	})
}
