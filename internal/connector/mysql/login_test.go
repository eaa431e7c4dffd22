package mysql_test

import (
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/waybill-sync/waybill/internal/base/secret"
	"github.com/waybill-sync/waybill/internal/connector/mysql"
	"github.com/waybill-sync/waybill/internal/connector/sqldb"
	"github.com/waybill-sync/waybill/internal/test/testserver"
)

// accountOf returns the account that a URL logs in to, or the text of the error.
func accountOf(t *testing.T, url string) string {
	t.Helper()
	server, _, err := sqldb.Dialects{mysql.Dialect{}}.ParseURL(url, nil, new(secret.Scrubber))
	if err != nil {
		t.Fatal(err)
	}
	conn, err := server.Dialect.Connect(t.Context(), server, sqldb.Read, slog.New(slog.DiscardHandler))
	if err != nil {
		return err.Error()
	}
	defer conn.Close()
	rows, err := conn.Query(t.Context(), "SELECT CURRENT_USER()")
	if err != nil {
		t.Fatal(err)
	}
	return "in as " + rows[0][0]
}

func TestWhatAURLLeavesOutComesFromTheOptionFileOrTheEnvironment(t *testing.T) {
	db := testserver.MySQL(t)
	open := "open_" + db.Name
	db.Exec("CREATE USER "+open, fmt.Sprintf("GRANT SELECT ON %s.* TO %s", db.Name, open))
	const user, right, wrong = "user=" + testserver.User, "password=" + testserver.Password, "password=hunter2"
	const in = "in as " + testserver.User + "@"
	for name, c := range map[string]struct{ url, file, variable, want string }{
		"the variable":                        {user, "", testserver.Password, in},
		"the file before the variable":        {user, right, "hunter2", in},
		"the URL before both":                 {user + "&" + right, wrong, "hunter2", in},
		"the file's user":                     {"", user + "\n" + right, "", in},
		"the file's user, the URL's password": {right, user, "", in},
		"another account's file":              {user, "user=other\n" + wrong, testserver.Password, in},
		"no password, and another's in file":  {"user=" + open, user + "\n" + right, "", "in as " + open},
		"no password, and anyone's in file":   {"user=" + open, right, "", "in as " + open},
		"no password, and a variable":         {"user=" + open, "", "hunter2", "in as " + open},
		"no password, and a broken file":      {"user=" + open, "[broken", "", "in as " + open},
		"a wrong file hides the variable":     {user, wrong, testserver.Password, "the password came from ~/.my.cnf"},
		"a wrong URL hides the file":          {user + "&" + wrong, right, "", "Access denied"},
		"a broken file is named":              {user, "[hunter2", "", "~/.my.cnf was not used, because the group at its line 2"},
	} {
		t.Run(name, func(t *testing.T) {
			home := t.TempDir()
			t.Setenv("HOME", home)
			t.Setenv("MYSQL_PWD", c.variable)
			if err := os.WriteFile(filepath.Join(home, ".my.cnf"), []byte("[client]\n"+c.file), 0o600); err != nil {
				t.Fatal(err)
			}
			if got := accountOf(t, db.URL(c.url)); !strings.Contains(got, c.want) || strings.Contains(got, "hunter2") {
				t.Errorf("got %s, want %s", got, c.want)
			}
		})
	}
}
