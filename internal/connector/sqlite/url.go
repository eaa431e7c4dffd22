package sqlite

import (
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/waybill-sync/waybill/internal/connector/format/codec"
	"github.com/waybill-sync/waybill/internal/connector/sqldb"
)

// System implements [sqldb.Dialect].
func (Dialect) System() sqldb.System { return system }

var system = sqldb.System{
	Name:        "SQLite",
	Plugins:     []string{"sqlite"},
	Schemes:     []string{"sqlite", "sqlite3"},
	ExampleURL:  "jdbc:sqlite:file.db",
	OwnsFile:    func(path string) bool { return hasExtension(path) || hasMagic(path) },
	TimeoutUnit: time.Second,
}

// SetParameter implements [sqldb.Dialect].
func (Dialect) SetParameter(*sqldb.Server, string, string) (known bool, _ error) { return false, nil }

// Conversions implements [sqldb.Dialect].
func (Dialect) Conversions() string { return "" }

func hasExtension(path string) bool {
	extension := strings.ToLower(filepath.Ext(codec.TrimExtension(path)))
	return slices.Contains([]string{".db", ".sqlite", ".sqlite3"}, extension)
}

func hasMagic(path string) bool {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return false
	}
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	const magic = "SQLite format 3\x00"
	start, _ := io.ReadAll(io.LimitReader(file, int64(len(magic))))
	return string(start) == magic
}
