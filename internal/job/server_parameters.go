package job

import (
	"errors"
	"fmt"
	"net"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/waybill-sync/waybill/internal/base/secret"
	"github.com/waybill-sync/waybill/internal/data/record"
)

// droppedParameters only tune a Java driver. All names here are in lower case.
var droppedParameters = strings.Fields(`
	useunicode rewritebatchedstatements rewritebatchedinserts usecursorfetch autoreconnect failoverreadonly
	maxreconnects allowpublickeyretrieval useserverprepstmts cacheprepstmts prepstmtcachesize prepstmtcachesqllimit
	uselegacydatetimecode usejdbccomplianttimezoneshift usetimezone defaultfetchsize defaultrowfetchsize
	nullcatalogmeanscurrent useoldaliasmetadatabehavior tcpkeepalive stringtype preparethreshold usecompression
	nettimeoutforstreamingresults useinformationschema charactersetresults charset`)

// refusedParameters change the rows or who is trusted, in ways that are not built.
var refusedParameters = map[string]string{
	"trustcertificatekeystoreurl":  "names a Java key store; export the certificate as PEM and give sslrootcert",
	"truststore":                   "names a Java key store; export the certificate as PEM and give sslrootcert",
	"clientcertificatekeystoreurl": "names a Java key store; export it as PEM and give sslcert and sslkey",
	"keystore":                     "names a Java key store; export it as PEM and give sslcert and sslkey",
	"allowallfiles":                "is not supported: it would let the server ask for any local file",
	"maxrows":                      "is not supported; put LIMIT in a query",
	"socketfactory":                "is not supported",
	"createdatabaseifnotexist":     "is not supported",
}

var tlsModes = map[string]TLSMode{
	"disable": TLSDisable, "disabled": TLSDisable,
	"allow": TLSPrefer, "prefer": TLSPrefer, "preferred": TLSPrefer,
	"require": TLSRequire, "required": TLSRequire, "trust": TLSRequire,
	"verify-ca": TLSVerifyCA, "verify-full": TLSVerifyFull, "verify-identity": TLSVerifyFull,
}

var oldTLS = regexp.MustCompile(`(?i)TLSv1(\.[01])?\s*(,|$)`)

// readTLS takes the TLS parameters out of the map, giving each the meaning it
// has in that engine's JDBC driver.
func (s *Server) readTLS(parameters map[string]parameter) (err error) {
	take := func(key string) (value string, given bool) {
		p, given := parameters[key]
		delete(parameters, key)
		return strings.ToLower(p.value), given
	}
	flag := func(key string) (on, off bool) {
		name := parameters[key].name
		value, given := take(key)
		on, ok := record.ParseBool([]byte(value))
		if given && !ok && value != "" {
			err = fmt.Errorf("the URL parameter %s must be true or false", name)
		}
		return on || given && value == "", ok && !on
	}
	ssl, noSSL := flag("ssl")
	useSSL, noUseSSL := flag("usessl")
	required, _ := flag("requiressl")
	verified, _ := flag("verifyservercertificate")
	factory, _ := take("sslfactory")
	mode, explicit := take("sslmode")
	switch {
	case explicit:
		s.TLS = tlsModes[strings.ReplaceAll(mode, "_", "-")]
		if s.TLS == "" {
			return errors.New("the URL parameter sslMode must be disable, prefer, require, verify-ca or verify-full")
		}
	case noSSL, noUseSSL && s.Engine == MySQL:
		s.TLS = TLSDisable
	case ssl && !strings.HasSuffix(factory, "nonvalidatingfactory"):
		s.TLS = TLSVerifyFull
	case verified:
		s.TLS = TLSVerifyCA
	case ssl, required:
		s.TLS = TLSRequire
	default:
		s.TLSWanted = useSSL
	}
	return err
}

