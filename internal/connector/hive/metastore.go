package hive

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/apache/thrift/lib/go/thrift"
	hms "github.com/beltran/gohive/hive_metastore"

	"github.com/waybill-sync/waybill/internal/connector"
	"github.com/waybill-sync/waybill/internal/connector/config"
	"github.com/waybill-sync/waybill/internal/connector/files"
	"github.com/waybill-sync/waybill/internal/connector/store"
	"github.com/waybill-sync/waybill/internal/connector/store/hdfs"
)

// partitionsAtOnce is how many one call asks for or changes, as in Hive's own client.
const partitionsAtOnce = 300

// A metastore is a database as Hive's metastore shows it.
type metastore struct {
	store.Pool[*metastoreSession]
	name string
}

type metastoreSession struct {
	*hms.ThriftHiveMetastoreClient
	user string
}

var _ database = (*metastore)(nil)

func newMetastore(l *location) *metastore {
	m := &metastore{name: l.database}
	m.Server, m.Patience, m.LogIn, m.Explain = "hive://"+l.address, config.ConnectTimeout, l.logIn, explainMetastore
	return m
}

func (l *location) logIn(link *store.Link) (*metastoreSession, error) {
	who, err := hdfs.LogIn(&l.hadoop)
	if err != nil {
		return nil, err
	}
	var logIn login
	if who.Kerberos != nil {
		logIn, who.User = withKerberos(who.Kerberos, l.service, l.address), who.Kerberos.Credentials.UserName()
	}
	client, err := dial(link, l.address, false, logIn)
	if err != nil {
		return nil, err
	}
	s := &metastoreSession{hms.NewThriftHiveMetastoreClient(client), who.User}
	if logIn == nil {
		if _, err := s.SetUgi(context.Background(), s.user, []string{}); err != nil { // which ends with the link
			return nil, fmt.Errorf("the server does not answer as a metastore does; check the port, and whether it needs Kerberos: %s", err.Error())
		}
	}
	link.Patience = longestCall
	return s, nil
}

// A refusal is any of the metastore's exceptions.
type refusal interface {
	error
	GetMessage() string
}

func explainMetastore(err error) error {
	if refused, ok := errors.AsType[refusal](err); ok {
		message, _, _ := strings.Cut(refused.GetMessage(), "\n") // a stack trace may follow
		return errors.New(message)
	}
	return explainTransport(err)
}

func explainTransport(err error) error {
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return connector.Transient(errors.New("the server closed the connection"))
	}
	return err
}

// do names a table in its errors, unless that is "".
func (m *metastore) do(ctx context.Context, table string, work func(*metastoreSession) error) error {
	return m.Do(ctx, strings.TrimSuffix("/"+m.name+"/"+table, "/"), work)
}

func (m *metastore) folder(ctx context.Context) (location string, _ error) {
	err := m.do(ctx, "", func(s *metastoreSession) error {
		db, err := s.GetDatabase(ctx, m.name)
		if _, missing := errors.AsType[*hms.NoSuchObjectException](err); missing {
			return errors.New("there is no such database")
		} else if err == nil {
			location = db.LocationUri
		}
		return err
	})
	return location, err
}

func (m *metastore) tables(ctx context.Context) (names []string, _ error) {
	err := m.do(ctx, "", func(s *metastoreSession) (err error) {
		names, err = s.GetAllTables(ctx, m.name)
		return err
	})
	return names, err
}

// table returns nil if there is none. Hive 4 has only the newer call, and Hive 1 only the older.
func (s *metastoreSession) table(ctx context.Context, database, name string) (*hms.Table, error) {
	found, err := s.GetTable(ctx, database, name)
	if unknown, ok := errors.AsType[thrift.TApplicationException](err); ok && unknown.TypeId() == thrift.UNKNOWN_METHOD {
		var result *hms.GetTableResult_
		result, err = s.GetTableReq(ctx, &hms.GetTableRequest{DbName: database, TblName: name})
		if err == nil {
			found = result.Table
		}
	}
	if _, missing := errors.AsType[*hms.NoSuchObjectException](err); missing {
		return nil, nil //nolint:nilnil // as documented
	}
	return found, err
}

