package histories

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
)

// An end is a source or a target, which the test reads and changes without waybill.
type end interface {
	// read returns the rows that meet a condition in SQL, which files do not take.
	read(where string) []heldRow
	insert(rows ...row)
	// update and remove act on every row that has the id.
	update(to row)
	remove(r row)
	clear()
	// claim gives an owner to the rows that have none.
	claim(owner int)
}

// tables are an end in a database.
type tables struct {
	db    *database
	names []string
	// isTarget is set if they have the column owner, which the job does not write.
	isTarget bool
}

func (e *tables) read(where string) (held []heldRow) {
	// A source's time is left out, as each driver spells it in its own way.
	selected := fmt.Sprintf("0, id, lane, seq, night, amount, '%s'", madeAt)
	if e.isTarget {
		selected = "owner, " + columns
	}
	if where != "" {
		where = "WHERE " + where
	}
	for table, name := range e.names {
		for _, line := range e.db.lines(fmt.Sprintf("SELECT %s FROM %s %s", selected, name, where)) {
			held = append(held, e.parse(table, line))
		}
	}
	return sorted(held)
}

func (e *tables) parse(table int, line string) heldRow {
	ownerText, values, _ := strings.Cut(line, ",")
	owner, _ := strconv.Atoi(ownerText) // the column is an integer
	r, err := parseRow(table, values)
	if err != nil {
		e.db.t.Fatalf("%s has the row %q: %v", e.names[table], values, err)
	}
	return heldRow{r, owner}
}

// sorted keeps a history's choices from depending on the order in which rows are stored.
func sorted(held []heldRow) []heldRow {
	slices.SortFunc(held, func(a, b heldRow) int { return strings.Compare(a.String(), b.String()) })
	return held
}

func (e *tables) insert(rows ...row) {
	for table, name := range e.names {
		var tuples []string
		for _, r := range filter(rows, func(r row) bool { return r.table == table }) {
			tuples = append(tuples, fmt.Sprintf("('%s', %s, %d, %d, %s, '%s')", r.id, r.lane, r.seq, r.night, r.amount, r.made))
		}
		if tuples != nil {
			e.db.exec("INSERT INTO %s (%s) VALUES %s", name, columns, strings.Join(tuples, ", "))
		}
	}
}

func (e *tables) update(to row) {
	e.db.exec("UPDATE %s SET lane = %s, seq = %d, night = %d, amount = %s WHERE id = '%s'",
		e.names[to.table], to.lane, to.seq, to.night, to.amount, to.id)
}

func (e *tables) remove(r row) { e.db.exec("DELETE FROM %s WHERE id = '%s'", e.names[r.table], r.id) }

func (e *tables) clear() {
	for _, name := range e.names {
		e.db.exec("DELETE FROM %s", name)
	}
}

func (e *tables) claim(owner int) {
	for _, name := range e.names {
		e.db.exec("UPDATE %s SET owner = %d WHERE owner = %d", name, owner, unclaimed)
	}
}

// A folder is an end in delimited files.
type folder struct {
	t    *testing.T
	path string
	// names are the files to insert in. Any other is waybill's, and counts as table 0.
	names  []string
	owners map[string]int
}

func (f *folder) check(err error) {
	if err != nil {
		f.t.Fatal(err)
	}
}

func (f *folder) visible() (names []string) {
	entries, err := os.ReadDir(f.path)
	f.check(err)
	for _, entry := range entries {
		if !strings.HasPrefix(entry.Name(), ".") {
			names = append(names, entry.Name())
		}
	}
	return names
}

func (f *folder) load(name string) (rows []row) {
	content, err := os.ReadFile(filepath.Join(f.path, name))
	if !os.IsNotExist(err) {
		f.check(err)
	}
	for line := range strings.Lines(string(content)) {
		r, err := parseRow(max(slices.Index(f.names, name), 0), line)
		if err != nil {
			f.t.Fatalf("%s has the line %q: %v", name, line, err)
		}
		rows = append(rows, r)
	}
	return rows
}

func (f *folder) save(name string, rows []row) {
	var content []byte
	for _, r := range rows {
		content = fmt.Appendln(content, r)
	}
	f.check(os.WriteFile(filepath.Join(f.path, name), content, 0o600))
}

func (f *folder) read(string) (held []heldRow) {
	for _, name := range f.visible() {
		for _, r := range f.load(name) {
			held = append(held, heldRow{r, f.owners[name]})
		}
	}
	return sorted(held)
}

func (f *folder) insert(rows ...row) {
	for table, name := range f.names {
		if added := filter(rows, func(r row) bool { return r.table == table }); added != nil {
			f.save(name, append(f.load(name), added...))
		}
	}
}

// edit rewrites only the files that have a row with the id.
func (f *folder) edit(id string, change func([]row) []row) {
	for _, name := range f.visible() {
		if rows := f.load(name); hasID(rows, id) {
			f.save(name, change(rows))
		}
	}
}

func (f *folder) update(to row) {
	f.edit(to.id, func(rows []row) []row {
		for i, r := range rows {
			if r.id == to.id {
				rows[i] = to
				rows[i].made = r.made
			}
		}
		return rows
	})
}

func (f *folder) remove(gone row) {
	f.edit(gone.id, func(rows []row) []row {
		return filter(rows, func(r row) bool { return r.id != gone.id })
	})
}

func (f *folder) clear() {
	for _, name := range f.visible() {
		f.check(os.Remove(filepath.Join(f.path, name)))
		delete(f.owners, name)
	}
}

func (f *folder) claim(owner int) {
	for _, name := range f.visible() {
		if f.owners[name] == unclaimed {
			f.owners[name] = owner
		}
	}
}
