package files

import (
	"cmp"
	"net"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/waybill-sync/waybill/internal/base/secret"
	"github.com/waybill-sync/waybill/internal/connector/config"
	"github.com/waybill-sync/waybill/internal/connector/store"
)

// ftpStore reads the keys of ftpreader and ftpwriter.
func ftpStore(n config.Node) store.Config {
	s := store.Config{
		Protocol:   store.FTP,
		User:       n.Get("username").Filled(),
		Password:   secret.Password(n.Get("password").Text()),
		Timeout:    max(time.Duration(n.Get("timeout").Within(0, 1<<30))*time.Millisecond, config.ConnectTimeout),
		PrivateKey: n.Get("privateKeyPath", "keyPath").Filled(),
		KnownHosts: n.Get("knownHosts").Filled(),
		HostKey:    n.Get("hostKey").Filled(),
	}
	switch protocol := n.Get("protocol"); protocol.Word() {
	case "ftp":
	case "ftps":
		s.TLS = true
	case "sftp":
		s.Protocol = store.SFTP
	default:
		protocol.Fail("unknown protocol %q; use ftp, ftps or sftp", protocol.Text())
	}
	if pattern := n.Get("connectPattern"); pattern.Word() == "port" && s.Protocol == store.FTP {
		pattern.Warn("active mode is not supported, so passive mode is tried")
	}
	s.Host = net.JoinHostPort(n.Get("host").Phrase().Text,
		strconv.Itoa(n.Get("port").WithinOr(1, 65535, store.UsualPorts[s.Protocol])))
	return s
}

// s3Store reads the keys of s3reader and s3writer.
func s3Store(n config.Node) store.Config {
	bucket := n.Get("bucket")
	s := store.Config{
		Protocol:     store.S3,
		Host:         bucket.Phrase().Text,
		Timeout:      config.ConnectTimeout,
		User:         n.Get("accessKey").Filled(),
		Password:     secret.Password(n.Get("secretKey").Text()),
		SessionToken: secret.Password(n.Get("sessionToken").Text()),
		Endpoint:     cmp.Or(n.Get("endpoint").Phrase().Text, store.EndpointInEnvironment()),
		Region:       n.Get("region").Phrase().Text,
		InstanceRole: n.Get("instanceRole").Bool(),
	}
	if inPath := n.Get("disableBucketNameInEndpoint"); inPath.Set() {
		s.Addressing = map[bool]store.Addressing{true: store.PathStyle, false: store.HostStyle}[inPath.Bool()]
	}
	if s.Endpoint == "" {
		s.Region = cmp.Or(s.Region, os.Getenv("AWS_REGION"), "cn-north-1")
	}
	if !store.IsBucketName(s.Host) {
		bucket.Refuse("is not the name of a bucket")
	}
	if (s.User == "") != (s.Password == "") {
		n.Get("secretKey").Fail("give both accessKey and secretKey, or neither")
	}
	return s
}

// ParseHadoop reads those of [HDFSKeys] that say how to log in.
func ParseHadoop(n config.Node) store.Config {
	hadoop := map[string]string{}
	for _, setting := range n.Get("hadoopConfig").Members() {
		hadoop[setting.Name()] = setting.Filled()
	}
	return store.Config{
		Hadoop:    hadoop,
		User:      cmp.Or(n.Get("hdfsUser").Filled(), hadoop["HADOOP_USER_NAME"]),
		Kerberos:  n.Get("haveKerberos").Bool(),
		Keytab:    cmp.Or(n.Get("kerberosKeytabFilePath").Filled(), hadoop["principalFile"]),
		Principal: cmp.Or(n.Get("kerberosPrincipal").Filled(), hadoop["principal"]),
	}
}

// hdfsStore reads the keys of hdfsreader and hdfswriter. A path that is a URL outranks defaultFS.
func hdfsStore(n config.Node, paths []config.Phrase) (s store.Config) {
	login := ParseHadoop(n)
	defaultFS := n.Get("defaultFS")
	fileSystem := config.Phrase{Text: cmp.Or(defaultFS.Phrase().Text, login.Hadoop["fs.defaultFS"]), Place: defaultFS.Place}
	for i, path := range paths {
		if !strings.Contains(path.Text, "://") {
			continue
		}
		named, within, err := store.ParseURL(path.Text, n.File.Secrets)
		paths[i].Text = within
		if err != nil || named.Protocol != store.HDFS || named.Host != "" {
			fileSystem = path
		}
		if i > 0 && named.String() != s.String() && s.Protocol != store.Disk {
			n.FailAt(path.Place, "all paths must be on one file system")
		}
		s = named
	}
	s, _, err := store.ParseURL(fileSystem.Text, n.File.Secrets)
	if err != nil || s.Protocol != store.HDFS && !strings.HasPrefix(fileSystem.Text, "file:/") {
		n.FailAt(fileSystem.Place, "expected a file system such as hdfs://host:8020, hdfs://nameservice or file:///")
	}
	return s.WithLogin(&login)
}

// ParseFolder reads a folder on this machine or, if it is a URL or has a hadoopConfig, on HDFS.
// The node has a "path" and [HDFSKeys].
func ParseFolder(n config.Node) (s store.Config, folder string) {
	folder = n.Get("path").Filled()
	hadoop := n.Get("hadoopConfig")
	if folder == "" || !hadoop.Set() && !strings.Contains(folder, "://") {
		return s, folder
	}
	paths := []config.Phrase{n.Get("path").Phrase()}
	s = hdfsStore(n, paths)
	return s, paths[0].Text
}
