package testserver

import (
	"database/sql"
	"fmt"
)

// Extension installs one of PostgreSQL's in a new schema, which older versions let only an administrator do.
func (db *DB) Extension(name, schema string) {
	db.t.Helper()
	db.Exec("CREATE SCHEMA " + schema)
	db.AsAdmin("CREATE EXTENSION " + name + " SCHEMA " + schema)
}

// AsAdmin runs statements in one of PostgreSQL's databases, with every right.
func (db *DB) AsAdmin(statements ...string) {
	db.t.Helper()
	admin, err := sql.Open("pgx", fmt.Sprintf("host=%s port=%d user=admin dbname=%s", db.server.folder, db.server.port, db.Name))
	if err != nil {
		db.t.Fatal(err)
	}
	defer admin.Close()
	for _, statement := range statements {
		if _, err := admin.ExecContext(db.t.Context(), statement); err != nil {
			db.t.Fatal(err)
		}
	}
}
