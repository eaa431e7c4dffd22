package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/waybill-sync/waybill/internal/data/report"
	"github.com/waybill-sync/waybill/internal/test/testserver"
)

func TestAFollowerVerifiesOnAScheduleAndEndsAtTheCutOver(t *testing.T) {
	f := fromPostgres(t).withItems()
	f.to.Exec("UPDATE item SET name = 'x' WHERE id = 1")
	follower := f.startFollower("--verify-every", "1s", "--run-length", "1s")
	eventually(t, "a comparison found the change", func() bool {
		return strings.Contains(f.waybill("runs").output(), string(report.Mismatch))
	})
	f.from.Exec("UPDATE item SET name = 'y' WHERE id = 1")
	f.follow("--finish").exits(0)
	follower.wait().exits(0, "--finish")
	equal(t, "the changes in the ledger", f.changesInLedger(), report.Changes{NumUpdates: 1})
}

func TestTheCutOverIsRefusedIfAChangeCommitsAfterItBegan(t *testing.T) {
	eachSource(t, func(t *testing.T, f *followed) {
		f.withItems()
		finishing := f.freeze("follow.finished", 1, f.command("follow", "--finish")...)
		f.from.Exec("UPDATE item SET name = 'x' WHERE id = 1", "UPDATE item SET name = 'a' WHERE id = 1")
		finishing.thaw().exits(1, "was committed after it began")

		f.launch(crashing, f.command("follow", "--finish"), "WAYBILL_CRASH=kill follow.cut 1").wait().exits(-1)
		f.follow("--finish").exits(0, "cut over already")
		if f.from.System == testserver.PostgreSQLSystem {
			equal(t, "the slots", f.slots(), "0")
		}
	})
}

func TestTheCutOverSkipsItsComparisonOnlyIfNoRowIsKnownToBeMissing(t *testing.T) {
	f := fromPostgres(t).withItems()
	f.to.Exec("ALTER TABLE item ALTER name TYPE varchar(3)")
	f.from.Exec("INSERT INTO item VALUES (4, 'too long')")
	f.catchUp("--error-limit", "1").exits(0)
	f.follow("--finish", "--verify", "counts").exits(1, "has had dirty or missing rows")
	f.to.Exec("ALTER TABLE item ALTER name TYPE varchar(20)")
	f.catchUp("--mode", "mirror").exits(0)
	f.follow("--finish", "--verify", "counts").exits(0)
	f.same(allItems)
}

func TestTheCutOverMovesSequencesThatBelongToNoColumn(t *testing.T) {
	eachSource(t, func(t *testing.T, f *followed) {
		next := "SELECT nextval('%s')"
		if f.from.System == testserver.MySQLSystem {
			next = "SELECT nextval(%s)"
			if !testserver.IsMariaDB() {
				t.Skip("it has no sequences")
			}
		}
		f.from.Exec("CREATE SEQUENCE ids START WITH 51", "CREATE SEQUENCE forgotten", "CREATE SEQUENCE unused")
		f.from.Exec(fmt.Sprintf(next, "ids"), fmt.Sprintf(next, "forgotten"))
		f.withItems().to.Exec("CREATE SEQUENCE ids")
		warnings := f.follow("--finish").exits(0, "the target has no sequence forgotten").Warnings
		equal(t, "the number of warnings", len(warnings), 1)
		f.to.Want(fmt.Sprintf(next, "ids")+" - 51 BETWEEN 1 AND 1000", f.to.Rows("SELECT 1 = 1")...)
	})
}

func TestTheWayBackOpensOnlyAfterTheCutOver(t *testing.T) {
	t.Parallel()
	old, next := testserver.LoggedMySQL(t), testserver.LoggedPostgreSQL(t)
	forth, back := newFollowed(t, old, next).withItems(), newFollowed(t, next, old)
	back.catchUp("--mode", "mirror").exits(2, "each change would go round without end")
	forth.follow("--finish").exits(0)
	back.catchUp("--mode", "mirror").applied(0, 0, 0)
	next.Exec("INSERT INTO item VALUES (4, 'new')")
	back.catchUp().applied(1, 0, 0)
	forth.follow("--drop").exits(0)
	forth.catchUp("--mode", "mirror").exits(2, "each change would go round without end")
	back.follow("--finish").exits(0)
	back.same(allItems)
}

func TestTheCutOverMovesARestartedSequenceAndWarnsOfOneThatItMayNotRead(t *testing.T) {
	f := fromPostgres(t)
	f.from.AsAdmin("CREATE SEQUENCE hidden")
	f.from.Exec("CREATE TABLE item (id int GENERATED ALWAYS AS IDENTITY PRIMARY KEY)")
	f.catchUp().applied(0, 0, 0)
	f.from.Exec("ALTER TABLE item ALTER id RESTART WITH 1000")
	f.follow("--finish").exits(0, "may not read the source's sequence hidden")
	f.to.Want("INSERT INTO item DEFAULT VALUES RETURNING id", "1000")
}
