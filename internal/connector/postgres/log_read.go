package postgres

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"sync/atomic"
	"time"

	"github.com/jackc/pglogrepl"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/waybill-sync/waybill/internal/base/panics"
	"github.com/waybill-sync/waybill/internal/connector"
	"github.com/waybill-sync/waybill/internal/connector/sqldb"
)

const (
	// statusEvery is well within the shortest wal_sender_timeout that is likely to be set.
	statusEvery = 500 * time.Millisecond
	// longestSilence is longer than a busy server takes to answer a status, which is half of its usual wal_sender_timeout.
	longestSilence = 2 * time.Minute
)

var errSilent = connector.Transient(fmt.Errorf("the server has sent nothing of its log for %s", longestSilence))

// A walStream is a connection on which the server sends its log.
type walStream struct {
	pg *pgconn.PgConn
	// moves is odd while a message is awaited, and grows with each one.
	moves atomic.Int64
}

func (l *changeLog) Read(ctx context.Context, request connector.LogRequest, out *connector.ChangeQueue) error {
	if request.From.Server != l.server {
		return fmt.Errorf("%w, as it is that of another server or database than the one that was followed", connector.ErrLogLost)
	}
	wal, err := l.dialWAL(ctx)
	if err != nil {
		return err
	}
	defer wal.Close()
	if err := l.start(ctx, wal.pg, &request); err != nil {
		return err
	}
	if err := sendStatus(wal.pg.Conn(), request.Stored(), false); err != nil { // as a short reading ends before the first tick
		return err
	}
	stream := &walStream{pg: wal.pg}
	group, ctx := panics.GroupWithContext(ctx)
	defer context.AfterFunc(ctx, func() { _ = wal.pg.Conn().Close() })() // which ends the wait for a message
	group.Go(func() error { return stream.sendStatuses(ctx, request.Stored) })
	group.Go(func() error { return stream.receive(ctx, newLogDecoder(l, &request, out)) })
	return explainLostSlot(group.Wait())
}

// start looks at the slot once it has it, so that no one else can move it afterwards.
func (l *changeLog) start(ctx context.Context, pg *pgconn.PgConn, request *connector.LogRequest) error {
	publication := cmp.Or(l.borrowed, request.Subscription)
	options := pglogrepl.StartReplicationOptions{
		Mode:       pglogrepl.LogicalReplication,
		PluginArgs: []string{"proto_version '1'", "publication_names " + sqldb.Quote(Dialect{}.QuoteName(publication), "'")},
	}
	err := pglogrepl.StartReplication(ctx, pg, request.Subscription, pglogrepl.LSN(request.From.Offset), options)
	if err != nil {
		return explainLostSlot(slotInUse(err))
	}
	return l.checkSlot(ctx, request)
}

// explainLostSlot is for the errors of a slot or a publication that has been dropped, and of a slot whose log has been removed.
func explainLostSlot(err error) error {
	const fileMissing = "58P01"
	if code := codeOf(err); code == undefinedObject || code == objectNotReady || code == fileMissing {
		return fmt.Errorf("%w: %w", connector.ErrLogLost, err)
	}
	return err
}

// sendStatuses goes on while the changes wait to be applied, or the server would hang up.
func (s *walStream) sendStatuses(ctx context.Context, stored func() uint64) error {
	ticker := time.NewTicker(statusEvery)
	defer ticker.Stop()
	lastMoves, movedAt := int64(0), time.Now()
	for {
		select {
		case <-ticker.C:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
		moves := s.moves.Load()
		silent := moves == lastMoves && moves%2 == 1
		if !silent {
			lastMoves, movedAt = moves, time.Now()
		}
		if time.Since(movedAt) > longestSilence {
			return errSilent
		}
		if err := sendStatus(s.pg.Conn(), stored(), silent); err != nil {
			return err
		}
	}
}

// sendStatus writes to the socket itself, as pgconn's own methods are for one goroutine.
func sendStatus(to net.Conn, stored uint64, wantsReply bool) error {
	status := []byte{pglogrepl.StandbyStatusUpdateByteID}
	for range 3 { // what is written, flushed and applied
		status = be.AppendUint64(status, stored)
	}
	status = be.AppendUint64(status, uint64(time.Now().UnixMicro()-epochMicros))
	status = append(status, 0)
	if wantsReply {
		status[len(status)-1] = 1
	}
	message, err := (&pgproto3.CopyData{Data: status}).Encode(nil)
	if err == nil {
		_, err = to.Write(message)
	}
	return err
}

func (s *walStream) receive(ctx context.Context, d *logDecoder) error {
	for {
		s.moves.Add(1)
		message, err := s.pg.ReceiveMessage(context.Background()) //nolint:contextcheck // watching ctx would cost more than the message
		s.moves.Add(1)
		if err != nil {
			return err
		}
		switch message := message.(type) {
		case *pgproto3.CopyData:
			err = s.handle(ctx, message.Data, d)
		case *pgproto3.ErrorResponse:
			err = pgconn.ErrorResponseToPgError(message)
		case *pgproto3.CopyDone, *pgproto3.CommandComplete: // as the server shuts down
			err = fmt.Errorf("the server has stopped sending its log: %w", io.EOF)
		}
		if err != nil {
			return err
		}
	}
}

func (*walStream) handle(ctx context.Context, data []byte, d *logDecoder) error {
	switch {
	case len(data) == 0:
	case data[0] == pglogrepl.PrimaryKeepaliveMessageByteID:
		keepalive, err := pglogrepl.ParsePrimaryKeepaliveMessage(data[1:])
		if err == nil {
			d.markIdle(keepalive.ServerWALEnd)
		}
		return err
	case data[0] == pglogrepl.XLogDataByteID:
		piece, err := pglogrepl.ParseXLogData(data[1:])
		if err == nil && len(piece.WALData) > 0 {
			return d.decode(ctx, piece.WALData)
		}
	}
	return errors.New("the server sent a malformed piece of its log")
}
