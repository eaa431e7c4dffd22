package job

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"os"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/waybill-sync/waybill/internal/base/secret"
)

// A Protocol is how a store is reached.
type Protocol string

// The protocols.
const (
	Disk Protocol = ""
	HDFS Protocol = "hdfs"
	S3   Protocol = "s3"
	FTP  Protocol = "ftp"
	SFTP Protocol = "sftp"
)

// A Store is where files are. The zero value is the local disk.
type Store struct {
	Protocol Protocol
	// Host is a host and port, a name service, or a bucket.
	Host string
	// User and Password are also S3's two keys.
	User     string
	Password secret.Password
	// Timeout bounds connecting.
	Timeout time.Duration

	// For HDFS.
	Hadoop            map[string]string
	Kerberos          bool
	Keytab, Principal string
	// For S3.
	Endpoint, Region string
	SessionToken     secret.Password
	InstanceRole     bool
	// For FTP.
	TLS bool
	// For SFTP. HostKey is a fingerprint, and the others are files.
	PrivateKey, KnownHosts, HostKey string
}

// String is a URL with no login and no path, or empty for the local disk.
func (s Store) String() string {
	if s.Protocol == Disk {
		return ""
	}
	return string(s.Protocol) + "://" + s.Host
}

// URL names a path for people.
func (s Store) URL(path string) string {
	switch {
	case s.Protocol == Disk || strings.HasPrefix(path, "/"):
		return s.String() + path
	case s.Protocol == S3:
		return s.String() + "/" + path
	}
	return s.String() + "/~/" + path
}

var usualPorts = map[Protocol]int{FTP: 21, SFTP: 22}

func endpointInEnvironment() string {
	return cmp.Or(os.Getenv("AWS_ENDPOINT_URL_S3"), os.Getenv("AWS_ENDPOINT_URL"))
}

var (
	storeURL   = regexp.MustCompile(`^(?i)(hdfs|s3[an]?|ftps?|sftp|file)://`)
	bucketName = regexp.MustCompile(`^[A-Za-z0-9][\w.-]+$`)
	hostPart   = regexp.MustCompile(`^(\[[0-9a-fA-F:.]+\]|[^:/@\s]*)(:\d{1,5})?$`)
	// urlOptions follow a ?, which is otherwise a wildcard.
	urlOptions = regexp.MustCompile(`\?[A-Za-z]+=`)
)

// ParseStore reads a URL such as s3://bucket/key, or a plain path. No message
// quotes the URL, and secrets is told of the passwords in it.
func ParseStore(location string, secrets *secret.Scrubber) (s Store, path string, _ error) {
	scheme := storeURL.FindStringSubmatch(location)
	if scheme == nil {
		return s, location, nil
	}
	rest := location[len(scheme[0]):]
	switch name := strings.ToLower(scheme[1]); name {
	case "file":
		return s, rest, nil
	case "ftps":
		s.Protocol, s.TLS = FTP, true
	default:
		s.Protocol = Protocol(strings.TrimRight(name, "an"))
	}
	s.Timeout, rest = defaultConnectTimeout, s.cutLogin(rest, secrets)
	var options string
	if at := urlOptions.FindStringIndex(rest); at != nil {
		rest, options = rest[:at[0]], rest[at[0]+1:]
	}
	s.Host, path, _ = strings.Cut(rest, "/")
	host := hostPart.FindStringSubmatch(s.Host)
	switch {
	case host == nil, s.Host == "" && s.Protocol != HDFS, s.Protocol == S3 && !bucketName.MatchString(s.Host):
		return s, "", errors.New("the URL names no host or bucket; a / or ? in a password must be written %2F or %3F")
	case s.Protocol == S3:
		s.Endpoint = endpointInEnvironment()
	case host[2] == "" && s.Protocol != HDFS:
		s.Host += ":" + strconv.Itoa(usualPorts[s.Protocol])
	}
	if home, relative := strings.CutPrefix(path, "~/"); relative && s.Protocol != S3 {
		path = home
	} else {
		path = "/" + path
	}
	return s, path, s.readOptions(parseQuery(options, secrets))
}

// cutLogin allows for an @ in a path, and for a / in a password.
func (s *Store) cutLogin(rest string, secrets *secret.Scrubber) string {
	authority, _, _ := strings.Cut(rest, "/")
	at := strings.LastIndexByte(authority, '@')
	if !hostPart.MatchString(authority[at+1:]) || strings.HasSuffix(authority, "@") {
		at = strings.LastIndexByte(rest, '@')
	}
	if at < 0 {
		return rest
	}
	user, password, _ := strings.Cut(rest[:at], ":")
	s.User, s.Password = unescape(user), secret.Password(unescape(password))
	secrets.Add(password)
	secrets.Add(string(s.Password))
	return rest[at+1:]
}

