package cli

import (
	"cmp"
	"context"
	"errors"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/waybill-sync/waybill/internal/connector"
	"github.com/waybill-sync/waybill/internal/data/report"
	"github.com/waybill-sync/waybill/internal/job"
	"github.com/waybill-sync/waybill/internal/job/params"
	"github.com/waybill-sync/waybill/internal/jobfile"
)

func (a *app) copyCommand() *cobra.Command {
	var ends copyFlags
	var running runFlags
	cmd := &cobra.Command{
		Use:   "copy FROM TO",
		Short: "Copy a table or a file without a job file",
		Long: `Copy between databases and files, with the same proof as a job.

FROM and TO are each a database (postgres://, mysql://, sqlite:, a JDBC URL, or a file
that ends in .db or .sqlite) or a file: a path, or s3://, hdfs://, ftp:// or sftp://.
A file's name tells its format: .csv, .tsv, .jsonl, .parquet or .orc. FROM may be a folder.

A missing table is created. If the table exists, the rows are added to it by column name.
A file is replaced, once the new one has been verified.`,
		Example: `  waybill copy orders.csv shop.db
  waybill copy mysql://etl@db1/shop postgres://etl@db2/shop --table orders
  waybill copy postgres://etl@db/shop orders.csv.gz --table orders --where "day = '2026-03-01'"
  waybill copy postgres://etl@db/shop s3://lake/shop/orders.parquet --table orders
  waybill copy export.csv shop.db --table orders --encoding GBK --skip-lines 2`,
		Args: arguments("FROM", "TO"),
		RunE: action(func(ctx context.Context, args []string) error {
			asked := &request{kind: report.Copy, job: ends.unmadeJob(), reading: new(jobFlags), running: &running}
			j, err := a.jobOf(args, &ends)
			if err == nil {
				asked.job = j
				err = a.run(ctx, j, params.Set{}, &running)
			}
			return a.reportIfInvalid(ctx, asked, err)
		}),
	}
	ends.register(cmd, "")
	running.register(cmd)
	return cmd
}

// copyFlags describe a job that is given as FROM and TO.
type copyFlags struct {
	connector.Copy
	header, noHeader bool
	set              *pflag.FlagSet
}

func (f *copyFlags) register(cmd *cobra.Command, prefix string) {
	c, flags := &f.Copy, pflag.NewFlagSet("", pflag.ContinueOnError)
	flags.StringVar(&c.Table, "table", "", "the table's `name` (default: that of the source file, without its suffix)")
	flags.StringVar(&c.ToTable, "to-table", "", "the target table's `name`, if it differs from the source's")
	flags.StringVar(&c.Where, "where", "", "take only the rows that meet this SQL `condition`")
	flags.IntVar(&c.Channels, "channels", 2, "read up to `N` splits at a time")
	flags.Int64Var(&c.ErrorLimit, "error-limit", 0,
		"allow up to `N` dirty rows, which cannot be written; -1 allows any number")
	flags.StringVar(&c.Format, "format", "", "the file's `format`: csv, jsonl, parquet or orc (default: by its name)")
	flags.StringVar(&c.Compression, "compression", "",
		"the target file's `codec` (default: by its name; snappy for Parquet and ORC)")
	flags.StringVar(&c.Delimiter, "delimiter", "", "the file's field `separator` (default: detected; a comma, or a tab for .tsv)")
	flags.StringVar(&c.Encoding, "encoding", "UTF-8", "the `charset` in which the file is written")
	flags.StringVar(&c.Null, "null", "", "the unquoted `text` that stands for NULL in the file")
	flags.BoolVar(&c.NoQuotes, "no-quotes", false, "quotes in the file are ordinary characters")
	flags.StringSliceVar(&c.TextColumns, "text", nil, "make these `columns` of the source file text, whatever they look like")
	flags.StringVar(&c.DateFormat, "date-format", "", "the `pattern` of the source file's dates, such as dd/MM/yyyy (default: detected)")
	flags.BoolVar(&c.DecimalComma, "decimal-comma", false, "the source file's numbers have a decimal comma, as in 1.234,50")
	flags.BoolVar(&f.header, "header", false, "the file's first row names the columns, even if it does not look so")
	flags.BoolVar(&f.noHeader, "no-header", false, "the file has no row of names")
	flags.IntVar(&c.SkipLines, "skip-lines", 0, "skip `N` lines above the table in the source file")
	flags.IntVar(&c.FooterRows, "footer-rows", -1,
		"leave out the source file's last `N` rows; with -1, stop and ask if it ends in a row of totals")
	flags.VisitAll(func(flag *pflag.Flag) { flag.Usage = prefix + flag.Usage })
	f.set = flags
	cmd.Flags().AddFlagSet(flags)
}

// given returns the name of one that was, or "".
func (f *copyFlags) given() (name string) {
	f.set.VisitAll(func(flag *pflag.Flag) {
		if flag.Changed {
			name = flag.Name
		}
	})
	return name
}

// unmadeJob names a job that cannot be made of the flags.
func (f *copyFlags) unmadeJob() *job.Job { return &job.Job{Name: cmp.Or(f.Table, f.ToTable)} }

func (a *app) jobOf(args []string, f *copyFlags) (*job.Job, error) {
	if f.header && f.noHeader {
		return nil, usageError{errors.New("give --header or --no-header, not both")}
	}
	f.From, f.To = args[0], args[1]
	if f.header || f.noHeader {
		f.Header = &f.header
	}
	j, err := jobfile.FromCopy(&f.Copy, a.secrets)
	if err != nil {
		return nil, err
	}
	for _, warning := range j.Warnings {
		a.log.Warn(warning)
	}
	return j, nil
}
