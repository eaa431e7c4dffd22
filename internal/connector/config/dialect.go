package config

import (
	"fmt"
	"strings"
)

// A Dialect is one peer's reading of a job file.
type Dialect string

// The dialects.
const (
	DataX   Dialect = "DataX"
	FlinkX  Dialect = "FlinkX"
	ChunJun Dialect = "ChunJun"
)

// ParseDialect reads a dialect's name in any case.
func ParseDialect(name string) (Dialect, error) {
	for _, dialect := range []Dialect{DataX, FlinkX, ChunJun} {
		if strings.EqualFold(name, string(dialect)) {
			return dialect, nil
		}
	}
	return "", fmt.Errorf("unknown dialect %q; use datax, flinkx or chunjun", name)
}

// A Sign is something in a job file that speaks for a dialect.
type Sign struct {
	Dialect Dialect
	// Text follows the words "it has".
	Text string
	// Weak is set if it counts only in a file that has no other sign.
	Weak bool
}
