package cli

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/waybill-sync/waybill/internal/base/secret"
	"github.com/waybill-sync/waybill/internal/ledger/board/alert"
	"github.com/waybill-sync/waybill/internal/ledger/outbox"
)

// webhookFlags say where alerts go. The signing secret has no flag, since other users can read a command line.
type webhookFlags struct{ address, kind string }

func (f *webhookFlags) register(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&f.address, "webhook", "",
		"send alerts to the chat or the webhook at this `URL` (default $WAYBILL_WEBHOOK)")
	flags.StringVar(&f.kind, "webhook-kind", "",
		"the webhook's `kind`: "+outbox.WebhookKinds()+" (default $WAYBILL_WEBHOOK_KIND, else told from the URL)")
}

// parse returns nil if no webhook was given.
func (f *webhookFlags) parse(secrets *secret.Scrubber) (*outbox.Webhook, error) {
	address := cmp.Or(f.address, os.Getenv("WAYBILL_WEBHOOK"))
	if address == "" {
		return nil, nil
	}
	kind := cmp.Or(f.kind, os.Getenv("WAYBILL_WEBHOOK_KIND"))
	signingKey := secret.Password(strings.TrimSpace(os.Getenv("WAYBILL_WEBHOOK_SECRET")))
	return outbox.ParseWebhook(address, kind, signingKey, secrets)
}

func (a *app) alertCommand() *cobra.Command {
	var f webhookFlags
	test := &cobra.Command{
		Use:   "test",
		Short: "Send one message to the chat or the webhook, and say whether it was accepted",
		Long: `Send one message as "waybill serve" would, and say whether it was accepted. It exits 1 if it was not.

For DingTalk and Feishu, WAYBILL_WEBHOOK_SECRET has the secret that messages are signed with.`,
		Example: `  waybill alert test --webhook https://hooks.slack.com/services/...
  WAYBILL_WEBHOOK_SECRET=... waybill alert test --webhook https://proxy.example/robot --webhook-kind dingtalk`,
		Args: arguments(),
		RunE: action(func(ctx context.Context, _ []string) error {
			webhook, err := f.parse(a.secrets)
			if err != nil {
				return usageError{err}
			}
			if webhook == nil {
				return usageError{errors.New("give --webhook, or set WAYBILL_WEBHOOK")}
			}
			return a.testWebhook(ctx, webhook)
		}),
	}
	f.register(test)
	cmd := &cobra.Command{
		Use:   "alert",
		Short: "Work with the alerts that the server sends",
		Args:  cobra.NoArgs,
		RunE:  needsCommand,
	}
	cmd.AddCommand(test)
	return cmd
}

// A webhookTest is what `waybill alert test --json` prints.
type webhookTest struct {
	Kind     string `json:"kind"`
	Signed   bool   `json:"signed"`
	Accepted bool   `json:"accepted"`
	Error    string `json:"error,omitempty"`
}

func (a *app) testWebhook(ctx context.Context, webhook *outbox.Webhook) error {
	test := testAlert(time.Now().UTC())
	body, err := json.Marshal(test)
	if err != nil {
		return err
	}
	result := webhookTest{Kind: webhook.Kind(), Signed: webhook.Signs()}
	failure := webhook.SendTest(ctx, "alert-"+test.Problem, body, test.Text)
	if failure == nil {
		result.Accepted = true
		fmt.Fprintf(a.text(), "%s accepted the test message.\n", webhook)
	} else {
		failure = fmt.Errorf("the test message was not delivered: %w", failure)
		result.Error = a.secrets.Scrub(failure.Error())
	}
	if a.json {
		err = a.printJSON(result)
	}
	return cmp.Or(failure, err)
}

// testAlert has every field of a real alert, since a webhook may insist on them.
func testAlert(now time.Time) *alert.Alert {
	return &alert.Alert{
		Event:    "test",
		Problem:  strings.ToLower(rand.Text()),
		Date:     now.Format(time.DateOnly),
		Name:     "waybill alert test",
		DueAt:    now.Truncate(time.Second),
		Problems: []string{},
		Text:     "waybill: this is a test of alerts, and nothing is wrong.",
		Version:  1,
	}
}
