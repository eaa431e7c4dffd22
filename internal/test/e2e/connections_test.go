package e2e

import (
	"fmt"
	"testing"

	"github.com/waybill-sync/waybill/internal/test/testserver"
)

const connectionsFile = ".config/waybill/connections.toml"

func TestNamedConnectionsStandForURLsInEveryCommand(t *testing.T) {
	testserver.Each(t, func(t *testing.T, db *testserver.DB) {
		u := newUser(t)
		db.Exec("CREATE TABLE t (id bigint PRIMARY KEY)", "INSERT INTO t VALUES (1), (2)")
		u.write(connectionsFile, fmt.Sprintf("shop = %q\nlake = '~/lake'\nruns = '~/runs.db'", db.Login()))
		u.env = []string{"WAYBILL_LEDGER=@runs"}

		u.copy("@shop", "@lake/orders/t.parquet", "--table", "t").verified(2)
		u.waybill("verify", "@shop", "@lake/orders/t.parquet", "--table", "t").exits(0)
		u.waybill("diff", "@lake/orders/t.parquet", "@shop").exits(0)
		u.waybill("runs", "--ledger", "runs.db").exits(0, "VERIFIED")
		u.waybill("connections", "test").exits(0, "ok")
		u.waybill("copy", "@shpo", "t.csv", "--table", "t").exits(2, "WAYBILL_CONNECTION_SHPO", u.path(connectionsFile))
		u.waybill("runs", "--ledger", "@rnus").exits(2, "there is no connection @rnus")
	})
}

func TestAJobKeepsItsPositionWhenANameReplacesItsURL(t *testing.T) {
	t.Parallel()
	testserver.Each(t, func(t *testing.T, db *testserver.DB) {
		u := newUser(t)
		numbered(db)
		u.run(u.job(from(db, "s", `increColumn: "id"`), into(db, "t")), "--sync", "s").verified(5)
		db.Exec("INSERT INTO s VALUES (6)")
		u.env = []string{"WAYBILL_CONNECTION_SHOP=" + db.Login()}
		u.run(u.job(fromURL(db, "@shop", "s", `increColumn: "id"`), intoURL(db, "@shop", "t")), "--sync", "s").verified(1)
	})
}

func TestAPasswordWithURLPunctuationWorksThroughAReference(t *testing.T) {
	const password = "p@ss/%41?w&rd#:+"
	u := parallelUser(t)
	db := testserver.PostgreSQL(t)
	account := db.Guest()
	db.Exec("ALTER USER "+account+" "+db.PasswordClause(password), "GRANT ALL ON DATABASE "+db.Name+" TO "+account)
	u.write("secrets/shop", password+"\n")
	u.env = []string{fmt.Sprintf("WAYBILL_CONNECTION_SHOP=postgres://%s:${file:secrets/shop}@127.0.0.1:%d/%s", account, db.Port, db.Name)}
	u.copy(u.write("t.csv", "id\n1\n"), "out.csv", "--ledger", "@shop").verified(1)
	u.waybill("connections", "test", "shop").exits(0)
}

func TestConnectionsAreListedAndTestedOneByOne(t *testing.T) {
	u := parallelUser(t)
	u.waybill("connections", "list", "--json").exits(0, `"connections": []`, "there are no named connections")
	u.waybill("connections", "test").exits(2, "there are no named connections")

	db := testserver.PostgreSQL(t)
	u.env = []string{"WAYBILL_CONNECTION_SHOP=" + db.Login()}
	u.write(connectionsFile, fmt.Sprintf("down = %q\nnew = 'new.db'\n[broken]\npassword = %q", db.ClosedPort().Login(), testserver.Password))
	address := fmt.Sprintf("postgresql://127.0.0.1:%d/%s", db.Port, db.Name)
	u.waybill("connections", "list").exits(0, "WAYBILL_CONNECTION_SHOP", address, "invalid: it has no url")
	u.waybill("connections", "test", "@shop").exits(0, address+"  ok")
	u.waybill("connections", "test", "shop", "down", "new").exits(1, "refused", "no such file")
	equal(t, "the files that a test made", len(u.list("new.db*")), 0)
	u.waybill("connections", "test", "shop", "unknown").exits(2, "ok", "there is no connection @unknown")
	u.waybill("connections", "test", db.Login()).exits(2, "a connection's name has only")

	var tested struct {
		Connections []struct {
			Name string
			OK   bool
		}
	}
	u.waybill("connections", "test", "--json").exits(2).decode(&tested)
	equal(t, "the outcomes", fmt.Sprint(tested.Connections), "[{broken false} {down false} {new false} {shop true}]")

	u.write(connectionsFile, "\nshop = \""+testserver.Password)
	u.waybill("connections", "list").exits(2, address, "at line 2")
}

func TestWorkersResolveNamedConnectionsThemselves(t *testing.T) {
	s := parallelSite(t)
	db := testserver.PostgreSQL(t).Exec("CREATE TABLE t (id bigint PRIMARY KEY)", "INSERT INTO t VALUES (1), (2)")
	// Without a token, a job that carried a password would be refused.
	s.shared[0] = "WAYBILL_CONNECTION_SHOP=" + db.Login()
	s.env[0] = "WAYBILL_CONNECTION_SHOP=" + db.URL("user="+testserver.User, "password=not-the-workers")
	s.workers(1)
	s.copy(s.flags("@shop", "@shop", "--table", "t", "--to-table", "u")...).verified(2)
	s.checkHistories("not-the-workers")
	s.copy(s.flags("@shop", db.Login(), "--table", "t", "--to-table", "v")...).exits(2, "Temporal would keep")
}

func TestAWorkerWithAnotherAddressForANameCopiesNothing(t *testing.T) {
	s := parallelSite(t)
	const create = "CREATE TABLE t (id bigint PRIMARY KEY)"
	meant, other := testserver.PostgreSQL(t).Exec(create), testserver.PostgreSQL(t).Exec(create)
	s.shared = append(s.shared, "WAYBILL_CONNECTION_SHOP="+other.Login())
	s.env = append(s.env, "WAYBILL_CONNECTION_SHOP="+meant.Login())
	s.workers(1)
	s.waybill(append([]string{"copy"}, s.flags("@shop", "@shop", "--table", "t", "--to-table", "u")...)...).
		exits(1, "has another address here")
}
