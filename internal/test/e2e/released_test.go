package e2e

import (
	"database/sql"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/waybill-sync/waybill/internal/base/secret"
	"github.com/waybill-sync/waybill/internal/job"
	"github.com/waybill-sync/waybill/internal/jobfile"
)

// Each folder of testdata/released is what the first release left in a user's folder, with each SQLite file
// as a dump. They are never made again.
const releasedFolders = "testdata/released"

const (
	releasedNight1 = "2026-03-01T02:00:00Z"
	releasedNight2 = "2026-03-02T02:00:00Z"
)

// An upgrader is a user who has replaced the first release by this one.
type upgrader struct{ *user }

func newUpgrader(t *testing.T, sample string) upgrader {
	t.Helper()
	u := upgrader{parallelUser(t)}
	u.exec("ledger.db", u.sample("ledger5.sql"))
	placeholders := u.placeholders(u.sample(sample + "/job.json"))
	err := fs.WalkDir(os.DirFS(releasedFolders), sample, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		name := placeholders.Replace(strings.TrimPrefix(path, sample+"/"))
		content := placeholders.Replace(u.sample(path))
		if database, isDump := strings.CutSuffix(name, ".sql"); isDump {
			u.exec(database, content)
		} else {
			u.write(name, content)
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	return u
}

func (u upgrader) sample(name string) string {
	u.t.Helper()
	data, err := os.ReadFile(filepath.Join(releasedFolders, name))
	if err != nil {
		u.t.Fatal(err)
	}
	return string(data)
}

// placeholders fills in the keys that the release would have given the job in this user's folder.
func (u upgrader) placeholders(jobText string) *strings.Replacer {
	u.t.Helper()
	folder, err := filepath.EvalSymlinks(u.folder)
	if err != nil {
		u.t.Fatal(err)
	}
	absolute := strings.NewReplacer("jdbc:sqlite:", "jdbc:sqlite:"+folder+"/", `"out"`, `"`+folder+`/out"`)
	j, err := jobfile.Parse("job.json", []byte(absolute.Replace(jobText)), job.Options{}, new(secret.Scrubber))
	if err != nil {
		u.t.Fatal(err)
	}
	return strings.NewReplacer(
		"FOLDER", folder,
		"POSITION_KEY", j.Key("", "job"),
		"NIGHT1_KEY", j.Key("", "job", releasedNight1, ""),
		"NIGHT2_KEY", j.Key("", "job", releasedNight2, ""),
	)
}

func (u upgrader) open(database string) *sql.DB {
	u.t.Helper()
	db, err := sql.Open("sqlite3", u.path(database))
	if err != nil {
		u.t.Fatal(err)
	}
	return db
}

func (u upgrader) exec(database, script string) {
	u.t.Helper()
	db := u.open(database)
	defer db.Close()
	if _, err := db.ExecContext(u.t.Context(), "PRAGMA synchronous = off;"+script); err != nil {
		u.t.Fatal(err)
	}
}

func (u upgrader) night(scheduleTime string) *outcome {
	u.t.Helper()
	return u.run("job.json", "--ledger", "ledger.db", "--schedule-time", scheduleTime)
}

func (u upgrader) targetHas(want string) {
	u.t.Helper()
	db := u.open("target.db")
	defer db.Close()
	var ids string
	if err := db.QueryRowContext(u.t.Context(), "SELECT group_concat(id, ' ' ORDER BY id) FROM t").Scan(&ids); err != nil {
		u.t.Fatal(err)
	}
	equal(u.t, "the target's ids", ids, want)
}

func TestARunThatTheReleaseLeftUnfinishedIsResumed(t *testing.T) {
	t.Parallel()
	for _, sample := range []string{"keyless_splits", "from_file", "before_postsql"} {
		t.Run(sample, func(t *testing.T) {
			u := newUpgrader(t, sample)
			o := u.night(releasedNight1).verified(9)
			equal(t, "resumes", o.Resumes, 1)
			u.targetHas("0 1 2 3 4 5 6 7 8 9")
		})
	}
}

func TestFilesThatTheReleaseStagedArePublished(t *testing.T) {
	u := newUpgrader(t, "to_files")
	o := u.night(releasedNight1).verified(9)
	equal(t, "resumes", o.Resumes, 1)
	rows := strings.Fields(u.read("out/*"))
	slices.Sort(rows)
	equal(t, "the rows", strings.Join(rows, " "), "1,1 2,1 3,2 4,2 5,2 6,3 7,3 8,4 9,5")
}

func TestANightThatTheReleaseFinishedIsNotCopiedAgain(t *testing.T) {
	u := newUpgrader(t, "finished")
	o := u.night(releasedNight1).verified(9)
	equal(t, "the run", o.RunID, "68407d1c9660e21b2785daa553e9745b")
	u.targetHas("0 1 2 3 4 5 6 7 8 9")
}

func TestAnIncrementalJobKeepsThePositionThatTheReleaseLeft(t *testing.T) {
	u := newUpgrader(t, "incremental")
	u.exec("source.db", "INSERT INTO s VALUES (5, 2), (6, 3)") // the first is a late tie
	u.night(releasedNight1).verified(4)
	u.targetHas("1 2 3 4")

	o := u.night(releasedNight2).verified(2)
	equal(t, "the bounds", o.Position.Start+" to "+o.Position.End, "2 to 3")
	u.targetHas("1 2 3 4 5 6")
}

func TestAnIncrementalNightThatTheReleaseLeftUnfinishedIsResumed(t *testing.T) {
	u := newUpgrader(t, "incremental_killed")
	o := u.night(releasedNight2).verified(5)
	equal(t, "resumes", o.Resumes, 1)

	u.exec("source.db", "INSERT INTO s VALUES (10, 5), (11, 6)")
	u.night("2026-03-03T02:00:00Z").verified(2)
	u.targetHas("1 2 3 4 5 6 7 8 9 10 11")
}
