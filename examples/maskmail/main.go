// Maskmail is waybill with one more transformer, mask_mail, which hides who an e-mail
// address belongs to and counts the addresses by domain. Try it with:
//
//	go run ./examples/maskmail run examples/maskmail/job.json -p mask=xxx
package main

import (
	"cmp"
	"context"
	"strings"

	"github.com/waybill-sync/waybill"
	"github.com/waybill-sync/waybill/accumulator"
	"github.com/waybill-sync/waybill/function"
)

func main() {
	waybill.Register("mask_mail", func() function.Function { return new(maskMail) })
	waybill.Main()
}

type maskMail struct {
	column  int
	mask    string
	domains *accumulator.Histogram
}

func (m *maskMail) Open(_ context.Context, task *function.Task) (err error) {
	m.mask = cmp.Or(task.Param("mask"), "***")
	m.column, err = task.Column(task.Setting("column"))
	if err != nil {
		return err
	}
	m.domains, err = function.Accumulator(task, "domains", new(accumulator.Histogram))
	return err
}

func (m *maskMail) Process(row *function.Row) error {
	if row.IsNull(m.column) {
		return function.ErrDrop
	}
	_, domain, ok := strings.Cut(row.Text(m.column), "@")
	if !ok {
		return function.Reject("the address has no @")
	}
	m.domains.Add(domain)
	row.SetText(m.column, m.mask+"@"+domain)
	return nil
}

func (*maskMail) Close() error { return nil }
