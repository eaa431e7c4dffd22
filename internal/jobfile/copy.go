package jobfile

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/waybill-sync/waybill/internal/base/secret"
	"github.com/waybill-sync/waybill/internal/connector"
	"github.com/waybill-sync/waybill/internal/connector/all"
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

// A mistyped URL must not be taken for a path, which messages quote.
var (
	hasLogin = regexp.MustCompile(`^[^/\\]{2,}:.*@`)
	anyURL   = regexp.MustCompile(`^(?i:jdbc:([a-z0-9]*)|([a-z][a-z0-9+]+)://)`)
)

// locate finds the connector of a URL or a path.
func locate(location string, secrets *secret.Scrubber) (_ connector.Location, warnings []string, _ error) {
	var known []string
	for _, c := range all.Connectors {
		for _, prefix := range c.URLs {
			if strings.HasPrefix(strings.ToLower(location), prefix) {
				return c.Locate(location, secrets)
			}
			if !strings.HasPrefix(prefix, "jdbc:") {
				known = append(known, strings.TrimRight(prefix, ":/"))
			}
		}
	}
	if match := anyURL.FindStringSubmatch(location); match != nil {
		driver := cmp.Or(match[1], match[2], "jdbc")
		return nil, nil, fmt.Errorf("the driver %q is not supported; waybill has %s", driver, strings.Join(known, ", "))
	}
	isPath := location != "" && location != "-" && !hasLogin.MatchString(location)
	for _, c := range all.Connectors {
		if isPath && c.OwnsPath != nil && c.OwnsPath(location) {
			return c.Locate(location, secrets)
		}
	}
	return nil, nil, errors.New("give a URL such as postgres://user@host/database, or the path of a file")
}
