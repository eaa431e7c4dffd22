package claim

import (
	"context"
	"errors"

	"github.com/waybill-sync/waybill/internal/base/logs"
	"github.com/waybill-sync/waybill/internal/connector"
	"github.com/waybill-sync/waybill/internal/run/jobkey"
	"github.com/waybill-sync/waybill/internal/run/journal"
	"github.com/waybill-sync/waybill/internal/verify"
)

// OpenJournal finds the job's records. An unfinished run of the first release has them under the plain key.
func (c *Claim) OpenJournal(ctx context.Context) (err error) {
	if plain := c.Keys.Plain.Records; c.pipe.Key != plain {
		owner, err := c.peekOwner(ctx, plain)
		if err == nil && owner != nil && owner.IsIn(c.Keys.Namespace) {
			err = c.returnToKey(ctx, plain)
		}
		if err != nil {
			return err
		}
	}
	c.Journal, err = journal.Open(ctx, c.pipe.Targets, c.Ledger.StateStore(c.pipe.Key), c.Log)
	if err != nil {
		c.Journal = nil
		return err
	}
	if c.pipe.TablesWithStaging() != nil && c.Journal.Apart() && !c.Bystander {
		c.Journal = nil
		return errors.New("the new rows must be put in place together with a receipt, so the account needs the right to " +
			"create tables in the target, and SELECT, INSERT, UPDATE and DELETE on _waybill_receipts if that exists")
	}
	if c.Job.ChoosesTables() {
		c.Journal.Arrange = c.arrange
	}
	c.Journal.Holds = func(ctx context.Context, target int, d *verify.Delivery, chunk verify.Doubt) (bool, bool, error) {
		return c.pipe.Sinks[target].Holds(ctx, d, chunk)
	}
	return nil
}

// arrange keeps a run to the tables that it has planned for, although the source may have gained others.
func (c *Claim) arrange(owner *journal.RunState) ([]connector.Target, error) {
	var names []string
	if !c.Bystander && owner != nil && (owner.Phase >= journal.Prepared || owner.Repeat != nil) {
		for _, table := range owner.Tables {
			names = append(names, table.Source)
		}
	}
	err := c.pipe.Narrow(names)
	return c.pipe.Targets, err
}

func (c *Claim) peekOwner(ctx context.Context, key string) (*journal.RunState, error) {
	other := c.pipe.Fork(c.Job)
	other.Key = key
	defer other.Close()
	if err := other.OpenTargetsFor(ctx, c.pipe.TableNames()); err != nil {
		return nil, err
	}
	records, err := journal.Open(ctx, other.Targets, c.Ledger.StateStore(key), logs.Discard)
	if err != nil {
		return nil, err
	}
	return records.Peek(ctx)
}

func (c *Claim) returnToKey(ctx context.Context, key string) error {
	if err := c.pipe.UseKey(ctx, key); err != nil {
		return err
	}
	if c.pipe.Sinks == nil {
		return nil
	}
	return c.pipe.OpenSinks(ctx, c.Monitor.Identity().RunID)
}

var errKeyShared = errors.New("a job that differs from this one only in its schema has an unfinished run from an " +
	"earlier release; run that job first")

// claimOldKeys takes over what the first release stored for the job under its plain keys.
func (c *Claim) claimOldKeys(ctx context.Context) error {
	keys := c.Keys
	owner := c.Journal.State
	switch {
	case owner != nil && !owner.IsIn(keys.Namespace):
		return errKeyShared
	case owner != nil && owner.Namespace == nil:
		owner.Namespace = &keys.Namespace
		owner.JobKey = jobkey.In(owner.JobKey, keys.Namespace)
		if err := c.Ledger.Rekey(ctx, owner.Run, owner.JobKey); err != nil {
			return err
		}
	}
	if keys.Namespace == "" {
		return nil
	}
	if err := c.Ledger.ClaimPositions(ctx, keys.Plain.Position, keys.Position); err != nil {
		return err
	}
	return c.Ledger.ClaimRun(ctx, keys.Plain.Job, keys.Job)
}
