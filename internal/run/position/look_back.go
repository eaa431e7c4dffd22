package position

import (
	"context"
	"math/big"
	"time"

	"github.com/waybill-sync/waybill/internal/connector"
	"github.com/waybill-sync/waybill/internal/connector/config"
	"github.com/waybill-sync/waybill/internal/data/record"
)

// freezeFrom starts a window before a position if the job looks back. Its end is never before that position.
func (t *Tracker) freezeFrom(ctx context.Context, source connector.Incremental, from connector.Position) (connector.Window, error) {
	span := t.Job.Increment().LookBack
	if span == "" {
		return source.Freeze(ctx, from)
	}
	earlier, err := lookBack(from.Value, span)
	if err != nil {
		return connector.Window{}, err
	}
	w, err := source.Freeze(ctx, connector.Position{Started: from.Started, Value: earlier, Closed: true})
	if err != nil {
		return w, err
	}
	if from.Value.Kind != record.Null && (!w.Moves || record.Order(w.To.Value, from.Value) < 0) { // as its newest rows are gone
		w.Moves = true
		w.To = connector.Position{Started: true, Value: from.Value, Closed: true}
	}
	_, err = lookBack(w.To.Value, span) // so that the first run says what is wrong, not the second
	return w, err
}

// lookBack returns the greatest value that is more than a span before a position, or one below that.
func lookBack(position record.Value, text string) (record.Value, error) {
	span, err := record.ParseSpan(text)
	if err != nil || position.Kind == record.Null {
		return position, err
	}
	at := position
	if position.Kind == record.Text { // as SQLite has a time in a spelling of its own
		at, _, _ = record.ParseTime(position.B)
	}
	switch isTime := at.Kind == record.Date || at.Kind == record.DateTime || at.Kind == record.Instant; {
	case isTime && span.Number == nil && at.Infinite():
		return position, nil
	case isTime && span.Number == nil:
		return earlierTime(at, span.Time, position.Kind == record.Text), nil
	case at.Kind.Numeric() && span.Number != nil:
		return smallerNumber(at, span.Number), nil
	}
	return position, config.Place{Path: "--look-back"}.Errorf("%s cannot be taken from the position %s; "+
		"give a number for a column of numbers, and a span such as 3d for one of dates or timestamps", text, position)
}

// earlierTime gives text as a date, which sorts below every spelling of a time on that day.
func earlierTime(at record.Value, span time.Duration, asText bool) record.Value {
	micros := at.N
	if at.Kind == record.Date {
		micros *= record.MicrosPerDay
	}
	micros -= span.Microseconds() + 1
	day := time.UnixMicro(micros).UTC().Truncate(24 * time.Hour)
	switch {
	case asText:
		return record.TextValue([]byte(day.AddDate(0, 0, -1).Format(time.DateOnly)))
	case at.Kind == record.Date:
		return record.Value{Kind: record.Date, N: day.UnixMicro() / record.MicrosPerDay}
	}
	return record.Value{Kind: at.Kind, N: micros}
}

func smallerNumber(at record.Value, span *big.Rat) record.Value {
	difference, finite := new(big.Rat).SetString(at.String())
	if !finite {
		return at
	}
	difference.Sub(difference, span)
	below := new(big.Int).Div(difference.Num(), difference.Denom())
	if difference.IsInt() {
		below.Sub(below, big.NewInt(1))
	}
	if below.IsInt64() {
		return record.IntValue(below.Int64())
	}
	return record.Value{Kind: record.Decimal, B: []byte(below.String())}
}
