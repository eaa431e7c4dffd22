package sqldb_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/waybill-sync/waybill/internal/base/secret"
	"github.com/waybill-sync/waybill/internal/connector/all"
	"github.com/waybill-sync/waybill/internal/connector/sqldb"
)

func server(t *testing.T, url string) (sqldb.Server, []string) {
	t.Helper()
	s, warnings, err := all.Dialects.ParseURL(url, nil, new(secret.Scrubber))
	if err != nil {
		t.Fatalf("%s: %v", url, err)
	}
	return s, warnings
}

func TestURLs(t *testing.T) {
	s, warnings := server(t,
		"jdbc:mysql://a,[::1]:3307/shop?useUnicode=true&characterEncoding=utf8&serverTimezone=GMT%2B8&connectTimeout=2500"+
			"&sessionVariables=a=1;b='x;y'&zeroDateTimeBehavior=CONVERT_TO_NULL&password=p%40ss&colour=red")
	got := fmt.Sprint(s, " ", s.Zone, " ", s.ConnectTimeout, " ", s.Session[0].Text, " ", string(s.Password), " ", warnings)
	if want := "mysql://a:3306,[::1]:3307/shop GMT+8 2.5s SET a=1,b='x;y' p@ss [unknown URL parameter colour, which has no effect]"; got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
	s, _ = server(t, "postgres://me:a@b/c@db/shop?currentSchema=s&socketTimeout=3&options=-c%20work_mem=1MB")
	got = fmt.Sprint(s, " ", s.User, " ", string(s.Password), " ", s.SearchPath, " ", s.SocketTimeout, " ", s.Options)
	if want := "postgresql://db:5432/shop me a@b/c s 3s -c work_mem=1MB"; got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
	if s, _ := server(t, "postgres:///shop?port=5433&host=/run/postgresql"); s.Hosts[0] != "/run/postgresql:5433" {
		t.Errorf("the socket is %s", s.Hosts)
	}
	for url, want := range map[string]string{
		"jdbc:sqlite:/a/b.db":   "/a/b.db",
		"sqlite:///a/b.db":      "/a/b.db",
		"jdbc:sqlite:file:b.db": "b.db",
	} {
		if s, _ := server(t, url); s.Database != want {
			t.Errorf("%s: the file is %s", url, s.Database)
		}
	}
}

func TestURLsWithSeveralHosts(t *testing.T) {
	for url, want := range map[string]string{
		"mysql:loadbalance://a,b:1/d?loadBalanceBlocklistTimeout=5&ha.loadBalanceStrategy=random": "mysql://a:3306,b:1/d",
		"mariadb:sequential://a,b/d":                                          "mysql://a:3306,b:3306/d",
		"mysql:replication://source,replica/d":                                "mysql://source:3306/d",
		"postgresql://a,b/d?targetServerType=master":                          "postgresql://a:5432,b:5432/d",
		"postgresql://a/d?targetServerType=preferSlave&loadBalanceHosts=true": "postgresql://a:5432/d",
	} {
		s, warnings := server(t, "jdbc:"+url)
		if got := s.String(); got != want || len(warnings) > 0 {
			t.Errorf("%s: got %s and the warnings %q, want %s", url, got, warnings, want)
		}
	}
}

func TestTheLocalZoneIsTheDefault(t *testing.T) {
	for _, zone := range []string{"LOCAL", "SERVER", "local"} {
		if s, warnings := server(t, "jdbc:mysql://h/d?connectionTimeZone="+zone); s.Zone != nil || len(warnings) > 0 {
			t.Errorf("%s: got the zone %v and the warnings %q", zone, s.Zone, warnings)
		}
	}
}

func TestOldTLSIsAllowedOnlyByName(t *testing.T) {
	for versions, want := range map[string]bool{"TLSv1,TLSv1.2": true, "TLSv1.2,TLSv1.1": true, "TLSv1.2,TLSv1.3": false} {
		if s, _ := server(t, "jdbc:mysql://h/d?tlsVersions="+versions); s.OldTLS != want {
			t.Errorf("%s: got %t", versions, s.OldTLS)
		}
	}
}

func TestTLSParameters(t *testing.T) {
	for url, want := range map[string]sqldb.TLSMode{
		"mysql://h/d":                                      sqldb.TLSPrefer,
		"mysql://h/d?useSSL=false":                         sqldb.TLSDisable,
		"mysql://h/d?useSSL=true":                          sqldb.TLSPrefer,
		"mysql://h/d?useSSL=true&requireSSL=true":          sqldb.TLSRequire,
		"mysql://h/d?verifyServerCertificate=true":         sqldb.TLSVerifyCA,
		"mysql://h/d?useSSL=false&sslMode=VERIFY_IDENTITY": sqldb.TLSVerifyFull,
		"postgresql://h/d?useSSL=false":                    sqldb.TLSPrefer,
		"postgresql://h/d?ssl":                             sqldb.TLSVerifyFull,
		"postgresql://h/d?ssl=false":                       sqldb.TLSDisable,
		"postgresql://h/d?ssl=true&sslfactory=org.postgresql.ssl.NonValidatingFactory": sqldb.TLSRequire,
	} {
		if s, _ := server(t, "jdbc:"+url); s.TLS != want {
			t.Errorf("%s: got %s, want %s", url, s.TLS, want)
		}
	}
}

func TestBadURLsAreNotQuoted(t *testing.T) {
	for url, want := range map[string]string{
		"jdbc:oracle:thin:me/hunter2@db":                  `"oracle" is not supported`,
		"mysql://me:hunter2?@db/shop":                     "port",
		"jdbc:mysql://db/shop;password=hunter2":           "not by ;",
		"jdbc:mysql://db/shop?sslMode=hunter2":            "sslMode",
		"jdbc:mysql://db/shop?allowAllFiles=hunter2":      "allowAllFiles",
		"jdbc:mysql://db/s?trustCertificateKeyStoreUrl=":  "sslrootcert",
		"jdbc:postgresql://db/s?targetServerType=hunter2": "preferSecondary",
		"hunter2": "expected a URL",
	} {
		if _, _, err := all.Dialects.ParseURL(url, nil, new(secret.Scrubber)); !strings.Contains(fmt.Sprint(err), want) ||
			strings.Contains(fmt.Sprint(err), "hunter2") {
			t.Errorf("%s: got %v, want an error with %q", url, err, want)
		}
	}
}
