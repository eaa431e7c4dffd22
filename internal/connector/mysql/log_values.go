package mysql

import (
	"context"
	"encoding/binary"
	"fmt"
	"math"
	"net/netip"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"

	"github.com/waybill-sync/waybill/internal/connector"
	"github.com/waybill-sync/waybill/internal/data/record"
)

// A loggedColumn has what the log does not say of a column's values.
type loggedColumn struct {
	*record.Type
	base, charset string
	// bits is the width of an integer.
	bits int
}

func newLoggedColumn(t *record.Type) loggedColumn {
	charset, _, _ := strings.Cut(collationOf(t), "_")
	return loggedColumn{Type: t, base: baseOf(t), charset: charset, bits: integerBits[baseOf(t)]}
}

// A valueDecoder gives each value of the log the form that a query's would have, and leaves the rest to the [decoder].
type valueDecoder struct {
	decoder
	log  *changeLog
	text []byte
}

func (d *valueDecoder) emit(ctx context.Context, l *layout, row []any, out *connector.Emitter) (err error) {
	d.out = out
	for i := 0; i < len(l.places) && err == nil; i++ {
		if l.places[i] < 0 {
			out.AddNumber(record.Null, 0)
			continue
		}
		c := &l.columns[i]
		switch v := row[l.places[i]].(type) {
		case nil:
			out.AddNumber(record.Null, 0)
		case float32:
			out.Add(record.Float32Value(v))
		case float64:
			d.addDouble(c.Type, v)
		case string:
			d.text = append(d.text[:0], v...)
			err = d.addString(ctx, c, d.text)
		case []byte:
			err = d.addString(ctx, c, v)
		default:
			err = d.addWord(c, v)
		}
	}
	return err
}

// wordOf returns the bits of an integer of any type.
func wordOf(value any) (word uint64, ok bool) {
	switch v := reflect.ValueOf(value); {
	case v.CanInt():
		return uint64(v.Int()), true
	case v.CanUint():
		return v.Uint(), true
	}
	return 0, false
}

func (d *valueDecoder) addWord(c *loggedColumn, value any) error {
	word, ok := wordOf(value)
	if !ok {
		return fmt.Errorf("the log has a %T for a column of the type %s", value, c.Name)
	}
	switch unsigned := c.bits > 0 && strings.Contains(c.Name, "unsigned"); {
	case c.base == "bit":
		d.text = binary.BigEndian.AppendUint64(d.text[:0], word)
		d.addText(c.Type, d.text)
	case c.base == "enum" || c.base == "set":
		d.addLabels(c, word)
	case unsigned && c.bits == 64:
		d.addUnsigned(c, word)
	case unsigned:
		d.addInt(c.Type, int64(word&(1<<c.bits-1)))
	default:
		d.addInt(c.Type, int64(word))
	}
	return nil
}

// addUnsigned gives only the values past an int64 as text, as the driver does.
func (d *valueDecoder) addUnsigned(c *loggedColumn, word uint64) {
	if word <= math.MaxInt64 {
		d.addInt(c.Type, int64(word))
	} else {
		d.addText(c.Type, strconv.AppendUint(d.text[:0], word, 10))
	}
}

// addLabels takes the number of an enumeration's label, counted from 1, or a bit for each label of a set.
func (d *valueDecoder) addLabels(c *loggedColumn, word uint64) {
	var labels []string
	rest := word
	for i, label := range c.Labels {
		switch {
		case c.base == "enum" && word == uint64(i+1):
			labels, rest = []string{label}, 0
		case c.base == "set" && word&(1<<i) != 0:
			labels, rest = append(labels, label), rest&^(1<<i)
		}
	}
	if rest != 0 {
		d.out.AddUnreadable(strconv.AppendUint(nil, word, 10), errUnreadable)
		return
	}
	d.out.AddBytes(record.Text, []byte(strings.Join(labels, ",")))
}

// fixedSizes are those of MariaDB's types that the log has as bytes, without the zeros at their end.
var fixedSizes = map[string]int{"uuid": 16, "inet6": 16, "inet4": 4}

func (d *valueDecoder) addString(ctx context.Context, c *loggedColumn, data []byte) (err error) {
	switch {
	case c.base == "binary":
		data = padded(data, c.Length)
	case c.base == "uuid":
		d.out.AddBytes(record.UUID, padded(data, fixedSizes[c.base]))
		return nil
	case c.base == "inet6" || c.base == "inet4":
		data, err = d.spellAddress(ctx, c, padded(data, fixedSizes[c.base]))
	case c.Has(record.ParsedJSON):
		data = spacedJSON(data)
	case c.Kind == record.Text:
		data, err = d.toUTF8(ctx, c, data)
	}
	d.addText(c.Type, data)
	return err
}

func padded(data []byte, size int) []byte {
	return append(slices.Clip(data), make([]byte, max(size-len(data), 0))...)
}

// spellAddress leaves IPv6 to the server, which shortens it in a way of its own.
func (d *valueDecoder) spellAddress(ctx context.Context, c *loggedColumn, data []byte) ([]byte, error) {
	if address, _ := netip.AddrFromSlice(data); c.base == "inet4" {
		return address.AppendTo(nil), nil
	}
	return d.ask(ctx, fmt.Sprintf("CAST(X'%x' AS INET6)", data))
}

// spacedJSON puts a space after each comma and colon between tokens, as the server does. An empty document is its null.
func spacedJSON(compact []byte) []byte {
	if len(compact) == 0 {
		return []byte("null")
	}
	spaced := make([]byte, 0, len(compact)+len(compact)/4)
	quoted, escaped := false, false
	for _, c := range compact {
		spaced = append(spaced, c)
		switch {
		case escaped:
			escaped = false
		case c == '\\':
			escaped = true
		case c == '"':
			quoted = !quoted
		case !quoted && (c == ',' || c == ':'):
			spaced = append(spaced, ' ')
		}
	}
	return spaced
}

// toUTF8 has the server convert the rarer character sets, since its tables differ from those of any library.
func (d *valueDecoder) toUTF8(ctx context.Context, c *loggedColumn, data []byte) ([]byte, error) {
	keepsASCII := !slices.Contains([]string{"ucs2", "utf16", "utf16le", "utf32", "swe7"}, c.charset)
	switch {
	case strings.HasPrefix(c.charset, "utf8"), keepsASCII && !slices.ContainsFunc(data, func(b byte) bool { return b >= utf8.RuneSelf }):
		return data, nil
	case c.charset == "latin1":
		return fromLatin1(data), nil
	}
	text := fmt.Sprintf("CONVERT(X'%x' USING %s)", data, c.charset)
	if mayLoseCharacters(c.Type) {
		return d.ask(ctx, markingLoss(text, "'"+lossMark+"'"))
	}
	return d.ask(ctx, asUTF8(text))
}

// fromLatin1 is Windows-1252, but that the five bytes which that lacks stand for themselves.
func fromLatin1(data []byte) (text []byte) {
	for _, b := range data {
		r := charmap.Windows1252.DecodeByte(b)
		if r == utf8.RuneError {
			r = rune(b)
		}
		text = utf8.AppendRune(text, r)
	}
	return text
}

func (d *valueDecoder) ask(ctx context.Context, expression string) ([]byte, error) {
	rows, err := d.log.query(ctx, "SELECT "+expression+" AS converted")
	if err != nil {
		return nil, err
	}
	return []byte(rows[0][0]), nil
}
