package postgres

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/waybill-sync/waybill/internal/connector"
	"github.com/waybill-sync/waybill/internal/connector/sqldb"
	"github.com/waybill-sync/waybill/internal/data/record"
)

// copyHeader starts binary COPY data: a signature, no flags and no extension.
var (
	copyHeader  = []byte("PGCOPY\n\xff\r\n\x00" + "\x00\x00\x00\x00" + "\x00\x00\x00\x00")
	copyTrailer = []byte{0xff, 0xff}
)

var errMalformedRow = errors.New("the server sent a malformed row")

func (c *conn) Read(ctx context.Context, query string, columns []record.Column, out *connector.Emitter) error {
	_, types, err := c.describe(ctx, query)
	if err != nil {
		return err
	}
	for i := range min(len(types), len(columns)) {
		if was := &columns[i].Type; was.Native != types[i].Native && was.Kind != record.Any {
			return fmt.Errorf("the column %s changed from %s to %s during the run", columns[i].Name, was.Name, types[i].Name)
		}
	}
	rows := &rowDecoder{decoder: decoder{out: out, longFloats: c.version < version12}, types: types}
	return c.withSettings(ctx, func() error {
		tag, err := c.pg.CopyTo(ctx, rows, "COPY "+sqldb.Enclose(c.readable(query, types))+" TO STDOUT (FORMAT binary)")
		if err == nil && (!rows.ended || rows.count != tag.RowsAffected()) {
			err = fmt.Errorf("the server counted %d rows but sent %d", tag.RowsAffected(), rows.count)
		}
		return err
	})
}

// asTextBefore96 is asText without num_nulls, which costs a second spelling of each value.
const asTextBefore96 = "CASE WHEN %[1]s::text IS NOT NULL THEN concat(%[1]s) END"

// readable wraps a query if any of its columns must be converted to be read.
func (s *session) readable(query string, types []*pgType) string {
	names, list := make([]string, len(types)), make([]string, len(types))
	converts := false
	for i, t := range types {
		names[i] = "c" + strconv.Itoa(i)
		list[i] = names[i]
		readAs := t.readAs
		if readAs == asText && s.version < version96 {
			readAs = asTextBefore96
		}
		if readAs != "" {
			list[i] = fmt.Sprintf(readAs, names[i])
			converts = true
		}
	}
	if !converts {
		return query
	}
	return fmt.Sprintf("SELECT %s FROM %s waybill_rows(%s)",
		strings.Join(list, ", "), sqldb.Enclose(query), strings.Join(names, ", "))
}

// A rowDecoder is written the messages of a COPY, each of which holds whole rows.
type rowDecoder struct {
	decoder
	types          []*pgType
	count          int64
	started, ended bool
}

func (r *rowDecoder) Write(message []byte) (int, error) {
	data := message
	if !r.started {
		data, r.started = bytes.CutPrefix(data, copyHeader)
		if !r.started {
			return 0, errMalformedRow
		}
	}
	for len(data) > 0 {
		r.ended = bytes.Equal(data, copyTrailer)
		if r.ended {
			break
		}
		var err error
		data, err = r.row(data)
		if err != nil {
			return 0, err
		}
	}
	return len(message), nil
}

func (r *rowDecoder) row(data []byte) (rest []byte, err error) {
	if len(data) < 2 || int(be.Uint16(data)) != len(r.types) {
		return nil, errMalformedRow
	}
	data = data[2:]
	for _, t := range r.types {
		if len(data) < 4 {
			return nil, errMalformedRow
		}
		size := int(int32(be.Uint32(data)))
		data = data[4:]
		if size == -1 {
			r.out.AddNumber(record.Null, 0)
			continue
		}
		if size < 0 || size > len(data) {
			return nil, errMalformedRow
		}
		if err := r.decode(t, data[:size]); err != nil {
			return nil, err
		}
		data = data[size:]
	}
	r.count++
	return data, r.out.EndRow()
}
