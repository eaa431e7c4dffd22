package postgres

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/waybill-sync/waybill/internal/connector"
)

// A publication is what the catalog says of one.
type publication struct {
	name          string
	exists, owned bool
	// whole is set if it has every kind of change, for each partition on its own.
	whole bool
	// members has the quoted name of each of its tables, by id. It leaves out any that has a filter.
	members map[string]string
}

const publicationQuery = `
	SELECT pg_has_role(pubowner, 'USAGE'),
	       pubinsert AND pubupdate AND pubdelete AND pubtruncate AND coalesce(row_to_json(p) ->> 'pubviaroot', '') <> 'true',
	       prrelid, (SELECT format('%I.%I', nspname, relname) FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace WHERE c.oid = prrelid)
	FROM pg_publication p LEFT JOIN pg_publication_rel r
	  ON prpubid = p.oid AND row_to_json(r) ->> 'prqual' IS NULL AND row_to_json(r) ->> 'prattrs' IS NULL
	WHERE pubname = $1`

func (l *changeLog) readPublication(ctx context.Context, name string) (*publication, error) {
	rows, err := l.query(ctx, publicationQuery, name)
	p := &publication{name: name, members: map[string]string{}}
	for _, row := range rows {
		p.exists, p.owned, p.whole = true, row[0] == "t", row[1] == "t"
		if row[2] != "" {
			p.members[row[2]] = row[3]
		}
	}
	return p, err
}

func (p *publication) missing(wanted []relation) (missing []relation) {
	for _, r := range wanted {
		if p.members[r.id] == "" {
			missing = append(missing, r)
		}
	}
	return missing
}

// membersOf returns what is published for a table. Its future partitions come with it only if they will have a replica identity.
func (l *changeLog) membersOf(t *loggedTable) []relation {
	if t.partitioned() && l.version >= version13 && len(t.key) > 0 && !t.byIndex {
		return []relation{t.relation}
	}
	return t.leaves
}

func (l *changeLog) members() (members []relation) {
	for i := range l.tables {
		members = append(members, l.membersOf(&l.tables[i])...)
	}
	return members
}

// publishing returns the statements that give a publication just the log's tables.
func (l *changeLog) publishing(p *publication) (statements []string) {
	const everything = "publish = 'insert, update, delete, truncate'"
	name, wanted := Dialect{}.QuoteName(p.name), l.members()
	switch {
	case !p.exists && l.version >= version18:
		statements = append(statements, "CREATE PUBLICATION "+name+" WITH (publish_generated_columns = stored)")
	case !p.exists:
		statements = append(statements, "CREATE PUBLICATION "+name)
	case !p.whole && l.version >= version13:
		statements = append(statements, "ALTER PUBLICATION "+name+" SET ("+everything+", publish_via_partition_root = false)")
	case !p.whole:
		statements = append(statements, "ALTER PUBLICATION "+name+" SET ("+everything+")")
	}
	var names []string
	for _, r := range wanted {
		names = append(names, "ONLY "+r.name)
	}
	if names != nil && (p.missing(wanted) != nil || len(p.members) > len(wanted) && p.owned) {
		statements = append(statements, "ALTER PUBLICATION "+name+" SET TABLE "+strings.Join(names, ", "))
	}
	return statements
}

// withdrawUnidentified stops publishing the tables that have lost their replica identity, as their updates fail meanwhile.
func (l *changeLog) withdrawUnidentified(ctx context.Context, p *publication) error {
	harmed := map[string]bool{}
	for i := range l.tables {
		t := &l.tables[i]
		for _, leaf := range t.leaves {
			for _, id := range []string{t.id, leaf.id} {
				if p.members[id] != "" && !t.publishable(&leaf) {
					harmed["ONLY "+p.members[id]] = true
				}
			}
		}
	}
	if len(harmed) == 0 || !p.owned {
		return nil
	}
	return l.alter(ctx, "ALTER PUBLICATION "+Dialect{}.QuoteName(p.name)+" DROP TABLE "+strings.Join(slices.Sorted(maps.Keys(harmed)), ", "))
}

// alter runs some statements in one transaction. It does not wait long for a lock, as the application may queue behind it.
func (l *changeLog) alter(ctx context.Context, statements ...string) error {
	return l.with(ctx, func(c *conn) error {
		return c.Exec(ctx, "BEGIN; SET LOCAL lock_timeout = '2s'; "+strings.Join(statements, "; ")+"; COMMIT")
	})
}