// change gives work a table as the metastore has it, with all that waybill does not know of.
func (m *metastore) change(ctx context.Context, t *table, work func(*metastoreSession, *hms.Table) error) error {
	return m.do(ctx, t.name, func(s *metastoreSession) error {
		stored, err := s.table(ctx, m.name, t.name)
		if err != nil {
			return err
		} else if stored == nil {
			return connector.ErrNoTable
		}
		return work(s, stored)
	})
}

func (m *metastore) describe(ctx context.Context, name string) (*table, error) {
	var stored *hms.Table
	err := m.do(ctx, name, func(s *metastoreSession) (err error) {
		stored, err = s.table(ctx, m.name, name)
		return err
	})
	if err != nil {
		return nil, err
	} else if stored == nil {
		return nil, connector.ErrNoTable
	}
	t := &table{name: stored.TableName, kind: stored.TableType, keys: columnsOf(stored.PartitionKeys), parameters: stored.Parameters}
	t.storage = storageOf(stored.Sd)
	return t, nil
}

func columnsOf(fields []*hms.FieldSchema) (columns []column) {
	for _, field := range fields {
		columns = append(columns, column{field.Name, strings.ToLower(field.Type)})
	}
	return columns
}

func fieldsOf(columns []column) []*hms.FieldSchema {
	fields := make([]*hms.FieldSchema, len(columns))
	for i, c := range columns {
		fields[i] = &hms.FieldSchema{Name: c.name, Type: c.hiveType}
	}
	return fields
}

func storageOf(d *hms.StorageDescriptor) storage {
	if d == nil || d.SerdeInfo == nil {
		return storage{}
	}
	return storage{
		location:        d.Location,
		columns:         columnsOf(d.Cols),
		classes:         classes{d.SerdeInfo.SerializationLib, d.InputFormat, d.OutputFormat},
		serdeParameters: d.SerdeInfo.Parameters,
		bucketed:        d.NumBuckets > 0 && len(d.BucketCols) > 0 || d.GetStoredAsSubDirectories(),
	}
}

func (m *metastore) create(ctx context.Context, t *table) error {
	return m.do(ctx, t.name, func(s *metastoreSession) error {
		made := hms.NewTable()
		made.DbName, made.TableName, made.Owner, made.TableType = m.name, t.name, s.user, t.kind
		made.PartitionKeys, made.Parameters = fieldsOf(t.keys), t.parameters
		made.Sd = &hms.StorageDescriptor{
			Cols: fieldsOf(t.columns), Location: t.location, InputFormat: t.input, OutputFormat: t.output, NumBuckets: -1,
			SerdeInfo: &hms.SerDeInfo{SerializationLib: t.serde, Parameters: t.serdeParameters},
		}
		err := s.CreateTable(ctx, made)
		if _, exists := errors.AsType[*hms.AlreadyExistsException](err); exists {
			return nil
		}
		return err
	})
}

func (m *metastore) partitionNames(ctx context.Context, t *table) (names []string, _ error) {
	err := m.do(ctx, t.name, func(s *metastoreSession) (err error) {
		names, err = s.GetPartitionNames(ctx, m.name, t.name, -1)
		return err
	})
	return names, err
}

// valuesIn returns those in a partition's name.
func valuesIn(name string) (values []string) {
	for folder := range strings.SplitSeq(name, "/") {
		_, value, _ := strings.Cut(folder, "=")
		values = append(values, config.Unescape(value))
	}
	return values
}