func (s *Store) readOptions(options map[string]parameter) error {
	var instanceRole string
	known := map[Protocol]map[string]*string{
		S3:   {"endpoint": &s.Endpoint, "region": &s.Region, "instancerole": &instanceRole},
		SFTP: {"privatekey": &s.PrivateKey, "knownhosts": &s.KnownHosts, "hostkey": &s.HostKey},
		HDFS: {"keytab": &s.Keytab, "principal": &s.Principal},
	}[s.Protocol]
	for key, option := range options {
		if known[key] == nil {
			return fmt.Errorf("%s:// has no option %s", s.Protocol, option.name)
		}
		*known[key] = option.value
	}
	s.InstanceRole, s.Kerberos = instanceRole == "true", s.Keytab != ""
	return nil
}

// ftpStore reads the keys of ftpreader and ftpwriter.
func ftpStore(n node) Store {
	n.allow("maxTraversalLevel", "controlEncoding", "maxFetchSize", "resourceName")
	s := Store{
		Protocol:   FTP,
		User:       n.get("username").filled(),
		Password:   secret.Password(n.get("password").text()),
		Timeout:    max(time.Duration(n.get("timeout").within(0, 1<<30, 0))*time.Millisecond, defaultConnectTimeout),
		PrivateKey: n.get("privateKeyPath", "keyPath").filled(),
		KnownHosts: n.get("knownHosts").filled(),
		HostKey:    n.get("hostKey").filled(),
	}
	switch protocol := n.get("protocol"); protocol.word() {
	case "", "ftp":
	case "ftps":
		s.TLS = true
	case "sftp":
		s.Protocol = SFTP
	default:
		protocol.fail("unknown protocol %q; use ftp, ftps or sftp", protocol.text())
	}
	if pattern := n.get("connectPattern"); pattern.word() == "port" && s.Protocol == FTP {
		pattern.warn("active mode is not supported, so passive mode is tried")
	}
	s.Host = net.JoinHostPort(n.get("host").required().phrase().Text,
		strconv.Itoa(n.get("port").within(1, 65535, usualPorts[s.Protocol])))
	return s
}

// s3Store reads the keys of s3reader and s3writer.
func s3Store(n node) Store {
	n.allow("useV2", "fetchSize", "safetySwitch", "disableBucketNameInEndpoint")
	bucket := n.get("bucket").required()
	s := Store{
		Protocol:     S3,
		Host:         bucket.phrase().Text,
		Timeout:      defaultConnectTimeout,
		User:         n.get("accessKey").filled(),
		Password:     secret.Password(n.get("secretKey").text()),
		SessionToken: secret.Password(n.get("sessionToken").text()),
		Endpoint:     cmp.Or(n.get("endpoint").phrase().Text, endpointInEnvironment()),
		Region:       n.get("region").phrase().Text,
		InstanceRole: n.get("instanceRole").boolean(false),
	}
	if s.Endpoint == "" {
		s.Region = cmp.Or(s.Region, os.Getenv("AWS_REGION"), "cn-north-1")
	}
	if !bucketName.MatchString(s.Host) {
		bucket.refuse("is not the name of a bucket")
	}
	if (s.User == "") != (s.Password == "") {
		n.get("secretKey").fail("give both accessKey and secretKey, or neither")
	}
	return s
}

// hdfsStore reads the keys of hdfsreader and hdfswriter. A path that is a URL outranks defaultFS.
func (p *parser) hdfsStore(n node, paths []Phrase) (s Store) {
	hadoop := map[string]string{}
	for _, setting := range n.get("hadoopConfig").members() {
		hadoop[setting.json.Key] = setting.filled()
	}
	defaultFS := n.get("defaultFS")
	fileSystem := Phrase{cmp.Or(defaultFS.phrase().Text, hadoop["fs.defaultFS"]), defaultFS.place}
	for i, path := range paths {
		if !strings.Contains(path.Text, "://") {
			continue
		}
		named, within, err := ParseStore(path.Text, p.secrets)
		paths[i].Text = within
		if err != nil || named.Protocol != HDFS || named.Host != "" {
			fileSystem = path
		}
		if i > 0 && named.String() != s.String() && s.Protocol != Disk {
			p.faults = append(p.faults, path.Place.Errorf("all paths must be on one file system"))
		}
		s = named
	}
	s, _, err := ParseStore(fileSystem.Text, p.secrets)
	if err != nil || s.Protocol != HDFS && !strings.HasPrefix(fileSystem.Text, "file:/") {
		p.faults = append(p.faults,
			fileSystem.Place.Errorf("expected a file system such as hdfs://host:8020, hdfs://nameservice or file:///"))
	}
	s.Hadoop, s.User, s.Kerberos = hadoop, cmp.Or(n.get("hdfsUser").
		filled(), hadoop["HADOOP_USER_NAME"], s.User), n.get("haveKerberos").boolean(false)
	s.Keytab = cmp.Or(n.get("kerberosKeytabFilePath").filled(), hadoop["principalFile"])
	s.Principal = cmp.Or(n.get("kerberosPrincipal").filled(), hadoop["principal"])
	return s
}
