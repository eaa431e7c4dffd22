package testserver

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
)

var startPresto = sync.OnceValues(func() (*server, error) {
	const home = "presto-server-*/opt/presto-server"
	h, err := sharedHive()
	if err != nil {
		return nil, err
	}
	s, err := newServer(syscall.SIGKILL)
	if err != nil {
		return nil, err
	}
	plugin, err := tool(home + "/plugin/hive-hadoop2")
	if err != nil {
		return nil, err
	}
	java, err := s.java8([]string{"-Dconfig=" + s.path("config")}, home+"/lib")
	err = errors.Join(err, os.Mkdir(s.path("plugin"), 0o700), os.Symlink(plugin, filepath.Join(s.path("plugin"), "hive")),
		s.write("config", fmt.Sprintf("coordinator=true\nnode-scheduler.include-coordinator=true\nnode.environment=test\n"+
			"node.internal-address=127.0.0.1\nnode.bind-ip=127.0.0.1\nhttp-server.http.port=%d\ndiscovery-server.enabled=true\ndiscovery.uri=http://%s\n",
			s.port, s.address())),
		s.write("etc/catalog/hive.properties", fmt.Sprintf("connector.name=hive-hadoop2\nhive.metastore.uri=%s\nhive.time-zone=%s\n",
			h.metastoreURI(), Zone)))
	if err != nil {
		return nil, err
	}
	s.ready = func() error {
		_, err := s.askPresto("SELECT count(*) FROM information_schema.schemata")
		return err
	}
	return s, s.launch(javaEnvironment, java[0], slices.Concat(java[1:], []string{"com.facebook.presto.server.PrestoServer"})...)
})

// Presto returns Presto 0.284, which has the tables of [Hive]. Only `scripts/test long` installs it.
func Presto(t testing.TB) *Querier {
	t.Helper()
	return &Querier{Name: "Presto", t: t, run: requireLake(t, startPresto).askPresto}
}

// A prestoPage is some of the answer to a statement.
type prestoPage struct {
	NextURI string
	Data    [][]json.RawMessage
	Error   *struct{ Message string }
}

func (s *server) askPresto(statement string) (rows []string, _ error) {
	page, err := fetchPage(http.MethodPost, "http://"+s.address()+"/v1/statement", strings.NewReader(statement))
	for ; err == nil; page, err = fetchPage(http.MethodGet, page.NextURI, nil) {
		for _, row := range page.Data {
			values := make([]string, len(row))
			for i := range row {
				if json.Unmarshal(row[i], &values[i]) != nil { // it is not a string
					values[i] = string(row[i])
				}
			}
			rows = append(rows, strings.Join(values, "|"))
		}
		if page.Error != nil {
			return nil, errors.New(page.Error.Message)
		} else if page.NextURI == "" {
			return rows, nil
		}
	}
	return nil, err
}

func fetchPage(method, url string, body io.Reader) (page prestoPage, _ error) {
	request, err := http.NewRequestWithContext(context.Background(), method, url, body)
	if err != nil {
		return page, err
	}
	request.Header = http.Header{"X-Presto-User": {superuser()}, "X-Presto-Catalog": {"hive"}, "X-Presto-Time-Zone": {Zone}}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return page, err
	}
	defer response.Body.Close()
	err = json.NewDecoder(response.Body).Decode(&page)
	return page, err
}
