package cluster

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"time"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/serviceerror"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/converter"

	"github.com/waybill-sync/waybill/internal/secret"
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
	log      *slog.Logger
}

// Dial fails if Temporal does not answer.
func Dial(ctx context.Context, config *Config, log *slog.Logger) (_ *Cluster, err error) {
	c, options := &Cluster{queue: config.Queue, log: log}, client.Options{HostPort: config.Address, Namespace: config.Namespace, Logger: debugLog{log}}
	if c.sealer, err = newSealer(string(config.Token)); err != nil {
		return nil, err
	}
	if options.ConnectionOptions.TLS, err = config.tls(); err != nil {
		return nil, err
	}
	if config.APIKey != "" {
		options.Credentials = client.NewAPIKeyStaticCredentials(string(config.APIKey))
	}
	if c.temporal, err = client.DialContext(ctx, options); err != nil {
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
		if config.RootCAs = x509.NewCertPool(); err != nil || !config.RootCAs.AppendCertsFromPEM(authorities) {
			return nil, errors.Join(fmt.Errorf("%s has no certificate", c.CA), err)
		}
	}
	if c.Cert != "" || c.Key != "" {
		pair, err := tls.LoadX509KeyPair(c.Cert, c.Key)
		if config.Certificates = []tls.Certificate{pair}; err != nil {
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

// unreachable reports whether a request may do better later, as after a restart of Temporal.
func unreachable(err error) bool {
	switch serviceerror.ToStatus(err).Code().String() {
	case "Unavailable", "DeadlineExceeded", "ResourceExhausted", "Canceled":
		return true
	}
	return errors.Is(err, context.DeadlineExceeded)
}

// insist repeats a request for as long as Temporal cannot be reached.
func insist(ctx context.Context, request func() error) error {
	for {
		err := request()
		if err == nil || !unreachable(err) {
			return err
		}
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(time.Second / 2):
		}
	}
}

// A following is the wait for a workflow's result.
type following struct {
	// beat is given the last heartbeat twice a second, or nil while no worker has sent one.
	beat func(sealed)
	// patience is how long to wait for the result after cancelling it.
	patience time.Duration
}

// follow starts a workflow or, if one with its id is running, joins that. It cancels it when ctx ends.
func (c *Cluster) follow(ctx context.Context, options client.StartWorkflowOptions, name string, input sealed, f following) (result sealed, _ error) {
	waiting, giveUp := context.WithCancel(context.WithoutCancel(ctx))
	defer giveUp()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(f.patience, giveUp) })()

	var run client.WorkflowRun
	options.TaskQueue, options.WorkflowTaskTimeout, options.WorkflowIDConflictPolicy = c.queue, decisionTimeout, enums.WORKFLOW_ID_CONFLICT_POLICY_USE_EXISTING
	if err := insist(waiting, func() (err error) {
		run, err = c.temporal.ExecuteWorkflow(waiting, options, name, input)
		return err
	}); err != nil {
		return nil, err
	}
	ended := make(chan error, 1)
	go func() { ended <- insist(waiting, func() error { return run.Get(waiting, &result) }) }()

	ticker := time.NewTicker(time.Second / 2)
	defer ticker.Stop()
	for cancelled := ctx.Done(); ; {
		select {
		case err := <-ended:
			return result, err
		case <-cancelled:
			cancelled = nil
			_ = insist(waiting, func() error { return c.temporal.CancelWorkflow(waiting, run.GetID(), run.GetRunID()) }) // it may have ended
		case <-ticker.C:
			c.look(waiting, run, f.beat)
		}
	}
}

func (c *Cluster) look(ctx context.Context, run client.WorkflowRun, beat func(sealed)) {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	description, err := c.temporal.DescribeWorkflowExecution(ctx, run.GetID(), run.GetRunID())
	if err != nil { // live values can wait
		return
	}
	var box sealed
	for _, activity := range description.GetPendingActivities() {
		_ = converter.GetDefaultDataConverter().FromPayloads(activity.GetHeartbeatDetails(), &box) // as if it had none
	}
	beat(box)
}
