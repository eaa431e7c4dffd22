package postgres

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pglogrepl"

	"github.com/waybill-sync/waybill/internal/connector"
	"github.com/waybill-sync/waybill/internal/connector/config"
	"github.com/waybill-sync/waybill/internal/connector/sqldb"
)

var _ sqldb.EventSource = (*changeLog)(nil)

// allTablesPublicationQuery finds a publication of all tables that has the slot's name, or through which FlinkX or
// ChunJun has read the slot. One that was made now could not give the changes that the slot already has.
const allTablesPublicationQuery = `
	SELECT pubname FROM pg_publication p
	WHERE puballtables AND pubinsert AND pubupdate AND pubdelete
	  AND coalesce(row_to_json(p) ->> 'pubviaroot', '') <> 'true'
	  AND (pubname = $1 AND pubtruncate
	       OR pubname IN ('dtstack_flinkx', 'chunjun_publication')
	          AND EXISTS (SELECT FROM pg_replication_slots WHERE slot_name = $1)
	          AND NOT EXISTS (SELECT FROM pg_publication WHERE pubname = $1))
	ORDER BY oid LIMIT 1`

func (l *changeLog) ForEvents(ctx context.Context, options sqldb.EventOptions) error {
	l.events = &options
	rows, err := l.query(ctx, allTablesPublicationQuery, options.Subscription)
	if len(rows) > 0 {
		l.borrowed = rows[0][0]
	}
	return err
}

// A slot is what the catalog says of one.
type slot struct {
	exists bool
	// usable is set if it is this database's, and has the output of pgoutput.
	usable    bool
	confirmed string
}

func (l *changeLog) readSlot(ctx context.Context) (slot, error) {
	rows, err := l.query(ctx, `SELECT plugin = 'pgoutput' AND database = current_database(), confirmed_flush_lsn
		FROM pg_replication_slots WHERE slot_name = $1`, l.events.Subscription)
	if len(rows) == 0 {
		return slot{}, err
	}
	return slot{exists: true, usable: rows[0][0] == "t", confirmed: rows[0][1]}, nil
}

func (l *changeLog) EventFaults(ctx context.Context) ([]string, error) {
	s, err := l.readSlot(ctx)
	if err != nil {
		return nil, err
	}
	p, err := l.readPublication(ctx, l.events.Subscription)
	if err != nil {
		return nil, err
	}
	faults := l.identityFaults()
	if fault := l.subscriptionFault(s, p); fault != "" {
		faults = append(faults, fault)
	}
	return faults, l.withdrawUnidentified(ctx, p)
}

func (l *changeLog) identityFaults() (faults []string) {
	for i := range l.tables {
		for _, leaf := range l.tables[i].leaves {
			if l.events.OldRows && !leaf.wholeRow {
				faults = append(faults, fmt.Sprintf("The log lacks the old values of %s, which events of updates and deletes have. "+
					"Run: ALTER TABLE %[1]s REPLICA IDENTITY FULL;", leaf.name))
			}
		}
	}
	return faults
}

// subscriptionFault leaves it to the user to alter a publication, which may serve someone else too.
func (l *changeLog) subscriptionFault(s slot, p *publication) string {
	publish := strings.Join(l.publishing(p), "; ")
	var missing []string
	for _, r := range p.missing(l.members()) {
		missing = append(missing, "ONLY "+r.name)
	}
	switch {
	case s.exists && !s.usable:
		return "The replication slot " + p.name + " belongs to another database, or does not use pgoutput. Give the job another slotName."
	case l.borrowed != "" && s.exists:
	case s.exists && !p.exists:
		return fmt.Sprintf("The replication slot %s has no publication of that name, without which the changes that it has kept cannot be read. "+
			"Give the job another slotName, or give those changes up and run these one by one: %s; "+
			"SELECT pg_replication_slot_advance('%[1]s', pg_current_wal_lsn());", p.name, publish)
	case p.exists && !p.whole:
		return "The publication " + p.name + " leaves out some kinds of change, or publishes partitions as their parent. " +
			"Give the job another slotName."
	case p.exists && missing != nil && l.borrowed == "":
		return fmt.Sprintf("The publication %s lacks some of the job's tables, whose changes until now cannot be read. "+
			"To go on without those, run: ALTER PUBLICATION %s ADD TABLE %s;", p.name, Dialect{}.QuoteName(p.name), strings.Join(missing, ", "))
	case !s.exists && !l.events.MayCreate:
		create := fmt.Sprintf("SELECT pg_create_logical_replication_slot('%s', 'pgoutput')", p.name)
		if !p.exists {
			create = publish + "; " + create
		}
		return fmt.Sprintf("There is no replication slot %s. Set allowCreateSlot, or run these one by one: %s;", p.name, create)
	}
	return ""
}

