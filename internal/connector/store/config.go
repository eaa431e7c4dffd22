package store

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/waybill-sync/waybill/internal/base/secret"
	"github.com/waybill-sync/waybill/internal/connector/config"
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

// A Config says where files are. The zero value is the local disk.
type Config struct {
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
	Addressing       Addressing
	// For FTP.
	TLS bool
	// For SFTP. HostKey is a fingerprint, and the others are files.
	PrivateKey, KnownHosts, HostKey string
}

// An Addressing is where a request to S3 names its bucket. If it is empty, the endpoint decides.
type Addressing string

// The ways of addressing.
const (
	PathStyle Addressing = "path"
	HostStyle Addressing = "virtual"
)

// WithLogin returns the store with another's way of logging in to Hadoop.
func (s Config) WithLogin(login *Config) Config {
	s.Hadoop, s.Kerberos, s.Keytab, s.Principal = login.Hadoop, login.Kerberos, login.Keytab, login.Principal
	if s.Protocol == HDFS {
		s.User = cmp.Or(login.User, s.User)
	}
	return s
}

// String is a URL with no login and no path, or empty for the local disk.
func (s Config) String() string {
	if s.Protocol == Disk {
		return ""
	}
	return string(s.Protocol) + "://" + s.Host
}

// URL names a path for people.
func (s Config) URL(path string) string {
	switch {
	case s.Protocol == Disk || strings.HasPrefix(path, "/"):
		return s.String() + path
	case s.Protocol == S3:
		return s.String() + "/" + path
	}
	return s.String() + "/~/" + path
}

// UsualPorts has the port of each protocol that needs one.
var UsualPorts = map[Protocol]int{FTP: 21, SFTP: 22}

// EndpointInEnvironment returns the S3 endpoint that AWS's variables name, or "".
func EndpointInEnvironment() string {
	return cmp.Or(os.Getenv("AWS_ENDPOINT_URL_S3"), os.Getenv("AWS_ENDPOINT_URL"))
}

var (
	storeURL   = regexp.MustCompile(`^(?i)(hdfs|s3[an]?|ftps?|sftp|file)://`)
	bucketName = regexp.MustCompile(`^[A-Za-z0-9][\w.-]+$`)
	hostPart   = regexp.MustCompile(`^(\[[0-9a-fA-F:.]+\]|[^:/@\s]*)(:\d{1,5})?$`)
	// urlOptions follow a ?, which is otherwise a wildcard.
	urlOptions = regexp.MustCompile(`\?[A-Za-z]+=`)
)

// ParseURL reads a URL such as s3://bucket/key, or a plain path. No message
// quotes the URL, and secrets is told of the passwords in it.
func ParseURL(location string, secrets *secret.Scrubber) (s Config, path string, _ error) {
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
	s.Timeout, rest = config.ConnectTimeout, s.cutLogin(rest, secrets)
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
		s.Endpoint = EndpointInEnvironment()
	case host[2] == "" && s.Protocol != HDFS:
		s.Host += ":" + strconv.Itoa(UsualPorts[s.Protocol])
	}
	if home, relative := strings.CutPrefix(path, "~/"); relative && s.Protocol != S3 {
		path = home
	} else {
		path = "/" + path
	}
	return s, path, s.readOptions(config.ParseQuery(options, secrets))
}

// cutLogin allows for an @ in a path, and for a / in a password.
func (s *Config) cutLogin(rest string, secrets *secret.Scrubber) string {
	authority, _, _ := strings.Cut(rest, "/")
	at := strings.LastIndexByte(authority, '@')
	if !hostPart.MatchString(authority[at+1:]) || strings.HasSuffix(authority, "@") {
		at = strings.LastIndexByte(rest, '@')
	}
	if at < 0 {
		return rest
	}
	user, password, _ := strings.Cut(rest[:at], ":")
	s.User, s.Password = config.Unescape(user), secret.Password(config.Unescape(password))
	secrets.Add(password)
	secrets.Add(string(s.Password))
	return rest[at+1:]
}

func (s *Config) readOptions(options map[string]config.Parameter) error {
	var instanceRole string
	known := map[Protocol]map[string]*string{
		S3:   {"endpoint": &s.Endpoint, "region": &s.Region, "instancerole": &instanceRole, "addressing": (*string)(&s.Addressing)},
		SFTP: {"privatekey": &s.PrivateKey, "knownhosts": &s.KnownHosts, "hostkey": &s.HostKey},
		HDFS: {"keytab": &s.Keytab, "principal": &s.Principal},
	}[s.Protocol]
	for key, option := range options {
		if known[key] == nil {
			return fmt.Errorf("%s:// has no option %s", s.Protocol, option.Name)
		}
		*known[key] = option.Value
	}
	s.InstanceRole, s.Kerberos = instanceRole == "true", s.Keytab != ""
	if s.Addressing != "" && s.Addressing != PathStyle && s.Addressing != HostStyle {
		return fmt.Errorf("the option addressing takes %s or %s", PathStyle, HostStyle)
	}
	return nil
}

// IsBucketName reports whether S3 could have such a bucket.
func IsBucketName(name string) bool { return bucketName.MatchString(name) }
