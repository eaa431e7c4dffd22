package schema

import (
	"fmt"
	"strings"
	"unicode/utf8"
)

// MaxNameBytes is PostgreSQL's limit, past which it cuts a name without an error. MySQL's is a little higher.
const MaxNameBytes = 63

// A Design is what the drafts of one copy's tables share.
type Design struct {
	*Spelling
	// Current is the target's schema for a name without one, and SourceCurrent is the source's.
	Current, SourceCurrent string
	// Taken has the target's objects whose names must differ within a schema, and may say what each is.
	// Its keys come from [Name.Folded].
	Taken map[Name]string
	// SourceObjects is Taken for the source.
	SourceObjects map[Name]string
	// Chosen has every table of the copy, by its name in the source.
	Chosen map[Name]*Draft

	// Objects are the statements that come before any table, such as those of schemas and types.
	Objects []*Clause
	// Made has the name in the target of each of the source's objects that has been seen to.
	Made map[Name]Name
}

// Folded is alike for the names that some system takes for the same.
func (n Name) Folded() Name { return Name{n.Schema, strings.ToLower(n.Name)} }

// Quote leaves out the schema if it is the current one.
func (d *Design) Quote(name Name) string {
	if name.Schema == d.Current {
		return d.QuoteName(name.Name)
	}
	return d.QuoteName(name.Schema) + "." + d.QuoteName(name.Name)
}

// Mapped returns where one of the source's types or sequences belongs in the target.
func (d *Design) Mapped(source Name) Name {
	if source.Schema == d.SourceCurrent {
		source.Schema = d.Current
	}
	return source
}

// Reserve takes the name that is wanted or, if that is taken, one like it that starts with a prefix.
func (d *Design) Reserve(wanted Name, prefix string) Name {
	stem := wanted.Name
	if !strings.HasPrefix(stem, prefix) {
		stem = prefix + "_" + stem
	}
	name := Name{wanted.Schema, shortened(wanted.Name, "")}
	for try := 1; d.IsTaken(name); try++ {
		name.Name = shortened(stem, "")
		if try > 1 {
			name.Name = shortened(stem, fmt.Sprint("_", try))
		}
	}
	d.Taken[name.Folded()] = ""
	return name
}

// IsTaken reports whether the target has an object of that name, or is to get one.
func (d *Design) IsTaken(name Name) bool {
	_, taken := d.Taken[name.Folded()]
	return taken
}

func shortened(stem, suffix string) string {
	for len(stem)+len(suffix) > MaxNameBytes {
		_, size := utf8.DecodeLastRuneInString(stem)
		stem = stem[:len(stem)-size]
	}
	return stem + suffix
}

// AddObject adds a statement that comes before any table, and that the target may refuse.
func (d *Design) AddObject(kind, name, sql string) {
	d.Objects = append(d.Objects, &Clause{SQL: sql, Kind: kind, Name: name})
}

// FunctionKey is the key in Taken of the functions with some name.
func FunctionKey(name string) Name { return Name{Name: name + "()"}.Folded() }

// lackingIn returns one of the source's own functions that SQL calls and that the target does not have, or "".
func (d *Design) lackingIn(sql SQL) (function string) {
	sql.Rewritten(func(_ Token, token *Token, after Token) {
		key := FunctionKey(token.Value)
		if _, own := d.SourceObjects[key]; own && token.isName() && isGroup(after) && !d.IsTaken(key) {
			function = token.Value
		}
	})
	return function
}
