package mysql

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/go-mysql-org/go-mysql/replication"

	"github.com/waybill-sync/waybill/internal/connector"
	"github.com/waybill-sync/waybill/internal/connector/schema"
	"github.com/waybill-sync/waybill/internal/connector/sqldb"
	"github.com/waybill-sync/waybill/internal/data/record"
)

func (l *changeLog) Faults(ctx context.Context, _ string) ([]string, error) {
	faults := l.settingFaults()
	if l.settings["log_bin"] == "ON" {
		more, err := l.rightFaults(ctx)
		if err != nil {
			return nil, err
		}
		faults = append(faults, more...)
	}
	for i := range l.tables {
		faults = append(faults, l.tables[i].faults()...)
	}
	return faults, nil
}

func (l *changeLog) settingFaults() (faults []string) {
	if l.settings["log_bin"] != "ON" {
		faults = append(faults, "It keeps no binlog. Add log_bin and a server_id above 0 to its option file, and restart it.")
	}
	for _, setting := range []struct{ name, wanted string }{
		{"binlog_format", "ROW"}, {"binlog_row_image", "FULL"}, {"binlog_row_value_options", ""},
	} {
		if value := l.settings[setting.name]; value != setting.wanted {
			faults = append(faults, fmt.Sprintf("Its %s is %s, so its log may lack whole rows. Change that in its option file, run this, "+
				"and have the application connect anew: SET GLOBAL %[1]s = '%[3]s';", setting.name, value, setting.wanted))
		}
	}
	return faults
}

// rightFaults tries each thing, since a right may come by a role or under another name.
func (l *changeLog) rightFaults(ctx context.Context) (faults []string, _ error) {
	rows, err := l.query(ctx, "SELECT CURRENT_USER()")
	if err != nil {
		return nil, err
	}
	at := strings.LastIndexByte(rows[0][0], '@')
	account := sqldb.Quote(rows[0][0][:max(at, 0)], "'") + "@" + sqldb.Quote(rows[0][0][at+1:], "'")
	for _, need := range []struct {
		purpose, right string
		try            func(context.Context) ([]string, error)
	}{
		{"ask where the log ends", "REPLICATION CLIENT", l.filterFaults},
		{"read the log", "REPLICATION SLAVE", l.tryReading},
		{"stop commits for the moment that a snapshot takes", "RELOAD", l.tryLocking},
	} {
		more, err := need.try(ctx)
		if lacksRight(err) {
			more = []string{fmt.Sprintf("The account may not %s. Run: GRANT %s ON *.* TO %s;", need.purpose, need.right, account)}
		} else if err != nil {
			return nil, err
		}
		faults = append(faults, more...)
	}
	return faults, nil
}

// filterFaults names the databases that the server leaves out of its log.
func (l *changeLog) filterFaults(ctx context.Context) (faults []string, _ error) {
	err := l.with(ctx, func(c *conn) error {
		status, err := c.logStatus(ctx)
		if err != nil {
			return err
		}
		only, ignored := strings.Split(status[2], ","), strings.Split(status[3], ",")
		for i := range l.tables {
			if name := l.tables[i].ID.Schema; status[2] != "" && !slices.Contains(only, name) || slices.Contains(ignored, name) {
				faults = append(faults, "It leaves the database "+name+" out of its log. "+
					"Change binlog_do_db or binlog_ignore_db in its option file, and restart it.")
			}
		}
		return nil
	})
	return slices.Compact(faults), err
}

// tryReading stops at the first event of the oldest file.
func (l *changeLog) tryReading(ctx context.Context) ([]string, error) {
	return nil, l.skim(ctx, connector.LogPosition{}, func(string, *replication.BinlogEvent) bool { return true })
}

// tryLocking does without the lock itself. FLUSH of nothing needs the same right as the global one.
func (l *changeLog) tryLocking(ctx context.Context) ([]string, error) {
	if l.first.mariaDB || l.forEvents {
		return nil, nil
	}
	return nil, l.with(ctx, func(c *conn) error {
		missing := sqldb.QuoteTable(Dialect{}, schema.Name{Schema: l.tables[0].ID.Schema, Name: "_waybill_none"})
		err := c.Exec(ctx, "FLUSH LOCAL TABLES "+missing)
		if lacksRight(err) {
			err = c.Exec(ctx, "LOCK TABLES "+missing+" READ")
		}
		if errorNumber(err) == erNoTable {
			return nil
		}
		return err
	})
}

func (t *loggedTable) faults() (faults []string) {
	name := t.ID.Name
	if t.NoRollback {
		faults = append(faults, fmt.Sprintf("%s has no snapshots. Leave it out, or run: ALTER TABLE %s ENGINE = InnoDB;", name, t.Name))
	}
	if t.versioned {
		faults = append(faults, name+" is system-versioned, so its log also has the old versions of its rows. Leave it out.")
	}
	for _, column := range t.Columns {
		why := whyUnreadable(&column.Type)
		if why != "" && (slices.Contains(t.Origins, column.Name) || why == unreadableFormat) {
			faults = append(faults, fmt.Sprintf("The column %s.%s cannot be read from the log, as %s.", name, column.Name, why))
		}
	}
	return faults
}

// unreadableFormat also keeps the columns after it from being read.
const unreadableFormat = "it is compressed, or in the format of MariaDB 5.3. Leave the table out, or alter the column"

func whyUnreadable(t *record.Type) string {
	switch base := baseOf(t); {
	case strings.Contains(t.Name, "COMPRESSED*/"), strings.Contains(t.Name, "mariadb-5.3") && t.Scale > 0:
		return unreadableFormat
	case (base == "enum" || base == "set") && t.Labels == nil:
		return "the catalog shows a ? in one of its labels, which may stand for another character. Leave the column or its table out"
	}
	return ""
}

// baseOf returns the first word of a type.
func baseOf(t *record.Type) string {
	return t.Name[:strings.IndexAny(t.Name+" ", "( ")]
}
