package sqldb

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/waybill-sync/waybill/internal/base/secret"
	"github.com/waybill-sync/waybill/internal/connector/config"
	"github.com/waybill-sync/waybill/internal/data/record"
)

// droppedParameters only tune a Java driver. All names here are in lower case.
var droppedParameters = strings.Fields(`
	useunicode rewritebatchedstatements rewritebatchedinserts usecursorfetch autoreconnect failoverreadonly
	maxreconnects allowpublickeyretrieval useserverprepstmts cacheprepstmts prepstmtcachesize prepstmtcachesqllimit
	uselegacydatetimecode usejdbccomplianttimezoneshift usetimezone defaultfetchsize defaultrowfetchsize
	nullcatalogmeanscurrent useoldaliasmetadatabehavior tcpkeepalive stringtype preparethreshold usecompression
	nettimeoutforstreamingresults useinformationschema charactersetresults charset`)

// spreadsLoad finds the parameters, in lower case, by which a Java driver spreads its connections over hosts.
var spreadsLoad = regexp.MustCompile(`^(ha\.)?loadbalance|^(retriesalldown|roundrobinloadbalance|hostrecheckseconds|(seconds|queries)beforeretry\w+)$`)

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
func (s *Server) readTLS(parameters map[string]config.Parameter) (err error) {
	take := func(key string) (value string, given bool) {
		p, given := parameters[key]
		delete(parameters, key)
		return strings.ToLower(p.Value), given
	}
	flag := func(key string) (on, off bool) {
		name := parameters[key].Name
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
	case noSSL, noUseSSL && s.System().ObeysUseSSL:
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
			s.Zone, err = record.ParseZone(value)
			if err != nil {
				err = fmt.Errorf("has an %w", err)
			}
		}
	case "enabledtlsprotocols", "tlsversions", "enabledsslprotocolsuites":
		s.OldTLS = oldTLS.MatchString(value)
	case "characterencoding":
		// The connection is always UTF-8, to and from which the server converts.
		_, err = record.LookUpCharset(strings.TrimSuffix(value, "mb4"))
		if err != nil {
			err = fmt.Errorf("has an %w", err)
		}
	default:
		if !slices.Contains(droppedParameters, key) && !spreadsLoad.MatchString(key) {
			return s.Dialect.SetParameter(s, key, value)
		}
	}
	return true, err
}

func (s *Server) parseTimeout(value string) (time.Duration, error) {
	n, err := strconv.ParseUint(value, 10, 31)
	if err != nil {
		return 0, errors.New("must be a whole number")
	}
	return time.Duration(n) * s.System().TimeoutUnit, nil
}
