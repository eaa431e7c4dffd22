package jobfile

import (
	"cmp"
	"slices"
	"strings"

	"github.com/waybill-sync/waybill/internal/base/secret"
	"github.com/waybill-sync/waybill/internal/connector"
	"github.com/waybill-sync/waybill/internal/connector/config"
	"github.com/waybill-sync/waybill/internal/job"
)

// FromCopy checks a copy, and tells secrets of the passwords in it. Its error is a [*config.Error].
func FromCopy(c *connector.Copy, secrets *secret.Scrubber) (*job.Job, error) {
	if c.Channels < 1 || c.Channels > job.MaxChannels {
		return nil, config.Place{}.Errorf("--channels must be between 1 and %d", job.MaxChannels)
	}
	from, fromWarnings, err := locate(c.From, secrets)
	if err != nil {
		return nil, config.Place{Path: "FROM"}.Errorf("%w", err)
	}
	to, toWarnings, err := locate(c.To, secrets)
	if err != nil {
		return nil, config.Place{Path: "TO"}.Errorf("%w", err)
	}
	name := cmp.Or(c.Table, c.ToTable, from.TableName())
	reader, err := from.Reader(c)
	if err != nil {
		return nil, config.Place{}.Errorf("%w", err)
	}
	if strings.Trim(c.Where, "; \t\r\n") != "" && reader.Info().Where == "" { // or every row would be copied, and verified
		return nil, config.Place{}.Errorf("--where needs a database to copy from")
	}
	writer, err := to.Writer(c, cmp.Or(c.ToTable, name), reader)
	if err != nil {
		return nil, config.Place{}.Errorf("%w", err)
	}
	return &job.Job{
		Name:       name,
		Warnings:   slices.Concat(fromWarnings, toWarnings),
		Recipe:     job.Recipe{Copy: c},
		Reader:     job.NewReader(reader),
		Writer:     job.NewWriter(writer),
		Channels:   c.Channels,
		ErrorLimit: job.ErrorLimit{Rows: c.ErrorLimit, Setting: "raise it with --error-limit"},
	}, nil
}
