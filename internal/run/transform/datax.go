package transform

import (
	"bytes"
	"cmp"
	"crypto/md5"
	"crypto/sha1"
	"encoding/hex"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"unicode/utf16"

	"github.com/waybill-sync/waybill/internal/connector/config"
	"github.com/waybill-sync/waybill/internal/data/record"
	"github.com/waybill-sync/waybill/internal/job"
)

// DataX's transformers work on a value's text, and measure it in UTF-16 units.

const columnIndex = "columnIndex"

// A paras reads one transformer's list of parameters, and keeps the first fault.
type paras struct {
	*job.Transformer
	err error
}

func readParas(t *job.Transformer, names ...string) *paras {
	p := &paras{Transformer: t}
	if index, ok := t.Parameters[columnIndex]; !ok {
		p.err = t.Place.Errorf("%s needs a columnIndex", t.Name.Text)
	} else if _, err := strconv.ParseUint(index.Text, 10, 31); err != nil {
		p.err = index.Place.Errorf("expected a whole number, counted from 0")
	}
	if len(t.Paras) != len(names) {
		p.fail("takes %d paras (%s), and has %d", len(names), strings.Join(names, ", "), len(t.Paras))
	}
	return p
}

func (p *paras) fail(format string, args ...any) {
	p.err = cmp.Or(p.err, p.Place.Errorf("%s %s", p.Name.Text, fmt.Sprintf(format, args...)))
}

func (p *paras) text(i int) string {
	if i >= len(p.Paras) {
		return ""
	}
	return p.Paras[i]
}

func (p *paras) size(i, most int, what string) int {
	n, err := strconv.Atoi(strings.TrimSpace(p.text(i)))
	if err != nil || n < 0 || n > most {
		p.fail("needs a %s from 0 to %d, and has %q", what, most, p.text(i))
	}
	return n
}

func (p *paras) column(columns []record.Column) (int, error) {
	return config.FindColumn(make([]string, len(columns)), p.Parameters[columnIndex])
}

// dataXText returns the cast that spells a column's values as DataX's transformers see them.
func dataXText(t record.Type, options record.CastOptions) *record.Cast {
	if options.Formats.DateTime == nil {
		options.Formats.DateTime = toTheSecond
	}
	return record.NewConversion(t, record.Text, options)
}

var toTheSecond, _ = record.ParseTimeFormat("yyyy-MM-dd HH:mm:ss")

// rewriting returns the recipe of a transformer that replaces a column by text.
func (p *paras) rewriting(keepNull bool, rewrite func(dst, text []byte) ([]byte, error)) (recipe, error) {
	return func(columns *[]record.Column, options record.CastOptions) (func() Stage, error) {
		column, err := p.column(*columns)
		if err != nil {
			return nil, err
		}
		from := (*columns)[column].Type
		retype(*columns, column, record.Type{Kind: record.Text})
		return func() Stage {
			spell, buf := dataXText(from, options), []byte(nil)
			return rowFunc(func(row *Row) error {
				text, _, err := spell.Apply(row.values[column])
				if err == nil && text.Kind == record.Null && keepNull {
					return nil
				}
				if err == nil {
					buf, err = rewrite(buf[:0], text.B)
				}
				if err != nil {
					return row.Reject(column, err)
				}
				row.Set(column, record.TextValue(buf))
				return nil
			})
		}, nil
	}, p.err
}

var errHalfCharacter = errors.New("the cut falls inside a character of two UTF-16 units, which would become ?")

// splitUnits cuts text after n UTF-16 units. missing is how many of them it lacks.
func splitUnits(text []byte, n int) (head, tail []byte, missing int, err error) {
	for offset, r := range record.UnsafeString(text) {
		if n == 0 {
			return text[:offset], text[offset:], 0, nil
		}
		n -= utf16.RuneLen(r)
		if n < 0 {
			return nil, nil, 0, errHalfCharacter
		}
	}
	return text, nil, n, nil
}

// span cuts text around the units from start on, of which there may be fewer than length.
func span(text []byte, start, length int) (before, inside, after []byte, err error) {
	before, rest, missing, err := splitUnits(text, start)
	if missing > 0 {
		err = fmt.Errorf("the start %d is past the end of %s", start, record.Excerpt(record.TextValue(text)))
	}
	if err == nil {
		inside, after, _, err = splitUnits(rest, length)
	}
	return before, inside, after, err
}

func substr(t *job.Transformer) (recipe, error) {
	p := readParas(t, "start", "length")
	start, length := p.size(0, math.MaxInt32, "start"), p.size(1, math.MaxInt32, "length")
	return p.rewriting(true, func(dst, text []byte) ([]byte, error) {
		_, inside, _, err := span(text, start, length)
		return append(dst, inside...), err
	})
}

func replace(t *job.Transformer) (recipe, error) {
	p := readParas(t, "start", "length", "text")
	start := p.size(0, math.MaxInt32, "start")
	length := p.size(1, math.MaxInt32, "length")
	with := p.text(2)
	return p.rewriting(true, func(dst, text []byte) ([]byte, error) {
		before, _, after, err := span(text, start, length)
		return append(append(append(dst, before...), with...), after...), err
	})
}

func pad(t *job.Transformer) (recipe, error) {
	const longest = 1 << 20
	p := readParas(t, "l or r", "length", "pad")
	side := strings.ToLower(p.text(0))
	length := p.size(1, longest, "length")
	padding := []byte(p.text(2))
	if side != "l" && side != "r" {
		p.fail("pads on the side l or r, not %q", p.text(0))
	}
	if len(padding) == 0 {
		p.fail("needs a pad that is not empty")
	}
	return p.rewriting(false, func(dst, text []byte) ([]byte, error) {
		kept, _, missing, err := splitUnits(text, length)
		if side == "r" {
			dst, kept = append(dst, kept...), nil
		}
		for missing > 0 && err == nil {
			var piece []byte
			piece, _, missing, err = splitUnits(padding, missing)
			dst = append(dst, piece...)
		}
		return append(dst, kept...), err
	})
}

func digest(t *job.Transformer) (recipe, error) {
	p := readParas(t, "md5 or sha1", "toUpperCase or toLowerCase")
	algorithm, letters := p.text(0), p.text(1)
	// DataX takes any other spelling for sha1 and toLowerCase, which only sometimes is what was meant.
	if algorithm != "md5" && !strings.EqualFold(algorithm, "sha1") {
		p.fail("takes md5 or sha1, in lower case, and has %q; given MD5, DataX computes SHA-1", algorithm)
	}
	if letters != "toUpperCase" && !strings.EqualFold(letters, "toLowerCase") {
		p.fail("takes toUpperCase or toLowerCase, and has %q", letters)
	}
	return p.rewriting(false, func(dst, text []byte) ([]byte, error) {
		if algorithm == "md5" {
			sum := md5.Sum(text)
			dst = hex.AppendEncode(dst, sum[:])
		} else {
			sum := sha1.Sum(text)
			dst = hex.AppendEncode(dst, sum[:])
		}
		if letters == "toUpperCase" {
			dst = bytes.ToUpper(dst)
		}
		return dst, nil
	})
}
