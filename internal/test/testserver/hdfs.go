package testserver

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"os/user"
	"slices"
	"sync"
	"syscall"
	"testing"

	"github.com/waybill-sync/waybill/internal/connector/store"
	"github.com/waybill-sync/waybill/internal/connector/store/hdfs"
)

// BlockSize is HDFS's in the tests, so that a small file has several blocks.
const BlockSize = 1 << 20

// A hadoop is the settings of a cluster with one DataNode.
type hadoop struct {
	java, jars string
	settings   map[string]string
	javaFlags  []string
}

// The jars of Hadoop 2.7 and of Hadoop 3.3.
var hadoop2, hadoop3 = []string{"pyspark-2.*/pyspark/jars"}, []string{"hadoop-3.*", sparkJars}

func newHadoop(version []string) (*hadoop, error) {
	jars, err := jars(version...)
	java, missing := find("java")
	return &hadoop{java: java, jars: jars, settings: map[string]string{
		"dfs.replication":                       "1",
		"dfs.blocksize":                         fmt.Sprint(BlockSize),
		"dfs.namenode.fs-limits.min-block-size": "0",
		"dfs.webhdfs.enabled":                   "false",
		"dfs.namenode.safemode.extension":       "0",
		"dfs.heartbeat.interval":                "1",
		"dfs.namenode.replication.considerLoad": "false",
		"dfs.datanode.hostname":                 "localhost",
		"dfs.namenode.http-address":             "127.0.0.1:0",
		"dfs.datanode.address":                  "127.0.0.1:0",
		"dfs.datanode.http.address":             "127.0.0.1:0",
		"dfs.datanode.ipc.address":              "127.0.0.1:0",
	}}, errors.Join(err, missing)
}

// args configures a server's folder for a class of Hadoop's, and returns the arguments that run it.
func (h *hadoop) args(s *server, class string, own map[string]string) ([]string, error) {
	settings := map[string]string{"hadoop.tmp.dir": s.path("data")}
	maps.Copy(settings, h.settings)
	maps.Copy(settings, own)
	err := errors.Join(s.writeSite("core-site.xml", settings), s.writeSite("hdfs-site.xml", settings),
		s.write("log4j.properties",
			"log4j.rootLogger=WARN,out\nlog4j.appender.out=org.apache.log4j.ConsoleAppender\nlog4j.appender.out.layout=org.apache.log4j.SimpleLayout\n"))
	for _, name := range []string{"hdfs", "datanode", "static"} {
		err = errors.Join(err, os.MkdirAll(s.path("webapps/"+name), 0o700))
	}
	flags := slices.Concat([]string{"-Xmx512m"}, quickJava, h.javaFlags)
	return append(flags, "-cp", s.folder+string(os.PathListSeparator)+h.jars,
		"org.apache.hadoop.hdfs."+class), err
}

func (h *hadoop) run(s *server, class string, own map[string]string, more ...string) error {
	args, err := h.args(s, class, own)
	if err != nil {
		return err
	}
	return run(exec.CommandContext(context.Background(), h.java, append(args, more...)...))
}

func (h *hadoop) launch(s *server, class string, own map[string]string) error {
	args, err := h.args(s, class, own)
	if err != nil {
		return err
	}
	return s.launch(nil, h.java, args...)
}

const nameNode = "server.namenode.NameNode"

// launchDataNode returns once a file can be written.
func (h *hadoop) launchDataNode(config store.Config) error {
	s, err := newServer(syscall.SIGKILL)
	if err != nil {
		return err
	}
	client := hdfs.New(config)
	defer client.Close()
	s.ready = func() error { return store.Put(context.Background(), client, "/ready", []byte("yes"), false) }
	return h.launch(s, "server.datanode.DataNode", nil)
}

func hdfsConfig(s *server) store.Config {
	return store.Config{Protocol: store.HDFS, Host: s.address(), Timeout: store.Silence, User: superuser()}
}

// superuser is whoever starts the servers.
func superuser() string {
	if me, err := user.Current(); err == nil {
		return me.Username
	}
	return ""
}

var (
	startHDFS2 = sync.OnceValues(func() (*server, error) { return startHDFS(hadoop2) })
	startHDFS3 = sync.OnceValues(func() (*server, error) { return startHDFS(hadoop3) })
)

func startHDFS(version []string) (*server, error) {
	h, err := newHadoop(version)
	if err != nil {
		return nil, err
	}
	s, err := newServer(syscall.SIGKILL)
	if err != nil {
		return nil, err
	}
	h.settings["fs.defaultFS"] = "hdfs://" + s.address()
	if err := h.run(s, nameNode, nil, "-format"); err != nil {
		return nil, err
	}
	if err := h.launch(s, nameNode, nil); err != nil {
		return nil, err
	}
	return s, h.launchDataNode(hdfsConfig(s))
}

// HDFS returns a folder on Hadoop 2.7.
func HDFS(t testing.TB) *Lake {
	t.Helper()
	return hdfsLake(t, requireLake(t, startHDFS2))
}

// HDFS3 returns a folder on Hadoop 3.3.
func HDFS3(t testing.TB) *Lake {
	t.Helper()
	return hdfsLake(t, requireLake(t, startHDFS3))
}

func hdfsLake(t testing.TB, s *server) *Lake {
	t.Helper()
	return newLake(t, s, hdfsConfig(s), hdfs.New(hdfsConfig(s)), "/")
}
