package mysql

import (
	"cmp"
	"context"
	"fmt"
	"os"

	"github.com/waybill-sync/waybill/internal/base/secret"
	"github.com/waybill-sync/waybill/internal/connector/sqldb"
)

const passwordVariable = "MYSQL_PWD"

// completeLogin takes what a job leaves out from the option file, and else from MYSQL_PWD, as the mysql
// client does. The note is for the message of a refusal, and may be empty.
func completeLogin(server sqldb.Server) (_ sqldb.Server, note string) {
	if server.User != "" && server.Password != "" {
		return server, ""
	}
	file, err := readOptionFile()
	if err != nil {
		note = fmt.Sprintf("; %s was not used, because %v", optionFile, err)
	}
	server.User = cmp.Or(server.User, file.user)
	ofThisAccount := file.user == "" || file.user == server.User
	switch {
	case server.Password != "":
	case file.password != "" && ofThisAccount:
		server.Password = file.password
		note += "; the password came from " + optionFile
	case os.Getenv(passwordVariable) != "":
		server.Password = secret.Password(os.Getenv(passwordVariable))
		note += "; the password came from " + passwordVariable
	}
	return server, note
}

// logIn also returns the server with the login that it accepted, for the session's later connections.
func (d Dialect) logIn(
	ctx context.Context, given sqldb.Server, host string, role sqldb.Role, reach sqldb.DialFunc,
) (rawConn, sqldb.Server, error) {
	completed, note := completeLogin(given)
	raw, err := d.dial(ctx, completed, host, role, reach)
	if !loginRefused(err) {
		return raw, completed, err
	}
	refusal := fmt.Errorf("%w%s", err, note)
	if completed.User == given.User && completed.Password == given.Password {
		return nil, given, refusal
	}
	// A server refuses any password for an account that has none.
	raw, err = d.dial(ctx, given, host, role, reach)
	if loginRefused(err) {
		return nil, given, refusal
	}
	return raw, given, err
}

func loginRefused(err error) bool {
	const erAccessDeniedNoPassword = 1698
	number := errorNumber(err)
	return number == erDatabaseDenied || number == erAccessDenied || number == erAccessDeniedNoPassword
}
