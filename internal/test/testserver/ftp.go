package testserver

import (
	"crypto/ed25519"
	"encoding/pem"
	"errors"
	"fmt"
	"os"
	"os/user"
	"sync"
	"syscall"
	"testing"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/knownhosts"

	"github.com/waybill-sync/waybill/internal/connector/store"
	"github.com/waybill-sync/waybill/internal/connector/store/ftp"
	"github.com/waybill-sync/waybill/internal/connector/store/sftp"
)

// startTool starts a server whose files are in its folder data.
func startTool(pattern string, launch func(s *server, program string) error) func() (*server, error) {
	return sync.OnceValues(func() (*server, error) {
		program, err := tool(pattern)
		if err != nil {
			return nil, err
		}
		s, err := newServer(syscall.SIGKILL)
		if err != nil {
			return nil, err
		}
		if err := errors.Join(os.Mkdir(s.path("data"), 0o700), s.writeSSHKeys()); err != nil {
			return nil, err
		}
		return s, launch(s, program)
	})
}

// writeSSHKeys makes the server's and the user's, and the files by which each knows the other.
func (s *server) writeSSHKeys() error {
	for name, known := range map[string]string{"host_key": "known_hosts", "user_key": "authorized_keys"} {
		_, private, _ := ed25519.GenerateKey(nil) // the system's randomness does not fail
		signer, _ := ssh.NewSignerFromKey(private)
		block, _ := ssh.MarshalPrivateKey(private, "")
		line := string(ssh.MarshalAuthorizedKey(signer.PublicKey()))
		if name == "host_key" {
			line = knownhosts.Line([]string{s.address()}, signer.PublicKey())
		}
		if err := errors.Join(s.write(name, string(pem.EncodeToMemory(block))), s.write(known, line)); err != nil {
			return err
		}
	}
	return nil
}

// vsftpd takes any password, since it knows only the system's accounts.
var startVsftpd = startTool("vsftpd/usr/sbin/vsftpd", func(s *server, program string) error {
	me, err := user.Current() // in place of the account ftp, which a machine may lack
	if err != nil {
		return err
	}
	config := fmt.Appendf(nil,
		"listen_address=127.0.0.1\nlisten_port=%d\nftp_username=%s\nanon_root=%s\nanon_umask=022\nrsa_cert_file=%s\nrsa_private_key_file=%s\nmax_per_ip=0\n",
		s.port, me.Username, s.path("data"), s.path(certFile), s.path(keyFile))
	for _, setting := range []string{
		"listen", "run_as_launching_user", "anonymous_enable", "write_enable", "anon_upload_enable",
		"anon_mkdir_write_enable", "anon_other_write_enable", "ssl_enable", "allow_anon_ssl",
	} {
		config = fmt.Appendf(config, "%s=YES\n", setting)
	}
	if err := s.write("vsftpd.conf",
		string(config)+"background=NO\nseccomp_sandbox=NO\nisolate=NO\nisolate_network=NO\n"); err != nil {
		return err
	}
	return s.launch(nil, program, s.path("vsftpd.conf"))
})

// FTP returns a folder on vsftpd, which has no MLSD.
func FTP(t testing.TB) *Lake {
	t.Helper()
	s := requireLake(t, startVsftpd)
	config := store.Config{Protocol: store.FTP, Host: s.address(), User: "anonymous", Password: Password, Timeout: store.Silence}
	return newLake(t, s, config, ftp.New(config), s.path("data"))
}

// Certificate returns the path of the one that the server shows.
func (l *Lake) Certificate() string { return l.server.path(certFile) }

var startSSHD = startTool("openssh-*/bin/sshd", func(s *server, program string) error {
	config := fmt.Sprintf("ListenAddress %s\nHostKey %s\nAuthorizedKeysFile %s\nPidFile none\nStrictModes "+
		"no\nPasswordAuthentication no\nKbdInteractiveAuthentication no\n"+
		"MaxStartups 500\nPerSourcePenalties no\nForceCommand internal-sftp\nDisableForwarding yes\nSubsystem sftp "+
		"internal-sftp\n", s.address(), s.path("host_key"), s.path("authorized_keys"))
	if err := s.write("sshd_config", config); err != nil {
		return err
	}
	return s.launch(nil, program, "-D", "-e", "-f", s.path("sshd_config"))
})

// SFTP returns a folder on OpenSSH, for this user and a key.
func SFTP(t testing.TB) *Lake {
	t.Helper()
	s := requireLake(t, startSSHD)
	me, err := user.Current()
	if err != nil {
		t.Fatal(err)
	}
	config := store.Config{
		Protocol:   store.SFTP,
		Host:       s.address(),
		User:       me.Username,
		PrivateKey: s.path("user_key"),
		KnownHosts: s.path("known_hosts"),
		Timeout:    store.Silence,
	}
	return newLake(t, s, config, sftp.New(config), s.path("data"))
}

// startRclone keeps listings for an instant: its cache hides a cut upload, and with no time at all it spins.
func startRclone(protocol string, flags ...string) func() (*server, error) {
	return startTool("rclone-*/bin/rclone", func(s *server, program string) error {
		return s.launch(nil, program,
			append([]string{
				"serve", protocol, "data", "--addr", s.address(), "--user", User, "--pass", Password,
				"--dir-cache-time", "1ms",
			}, flags...)...)
	})
}

var startRcloneFTP, startRcloneSFTP = startRclone("ftp"), startRclone("sftp", "--key", "host_key", "--authorized-keys", "")

// RcloneFTP returns a folder on a second kind of server, which checks passwords and has MLSD.
func RcloneFTP(t testing.TB) *Lake {
	t.Helper()
	s := requireLake(t, startRcloneFTP)
	config := store.Config{Protocol: store.FTP, Host: s.address(), User: User, Password: Password, Timeout: store.Silence}
	return newLake(t, s, config, ftp.New(config), "/")
}

// RcloneSFTP returns a folder on a second kind of server, which checks passwords.
func RcloneSFTP(t testing.TB) *Lake {
	t.Helper()
	s := requireLake(t, startRcloneSFTP)
	config := store.Config{
		Protocol:   store.SFTP,
		Host:       s.address(),
		User:       User,
		Password:   Password,
		KnownHosts: s.path("known_hosts"),
		Timeout:    store.Silence,
	}
	return newLake(t, s, config, sftp.New(config), "/")
}
