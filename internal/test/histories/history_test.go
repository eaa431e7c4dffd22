package histories

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// A history is one user's job, its two ends, and all that happens to them.
type history struct {
	t          *testing.T
	dice       dice
	seed       int64
	totals     *totals
	transcript strings.Builder

	folder         string
	job            job
	source, target end
	// readNames are the source's tables or their views, and logName is the table that postSql writes.
	readNames []string
	logName   string
	databases []*database
	undo      []func()

	// serial makes ids and amounts, and clock the values of seq.
	serial, clock int
	// night is the last command's, and newestNight the greatest so far. Both stay 1 without a schedule.
	night, newestNight int
	// sync is set once the user has been told to give it.
	sync string
	// answers are the commands that the last one offered.
	answers [][]string

	model model
}

func newHistory(t *testing.T, seed int64, totals *totals) *history {
	h := &history{t: t, seed: seed, totals: totals, night: 1, newestNight: 1}
	h.dice = dice{rand.New(rand.NewPCG(uint64(seed), 0))}
	h.job = newJob(h.dice)
	h.model = newModel(&h.job)
	return h
}

func (h *history) note(format string, args ...any) { fmt.Fprintf(&h.transcript, format+"\n", args...) }

func (h *history) check(err error) {
	if err != nil {
		h.t.Fatal(err)
	}
}

func (h *history) path(name string) string { return filepath.Join(h.folder, name) }

func (h *history) setUp(servers servers) {
	h.note("%+v", h.job)
	h.totals.add(fmt.Sprintf("histories from %s", h.job.from))
	h.totals.add(fmt.Sprintf("histories to %s", h.job.to))

	var err error
	h.folder, err = os.MkdirTemp("", "waybill-history-") // not t.TempDir, which would outlast the history
	h.check(err)
	h.undo = append(h.undo, func() { h.check(os.RemoveAll(h.folder)) })

	if h.job.from == files {
		h.source = h.newFolder("in", []string{"a.csv", "b.csv"}[:h.job.sourceTables])
	} else {
		h.source = h.newSourceTables(h.open(servers, h.job.from, "source.db"))
	}
	if h.job.to == files {
		h.target = h.newFolder("out", []string{"other.csv"})
	} else {
		h.target = h.newTargetTables(h.open(servers, h.job.to, "target.db"))
	}
	h.fillSource()
	if h.dice.chance(30) {
		h.addStranger()
	}
}

func (h *history) close() {
	for _, undo := range slices.Backward(h.undo) {
		undo()
	}
}

func (h *history) open(servers servers, system system, file string) *database {
	db := servers[system]
	if system == sqlite {
		db = openSQLite(h.t, h.path(file))
		h.undo = append(h.undo, func() { h.check(db.sql.Close()) })
	}
	h.databases = append(h.databases, db)
	return db
}

func (h *history) newFolder(name string, names []string) *folder {
	h.check(os.Mkdir(h.path(name), 0o700))
	return &folder{t: h.t, path: h.path(name), names: names, owners: map[string]int{}}
}

// create makes a table or a view that lasts as long as the history, and returns its name.
func (h *history) create(db *database, kind, name, definition string) string {
	name = fmt.Sprintf("h%d_%s", h.seed, name)
	db.exec("CREATE %s %s %s", kind, name, definition)
	if db.system != sqlite {
		h.undo = append(h.undo, func() { db.exec("DROP %s %s", kind, name) })
	}
	return name
}

func (h *history) idColumn(isKey bool) string {
	column := "id integer NOT NULL"
	if h.job.textIDs {
		column = "id varchar(9) NOT NULL"
	}
	if isKey {
		column += " PRIMARY KEY"
	}
	return column
}

func (h *history) newSourceTables(db *database) *tables {
	timeType := "datetime"
	if db.system == postgres {
		timeType = "timestamp"
	}
	const others = "lane int, seq int, night int, amount int"
	definition := fmt.Sprintf("(%s, %s, made %s)", h.idColumn(h.job.sourceKey), others, timeType)
	source := &tables{db: db}
	for i := range h.job.sourceTables {
		name := h.create(db, "TABLE", fmt.Sprint("source", i), definition)
		source.names = append(source.names, name)
		if h.job.view {
			name = h.create(db, "VIEW", fmt.Sprint("view", i), "AS SELECT * FROM "+name)
		}
		h.readNames = append(h.readNames, name)
	}
	return source
}

