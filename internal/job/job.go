// Package job is the checked job: what to copy, where to, and within which limits. Package jobfile
// makes one of a file, and settles what the dialects mean differently, so nothing past it asks.
package job

import (
	"cmp"
	"slices"

	"github.com/waybill-sync/waybill/internal/connector"
	"github.com/waybill-sync/waybill/internal/connector/config"
	"github.com/waybill-sync/waybill/internal/connector/store"
	"github.com/waybill-sync/waybill/internal/data/record"
)

// MaxChannels is the most splits that a job may run at once.
const MaxChannels = 256

// A Job says what to copy, where to, and within which limits.
type Job struct {
	// Name is the job's own name, or else its file's without the extension.
	Name string
	// NamedByFile is set in the second case.
	NamedByFile bool
	// Path is where the job was read from. It is empty for a job built in code.
	Path string
	// Dialect is how the file was read, and Evidence why. They are for people.
	Dialect  config.Dialect
	Evidence string
	// Warnings name what the file says that has no effect.
	Warnings []string
	Recipe   Recipe

	Reader       Reader
	Transformers []Transformer
	Writer       Writer
	Totals       []Total

	Channels int
	// MostChannels, if it is more, is how many it may get if a server is far away.
	MostChannels int
	// BytesPerSecond and RowsPerSecond cap the whole job. Zero is no cap.
	BytesPerSecond, RowsPerSecond int64
	ErrorLimit                    ErrorLimit
	Casts                         record.CastOptions
	// Partial is set if its reader gives only some of the tables that its copy chooses.
	Partial bool
	// DryRun asks for a check instead of a run.
	DryRun bool
	// DirtyFolder and LogFolder, if set, get a copy of the dirty rows and the log.
	DirtyFolder *Folder
	LogFolder   string
}

// A Reader is a connector's reader, with what that tells of itself.
type Reader struct {
	connector.Reader
	connector.ReaderInfo
}

// NewReader asks the reader once.
func NewReader(r connector.Reader) Reader { return Reader{r, r.Info()} }

// A Writer is a connector's writer, with what that tells of itself.
type Writer struct {
	connector.Writer
	connector.WriterInfo
}

// NewWriter asks the writer once.
func NewWriter(w connector.Writer) Writer { return Writer{w, w.Info()} }

// A Folder is a folder in any store.
type Folder struct {
	Path  string
	Local bool
	// OpenStore returns a store that must be closed.
	OpenStore func() store.Store
}

// Effects returns its writer's.
func (j *Job) Effects() connector.Effects { return j.Writer.Effects }

// Increment returns nil unless the job is incremental.
func (j *Job) Increment() *connector.Increment { return j.Reader.Increment }

// ChoosesTables reports whether the job is a copy with a choice of tables, each of which has a target of its own.
func (j *Job) ChoosesTables() bool { return j.Recipe.Copy != nil && j.Recipe.Copy.Tables.Given() }

// Refreshes reports whether the job is a copy that brings whole tables up to date, however often it is run.
func (j *Job) Refreshes() bool {
	effects := j.Effects()
	return effects.Replaces || j.ChoosesTables() && (effects.Upserts || effects.Empties) && j.Increment() == nil
}

// ReplacesSlice reports whether it deletes the target's rows that meet its reader's condition. Files are replaced by whole partitions.
func (j *Job) ReplacesSlice() bool {
	effects := j.Effects()
	return effects.Replaces && !effects.Stages() && j.Reader.Where != ""
}

// Copy returns the command's, or one with no flags for a job file.
func (j *Job) Copy() *connector.Copy { return cmp.Or(j.Recipe.Copy, new(connector.Copy)) }

// LocalPaths returns those at which a job reads or writes this machine's own disk.
func (j *Job) LocalPaths() []string {
	paths := slices.Concat(j.Reader.LocalPaths, j.Writer.LocalPaths)
	if j.DirtyFolder != nil && j.DirtyFolder.Local {
		paths = append(paths, j.DirtyFolder.Path)
	}
	return paths
}

// Continued returns a polling job as its later runs see it: they go on from the last
// position, and add to what the first run prepared.
func (j *Job) Continued() *Job {
	later := *j
	if j.Increment() != nil {
		increment := *j.Increment()
		increment.Start.Text = ""
		later.Reader.Increment = &increment
	}
	if writer, ok := j.Writer.Writer.(connector.Continuer); ok {
		later.Writer = NewWriter(writer.Continued())
	}
	return &later
}

// WithoutDataXCasts returns the job with only the conversions that all dialects share.
func (j *Job) WithoutDataXCasts() *Job {
	if !j.Casts.DataX {
		return j
	}
	plain := *j
	plain.Casts.DataX, plain.Casts.Charset = false, nil
	return &plain
}
