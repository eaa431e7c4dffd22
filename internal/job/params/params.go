// Package params holds a run's global job parameters: every launcher argument
// and -p value. They travel in the context, where any connector can read them.
package params

import (
	"context"
	"maps"
	"slices"

	"github.com/waybill-sync/waybill/internal/base/secret"
)

// The parameters that waybill itself reads.
const (
	TaskID       = "taskId"
	ScheduleTime = "scheduleTime"
	Sync         = "sync"
	AppID        = "appId"
	ReportPath   = "reportPath"
)

// A Set maps names to values. A value may be a password, so only names are shown.
type Set map[string]string

// Put sets a parameter. An empty value means unset, and changes nothing.
func (s Set) Put(name, value string) {
	if value != "" {
		s[name] = value
	}
}

// Names returns the names in order. It is never nil.
func (s Set) Names() []string { return append([]string{}, slices.Sorted(maps.Keys(s))...) }

// Conceal tells secrets of the values whose names suggest a password.
func (s Set) Conceal(secrets *secret.Scrubber) {
	for name, value := range s {
		if secret.Named(name) {
			secrets.Add(value)
		}
	}
}

type contextKey struct{}

// NewContext returns a context that carries the parameters, which must not change.
func NewContext(ctx context.Context, s Set) context.Context {
	return context.WithValue(ctx, contextKey{}, s)
}

// FromContext returns the run's parameters, or none.
func FromContext(ctx context.Context) Set {
	s, _ := ctx.Value(contextKey{}).(Set)
	return s
}
