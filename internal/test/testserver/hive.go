package testserver

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"syscall"
	"testing"
)

// A Warehouse is a database of one test's own in Hive 2.3. It runs statements through Hive's own JDBC driver.
type Warehouse struct {
	*Querier
	Name string
	// Lake is the database's folder.
	Lake *Lake
	hive *hive
}

// A hive is a metastore, and a HiveServer2 that uses it.
type hive struct{ metastore, server *server }

// hiveJars has Hive's own before Spark's copies, so that Hive reads files with the libraries of its time.
var hiveJars = []string{"hive-2.3.*", sparkJars}

func startHive(own map[string]string, flags ...string) (h *hive, err error) {
	h = new(hive)
	for _, s := range []**server{&h.metastore, &h.server} {
		*s, err = newServer(syscall.SIGKILL)
		if err != nil {
			return nil, err
		}
	}
	settings := map[string]string{
		"javax.jdo.option.ConnectionURL":         "jdbc:derby:memory:metastore;create=true",
		"datanucleus.schema.autoCreateAll":       "true",
		"hive.metastore.schema.verification":     "false",
		"hive.metastore.warehouse.dir":           "file://" + h.metastore.path("warehouse"),
		"hive.async.log.enabled":                 "false",
		"hive.cbo.enable":                        "false",
		"hive.exec.scratchdir":                   "file://" + h.server.path("scratch"),
		"hadoop.tmp.dir":                         h.server.path("hadoop"),
		"mapreduce.jobtracker.staging.root.dir":  h.server.path("staging"),
		"hive.exec.submit.local.task.via.child":  "false",
		"hive.exec.counters.pull.interval":       "20",
		"hive.exec.dynamic.partition.mode":       "nonstrict",
		"hive.optimize.index.filter":             "true", // which has conditions use the files' statistics
		"hive.server2.thrift.port":               fmt.Sprint(h.server.port),
		"hive.server2.webui.port":                "0",
		"hive.server2.enable.doAs":               "false",
		"hive.server2.logging.operation.enabled": "false",
	}
	maps.Copy(settings, own)
	java, err := h.metastore.java8(flags, hiveJars...)
	if err := errors.Join(err, h.metastore.writeSite("hive-site.xml", settings), h.metastore.writeSite("core-site.xml", own)); err != nil {
		return nil, err
	}
	launch := func(s *server, args ...string) error {
		return s.launch(javaEnvironment, java[0], slices.Concat(java[1:], args)...)
	}
	if err := launch(h.metastore, "org.apache.hadoop.hive.metastore.HiveMetaStore", "-p", fmt.Sprint(h.metastore.port)); err != nil {
		return nil, err
	}
	return h, launch(h.server, "org.apache.hive.service.server.HiveServer2", "--hiveconf", "hive.metastore.uris="+h.metastoreURI())
}

func (h *hive) metastoreURI() string { return fmt.Sprint("thrift://localhost:", h.metastore.port) }

var (
	sharedHive = sync.OnceValues(func() (*hive, error) { return startHive(map[string]string{"dfs.replication": "1"}) })
	hiveShell  = sync.OnceValues(func() (*shell, error) {
		h, _ := sharedHive() // it has started
		return startShell("jdbc:hive2://"+h.server.address(), nil)
	})
)

// Hive returns a database whose files are on Hadoop 3.
func Hive(t testing.TB) *Warehouse {
	t.Helper()
	w := &Warehouse{Name: newName(), Lake: HDFS3(t), hive: requireLake(t, sharedHive)}
	w.Querier = &Querier{Name: "Hive", t: t, run: requireLake(t, hiveShell).run}
	w.Exec(fmt.Sprintf("CREATE DATABASE %s LOCATION '%s%s'", w.Name, w.Lake.Config, w.Lake.Folder))
	return w
}

// URL names the database as copy takes it.
func (w *Warehouse) URL() string {
	return fmt.Sprintf("hive://localhost:%d/%s?timeZone=%s", w.hive.metastore.port, w.Name, Zone)
}

// JDBC names the database as a job does.
func (w *Warehouse) JDBC() string {
	return fmt.Sprintf("jdbc:hive2://localhost:%d/%s", w.hive.server.port, w.Name)
}

// Table returns the whole name of one.
func (w *Warehouse) Table(name string) string { return w.Name + "." + name }

// HivePrincipal is that of both servers of a [SecureHive].
const HivePrincipal = "hive/_HOST@" + realm

// SecureHive returns the default database of a Hive that asks for Kerberos, as its files' HDFS does. It runs no statements.
func SecureHive(t testing.TB) *Warehouse {
	t.Helper()
	l, _ := SecureHDFS(t)
	settings := maps.Clone(l.Config.Hadoop)
	maps.Copy(settings, map[string]string{
		"dfs.client.failover.proxy.provider.lake":        "org.apache.hadoop.hdfs.server.namenode.ha.ConfiguredFailoverProxyProvider",
		"hive.metastore.warehouse.dir":                   l.Config.String() + l.Folder,
		"yarn.resourcemanager.principal":                 hiveService, // a query wants one, although no YARN runs
		"hive.metastore.sasl.enabled":                    "true",
		"hive.metastore.kerberos.principal":              hiveService,
		"hive.metastore.kerberos.keytab.file":            l.Config.Keytab,
		"hive.server2.authentication":                    "KERBEROS",
		"hive.server2.authentication.kerberos.principal": hiveService,
		"hive.server2.authentication.kerberos.keytab":    l.Config.Keytab,
	})
	h, err := startHive(settings, "-Djava.security.krb5.conf="+l.Config.Hadoop["java.security.krb5.conf"])
	l.must(err)
	t.Cleanup(h.server.crash)
	t.Cleanup(h.metastore.crash)
	return &Warehouse{Name: "default", Lake: l, hive: h}
}