func (l *changeLog) Begin(ctx context.Context, start sqldb.LogStart) (none connector.LogPosition, _ error) {
	name, wanted := l.events.Subscription, pglogrepl.LSN(start.Offset)
	s, err := l.readSlot(ctx)
	switch {
	case err != nil:
		return none, err
	case !s.exists && wanted != 0:
		return none, config.Place{}.Errorf("the job's lsn is %s, but there is no replication slot %s that has kept the log from there; "+
			"name one in slotName, or leave lsn out to start from the present", wanted, name)
	case !s.exists:
		return l.createSlot(ctx)
	}
	confirmed, err := l.parsePosition(s.confirmed)
	if err != nil || wanted == 0 {
		return confirmed, err
	}
	if start.Offset < confirmed.Offset {
		return none, config.Place{}.Errorf("the job's lsn is %s, but the replication slot %s has let go of the log before %s", wanted, name, s.confirmed)
	}
	end, err := l.End(ctx)
	if err == nil && start.Offset > end.Offset {
		return none, config.Place{}.Errorf("the job's lsn is %s, but the log ends at %s", wanted, pglogrepl.LSN(end.Offset))
	}
	return l.at(wanted), err
}

// createSlot makes the publication first, as Subscribe does.
func (l *changeLog) createSlot(ctx context.Context) (none connector.LogPosition, _ error) {
	name := l.events.Subscription
	p, err := l.readPublication(ctx, name)
	if err == nil && !p.exists {
		err = l.alter(ctx, l.publishing(p)...)
	}
	if err != nil {
		return none, fmt.Errorf("publishing the tables: %w", err)
	}
	start, err := l.makeSlot(ctx, name)
	if err != nil {
		return none, err
	}
	l.events.Log.Warn(fmt.Sprintf("the new replication slot %s has the server keep its log whenever this job is not running; "+
		"once the job is no longer wanted, run: SELECT pg_drop_replication_slot('%[1]s'); DROP PUBLICATION %s;", name, Dialect{}.QuoteName(name)))
	return start, nil
}

// eventLayout goes by the message alone, and fails unless each value of its rows can be given.
func (l *changeLog) eventLayout(table int, columns []string, m *pglogrepl.RelationMessage) (*layout, error) {
	const wholeRow = 'f'
	t := &l.tables[table]
	unfit := func(why string) error {
		return fmt.Errorf("%w: the log has a row of %s %s", connector.ErrUnfollowable, t.Definition.Name, why)
	}
	for _, c := range m.Columns {
		switch {
		case slices.Contains(t.Unlogged, c.Name):
		case !slices.Contains(columns, c.Name):
			return nil, unfit("with a column " + c.Name + ", which has since been dropped or renamed")
		case t.types[c.Name] != typeID{c.DataType, c.TypeModifier}:
			return nil, unfit("with another type for its column " + c.Name)
		}
	}
	laid := l.layOut(table, columns, m)
	if l.events.OldRows && m.ReplicaIdentity != wholeRow {
		laid.lacksOld = unfit("from a time when its replica identity was not FULL")
	}
	return laid, nil
}
