package textfile

import (
	"strings"
	"testing"
	"time"

	"github.com/waybill-sync/waybill/internal/connector/format"
	"github.com/waybill-sync/waybill/internal/data/record"
)

// column returns a file whose column v has some values, which are given with " / " between them.
func column(delimiter, values string) string {
	end := delimiter + "\n"
	return "v" + end + `"` + strings.ReplaceAll(values, " / ", `"`+end+`"`) + `"` + end
}

func TestDatesThatCanBeReadInOneWayGetAType(t *testing.T) {
	for values, want := range map[string]string{
		"01/02/2024 / 31/01/2024":              "2024-02-01 / 2024-01-31",
		"1/2/2024 / 1/31/2024":                 "2024-01-02 / 2024-01-31",
		"01.02.2024 / 13.01.2024":              "2024-02-01 / 2024-01-13",
		"12-25-2024":                           "2024-12-25",
		"01/01/2024 / 02/02/2024":              "2024-01-01 / 2024-02-02",
		"2024-03-04 / 31/01/2024 / 2024-05-06": "2024-03-04 / 2024-01-31 / 2024-05-06",
		"2024/10/15 / 2024/1/5":                "2024-10-15 / 2024-01-05",
		"5 March 2024 / 6 Apr 2024":            "2024-03-05 / 2024-04-06",
	} {
		load(t, asCopy(), column(",", values)).has(want).hasColumns("v date").says("")
	}
	for values, want := range map[string]string{
		"31/01/2024 9:05 / 01/02/2024":              "2024-01-31 09:05:00 / 2024-02-01 00:00:00",
		"1/31/2024 12:05:06 AM / 2/1/2024, 1:00 pm": "2024-01-31 00:05:06 / 2024-02-01 13:00:00",
		"2024-01-01 10:00:00.5 / 31.01.2024":        "2024-01-01 10:00:00.5 / 2024-01-31 00:00:00",
	} {
		load(t, asCopy(), column(",", values)).has(want).hasColumns("v datetime").says("")
	}
	load(t, asCopy(), column(",", "31/01/2024 10:00 +02:00")).has("2024-01-31 08:00:00+00:00").hasColumns("v instant")
}

func TestEachKnownDatePatternIsRead(t *testing.T) {
	day := record.Value{Kind: record.Date, N: record.Days(2024, time.March, 25)}
	for _, rivals := range dateNotations() {
		for _, notation := range rivals {
			text := string(notation.Date.Append(nil, day, time.UTC))
			l := load(t, asCopy(), column(",", text))
			if strings.Contains(notation.Date.String(), "yyyy") {
				l.hasColumns("v date")
			} else {
				l.has(text).says("--date-format")
			}
		}
	}
}

func TestValuesInDoubtStayTextAndTheOptionIsNamed(t *testing.T) {
	for _, c := range []struct{ delimiter, values, message string }{
		{",", "01/02/2024 / 03/04/2024 10:00", `--date-format "dd/MM/yyyy" or --date-format "MM/dd/yyyy"`},
		{",", "31/01/2024 / 01/31/2024", `although line 3 has "01/31/2024"`},
		{",", "31/01/24", "--date-format dd/MM/yy"},
		{",", "31/01/2024 / n/a", `line 3 has "n/a"`},
		{",", "31/01/2024 / 31/02/2024", `line 3 has "31/02/2024"`},
		{",", "31/01/2024 10:00 / 31/01/2024 10:00Z", "no one type"},
		{",", "31/01/2024 13:00 PM", "is read as text"},
		{",", "1,2 / 3,4", "--decimal-comma"},
		{";", "1,234 / 5", "--decimal-comma"},
		{";", "1,5 / 2.5", "--decimal-comma"},
		{";", "1.234.567", "--decimal-comma"},
		{";", "1,5 / 2,5 / n/a", `line 4 has "n/a"`},
		{";", "1,5 / 01,5", `line 3 has "01,5"`},
		{",", "555 123 456", "is read as text"},
		{",", "101,102,103", "is read as text"},
		{",", "12,34.5", "is read as text"},
	} {
		load(t, asCopy(), column(c.delimiter, c.values)).has(c.values).hasColumns("v text").says(c.message)
	}
}

func TestNumbersThatCanBeReadInOneWayGetAType(t *testing.T) {
	for _, c := range []struct{ delimiter, values, want string }{
		{";", "1.234,50 / 2.000 / -7", "1234.50 / 2000 / -7"},
		{";", "1.000 / 999.000 / 0,1234567890", "1000 / 999000 / 0.1234567890"},
		{";", "1.000 / 0.500 / 1,000.5", "1.000 / 0.500 / 1000.5"},
		{";", "2.000 / 12,5", "2000 / 12.5"},
		{";", "0,125 / 1,234 / ,5", "0.125 / 1.234 / 0.5"},
		{";", "1 234,5 / 1\u00a0234\u00a0567,5 / 1,5E+03", "1234.5 / 1234567.5 / 1500"},
		{",", "1.234,50", "1234.50"},
		{",", ".097 / 1.5 / -.5 / 2", "0.097 / 1.5 / -0.5 / 2"},
		{",", "1.12345 / 2.5 / 1,234.5 / 1,000", "1.12345 / 2.5 / 1234.5 / 1000"},
		{";", "\u221217,5", "-17.5"},
		{";", "1'234.50", "1234.50"},
		{",", "1.234 / 5.678", "1.234 / 5.678"},
	} {
		load(t, asCopy(), column(c.delimiter, c.values)).has(c.want).hasColumns("v decimal").says("")
	}
	load(t, asCopy(), column(",", "1,234 / 1,234,567")).has("1234 / 1234567").hasColumns("v integer")
}

