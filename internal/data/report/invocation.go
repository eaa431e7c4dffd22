package report

import "slices"

// Hidden stands in an invocation for a secret, or for the value of a parameter.
const Hidden = "***"

// ClearsUnknown is the [Invocation.Clears] of a job whose preSql is not understood.
const ClearsUnknown = "unknown"

// An Invocation is the command that made a run, without its secrets. That of a posted run is not to be trusted.
type Invocation struct {
	// Command is run, copy, verify or diff.
	Command string `json:"command"`
	// Arguments are a job file, or FROM and TO.
	Arguments []string `json:"arguments"`
	Flags     []Flag   `json:"flags,omitempty"`
	// Folder is the working directory, on which relative paths depend.
	Folder string `json:"folder,omitempty"`
	// Repairable is set if the job writes to tables.
	Repairable bool `json:"repairable,omitempty"`
	// Empties is set if the job removes all that its target had, and Overwrites if its rows take the place of others.
	Empties    bool `json:"empties,omitempty"`
	Overwrites bool `json:"overwrites,omitempty"`
	// Clears is set if the job removes some rows first. It is a hash of their condition, or [ClearsUnknown].
	Clears string `json:"clears,omitempty"`
	// PostSQL is set if the job has work to do once its rows have arrived.
	PostSQL bool `json:"postSql,omitempty"`
	// NeedsSameSource is set if the job can neither resume nor start over once its source has been edited.
	NeedsSameSource bool `json:"needsSameSource,omitempty"`
}

// A Flag is one use of a flag, by its long name. The value of a switch is true or false.
type Flag struct {
	Name  string `json:"name"`
	Value string `json:"value"`
}

// Has reports whether a flag was given.
func (v *Invocation) Has(name string) bool {
	return slices.ContainsFunc(v.Flags, func(f Flag) bool { return f.Name == name })
}

// Within reports whether there is an invocation, and it has no more than so many flags and bytes.
func (v *Invocation) Within(flags, bytes int) bool {
	if v == nil || len(v.Flags) > flags {
		return false
	}
	for _, argument := range v.Arguments {
		bytes -= len(argument)
	}
	for _, f := range v.Flags {
		bytes -= len(f.Value)
	}
	return bytes >= 0
}
