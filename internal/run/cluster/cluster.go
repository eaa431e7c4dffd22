package cluster

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"log/slog"
	"os"

	"go.temporal.io/sdk/client"

	"github.com/waybill-sync/waybill/internal/base/secret"
)

// Config says how to reach Temporal.
type Config struct {
	Address, Namespace, Queue string
	// TLS is implied by an API key, and by any of the PEM files.
	TLS           bool
	CA, Cert, Key string
	APIKey, Token secret.Password
}

// A Cluster is a connection to Temporal.
type Cluster struct {
	temporal client.Client
	queue    string
	sealer   sealer
	// secret is false without a token, as anyone can then derive the sealer's key.
	secret bool
	log    *slog.Logger
}

// Dial fails if Temporal does not answer.
func Dial(ctx context.Context, config *Config, log *slog.Logger) (_ *Cluster, err error) {
	c := &Cluster{queue: config.Queue, secret: config.Token != "", log: log}
	options := client.Options{HostPort: config.Address, Namespace: config.Namespace, Logger: debugLog{log}}
	c.sealer, err = newSealer(string(config.Token))
	if err != nil {
		return nil, err
	}
	options.ConnectionOptions.TLS, err = config.tls()
	if err != nil {
		return nil, err
	}
	if config.APIKey != "" {
		options.Credentials = client.NewAPIKeyStaticCredentials(string(config.APIKey))
	}
	c.temporal, err = client.DialContext(ctx, options)
	if err != nil {
		return nil, fmt.Errorf("reaching Temporal at %s: %w", config.Address, err)
	}
	return c, nil
}

func (c *Config) tls() (*tls.Config, error) {
	if !c.TLS && c.APIKey == "" && c.CA == "" && c.Cert == "" && c.Key == "" {
		return nil, nil
	}
	config := new(tls.Config)
	if c.CA != "" {
		authorities, err := os.ReadFile(c.CA)
		config.RootCAs = x509.NewCertPool()
		if err != nil || !config.RootCAs.AppendCertsFromPEM(authorities) {
			return nil, errors.Join(fmt.Errorf("%s has no certificate", c.CA), err)
		}
	}
	if c.Cert != "" || c.Key != "" {
		pair, err := tls.LoadX509KeyPair(c.Cert, c.Key)
		config.Certificates = []tls.Certificate{pair}
		if err != nil {
			return nil, fmt.Errorf("the certificate for Temporal: %w", err)
		}
	}
	return config, nil
}

// Close ends the connection.
func (c *Cluster) Close() { c.temporal.Close() }

// debugLog keeps the library's remarks out of a user's way.
type debugLog struct{ log *slog.Logger }

func (l debugLog) Debug(string, ...any) {}
func (l debugLog) Info(string, ...any)  {}

func (l debugLog) Warn(message string, pairs ...any) {
	l.log.Debug(fmt.Sprint("Temporal: ", message, " ", pairs))
}
func (l debugLog) Error(message string, pairs ...any) { l.Warn(message, pairs...) }
