package job

import (
	"errors"
	"fmt"
	"maps"
	"net"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/waybill-sync/waybill/internal/base/secret"
)

// An Engine is a family of database servers.
type Engine string

// The engines. MySQL includes MariaDB.
const (
	MySQL      Engine = "MySQL"
	PostgreSQL Engine = "PostgreSQL"
	SQLite     Engine = "SQLite"
)

// A TLSMode is how much of TLS a connection insists on, in libpq's words.
type TLSMode string

// The TLS modes.
const (
	TLSDisable    TLSMode = "disable"
	TLSPrefer     TLSMode = "prefer"
	TLSRequire    TLSMode = "require"
	TLSVerifyCA   TLSMode = "verify-ca"
	TLSVerifyFull TLSMode = "verify-full"
)

// ZeroDates says what MySQL's 0000-00-00 becomes.
type ZeroDates uint8

// The values of zeroDateTimeBehavior.
const (
	ZeroDatesNull ZeroDates = iota
	ZeroDatesDirty
	ZeroDatesYearOne
)

// A Server says how to reach one database.
type Server struct {
	Engine Engine
	// Hosts are host:port pairs, to be tried in order.
	Hosts []string
	// Choice narrows them down, for PostgreSQL.
	Choice HostChoice
	// Database is its name or, for SQLite, its file.
	Database string
	User     string
	Password secret.Password

	TLS TLSMode
	// TLSWanted is set if the URL asks for TLS in a way that may go without it.
	TLSWanted bool
	// OldTLS is set if the URL allows TLS 1.0 or 1.1, which is all that some builds of MySQL 5 have.
	OldTLS bool
	// RootCert, Cert and Key are PEM files.
	RootCert, Cert, Key string

	// A timeout of zero is none.
	ConnectTimeout, SocketTimeout time.Duration
	// Session is SQL for each new connection.
	Session []Phrase
	// Zone, if set, is the clock on which the server shows instants.
	Zone *time.Location

	// For MySQL.
	ZeroDates                                           ZeroDates
	TinyIntIsBool, YearIsDate, MultiQueries, NoLoadData bool
	// For PostgreSQL.
	SearchPath, Options, Application string
}

// String names the database without its credentials.
func (s Server) String() string {
	if s.Engine == SQLite {
		return "sqlite:" + s.Database
	}
	return strings.ToLower(string(s.Engine)) + "://" + strings.Join(s.Hosts, ",") + "/" + s.Database
}

// Same reports whether two servers are known to be one database.
func (s Server) Same(other Server) bool {
	if s.Engine != SQLite || other.Engine != SQLite {
		return s.String() == other.String()
	}
	first, err := os.Stat(s.Database)
	second, _ := os.Stat(other.Database)
	return err == nil && os.SameFile(first, second)
}

const defaultConnectTimeout = 15 * time.Second

var (
	schemes = map[string]Engine{
		"mysql": MySQL, "mariadb": MySQL, "postgresql": PostgreSQL, "postgres": PostgreSQL, "sqlite": SQLite, "sqlite3": SQLite,
	}
	defaultPorts = map[Engine]string{MySQL: "3306", PostgreSQL: "5432"}
	urlScheme    = regexp.MustCompile(`^(?i:jdbc:)?([A-Za-z][A-Za-z0-9]+):`)
)

