package ledger

import (
	"errors"
	"regexp"
	"strings"

	"github.com/waybill-sync/waybill/internal/base/named"
)

// An addressError is an [ErrAddress] in other words.
type addressError struct{ error }

func (addressError) Is(target error) bool { return target == ErrAddress }

// A connection is shared with copies, so it may be spelled in the ways that they accept.
var (
	postgresScheme = regexp.MustCompile(`^(?i:(jdbc:)?postgres(ql)?://)`)
	sqliteScheme   = regexp.MustCompile(`^(?i:(jdbc:)?sqlite3?:(file:)?(//)?)`)
)

// resolve returns the address that @name stands for, and any other as it is.
func resolve(address string) (string, error) {
	use, err := named.Parse(address)
	if err != nil {
		return "", addressError{err}
	}
	if use == nil {
		return address, nil
	}
	address, err = addressOf(use)
	if err != nil {
		return "", addressError{use.Wrap(err)}
	}
	return address, nil
}

func addressOf(use *named.Use) (string, error) {
	address, err := use.URL()
	if err != nil {
		return "", err
	}
	switch {
	case postgresScheme.MatchString(address):
		address = postgresScheme.ReplaceAllString(address, "postgres://")
	case sqliteScheme.MatchString(address):
		address, _, _ = strings.Cut(sqliteScheme.ReplaceAllString(address, ""), "?")
	default:
		address = strings.TrimPrefix(address, "file://")
		if strings.Contains(address, "://") {
			return "", ErrAddress
		}
		return use.Join(address)
	}
	switch {
	case address == "": // which would mean the default ledger
		return "", ErrAddress
	case use.Path != "":
		return "", errors.New("it is a database, so no path can follow its name")
	}
	return address, nil
}
