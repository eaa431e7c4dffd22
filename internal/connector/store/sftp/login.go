package sftp

import (
	"cmp"
	"context"
	"crypto/ed25519"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"os/user"
	"path/filepath"
	"slices"
	"time"

	"github.com/pkg/sftp"
	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/knownhosts"

	"github.com/waybill-sync/waybill/internal/base/panics"
	"github.com/waybill-sync/waybill/internal/connector/store"
)

func logIn(link *store.Link, config *store.Config) (*sftp.Client, error) {
	client := &ssh.ClientConfig{User: config.User}
	if me, err := user.Current(); err == nil {
		client.User = cmp.Or(config.User, me.Username)
	}
	if err := errors.Join(checkHostKey(client, config), offerCredentials(client, config)); err != nil {
		return nil, err
	}
	socket, err := link.Dial(context.Background(), "tcp", config.Host)
	if err != nil {
		return nil, err
	}
	conn, channels, requests, err := ssh.NewClientConn(socket, config.Host, client)
	if err != nil {
		return nil, err
	}
	go keepAlive(conn, link)
	return sftp.NewClient(ssh.NewClient(conn, channels, requests), sftp.UseConcurrentWrites(true))
}

// keepAlive has the server speak while a slow job has nothing to ask it.
func keepAlive(conn ssh.Conn, link *store.Link) {
	for {
		select {
		case <-link.Done():
			return
		case <-time.After(store.Silence / 3):
			err := panics.Catch(func() error {
				_, _, _ = conn.SendRequest("keepalive@openssh.com", true, nil) // the next operation meets any failure
				return nil
			})
			if err != nil {
				link.Cut()
			}
		}
	}
}

func inSSHFolder(name string) string {
	home, _ := os.UserHomeDir() // without one, the file is not found
	return filepath.Join(home, ".ssh", name)
}

func offerCredentials(client *ssh.ClientConfig, config *store.Config) error {
	password, keys := string(config.Password), []string{config.PrivateKey}
	if config.PrivateKey == "" && password == "" {
		keys = []string{inSSHFolder("id_ed25519"), inSSHFolder("id_ecdsa"), inSSHFolder("id_rsa")}
	}
	var signers []ssh.Signer
	for _, path := range keys {
		signer, err := readKey(path, password)
		if err == nil {
			signers = append(signers, signer)
		} else if config.PrivateKey != "" {
			return fmt.Errorf("the private key %s: %w", path, err)
		}
	}
	client.Auth = []ssh.AuthMethod{ssh.PublicKeys(signers...)}
	if password != "" {
		client.Auth = append(client.Auth, ssh.Password(password),
			ssh.KeyboardInteractive(func(_, _ string, questions []string, _ []bool) ([]string, error) {
				return slices.Repeat([]string{password}, len(questions)), nil
			}))
	}
	return nil
}

func readKey(path, passphrase string) (ssh.Signer, error) {
	text, err := os.ReadFile(path)
	if wrapped, ok := errors.AsType[*fs.PathError](err); ok {
		return nil, errors.New(wrapped.Err.Error())
	}
	signer, err := ssh.ParsePrivateKey(text)
	if _, locked := errors.AsType[*ssh.PassphraseMissingError](err); locked && passphrase != "" {
		return ssh.ParsePrivateKeyWithPassphrase(text, []byte(passphrase))
	}
	return signer, err
}

func checkHostKey(client *ssh.ClientConfig, config *store.Config) error {
	files := []string{config.KnownHosts}
	if config.KnownHosts == "" {
		files = slices.DeleteFunc([]string{inSSHFolder("known_hosts"), "/etc/ssh/ssh_known_hosts"}, func(path string) bool {
			_, err := os.Stat(path)
			return err != nil
		})
	}
	known, err := knownhosts.New(files...)
	if err != nil {
		return fmt.Errorf("the known hosts cannot be read: %s", err.Error())
	}
	if config.HostKey == "" {
		client.HostKeyAlgorithms = knownAlgorithms(known, config.Host)
	}
	client.HostKeyCallback = func(address string, remote net.Addr, key ssh.PublicKey) error {
		shown := ssh.FingerprintSHA256(key)
		if config.HostKey != "" && config.HostKey != shown {
			return fmt.Errorf("its %s host key is %s, and not the hostKey that was given", key.Type(), shown)
		} else if config.HostKey != "" {
			return nil
		}
		err := known(address, remote, key)
		host, port, _ := net.SplitHostPort(address)
		switch refusal, refused := errors.AsType[*knownhosts.KeyError](err); {
		case refused && len(refusal.Want) == 0:
			return fmt.Errorf("its host key %s is not known; if that is the right one, give it as hostKey, or run: "+
				"ssh-keyscan -p %s %s >> ~/.ssh/known_hosts", shown, port, host)
		case refused:
			return fmt.Errorf("its host key %s is not the one at %s:%d, so this may be another server",
				shown, refusal.Want[0].Filename, refusal.Want[0].Line)
		}
		return err
	}
	return nil
}

// knownAlgorithms keeps a server from showing a kind of key other than the one that is known of it.
func knownAlgorithms(known ssh.HostKeyCallback, address string) (algorithms []string) {
	nobody, _ := ssh.NewPublicKey(make(ed25519.PublicKey, ed25519.PublicKeySize)) // it has the right size
	refusal, refused := errors.AsType[*knownhosts.KeyError](known(address, new(net.TCPAddr), nobody))
	for i := 0; refused && i < len(refusal.Want); i++ {
		kind := refusal.Want[i].Key.Type()
		if kind == ssh.KeyAlgoRSA {
			algorithms = append(algorithms, ssh.KeyAlgoRSASHA512, ssh.KeyAlgoRSASHA256)
		}
		algorithms = append(algorithms, kind)
	}
	return algorithms
}