// translate applies one parameter. Its error continues a sentence about it.
func (s *Server) translate(key, value string) (known bool, err error) {
	if cause, refused := refusedParameters[key]; refused {
		return true, errors.New(cause)
	}
	switch key {
	case "user":
		s.User = value
	case "password":
		s.Password = secret.Password(value)
	case "sslrootcert", "serversslcert":
		s.RootCert = value
	case "sslcert":
		s.Cert = value
	case "sslkey":
		s.Key = value
	case "connecttimeout", "logintimeout", "connect_timeout":
		s.ConnectTimeout, err = s.parseTimeout(value)
	case "sockettimeout":
		s.SocketTimeout, err = s.parseTimeout(value)
	case "servertimezone", "connectiontimezone":
		// LOCAL is the Java driver's default, under which a job sees the digits that the server shows.
		if !strings.EqualFold(value, "SERVER") && !strings.EqualFold(value, "LOCAL") {
			s.Zone, err = ParseZone(value)
			if err != nil {
				err = fmt.Errorf("has an %w", err)
			}
		}
	case "targetservertype":
		if s.Engine != PostgreSQL {
			return false, nil
		}
		s.Choice, err = parseHostChoice(value)
	case "enabledtlsprotocols", "tlsversions", "enabledsslprotocolsuites":
		s.OldTLS = oldTLS.MatchString(value)
	case "characterencoding":
		// The connection is always UTF-8, to and from which the server converts.
		_, err = LookUpCharset(strings.TrimSuffix(value, "mb4"))
		if err != nil {
			err = fmt.Errorf("has an %w", err)
		}
	default:
		switch {
		case slices.Contains(droppedParameters, key), spreadsLoad.MatchString(key):
		case s.Engine == MySQL:
			return s.translateMySQL(key, value)
		default:
			return s.Engine == PostgreSQL && s.translatePostgreSQL(key, value), nil
		}
	}
	return true, err
}

func (s *Server) parseTimeout(value string) (time.Duration, error) {
	n, err := strconv.ParseUint(value, 10, 31)
	if err != nil {
		return 0, errors.New("must be a whole number")
	}
	if s.Engine == MySQL {
		return time.Duration(n) * time.Millisecond, nil
	}
	return time.Duration(n) * time.Second, nil
}

func (s *Server) translateMySQL(key, value string) (known bool, err error) {
	on, isBool := record.ParseBool([]byte(value))
	switch key {
	case "sessionvariables":
		s.Session = append(s.Session, Phrase{Text: "SET " + strings.Join(SplitOutside(value, ';'), ",")})
		return true, nil
	case "zerodatetimebehavior":
		behaviours := map[string]ZeroDates{"converttonull": ZeroDatesNull, "exception": ZeroDatesDirty, "round": ZeroDatesYearOne}
		s.ZeroDates, known = behaviours[strings.ToLower(strings.ReplaceAll(value, "_", ""))]
		if !known {
			err = errors.New("must be convertToNull, exception or round")
		}
		return true, err
	case "tinyint1isbit":
		s.TinyIntIsBool = on
	case "yearisdatetype":
		s.YearIsDate = on
	case "allowmultiqueries":
		s.MultiQueries = on
	case "allowloadlocalinfile", "allowlocalinfile":
		s.NoLoadData = !on
	default:
		return false, nil
	}
	if !isBool {
		err = errors.New("must be true or false")
	}
	return true, err
}

func (s *Server) translatePostgreSQL(key, value string) (known bool) {
	switch key {
	case "currentschema", "search_path":
		s.SearchPath = value
	case "host": // libpq's way to name a socket's folder
		_, port, _ := net.SplitHostPort(s.Hosts[0])
		s.Hosts = []string{net.JoinHostPort(value, port)}
	case "port":
		host, _, _ := net.SplitHostPort(s.Hosts[0])
		s.Hosts = []string{net.JoinHostPort(host, value)}
	case "options":
		s.Options = strings.ReplaceAll(value, "-c+", "-c ")
	case "applicationname", "application_name":
		s.Application = value
	default:
		return false
	}
	return true
}
