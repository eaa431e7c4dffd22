package e2e

import (
	"database/sql"
	"fmt"
	"os"
	"testing"
)

const defaultLedger = ".local/state/waybill/ledger.db"

// cramped runs the trial's command where no file can grow past a size, which stands in for a full disk.
func (r *trial) cramped(kilobytes int, flags ...string) *outcome {
	r.t.Helper()
	return r.launch("bash", append([]string{"-c", fmt.Sprintf(`ulimit -f %d; exec "$0" "$@"`, kilobytes), binary}, r.args(flags...)...)).
		wait()
}

func TestALedgerThatCannotGrow(t *testing.T) {
	eachDestination(t, sampled, func(t *testing.T, d destination) {
		r := newTrial(t, d, 5000)
		r.cramped(300).exits(1, "ledger.db")
		r.check(r.again())
	})
}

func TestATargetThatIsFull(t *testing.T) {
	t.Parallel()
	r := newTrial(t, destinations["sqlite"], 10_000)
	r.through(r.db, `session: "PRAGMA max_page_count = 20"`)
	r.again().exits(1, "disk is full", "the same command will copy no row twice")
	r.through(r.db)
	r.check(r.again()).exits(0, "resuming the run")

	r = newTrial(t, destinations["files"], 100)
	r.file = r.job(counter("400000"), intoCSV())
	r.flags = append([]string{"--commit-rows", "50000"}, tonight...)
	r.cramped(1024).exits(1, "file too large", "kept in hidden files")
	equal(t, "the old files", r.read("out/part*"), "-1,-1\n-2,-2\n")
	r.again().parsed().verified(400_000).exits(0, "resuming the run")
}

func TestADamagedLedger(t *testing.T) {
	t.Parallel()
	r := newTrial(t, destinations["postgresql"], 1000)
	r.crash("commit.after", 5, r.args()...)
	for _, name := range r.list(defaultLedger + "-[ws][ah]?") {
		_ = os.Remove(r.path(name))
	}
	r.write(defaultLedger, "This was a ledger before something else was saved over it.")
	before := r.db.Rows("SELECT id FROM t")
	r.again().exits(1, "ledger.db", "damaged")
	r.db.Want("SELECT id FROM t", before...)
	if err := os.Remove(r.path(defaultLedger)); err != nil {
		t.Fatal(err)
	}
	r.checkTotals(r.again())
}

func (u *user) lockLedger() (unlock func(), err error) {
	ledger, err := sql.Open("sqlite3", u.path(defaultLedger))
	if err != nil {
		u.t.Fatal(err)
	}
	_, err = ledger.ExecContext(u.t.Context(), "PRAGMA busy_timeout = 0; BEGIN IMMEDIATE")
	return func() { _ = ledger.Close() }, err
}

func TestALockedLedger(t *testing.T) {
	t.Parallel()
	r, frozen := frozenTrial(t, destinations["postgresql"], "posted", 1)
	unlock, err := r.lockLedger()
	if err != nil {
		t.Fatal(err)
	}
	frozen.thaw().exits(1, "ledger.db", "locked", "the same command")
	unlock()
	r.check(r.again())
}