// ParseServer reads a JDBC URL, or a plain one such as postgres://user@host/db.
// Parameters are translated, never forwarded; properties add to them. No
// message quotes the URL, and secrets is told of the passwords in it.
func ParseServer(
	address string, properties map[string]string, secrets *secret.Scrubber,
) (s Server, warnings []string, err error) {
	address = strings.TrimSpace(address)
	match := urlScheme.FindStringSubmatch(address)
	if match == nil {
		if variable := unsetVariable.FindString(address); variable != "" {
			return s, nil, fmt.Errorf("the variable %s is not set; give it with -p", variable)
		}
		return s, nil, errors.New("expected a URL such as jdbc:mysql://host:3306/database")
	}
	s = Server{Engine: schemes[strings.ToLower(match[1])], TLS: TLSPrefer, ConnectTimeout: defaultConnectTimeout}
	if s.Engine == "" {
		return s, nil, fmt.Errorf("the driver %q is not supported; waybill has mysql, mariadb, postgresql and sqlite", match[1])
	}
	location, query, _ := strings.Cut(address[len(match[0]):], "?")
	parameters := parseQuery(query, secrets)
	for key, value := range properties {
		parameters[strings.ToLower(key)] = parameter{key, value}
	}
	if s.Engine == SQLite {
		s.Database = strings.TrimPrefix(strings.TrimPrefix(location, "file:"), "//")
		if s.Database == "" || s.Database == ":memory:" {
			return s, nil, errors.New("a SQLite URL needs the path of a file")
		}
	} else if err := s.readLocation(location, secrets); err != nil {
		return s, nil, err
	}

	if err := s.readTLS(parameters); err != nil {
		return s, nil, err
	}
	for _, key := range slices.Sorted(maps.Keys(parameters)) {
		known, err := s.translate(key, parameters[key].value)
		if err != nil {
			return s, nil, fmt.Errorf("the URL parameter %s %w", parameters[key].name, err)
		}
		if !known {
			warnings = append(warnings, fmt.Sprintf("unknown URL parameter %s, which has no effect", parameters[key].name))
		}
	}
	return s, warnings, nil
}

// parameter keeps a name as it was written, for messages.
type parameter struct{ name, value string }

// parseQuery returns the parameters by their names in lower case.
func parseQuery(query string, secrets *secret.Scrubber) map[string]parameter {
	parameters := map[string]parameter{}
	for pair := range strings.SplitSeq(strings.ReplaceAll(query, "&amp;", "&"), "&") {
		// A piece with no name may be the rest of a password; it is never shown.
		name, value, named := strings.Cut(pair, "=")
		if !named && name != "ssl" {
			continue
		}
		if secret.Named(name) {
			secrets.Add(value)
			secrets.Add(unescape(value))
		}
		parameters[strings.ToLower(name)] = parameter{name, unescape(value)}
	}
	return parameters
}

// unescape leaves text alone that is not percent-encoded, as in "100%".
func unescape(text string) string {
	if decoded, err := url.PathUnescape(text); err == nil {
		return decoded
	}
	return text
}

// readLocation reads //user:password@host:port,host:port/database.
func (s *Server) readLocation(location string, secrets *secret.Scrubber) error {
	var firstOnly bool
	if s.Engine == MySQL {
		location, firstOnly = cutTopology(location)
	}
	location, ok := strings.CutPrefix(location, "//")
	if !ok {
		return errors.New("expected //host:port/database after the driver's name")
	}
	if at := strings.LastIndexByte(location, '@'); at >= 0 {
		user, password, _ := strings.Cut(location[:at], ":")
		s.User, s.Password, location = unescape(user), secret.Password(unescape(password)), location[at+1:]
		secrets.Add(password)
		secrets.Add(string(s.Password))
	}
	hosts, database, _ := strings.Cut(location, "/")
	if strings.Contains(database, ";") {
		return errors.New("URL parameters start with ? and are joined by &, not by ;")
	}
	s.Database = unescape(database)
	for address := range strings.SplitSeq(hosts, ",") {
		host, port, err := net.SplitHostPort(address)
		if err != nil {
			host, port = strings.Trim(address, "[]"), defaultPorts[s.Engine]
		}
		if _, err := strconv.ParseUint(port, 10, 16); err != nil && !unsetVariable.MatchString(port) {
			return errors.New("the URL's port is not a number; a ? in a password must be written %3F")
		}
		if host == "" {
			host = "localhost"
		}
		s.Hosts = append(s.Hosts, net.JoinHostPort(host, port))
	}
	if firstOnly {
		s.Hosts = s.Hosts[:1]
	}
	return nil
}
