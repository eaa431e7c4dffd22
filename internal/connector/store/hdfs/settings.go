package hdfs

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"net"
	"os"
	"os/user"
	"strconv"
	"strings"

	"github.com/colinmarc/hdfs/v2"
	"github.com/colinmarc/hdfs/v2/hadoopconf"
	"github.com/jcmturner/gokrb5/v8/client"
	"github.com/jcmturner/gokrb5/v8/config"
	"github.com/jcmturner/gokrb5/v8/credentials"
	"github.com/jcmturner/gokrb5/v8/keytab"

	"github.com/waybill-sync/waybill/internal/connector/store"
)

// settings are the job's hadoopConfig, over the files in HADOOP_CONF_DIR.
type settings struct {
	hdfs.ClientOptions
	conf  hadoopconf.HadoopConf
	umask fs.FileMode
}

// load returns the settings with no NameNode and no login.
func load(store *store.Config) (*settings, error) {
	site, err := hadoopconf.LoadFromEnvironment()
	if err != nil {
		return nil, fmt.Errorf("reading Hadoop's configuration: %w", err)
	}
	s := &settings{conf: hadoopconf.HadoopConf{}, umask: 0o022}
	maps.Copy(s.conf, site)
	maps.Copy(s.conf, store.Hadoop)
	s.ClientOptions = hdfs.ClientOptionsFromConf(s.conf)
	return s, nil
}

// A Login is who a job is to Hadoop's servers.
type Login struct {
	// Kerberos is nil if the job does not use it. User then names the job's user.
	Kerberos *client.Client
	User     string
}

// LogIn does for another of Hadoop's servers what a store does for HDFS.
func LogIn(store *store.Config) (Login, error) {
	s, err := load(store)
	if err != nil {
		return Login{}, err
	}
	err = s.logIn(store)
	return Login{s.KerberosClient, s.User}, err
}

func settingsOf(store *store.Config) (*settings, error) {
	s, err := load(store)
	if err != nil {
		return nil, err
	}
	if mask, err := strconv.ParseUint(s.conf["fs.permissions.umask-mode"], 8, 9); err == nil {
		s.umask = fs.FileMode(mask)
	}
	s.Addresses = s.nameNodes(store.Host)
	if s.Addresses == nil {
		return nil, errors.New("no NameNode is named, in the URL or as fs.defaultFS")
	}
	return s, s.logIn(store)
}

func (s *settings) logIn(store *store.Config) (err error) {
	if store.Kerberos || s.KerberosClient != nil {
		s.KerberosServicePrincipleName = cmp.Or(s.KerberosServicePrincipleName, "nn/_HOST")
		s.KerberosClient, err = s.kerberos(store)
		if err != nil {
			return fmt.Errorf("logging in to Kerberos: %w", err)
		}
		return nil
	}
	s.User = cmp.Or(store.User, s.conf["hadoop.user.name"], os.Getenv("HADOOP_USER_NAME"))
	if me, err := user.Current(); err == nil {
		s.User = cmp.Or(s.User, me.Username)
	}
	return nil
}

// nameNodes returns those of a name service, or the host itself.
func (s *settings) nameNodes(host string) (addresses []string) {
	host = cmp.Or(host, strings.Trim(strings.TrimPrefix(s.conf["fs.defaultFS"], "hdfs://"), "/"))
	const addressKey = "dfs.namenode.rpc-address."
	for id := range strings.SplitSeq(s.conf["dfs.ha.namenodes."+host], ",") {
		if address := cmp.Or(s.conf[addressKey+host+"."+strings.TrimSpace(id)], s.conf[addressKey+host]); address != "" {
			addresses = append(addresses, strings.TrimSpace(address))
		}
	}
	if addresses != nil || host == "" {
		return addresses
	}
	if _, _, err := net.SplitHostPort(host); err != nil {
		host += ":8020"
	}
	return []string{host}
}

// number reads a setting such as 3 or 128m.
func (s *settings) number(key string, otherwise int64) int64 {
	text := strings.ToLower(strings.TrimSpace(s.conf[key]))
	digits := strings.TrimRight(text, "kmg")
	n, err := strconv.ParseInt(digits, 10, 64)
	if err != nil || n <= 0 {
		return otherwise
	}
	return n << map[string]int{"k": 10, "m": 20, "g": 30}[text[len(digits):]]
}

// kerberos logs in with a keytab, or else takes the tickets that kinit left.
func (s *settings) kerberos(store *store.Config) (*client.Client, error) {
	realms, err := config.Load(cmp.Or(s.conf["java.security.krb5.conf"], os.Getenv("KRB5_CONFIG"), "/etc/krb5.conf"))
	if _, partly := errors.AsType[config.UnsupportedDirective](err); err != nil && !partly {
		return nil, err
	}
	if store.Keytab == "" {
		cache, err := credentials.LoadCCache(strings.TrimPrefix(cmp.Or(os.Getenv("KRB5CCNAME"),
			"/tmp/krb5cc_"+strconv.Itoa(os.Getuid())), "FILE:"))
		if err != nil {
			return nil, fmt.Errorf("the job names no keytab, and there is no ticket from kinit: %w", err)
		}
		return client.NewFromCCache(cache, realms, client.DisablePAFXFAST(true))
	}
	content, err := os.ReadFile(store.Keytab)
	if err != nil {
		return nil, err
	}
	keys := keytab.New()
	if keys.Unmarshal(content) != nil || len(keys.Entries) == 0 { // the library's error would quote the keys
		return nil, fmt.Errorf("%s is not a keytab", store.Keytab)
	}
	first := keys.Entries[0].Principal
	name, realm, _ := strings.Cut(cmp.Or(store.Principal, strings.Join(first.Components, "/")+"@"+first.Realm), "@")
	if host, err := os.Hostname(); err == nil {
		name = strings.Replace(name, "_HOST", strings.ToLower(host), 1)
	}
	kerberos := client.NewWithKeytab(name, cmp.Or(realm, realms.LibDefaults.DefaultRealm), keys, realms,
		client.DisablePAFXFAST(true))
	return kerberos, kerberos.Login()
}
