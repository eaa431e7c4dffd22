package mysql

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/waybill-sync/waybill/internal/base/secret"
	"github.com/waybill-sync/waybill/internal/connector/sqldb"
)

const passwordVariable = "MYSQL_PWD"

// A login is one way to be let in.
type login struct {
	user     string
	password secret.Password
	// origin says where the password is from, unless the job gave it or there is none.
	origin string
}

// loginsFor returns the logins to try in turn. What the job leaves out comes from the option file, and else
// from MYSQL_PWD, as for the mysql client. The job's own login is always among them, since
// a server refuses any password for an account that has none.
func loginsFor(given login, file clientOptions) []login {
	user := cmp.Or(given.user, file.user)
	bare := login{user: user, password: given.password}
	fromFile := login{user, file.password, optionFile}
	fromVariable := login{user, secret.Password(os.Getenv(passwordVariable)), passwordVariable}

	var logins []login
	switch {
	case given.password != "":
		logins = []login{bare}
	case !file.hasPassword:
		logins = []login{fromVariable, bare}
	case file.user == "" || file.user == user:
		logins = []login{fromFile, bare}
	default: // the file is about another account, so its password is sent only if nothing else will do
		logins = []login{fromVariable, bare, fromFile}
	}
	logins = slices.DeleteFunc(logins, func(l login) bool { return l.origin != "" && l.password == "" })
	if bare != given {
		logins = append(logins, given)
	}
	return logins
}

// logIn also returns the server with the login that it accepted, for the session's later connections.
func (d Dialect) logIn(
	ctx context.Context, server sqldb.Server, host string, role sqldb.Role, reach sqldb.DialFunc,
) (rawConn, sqldb.Server, error) {
	var file clientOptions
	var fileErr error
	if server.User == "" || server.Password == "" {
		file, fileErr = readOptionFile() // a fault matters only if the server then refuses
	}
	var refusal error
	var origins []string
	for _, l := range loginsFor(login{user: server.User, password: server.Password}, file) {
		server.User, server.Password = l.user, l.password
		raw, err := d.dial(ctx, server, host, role, reach)
		if !loginRefused(err) {
			return raw, server, err
		}
		refusal = cmp.Or(refusal, err)
		if l.origin != "" {
			origins = append(origins, l.origin)
		}
	}
	if len(origins) > 0 {
		refusal = fmt.Errorf("%w; waybill tried the password from %s", refusal, strings.Join(origins, " and from "))
	}
	if fileErr != nil {
		refusal = fmt.Errorf("%w; %s was not used, because %w", refusal, optionFile, fileErr)
	}
	return nil, server, refusal
}

func loginRefused(err error) bool {
	const erAccessDenied, erAccessDeniedNoPassword = 1045, 1698
	number := errorNumber(err)
	return number == erAccessDenied || number == erAccessDeniedNoPassword
}
