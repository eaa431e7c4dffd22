package testserver

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"sync"
	"syscall"
	"testing"

	"github.com/go-sql-driver/mysql"
)

// mysqldVariable names MySQL's own server program, to test on in place of MariaDB.
const mysqldVariable = "WAYBILL_TEST_MYSQLD"

// IsMariaDB reports whether [MySQL] gives MariaDB.
func IsMariaDB() bool { return os.Getenv(mysqldVariable) == "" }

var mysqlServer = sync.OnceValues(func() (*server, error) { return startMySQL() })

// MySQL returns a new database on a server whose system zone is America/New_York.
func MySQL(t testing.TB) *DB {
	t.Helper()
	return require(t, mysqlServer).mysqlDatabase(t)
}

// OwnMySQL is [MySQL] on a server that only this test uses, and so may restart.
func OwnMySQL(t testing.TB) *DB {
	t.Helper()
	return own(t, func() (*server, error) { return startMySQL() }).mysqlDatabase(t)
}

func (s *server) mysqlDatabase(t testing.TB) *DB {
	t.Helper()
	name := newName()
	if err := s.exec("CREATE DATABASE " + name + " CHARACTER SET utf8mb4"); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = s.exec("DROP DATABASE " + name) })
	return s.openMySQL(t, name)
}

func (s *server) openMySQL(t testing.TB, name string) *DB {
	t.Helper()
	db := &DB{System: MySQLSystem, Port: s.port, Name: name, RootCert: s.path(certFile), server: s}
	return db.open(t, "mysql",
		fmt.Sprintf("%s:%s@tcp(127.0.0.1:%d)/%s?multiStatements=true&time_zone=%%27%%2B00%%3A00%%27",
			User, Password, s.port, name))
}

func startMySQL(more ...string) (*server, error) {
	_ = mysql.SetLogger(&mysql.NopLogger{}) // it fails only for nil
	program, installer := os.Getenv(mysqldVariable), os.Getenv(mysqldVariable)
	install, serve := []string{"--initialize-insecure"}, []string{"--loose-mysqlx=OFF", "--skip-log-bin"}
	var err error
	if IsMariaDB() {
		install, serve = []string{"--auth-root-authentication-method=normal", "--skip-test-db"}, nil
		program, err = find("mariadbd", "/usr/sbin", "/usr/libexec")
		if err == nil {
			installer, err = find("mariadb-install-db")
		}
		if err != nil {
			return nil, err
		}
	}
	s, err := newServer(syscall.SIGKILL)
	if err != nil {
		return nil, err
	}
	common := []string{"--no-defaults", "--datadir=" + s.path("data"), "--tmpdir=" + s.folder}
	// conda-forge's MySQL 5.7 does not find its own error messages.
	messages := filepath.Join(filepath.Dir(program), "../share/mysql")
	if _, err := os.Stat(filepath.Join(messages, "english/errmsg.sys")); err == nil && !IsMariaDB() {
		common = append(common, "--lc-messages-dir="+messages)
	}
	if os.Geteuid() == 0 {
		common = append(common, "--user=root")
	}
	if err := run(exec.CommandContext(context.Background(), installer, slices.Concat(common, install)...)); err != nil {
		return nil, err
	}
	serve = append(serve, more...)
	if !Durable {
		serve = append(serve, "--innodb-flush-log-at-trx-commit=2")
	}
	command := func() *exec.Cmd {
		cmd := exec.CommandContext(context.Background(), program, slices.Concat(common, serve, []string{
			"--bind-address=127.0.0.1", "--port=" + strconv.Itoa(s.port), "--socket=" + s.path("socket"), "--local-infile=1",
			"--max-allowed-packet=16M", "--max-connections=300", "--ssl-cert=" + s.path(certFile), "--ssl-key=" + s.path(keyFile),
		})...)
		cmd.Env = append(os.Environ(), "TZ=America/New_York")
		return cmd
	}
	if err := s.serve(command, "mysql", "root@unix("+s.path("socket")+")/"); err != nil {
		return nil, err
	}
	return s, s.exec(fmt.Sprintf("CREATE USER %s IDENTIFIED BY '%s'", User, Password),
		"GRANT ALL ON *.* TO "+User+" WITH GRANT OPTION")
}
