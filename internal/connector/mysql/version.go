package mysql

import (
	"fmt"
	"strings"

	"github.com/waybill-sync/waybill/internal/connector/sqldb"
)

// A version is what a server says that it is.
type version struct {
	major, minor  int
	mariaDB, tiDB bool
}

func parseVersion(text string) version {
	v := version{mariaDB: strings.Contains(text, "MariaDB"), tiDB: strings.Contains(text, "TiDB")}
	_, _ = fmt.Sscanf(text, "%d.%d", &v.major, &v.minor) // one without numbers is taken to be old
	return v
}

func (v version) atLeast(major, minor int) bool {
	return v.major > major || v.major == major && v.minor >= minor
}

// hasWindows reports whether the server has WITH and window functions.
func (v version) hasWindows() bool {
	if v.mariaDB {
		return v.atLeast(10, 2)
	}
	return v.atLeast(8, 0)
}

var _ sqldb.Ranker = (*conn)(nil)

// Rank counts with a variable where there is no ROW_NUMBER. The LIMIT keeps the inner order.
func (c *conn) Rank(key, from string) string {
	if c.hasWindows() {
		return sqldb.RankByWindow(key, from)
	}
	return fmt.Sprintf("SELECT k, @waybill_n := @waybill_n + 1 AS n FROM (SELECT %[1]s AS k%s ORDER BY %[1]s LIMIT "+
		"%[3]s) sorted, "+
		"(SELECT @waybill_n := -1) origin", key, from, noSelectLimit)
}
