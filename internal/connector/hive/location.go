package hive

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"regexp"
	"strings"
	"time"

	"github.com/waybill-sync/waybill/internal/base/secret"
	"github.com/waybill-sync/waybill/internal/connector"
	"github.com/waybill-sync/waybill/internal/connector/config"
	"github.com/waybill-sync/waybill/internal/connector/files"
	"github.com/waybill-sync/waybill/internal/connector/format"
	"github.com/waybill-sync/waybill/internal/connector/format/codec"
	"github.com/waybill-sync/waybill/internal/connector/store"
	"github.com/waybill-sync/waybill/internal/data/record"
)

// A location is a database in a metastore, as `waybill copy` is given one.
type location struct {
	address, database string
	// hadoop says how to log in, both there and to HDFS. service is the metastore's principal.
	hadoop  store.Config
	service string
	// zone is Hive's, or nil.
	zone *time.Location
	// folder, if set, takes the place of the database's for the tables that are created.
	folder string
}

var (
	_ connector.Chooser     = (*location)(nil)
	_ connector.Partitioner = (*location)(nil)
	_ connector.Endpoint    = (*location)(nil)
)

var metastoreURL = regexp.MustCompile(`^(?i)hive://(?:([^:@/]+)@)?(\[[0-9a-f:.]+\](?::\d+)?|[\w.-]+(?::\d+)?)(?:/(\w*))?/?(?:\?(.*))?$`)

func locate(url string, secrets *secret.Scrubber) (connector.Location, []string, error) {
	parts := metastoreURL.FindStringSubmatch(url)
	if parts == nil {
		return nil, nil, errors.New("expected a URL such as hive://host:9083/database, which names Hive's metastore and has no password")
	}
	l := &location{address: withPort(parts[2], "9083"), database: strings.ToLower(cmp.Or(parts[3], "default")), service: "hive/_HOST"}
	l.hadoop.User = config.Unescape(parts[1])
	var zone string
	known := map[string]*string{
		"keytab": &l.hadoop.Keytab, "principal": &l.hadoop.Principal, "serviceprincipal": &l.service, "timezone": &zone, "location": &l.folder,
	}
	for name, option := range config.ParseQuery(parts[4], secrets) {
		if known[name] == nil {
			return nil, nil, fmt.Errorf("hive:// has no option %s; it has timeZone, location, keytab, principal and servicePrincipal", option.Name)
		}
		*known[name] = option.Value
		l.hadoop.Kerberos = l.hadoop.Kerberos || name == "keytab" || name == "serviceprincipal"
	}
	var err error
	if zone != "" {
		l.zone, err = record.ParseZone(zone)
	}
	return l, nil, err
}

func (*location) ObeysChoices()     {}
func (*location) ObeysPartitions()  {}
func (*location) TableName() string { return "" }
func (*location) HoldsFiles() bool  { return false }
func (l *location) Address() string { return "hive://" + l.address + "/" + l.database }

func (l *location) Reach(ctx context.Context, _ *slog.Logger) error {
	m := newMetastore(l)
	defer m.Close()
	_, err := m.folder(ctx)
	return err
}

func (l *location) warehouse() warehouse {
	return warehouse{
		name: l.Address(), hadoop: l.hadoop, zone: l.zone, open: func() database { return newMetastore(l) },
		zoneAdvice: "add ?timeZone=Asia/Shanghai, or whichever zone Hive runs in, to the URL",
	}
}

func (l *location) Reader(c *connector.Copy) (connector.Reader, error) {
	switch {
	case c.Incremental != "":
		return nil, errors.New("--incremental needs a database to copy from, and Hive's tables are read as files")
	case c.Table == "" && !c.Tables.Given():
		return nil, errors.New("give --table or --tables, to say which of Hive's tables to read")
	}
	return &tableReader{location: l, table: strings.ToLower(c.Table), tables: c.Tables, columns: c.Columns}, nil
}

func (l *location) Writer(c *connector.Copy, table string, from connector.Reader) (connector.Writer, error) {
	switch {
	case c.Mode == connector.Upsert, c.Mode == connector.Mirror:
		return nil, fmt.Errorf("--mode %s cannot be used with Hive, whose files are only added or replaced", c.Mode)
	case c.AddColumns:
		return nil, errors.New("--add-columns cannot be used with Hive; add the columns there, with ALTER TABLE … CASCADE")
	case table == "" && !c.Tables.Given():
		return nil, errors.New("give --table, to name the table in Hive")
	}
	w := &writer{warehouse: l.warehouse(), table: strings.ToLower(table), folder: l.folder, partitionBy: c.PartitionBy, format: format.ORC}
	w.files.UseMode(c)
	w.files.TableChoice = c.Tables
	if c.Compression != "" {
		asked, err := codec.Parse(strings.ToLower(c.Compression))
		if err != nil {
			return nil, err
		}
		w.compression = &asked
	}
	if c.Format == "" {
		return w, nil
	}
	if reader, fromFiles := from.(*files.Reader); fromFiles {
		reader.ForgetFormat()
	}
	var err error
	w.format, err = parseFormat(strings.ToLower(c.Format))
	return w, err
}

func parseFormat(name string) (format.Type, error) {
	parsed, err := format.ParseType(name)
	if err != nil || formatNames[parsed] == "" {
		return parsed, fmt.Errorf("a table in Hive can have the format text, parquet or orc, but not %q", name)
	}
	return parsed, nil
}