func TestTheTypeHoldsTheNumbersThatNeededNoNotation(t *testing.T) {
	l := load(t, asCopy(), column(",", "0.5 / 0.123456 / 1234567890123456789012 / 1,234.5"))
	if got := l.reader.Columns()[0].Type; got.Precision != 28 || got.Scale != 6 {
		t.Errorf("got the precision %d and the scale %d", got.Precision, got.Scale)
	}
	l = load(t, asCopy(), column(";", "1.000 / 999.000 / 0,1234567890"))
	if got := l.reader.Columns()[0].Type; got.Precision != 16 || got.Scale != 10 {
		t.Errorf("with decimal commas, got the precision %d and the scale %d", got.Precision, got.Scale)
	}
}

func TestAPointIsInDoubtBesideDecimalCommas(t *testing.T) {
	load(t, asCopy(), "n;price\n1.234;1,5\n").has("1.234|1.5").hasColumns("n text, price decimal").says("--decimal-comma")
	load(t, asCopy(), "n;v\n1.234;a\n").hasColumns("n decimal, v text").says("--decimal-comma")
}

func TestTheOptionsSettleWhatIsInDoubt(t *testing.T) {
	options := asCopy()
	options.Survey.DateFormat, options.Survey.DecimalComma = "MM/dd/yy", true
	load(t, options, "day;at;n;price;iso\n01/02/24;01/02/24 10:30;1.234;1,234;2024-03-04\n").
		has("2024-01-02|2024-01-02 10:30:00|1234|1.234|2024-03-04").
		hasColumns("day date, at datetime, n integer, price decimal, iso date").says("")
	load(t, options, "v;day\n1.5;31/01/24\n").has("1.5|31/01/24").hasColumns("v text, day text").says("which --date-format gives")

	options.Survey.DateFormat = "yyyyMMdd"
	load(t, options, "day;n\n20240131;7\n").has("2024-01-31|7")
	options.Survey.DateFormat = "dd/mm/yyyy"
	load(t, options, "day\n31/01/2024\n").fails("M for the month")
}

func TestAColumnOfTextIsCastByTheNotationOfMostOfIt(t *testing.T) {
	given := asCopy()
	given.Survey.DecimalComma = true
	for options, values := range map[*format.ReadOptions]string{asCopy(): "1.234 / 1,5 / n/a", given: "1.234 / n/a / n/a"} {
		from := load(t, options, column(";", values)).hasColumns("v text").reader.Columns()[0].Type
		got, _, err := record.NewConversion(from, record.Decimal, record.CastOptions{}).Apply(record.TextValue([]byte("1.234")))
		if got.String() != "1234" {
			t.Errorf("among %s, 1.234 becomes %s, %v", values, got, err)
		}
	}
}

func TestJSONLinesWarnOfTheValueThatMakesAKeyText(t *testing.T) {
	options := asCopy()
	options.FileFormat = format.JSONLines
	lines := func(values ...string) string { return `{"v":` + strings.Join(values, "}\n"+`{"v":`) + "}\n" }
	load(t, options, lines("1", "2.5", `"n/a"`)).hasColumns("v text").says(`v is read as text, because line 3 has "n/a"`)
	load(t, options, lines(`"n/a"`, "1", "2")).hasColumns("v text").says(`line 1 has "n/a"`)
	load(t, options, lines("1", `"2"`)).hasColumns("v text").says(`line 2 has "2"`)
	load(t, options, lines(`"n/a"`, `"2024-01-31"`, `"2024-01-31"`)).hasColumns("v text").says(`line 1 has "n/a"`)
	load(t, options, lines(`"01234"`, `"56789"`, `"1,5"`)).hasColumns("v text").says("")
	load(t, options, lines("1.10", "1.1")).hasColumns("v decimal").says("")
	load(t, options, lines(`"01/02/2024"`, `"31/01/2024"`)).has("2024-02-01 / 2024-01-31").hasColumns("v date")
	load(t, options, lines(`"01/02/2024"`)).hasColumns("v text").says("--date-format")

	options.Survey = nil
	load(t, options, lines("1", "2", `"n/a"`)).says(`line 3 has "n/a"`)
	load(t, options, lines(`"31/01/2024"`)).has("31/01/2024").hasColumns("v text")
}