func (l *changeLog) Uncovered(ctx context.Context, subscription string) (tables []int, _ error) {
	p, err := l.readPublication(ctx, subscription)
	for i := range l.tables {
		if !p.whole || p.missing(l.membersOf(&l.tables[i])) != nil {
			tables = append(tables, i)
		}
	}
	return tables, err
}

// Subscribe makes the publication first, since the slot's changes are looked up in the catalog as it was at each of them.
func (l *changeLog) Subscribe(ctx context.Context, subscription string, anew bool) error {
	if anew {
		if _, err := l.dropSlot(ctx, subscription); err != nil {
			return err
		}
	}
	p, err := l.readPublication(ctx, subscription)
	if err != nil {
		return err
	}
	if statements := l.publishing(p); statements != nil {
		if err := l.alter(ctx, statements...); err != nil {
			return fmt.Errorf("publishing the tables: %w", err)
		}
	}
	if !anew {
		return nil
	}
	_, err = l.makeSlot(ctx, subscription)
	return err
}

// makeSlot returns the position from which it keeps the log.
func (l *changeLog) makeSlot(ctx context.Context, name string) (connector.LogPosition, error) {
	rows, err := l.query(ctx, "SELECT lsn FROM pg_create_logical_replication_slot($1, 'pgoutput')", name)
	if err != nil {
		return connector.LogPosition{}, fmt.Errorf("making the replication slot %s: %w", name, err)
	}
	return l.parsePosition(rows[0][0])
}

// slotInUse may pass, since the server takes a moment to notice that a reader has gone.
func slotInUse(err error) error {
	if codeOf(err) == objectInUse {
		return connector.Transient(err)
	}
	return err
}

func (l *changeLog) dropSlot(ctx context.Context, name string) (dropped bool, _ error) {
	rows, err := l.query(ctx,
		"SELECT pg_drop_replication_slot(slot_name) FROM pg_replication_slots WHERE slot_name = $1 AND database = current_database()", name)
	return len(rows) > 0, slotInUse(err)
}

// Unsubscribe leaves a publication that someone else has made for the account.
func (l *changeLog) Unsubscribe(ctx context.Context, subscription string) (removed []string, _ error) {
	dropped, err := l.dropSlot(ctx, subscription)
	if err != nil {
		return nil, err
	}
	if dropped {
		removed = append(removed, "the replication slot "+subscription)
	}
	p, err := l.readPublication(ctx, subscription)
	if err != nil || !p.owned {
		return removed, err
	}
	return append(removed, "the publication "+subscription), l.alter(ctx, "DROP PUBLICATION "+Dialect{}.QuoteName(subscription))
}

const subscriptionsQuery = family + `
	SELECT pubname FROM pg_publication p WHERE starts_with(pubname, $2)
	   AND EXISTS (SELECT FROM pg_publication_rel JOIN family ON id = prrelid WHERE prpubid = p.oid)`

func (l *changeLog) Subscriptions(ctx context.Context, prefix string) ([]string, error) {
	rows, err := l.query(ctx, subscriptionsQuery, l.ids(), prefix)
	return slices.Concat(rows...), err
}

// checkSlot fails if the slot would skip changes, which it does without a word.
func (l *changeLog) checkSlot(ctx context.Context, request *connector.LogRequest) error {
	rows, err := l.query(ctx, "SELECT confirmed_flush_lsn, pg_current_wal_lsn() FROM pg_replication_slots WHERE slot_name = $1", request.Subscription)
	if err != nil {
		return err
	}
	if len(rows) == 0 {
		return fmt.Errorf("%w, as the replication slot %s is gone", connector.ErrLogLost, request.Subscription)
	}
	confirmed, confirmedErr := l.parsePosition(rows[0][0])
	end, endErr := l.parsePosition(rows[0][1])
	switch err := errors.Join(confirmedErr, endErr); {
	case err != nil:
		return err
	case !request.From.Reaches(confirmed):
		return fmt.Errorf("%w, as the replication slot %s has moved past the checkpoint", connector.ErrLogLost, request.Subscription)
	case !end.Reaches(request.From):
		return fmt.Errorf("%w, as it ends before the checkpoint; the server may have been restored from a backup", connector.ErrLogLost)
	}
	return nil
}
