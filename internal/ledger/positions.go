package ledger

import (
	"context"
	"encoding/binary"
	"encoding/json"
	"slices"
	"strings"
	"time"

	"github.com/waybill-sync/waybill/internal/connector"
	"github.com/waybill-sync/waybill/internal/data/report"
)

// A Position is how far an incremental job has read one of its tables.
type Position struct {
	// ID is the job's, and Table counts its tables from 0.
	ID    string `json:"id"`
	Table int    `json:"table"`
	// Name is the table's, if the job has a choice of tables. Each then keeps the number that it first had.
	Name string `json:"name,omitempty"`
	// Where is set if the job is a copy, and has its condition.
	Where *string `json:"where,omitempty"`
	// Location is the value as text, and is empty if no row has had one.
	Location string `json:"location"`
	Column   string `json:"column"`
	Sync     string `json:"sync"`
	TaskID   string `json:"taskId"`
	Source   string `json:"source"`
	Target   string `json:"target"`
	// StartLocation is the last that the job gave, and RunID the run that moved the position.
	StartLocation string             `json:"startLocation"`
	RunID         string             `json:"runId"`
	UpdatedAt     time.Time          `json:"updatedAt"`
	Exact         connector.Position `json:"exact"`
	// Login is a hash of the accounts and sessions of that run.
	Login string `json:"login,omitempty"`
	// Resolved is false in a position of the first release, whose ID does not depend on the schema.
	Resolved bool `json:"resolved,omitempty"`

	// TiesOnly, when it is saved, leaves all but Ties as it is.
	TiesOnly bool `json:"-"`
	// Repeatable, when it is saved, has the run keep Ties and StartTies, which are those that it began with.
	Repeatable bool     `json:"-"`
	StartTies  []uint64 `json:"-"`
	// Ties has the hashes of the rows at the position that have been copied.
	Ties []uint64 `json:"-"`
}

func packTies(ties []uint64) []byte {
	packed, _ := binary.Append(nil, binary.BigEndian, ties) // integers always encode
	return packed
}

func (l *Ledger) readTies(ctx context.Context, query string, args ...any) (ties []uint64, known bool, err error) {
	var packed []byte
	known, err = found(l.row(ctx, query, args...).Scan(&packed))
	for hash := range slices.Chunk(packed[:len(packed)&^7], 8) {
		ties = append(ties, binary.BigEndian.Uint64(hash))
	}
	return ties, known, l.wrap(err)
}

// Positions returns every position, without its ties. The slice is never nil.
func (l *Ledger) Positions(ctx context.Context) ([]Position, error) {
	all, err := collect(ctx, l.session, itsJSON[Position], "SELECT record FROM positions ORDER BY id, source")
	slices.SortStableFunc(all, func(a, b Position) int { return strings.Compare(a.Sync, b.Sync) })
	return all, l.wrap(err)
}

// Position returns nil if no run has left one.
func (l *Ledger) Position(ctx context.Context, id string, table int) (*Position, error) {
	p := new(Position)
	known, err := found(l.row(ctx, "SELECT record FROM positions WHERE id = ? AND source = ?", id, table).Scan(jsonOf(p)))
	if !known {
		return nil, l.wrap(err)
	}
	p.Ties, _, err = l.readTies(ctx, "SELECT ties FROM positions WHERE id = ? AND source = ?", id, table)
	return p, err
}

// SavePosition stores one that has moved without a run.
func (l *Ledger) SavePosition(ctx context.Context, p *Position) error {
	return l.transact(ctx, "", func(tx session) error { return savePositions(ctx, tx, []Position{*p}) })
}

// ResetPosition forgets the positions of a job.
func (l *Ledger) ResetPosition(ctx context.Context, id string) error {
	_, err := l.change(ctx, "DELETE FROM positions WHERE id = ?", id)
	return err
}

// SaveTies keeps the ties of the position that a run will leave if it succeeds.
func (l *Ledger) SaveTies(ctx context.Context, run *report.Document, table int, ties []uint64) error {
	return l.transactFor(ctx, run, func(tx session) error {
		return putTies(ctx, tx, run.RunID, table, ties)
	})
}

func putTies(ctx context.Context, tx session, run string, slot int, ties []uint64) error {
	return tx.exec(ctx, "INSERT INTO ties VALUES (?, ?, ?) ON CONFLICT (run_id, source) DO UPDATE SET ties = excluded.ties",
		run, slot, packTies(ties))
}

// Ties returns what SaveTies kept.
func (l *Ledger) Ties(ctx context.Context, run string, table int) (ties []uint64, known bool, err error) {
	return l.readTies(ctx, "SELECT ties FROM ties WHERE run_id = ? AND source = ?", run, table)
}

func savePositions(ctx context.Context, tx session, positions []Position) error {
	for i := range positions {
		p := &positions[i]
		if p.TiesOnly {
			if err := tx.exec(ctx, "UPDATE positions SET ties = ? WHERE id = ? AND source = ?", packTies(p.Ties), p.ID,
				p.Table); err != nil {
				return err
			}
			continue
		}
		record, err := json.Marshal(p)
		if err == nil {
			err = tx.exec(ctx, "INSERT INTO positions VALUES (?, ?, ?, ?) ON CONFLICT (id, "+
				"source) DO UPDATE SET record = excluded.record, ties = excluded.ties",
				p.ID, p.Table, string(record), packTies(p.Ties))
		}
		if err == nil {
			err = tx.exec(ctx, "DELETE FROM ties WHERE run_id = ? AND source = ?", p.RunID, p.Table)
		}
		if err == nil && p.Repeatable && len(p.StartTies) > 0 {
			err = putTies(ctx, tx, p.RunID, seenSlot(p.Table), p.StartTies)
		}
		if err == nil && p.Repeatable && !p.Exact.Closed {
			err = putTies(ctx, tx, p.RunID, p.Table, p.Ties)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
