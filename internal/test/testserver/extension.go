package testserver

import (
	"database/sql"
	"fmt"
)

// Extension installs one of PostgreSQL's in a new schema, which older versions let only an administrator do.
func (db *DB) Extension(name, schema string) {
	db.t.Helper()
	db.Exec("CREATE SCHEMA " + schema)
	admin, err := sql.Open("pgx", fmt.Sprintf("host=%s port=%d user=admin dbname=%s", db.server.folder, db.server.port, db.Name))
	if err != nil {
		db.t.Fatal(err)
	}
	defer admin.Close()
	if _, err := admin.ExecContext(db.t.Context(), "CREATE EXTENSION "+name+" SCHEMA "+schema); err != nil {
		db.t.Fatal(err)
	}
}