func (h *history) newTargetTables(db *database) *tables {
	const others = "lane int, seq int, night int, amount int NOT NULL, made varchar(30), owner int DEFAULT 0"
	definition := fmt.Sprintf("(%s, %s)", h.idColumn(h.job.targetKey), others)
	target := &tables{db: db, isTarget: true}
	for i := range h.job.targetTables {
		target.names = append(target.names, h.create(db, "TABLE", fmt.Sprint("target", i), definition))
	}
	if h.job.postSQL {
		h.logName = h.create(db, "TABLE", "log", "(n int)")
	}
	return target
}

// mostCommands ends a history in which every command is a question.
const mostCommands = 6

// play returns the first thing that waybill did wrong.
func (h *history) play() error {
	commands := pick(h.dice, 2, 3, 3, 4, 4, 5)
	for i := 0; i < commands || h.answers != nil && i < mostCommands; i++ {
		c := h.nextCommand(i == 0)
		if i < commands-1 && !c.repairs() {
			c.crash = h.chooseCrash()
		}
		if err := h.execute(c); err != nil {
			return err
		}
	}
	appends := h.job.cleanup == noCleanup && !h.job.upserts
	if appends && h.job.scheduled && h.job.to != files && !h.model.hasUnfinished() && h.dice.chance(50) {
		return h.damageAndRepair()
	}
	return nil
}

// damageAndRepair leads to a repair, which chance alone would seldom do.
func (h *history) damageAndRepair() error {
	h.changeTarget()
	if err := h.execute(h.runCommand()); err != nil {
		return err
	}
	for _, args := range h.answers {
		if c := (command{args: args, isAnswer: true}); c.repairs() {
			return h.execute(c)
		}
	}
	return nil
}

// nextCommand also makes the changes that come before it.
func (h *history) nextCommand(isFirst bool) command {
	if isFirst {
		return h.runCommand()
	}
	if h.answers != nil && h.dice.chance(85) {
		h.totals.add("answers")
		return command{args: pick(h.dice, h.answers...), isAnswer: true}
	}
	for range pick(h.dice, 0, 0, 1, 1, 1, 2, 2, 3) {
		h.change()
	}
	if h.job.scheduled {
		h.chooseNight()
	}
	return h.runCommand()
}

func (h *history) chooseNight() {
	stay := 45
	if h.model.hasUnfinished() {
		stay = 75
	}
	switch {
	case h.dice.chance(stay):
	case h.newestNight > 1 && h.dice.chance(50):
		h.night = 1 + h.dice.IntN(h.newestNight)
	default:
		h.newestNight++
		h.night = h.newestNight
	}
}

func (h *history) runCommand() command {
	args := []string{"run", h.job.name + ".json", "--json", "--dialect", h.job.dialect, "--commit-rows", "2"}
	if h.job.scheduled {
		args = append(args, "--schedule-time", scheduleTime(h.night))
	}
	if h.sync != "" {
		args = append(args, "--sync", h.sync)
	}
	return command{args: args}
}

func scheduleTime(night int) string { return fmt.Sprintf("2026-03-%02dT02:00:00Z", night) }

// chooseCrash returns no point for a command that is left alone. One that never comes to its point ends as usual.
func (h *history) chooseCrash() crash {
	switch {
	case h.dice.chance(40):
		return crash{}
	case h.dice.chance(55):
		return crash{pick(h.dice, "commit.before", "commit.after", "commit.after"), pick(h.dice, 1, 1, 1, 2, 2, 3)}
	}
	points := strings.Fields("begun prepared copied readBack verified finished posted recorded reported")
	if h.job.preSQL(h.night) != "" {
		points = append(points, "preSql.during", "preSql.after", "preSql.after")
	}
	if h.job.postSQL {
		points = append(points, "postSql.during", "postSql.during")
	}
	if h.job.to == files {
		points = append(points, "publish.recorded", "publish.renamed", "publish.renamed", "publish.deleted")
	}
	return crash{pick(h.dice, points...), 1}
}