// eachBatch gives use those of some partitions that exist, a few at a time, by their names.
func (m *metastore) eachBatch(ctx context.Context, t *table, names []string, use func(*metastoreSession, map[string]*hms.Partition) error) error {
	for some := range slices.Chunk(names, partitionsAtOnce) {
		nameOf := map[string]string{}
		for _, name := range some {
			nameOf[fmt.Sprintf("%q", valuesIn(name))] = name
		}
		err := m.do(ctx, t.name, func(s *metastoreSession) error {
			found, err := s.GetPartitionsByNames(ctx, m.name, t.name, some)
			if err != nil {
				return err
			}
			byName := map[string]*hms.Partition{}
			for _, p := range found {
				name, asked := nameOf[fmt.Sprintf("%q", p.Values)]
				if !asked { // as when the metastore's own database ignores case
					return fmt.Errorf("the metastore takes the partition %q for one with other values", p.Values)
				}
				byName[name] = p
			}
			return use(s, byName)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (m *metastore) partitions(ctx context.Context, t *table, names []string) (map[string]storage, error) {
	storages := map[string]storage{}
	err := m.eachBatch(ctx, t, names, func(_ *metastoreSession, found map[string]*hms.Partition) error {
		for name, p := range found {
			s := storageOf(p.Sd)
			if slices.Equal(s.columns, t.columns) { // which thousands of them need not each hold
				s.columns = t.columns
			}
			storages[name] = s
		}
		return nil
	})
	return storages, err
}

func (m *metastore) addPartitions(ctx context.Context, t *table, partitions []files.Partition) error {
	return m.change(ctx, t, func(s *metastoreSession, stored *hms.Table) error {
		for some := range slices.Chunk(partitions, partitionsAtOnce) {
			request := &hms.AddPartitionsRequest{DbName: m.name, TblName: t.name, IfNotExists: true}
			for _, p := range some {
				added := hms.NewPartition()
				added.DbName, added.TableName, added.Values, added.Sd = m.name, t.name, valuesIn(p.Name), new(*stored.Sd)
				added.Sd.Location = strings.TrimSuffix(t.location, "/") + "/" + p.Name
				request.Parts = append(request.Parts, added)
			}
			if _, err := s.AddPartitionsReq(ctx, request); err != nil {
				return explainAdding(some, err)
			}
		}
		return nil
	})
}

func explainAdding(partitions []files.Partition, err error) error {
	if _, refused := errors.AsType[refusal](err); !refused {
		return err
	}
	return fmt.Errorf("adding the partitions from %s on: %s; the metastore's log tells why, and --fresh withdraws their files",
		partitions[0].Name, explainMetastore(err).Error())
}

// isCount is true of the parameters in which Hive and Spark keep what they have counted.
func isCount(name, _ string) bool {
	return name == "COLUMN_STATS_ACCURATE" || name == "numRows" || name == "rawDataSize" || strings.HasPrefix(name, "spark.sql.statistics.")
}

// withCount also leaves out the sizes of the files, which the metastore then measures anew.
func withCount(parameters map[string]string, rows int64) map[string]string {
	changed := map[string]string{}
	for name, value := range parameters {
		if !isCount(name, value) && name != "numFiles" && name != "totalSize" && name != "transient_lastDdlTime" {
			changed[name] = value
		}
	}
	if rows >= 0 {
		changed["numRows"] = strconv.FormatInt(rows, 10)
	}
	return changed
}

func (m *metastore) setCounts(ctx context.Context, t *table, partitions []files.Partition) error {
	rows := map[string]int64{"": -1}
	for _, p := range partitions {
		rows[p.Name] = p.Rows
	}
	err := m.change(ctx, t, func(s *metastoreSession, stored *hms.Table) error {
		uncounted := maps.Clone(stored.Parameters)
		maps.DeleteFunc(uncounted, isCount)
		if len(t.keys) > 0 && len(uncounted) == len(stored.Parameters) {
			return nil
		}
		stored.Parameters = withCount(stored.Parameters, rows[""])
		return s.AlterTable(ctx, m.name, t.name, stored)
	})
	delete(rows, "")
	if err != nil {
		return err
	}
	return m.eachBatch(ctx, t, slices.Sorted(maps.Keys(rows)), func(s *metastoreSession, found map[string]*hms.Partition) error {
		for name, p := range found {
			p.Parameters = withCount(p.Parameters, rows[name])
		}
		if len(found) == 0 {
			return nil
		}
		return s.AlterPartitions(ctx, m.name, t.name, slices.Collect(maps.Values(found)))
	})
}
