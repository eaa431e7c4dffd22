package postgres

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

const readinessQuery = `
	SELECT pg_is_in_recovery(), current_setting('wal_level'), current_setting('max_replication_slots')::int,
	       (SELECT count(*) FROM pg_replication_slots WHERE slot_name <> $1 AND NOT temporary),
	       current_setting('max_wal_senders')::int, has_database_privilege(current_database(), 'CREATE'),
	       quote_ident(session_user), quote_ident(current_database())`

// A readiness is the answer to readinessQuery.
type readiness struct {
	standby, mayCreate         bool
	level                      string
	slots, takenSlots, senders int
	// account and database are quoted.
	account, database string
}

func readinessOf(row []string) *readiness {
	r := &readiness{standby: row[0] == "t", level: row[1], mayCreate: row[5] == "t", account: row[6], database: row[7]}
	r.slots, _ = strconv.Atoi(row[2]) // the server has spelled these
	r.takenSlots, _ = strconv.Atoi(row[3])
	r.senders, _ = strconv.Atoi(row[4])
	return r
}

// slotsNeeded are one for the changes, and one for a moment whenever a snapshot is taken. Each needs a WAL sender.
const slotsNeeded = 2

func (l *changeLog) Faults(ctx context.Context, subscription string) (faults []string, _ error) {
	rows, err := l.query(ctx, readinessQuery, subscription)
	if err != nil {
		return nil, err
	}
	server := readinessOf(rows[0])
	if server.standby {
		return []string{"It is a standby. Follow its primary server."}, nil
	}
	faults = server.settingFaults()
	if server.senders > 0 {
		fault, err := l.loginFault(ctx, server.account)
		if err != nil {
			return nil, err
		}
		faults = append(faults, fault...)
	}
	published, err := l.readPublication(ctx, subscription)
	if err != nil {
		return nil, err
	}
	for i := range l.tables {
		faults = append(faults, l.tableFaults(&l.tables[i])...)
	}
	if l.borrowed != "" {
		return faults, nil
	}
	if !published.exists && !server.mayCreate {
		faults = append(faults, fmt.Sprintf("The account may not create a publication. Run: GRANT CREATE ON DATABASE %s TO %s;",
			server.database, server.account))
	}
	missing := published.missing(l.members())
	if slices.ContainsFunc(missing, func(r relation) bool { return !r.owned }) || published.exists && !published.owned && missing != nil {
		faults = append(faults, "Only the owner of a table may publish it. Once each table has a replica identity, run as their owner: "+
			strings.Join(l.publishing(published), "; ")+";")
	}
	return faults, l.withdrawUnidentified(ctx, published)
}

func (r *readiness) settingFaults() (faults []string) {
	set := func(why, name, value string) {
		faults = append(faults, fmt.Sprintf("%s As a superuser, run this and restart the server: ALTER SYSTEM SET %s = %s;", why, name, value))
	}
	if r.level != "logical" {
		set("Its wal_level is "+r.level+", so its log lacks the rows.", "wal_level", "logical")
	}
	if r.slots < r.takenSlots+slotsNeeded {
		set("It has too few free replication slots, as two are needed.", "max_replication_slots", strconv.Itoa(r.takenSlots+10))
	}
	if r.senders < slotsNeeded {
		set("It allows too few WAL senders, as two are needed.", "max_wal_senders", "10")
	}
	return faults
}

// loginFault tries to log in, since hosted servers give the right in ways of their own.
func (l *changeLog) loginFault(ctx context.Context, account string) ([]string, error) {
	wal, err := l.dialWAL(ctx)
	switch {
	case err == nil:
		return nil, wal.Close()
	case codeOf(err) == noPrivilege:
		return []string{"The account may not read the log. As a superuser, run: ALTER ROLE " + account + " REPLICATION;"}, nil
	case codeOf(err) == "" || Dialect{}.Transient(err):
		return nil, l.with(ctx, func(*conn) error { return err }) // which marks it if it may pass
	}
	return []string{fmt.Sprintf("It refuses a connection for replication, which must reach the server itself and no pooler: %v", err)}, nil
}

func (l *changeLog) tableFaults(t *loggedTable) (faults []string) {
	for _, leaf := range t.leaves {
		switch {
		case leaf.kind != "r":
			faults = append(faults, leaf.name+" is not an ordinary table, so the log does not have its rows. Leave it out.")
		case !leaf.logged:
			faults = append(faults, fmt.Sprintf("%s is unlogged. Leave it out, or run: ALTER TABLE %[1]s SET LOGGED;", leaf.name))
		case !leaf.identified():
			faults = append(faults, fmt.Sprintf("%s has no replica identity, so publishing it would make the application's updates and "+
				"deletes fail. Give it a primary key, or run: ALTER TABLE %[1]s REPLICA IDENTITY FULL;", leaf.name))
		case !leaf.wholeRow && !slices.Equal(leaf.key, t.key):
			faults = append(faults, fmt.Sprintf("%s has another key than %s. Run: ALTER TABLE %[1]s REPLICA IDENTITY FULL;", leaf.name, t.name))
		case !t.publishable(&leaf):
			faults = append(faults, leaf.name+" has a generated column in its replica identity, and the log leaves that column out. "+
				"Give it a primary key of other columns, with the default replica identity.")
		}
	}
	isChosen := func(id string) bool {
		return slices.ContainsFunc(l.tables, func(other loggedTable) bool { return other.id == id })
	}
	if slices.ContainsFunc(t.children, func(id string) bool { return !isChosen(id) }) {
		faults = append(faults, t.name+" also shows the rows of tables that inherit from it. Choose those tables too.")
	}
	if t.partitioned() && slices.ContainsFunc(t.leaves, func(leaf relation) bool { return isChosen(leaf.id) }) {
		faults = append(faults, t.name+" is chosen together with one of its own partitions. Choose only one of the two.")
	}
	return faults
}

// publishable reports whether the application can go on updating a leaf while it is published.
func (t *loggedTable) publishable(leaf *relation) bool {
	unlogged := slices.ContainsFunc(leaf.key, func(name string) bool { return slices.Contains(t.Unlogged, name) })
	return leaf.identified() && !unlogged && (!leaf.wholeRow || !t.virtual)
}
