package textfile

import (
	"bytes"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/waybill-sync/waybill/internal/connector/format"
)

var (
	usualDelimiters   = []string{",", ";", "\t", "|", "\x01"}
	anyUsualDelimiter = strings.Join(usualDelimiters, "")

	// signs finds what an unusual delimiter may be.
	signs = regexp.MustCompile(`[~^|#@!*$%&+=<>:;,¦§\t\x01-\x08\x1c-\x1f]+`)
	// rareSign is one that values seldom hold, so that it may be a delimiter by itself.
	rareSign = regexp.MustCompile(`^[~^¦§\x02-\x08\x1c-\x1f]$`)
)

func chooseDelimiter(s sample, reader format.ReadOptions, path string) (string, error) {
	likely := s.likelyDelimiters(reader)
	switch {
	case s.announced != "":
		return s.announced, nil
	case strings.Contains(strings.ToLower(path), ".tsv") && (len(likely) == 0 || slices.Contains(likely, "\t")):
		return "\t", nil
	case len(likely) == 0:
		return ",", nil
	case len(likely) > 1:
		return "", fmt.Errorf("the fields could be separated by %s; give --delimiter", quoteAll(likely))
	case !reader.Header && !slices.Contains(usualDelimiters, likely[0]):
		return "", fmt.Errorf("the fields could be separated by %q, or each line be one value; give --delimiter", likely[0])
	}
	return likely[0], nil
}

// likelyDelimiters returns those that split the most rows evenly.
func (s sample) likelyDelimiters(reader format.ReadOptions) []string {
	var best []string
	most := 0
	for _, delimiter := range usualDelimiters {
		rows := s.rows(reader, delimiter)
		width, _ := usualWidth(rows)
		score := evenness(rows)
		switch {
		case width < 2 || score < most:
		case score == most:
			best = append(best, delimiter)
		default:
			best, most = []string{delimiter}, score
		}
	}
	switch unusual := s.unusualDelimiter(reader, best, most); {
	case unusual == "":
		return best
	case len(best) == 0, reader.Header && isSymmetric(unusual):
		return []string{unusual}
	default: // in 5%,$3 the signs may well belong to the values
		return append([]string{unusual}, best...)
	}
}

// evenness is the number of rows of the usual width, and is highest if every row has it. A wrong delimiter may give
// more such rows than the right one, by breaking up quoted values of several lines.
func evenness(rows []sampleRow) int {
	_, count := usualWidth(rows)
	if count > 1 && count == len(rows) {
		return math.MaxInt
	}
	return count
}

// unusualDelimiter returns one such as ~|~ that explains the rows better than the best of the usual ones,
// whose evenness is most. It returns "" if there is none.
func (s sample) unusualDelimiter(reader format.ReadOptions, usual []string, most int) (found string) {
	for _, candidate := range s.runsOfSigns() {
		rows := s.rows(reader, candidate)
		width, count := usualWidth(rows)
		score := evenness(rows)
		if width < 2 || count*2 <= len(rows) || score < most || len(candidate) <= len(found) {
			continue
		}
		holdsUsual := strings.ContainsAny(candidate, anyUsualDelimiter)
		if !holdsUsual && !isSymmetric(candidate) || len(rows[titleRows(rows)].fields) != width {
			continue
		}
		if score > most || slices.ContainsFunc(usual, func(part string) bool {
			partWidth, _ := usualWidth(s.rows(reader, part))
			return partWidth-1 == (width-1)*strings.Count(candidate, part)
		}) {
			found = candidate
		}
	}
	return found
}

// runsOfSigns returns the first few in the sample that could be a delimiter.
func (s sample) runsOfSigns() (runs []string) {
	const mostRuns, mostLooks, longest = 8, 200, 8
	for _, run := range signs.FindAll(s.text[:min(len(s.text), 8<<10)], mostLooks) {
		alone := utf8.RuneCount(run) == 1
		emptyFields := len(bytes.Trim(run, ",;\t\x01")) == 0
		if alone && !rareSign.Match(run) || emptyFields || len(run) > longest {
			continue
		}
		if len(runs) < mostRuns && !slices.Contains(runs, string(run)) {
			runs = append(runs, string(run))
		}
	}
	return runs
}

func isSymmetric(text string) bool {
	backwards := []rune(text)
	slices.Reverse(backwards)
	return string(backwards) == text
}

// doubtDelimiter warns of a first file in which the delimiter splits nothing or is
// only a part of another, or in which commas may be decimal ones.
func (s *Reader) doubtDelimiter(path string, sample sample) {
	if len(s.files) > 0 {
		return
	}
	given := s.options.Format.Delimiter
	width, _ := usualWidth(sample.rows(s.options, given))
	others := slices.DeleteFunc(sample.likelyDelimiters(s.options), func(other string) bool { return other == given })
	switch {
	case len(others) > 0 && (given == "," || width == 1 || strings.Contains(others[0], given)):
		s.log.Warn(fmt.Sprintf("%s is split at %q, as the job says, although its rows also split evenly at %q",
			path, given, others[0]))
	case width == 1 && len(s.options.Columns) == 0:
		s.log.Warn(fmt.Sprintf("%s has no %q in most rows, so each line is read as one column", path, given))
	}
}

func quoteAll(texts []string) string {
	quoted := make([]string, len(texts))
	for i, text := range texts {
		quoted[i] = fmt.Sprintf("%q", text)
	}
	return strings.Join(quoted, " or ")
}
