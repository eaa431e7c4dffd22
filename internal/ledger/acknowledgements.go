package ledger

import (
	"context"
	"encoding/json"
	"time"
)

// An Acknowledgement says that somebody has dealt with a problem that no run will put right.
type Acknowledgement struct {
	Note string    `json:"note"`
	At   time.Time `json:"at"`
	// Status and Resumes are what the run had then. If either changes, it has a new problem.
	Status  string `json:"status"`
	Resumes int    `json:"resumes"`
}

// Acknowledge adds to those of a subject, which is a run's id or a name for a missing run.
func (l *Ledger) Acknowledge(ctx context.Context, subject string, a *Acknowledgement) error {
	record, err := json.Marshal(a)
	if err == nil {
		_, err = l.change(ctx, "INSERT INTO acknowledgements VALUES (?, ?, ?)", subject, a.At.UnixMilli(), string(record))
	}
	return err
}

// Acknowledgements returns those of a subject, the oldest first.
func (l *Ledger) Acknowledgements(ctx context.Context, subject string) ([]Acknowledgement, error) {
	all, err := collect(ctx, l.session, itsJSON[Acknowledgement],
		"SELECT record FROM acknowledgements WHERE subject = ? ORDER BY at", subject)
	return all, l.wrap(err)
}
