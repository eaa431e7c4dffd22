package waybill_test

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"path/filepath"
	"regexp"
	"runtime"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/waybill-sync/waybill"
	"github.com/waybill-sync/waybill/accumulator"
	"github.com/waybill-sync/waybill/function"
)

// These tests are also run from another module, so they use nothing internal.

// A script is a function made of whichever parts a test needs.
type script struct {
	open    func(*function.Task) error
	process func(*function.Task, *function.Row) error
	close   func(*function.Task) error
	task    *function.Task
}

func (s *script) Open(_ context.Context, task *function.Task) error {
	s.task = task
	if s.open == nil {
		return nil
	}
	return s.open(task)
}

func (s *script) Process(row *function.Row) error {
	if s.process == nil {
		return nil
	}
	return s.process(s.task, row)
}

func (s *script) Close() error {
	if s.close == nil {
		return nil
	}
	return s.close(s.task)
}

var scripts atomic.Int64

// job passes ids from 1, so many on each channel, and any more columns through a script.
func (s script) job(t *testing.T, counts, columns, setting string) (waybill.Job, *bytes.Buffer) {
	name, printed := "script"+strconv.FormatInt(scripts.Add(1), 10), new(bytes.Buffer)
	waybill.Register(name, func() function.Function { return new(s) })
	return waybill.Job{Ledger: filepath.Join(t.TempDir(), "ledger.db"), Stdout: printed, Text: fmt.Sprintf(`{job: {
		setting: {errorLimit: {record: 100}, speed: {channel: %d}, %s},
		content: [{
			reader: {name: "streamreader", parameter: {sliceRecordCount: [%s], column: [{name: "id", type: "id"}, %s]}},
			transformer: [{name: %q, parameter: {columnIndex: 0, paras: ["a", 2]}}],
			writer: {name: "streamwriter", parameter: {print: true, fieldDelimiter: "|"}}
		}]}}`, strings.Count(counts, ",")+1, setting, counts, columns, name)}, printed
}

func long(s accumulator.Snapshot, name string) int64 {
	if counter, ok := accumulator.Get[*accumulator.Long](s, accumulator.User, name); ok {
		return counter.Int64()
	}
	return -1
}

func count(task *function.Task, name string) error {
	counter, err := function.Accumulator(task, name, new(accumulator.Long))
	if err == nil {
		counter.Add(1)
	}
	return err
}

func TestAFunctionSeesEachRowOnce(t *testing.T) {
	job, _ := script{
		open:  func(task *function.Task) error { return count(task, "opened") },
		close: func(task *function.Task) error { return count(task, "closed") },
		process: func(task *function.Task, row *function.Row) error {
			id, _ := row.Int(0)
			return errors.Join(count(task, "seen"), map[int64]error{1: function.ErrDrop, 2: function.Reject("no %d", id)}[id%100])
		},
	}.job(t, "1000, 1000, 1000, 1000", "", `accumulators: [{name: "ids", kind: "sum", column: "id"}]`)
	result, err := waybill.Run(t.Context(), job)
	if err != nil {
		t.Fatal(err)
	}
	got := fmt.Sprintln(result.Read, result.Written, result.Dirty, result.Filtered,
		long(result.Totals, "opened"), long(result.Totals, "seen"), long(result.Totals, "closed"), long(result.Totals, "ids"))
	if want := fmt.Sprintln(4000, 3920, 40, 40, 4, 4000, 4, 4000*4001/2-(2*78_000+3*40)); got != want {
		t.Errorf("got  %swant %s", got, want)
	}
}

func TestARowsValues(t *testing.T) {
	var seen []string
	job, printed := script{process: func(task *function.Task, row *function.Row) error {
		note := func(value any, err error) { seen = append(seen, fmt.Sprintf("%v %v", value, err)) }
		note(row.Decimal(1))
		note(row.Float(1))
		note(row.Int(1))
		note(row.Time(2))
		note(row.Bool(3))
		note(row.Bytes(3))
		note(row.Int(3))
		note(task.Column("AMOUNT"))
		note(task.Column("nope"))
		row.SetNull(0)
		note(row.Int(0))
		note(fmt.Sprint(row.IsNull(0), task.Paras(), task.Setting("columnIndex"), task.Param("day"), task.Param("sync"),
			task.Tag().Attempt), nil)
		row.SetDecimal(1, "+007.250")
		row.SetTime(2, time.Date(2026, 3, 1, 2, 3, 4, 0, time.FixedZone("", 3600)))
		row.SetBool(3, false)
		row.SetFloat(4, 0.5)
		return nil
	}}.job(t, "1", `{name: "amount", type: "decimal", value: "12.50"}, {type: "date", value: "2024-01-31 10:00:00"}, {value: "yes"}, {value: ""}`, "")
	job.Params = map[string]string{"day": "Monday"}
	if _, err := waybill.Run(t.Context(), job); err != nil {
		t.Fatal(err)
	}
	for i, want := range []string{
		"12.50 <nil>", "12.5 <nil>", "12.50 is not a whole number", "2024-01-31 10:00:00 +0000 UTC <nil>",
		"true <nil>", "[121 101 115] <nil>",
		`"yes" is not a valid integer`, "1 <nil>", "there is no column nope", "NULL is no integer",
		"true [a 2]0Mondayjob1",
	} {
		if !strings.Contains(seen[i], want) {
			t.Errorf("got %s, want %s", seen[i], want)
		}
	}
	if want := "null|7.250|2026-03-01 02:03:04|false|0.5\n"; printed.String() != want {
		t.Errorf("printed %q, want %q", printed, want)
	}
}

var errMine = errors.New("the password Plum-7-example was refused")

// parity is a kind of the user's own.
type parity struct {
	odd    bool
	broken bool
	panics string
}

func (p *parity) in(method string) *parity {
	if p.panics == method {
		panic("in " + method)
	}
	return p
}

func (*parity) Kind() string                     { return "parity" }
func (p *parity) Clone() accumulator.Accumulator { return new(*p.in("Clone")) }
func (p *parity) Reset()                         { *p = parity{} }
func (p *parity) MarshalJSON() ([]byte, error)   { return json.Marshal(p.odd) }
func (p *parity) UnmarshalBinary(b []byte) error { return json.Unmarshal(b, &p.odd) }

func (p *parity) Merge(other accumulator.Accumulator) error {
	o, _ := other.(*parity)
	o.in("Merge")
	p.odd, p.broken = p.odd != o.odd, p.broken || o.broken
	return nil
}

func (p *parity) MarshalBinary() ([]byte, error) {
	if p.broken {
		return nil, errors.New("cannot")
	}
	return p.MarshalJSON()
}

type unregistered struct{ parity }

func (*unregistered) Kind() string                     { return "unregistered" }
func (u *unregistered) Clone() accumulator.Accumulator { return new(*u) }

func init() { accumulator.RegisterKind(new(parity)) }

func TestAKindOfTheUsersOwn(t *testing.T) {
	for _, broken := range []bool{false, true} {
		job, _ := script{process: func(task *function.Task, _ *function.Row) error {
			p, err := function.Accumulator(task, "odd", new(parity))
			p.odd, p.broken = !p.odd, broken
			return err
		}}.job(t, "3, 4", "", "")
		var logged bytes.Buffer
		job.Log = slog.New(slog.NewTextHandler(&logged, nil))
		result, err := waybill.Run(t.Context(), job)
		if err != nil {
			t.Fatal(err)
		}
		p, _ := accumulator.Get[*parity](result.Totals, accumulator.User, "odd")
		if !p.odd || !bytes.Contains(result.Document, []byte(`"odd":true`)) ||
			strings.Contains(logged.String(), "are not available") != broken {
			t.Errorf("got %v in %s\n%s", p, result.Document, &logged)
		}
	}
}

func TestWhatFailsAnAttempt(t *testing.T) {
	adds := func(name string, empty accumulator.Accumulator) script {
		return script{open: func(task *function.Task) error {
			_, err := function.Accumulator(task, name, empty)
			return err
		}}
	}
	panicsIn := func(method string) script {
		return script{process: func(task *function.Task, _ *function.Row) error {
			p, err := function.Accumulator(task, "odd", new(parity))
			p.panics = method
			return err
		}}
	}
	for want, s := range map[string]script{
		"row 1: the transformer script.* failed: panic: assignment to entry in nil map, in .* at api_test.go:": {
			process: func(*function.Task, *function.Row) error {
				map[bool]map[int]int{}[true][0]++
				return nil
			},
		},
		"panic: the row has no column 7; it has 1": {process: func(_ *function.Task, row *function.Row) error {
			row.SetNull(7)
			return nil
		}},
		"Repeat count, in .* at api_test.go:": {process: func(_ *function.Task, row *function.Row) error {
			return errors.New(strings.Repeat("x", -len(row.Text(0))))
		}},
		"ended its goroutine": {process: func(*function.Task, *function.Row) error {
			runtime.Goexit()
			return nil
		}},
		`"odd": panic: in Clone`:                      panicsIn("Clone"),
		`"odd": panic: in Merge`:                      panicsIn("Merge"),
		"could not open: panic: early":                {open: func(*function.Task) error { panic("early") }},
		"could not close: panic: late":                {close: func(*function.Task) error { panic("late") }},
		`failed: the password \*\*\* was refused`:     {process: func(*function.Task, *function.Row) error { return errMine }},
		`"numRead" is that of one of waybill's own`:   adds("numRead", new(accumulator.Long)),
		`"ids" is that of a control total`:            adds("ids", new(accumulator.Long)),
		`"unregistered" is not registered.*RegisterK`: adds("x", new(unregistered)),
		`"x" is used with two kinds, (long and list|list and long)`: {open: func(task *function.Task) error {
			var empty accumulator.Accumulator = new(accumulator.List)
			if task.Tag().Split == 1 {
				empty = new(accumulator.Long)
			}
			return adds("x", empty).open(task)
		}},
		"past the limit of 256 names": {process: func(task *function.Task, row *function.Row) error { return count(task, row.Text(0)) }},
	} {
		job, _ := s.job(t, "300, 1", "", `accumulators: [{name: "ids", kind: "sum", column: "id"}]`)
		job.Params = map[string]string{"password": "Plum-7-example"}
		result, err := waybill.Run(t.Context(), job)
		if !regexp.MustCompile(want).MatchString(fmt.Sprint(err)) || result.Verdict != waybill.Failed ||
			errors.Is(err, errMine) != strings.Contains(want, "password") {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestAnInvalidJobHasNoResult(t *testing.T) {
	unknownColumn, _ := script{}.job(t, "1", "", `accumulators: [{name: "x", kind: "sum", column: "nope"}]`)
	mistyped, _ := script{open: func(task *function.Task) error {
		_, err := task.Column("nope")
		return err
	}}.job(t, "1", "", "")
	for _, job := range []waybill.Job{{}, {Text: "{"}, {Path: "missing.json"}, unknownColumn, mistyped} {
		if result, err := waybill.Run(t.Context(), job); result != nil || !errors.Is(err, waybill.ErrInvalidJob) {
			t.Errorf("got %v, %v", result, err)
		}
	}
}

// The clock is a fake one. A row is due every 10 ms on each channel, whether a rate
// limit or a slow function paces them.
func TestLiveValuesAreAtMostAHeartbeatOld(t *testing.T) {
	for name, pace := range map[string]struct {
		setting string
		sleep   time.Duration
	}{"rate limit": {"speed: {channel: 2, record: 200},", 0}, "slow function": {"", 10 * time.Millisecond}} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				var truth atomic.Int64
				job, _ := script{process: func(task *function.Task, _ *function.Row) error {
					time.Sleep(pace.sleep)
					truth.Add(1)
					return count(task, "seen")
				}}.job(t, "1000, 1000", "", pace.setting+`accumulators: [{name: "ids", kind: "distinct", column: "id"}]`)
				execution, err := waybill.Start(t.Context(), job)
				if err != nil {
					t.Fatal(err)
				}
				const step = 100 * time.Millisecond
				var past []int64
				for tick := range 95 {
					time.Sleep(step)
					synctest.Wait()
					past = append(past, truth.Load())
					totals := execution.Totals()
					ids, _ := accumulator.Get[*accumulator.Distinct](totals, accumulator.User, "ids")
					for _, live := range []int64{long(totals, "seen"), long(totals, "numRead"), long(totals, "numWrite"), ids.Count()} {
						if old := tick - int((time.Second+step)/step); old >= 0 && (live < past[old] || live > past[tick]) {
							t.Fatalf("after %s a total is %d; it was %d a heartbeat ago, and is %d",
								step*time.Duration(tick+1), live, past[old], past[tick])
						}
					}
				}
				if result, err := execution.Wait(); err != nil || result.Written != 2000 ||
					long(execution.Totals(), "seen") != 2000 || past[94] < 1800 {
					t.Errorf("got %+v, %v", result, err)
				}
			})
		})
	}
}

func TestAFunctionsAccumulatorsCarryOverToAResumedRun(t *testing.T) {
	var seen atomic.Int64
	j, _ := script{process: func(task *function.Task, row *function.Row) error {
		ids, err := function.Accumulator(task, "ids", new(accumulator.Long))
		if err != nil {
			return err
		}
		id, err := row.Int(0)
		ids.Add(id)
		if seen.Add(1) == 150_000 {
			return errors.New("a passing fault")
		}
		return err
	}}.job(t, "200000", `{type: "string", value: "`+strings.Repeat("x", 200)+`"}`, "")
	j.Text = strings.Replace(j.Text, `"streamwriter", parameter: {`,
		fmt.Sprintf(`"txtfilewriter", parameter: {path: %q, fileName: "f", writeMode: "append", `, t.TempDir()), 1)
	failed, err := waybill.Run(t.Context(), j)
	if failed == nil || err == nil {
		t.Fatalf("the first run gave %v", err)
	}
	result, err := waybill.Run(t.Context(), j)
	if err != nil {
		t.Fatal(err)
	}
	ids, _ := accumulator.Get[*accumulator.Long](result.Totals, accumulator.User, "ids")
	if result.RunID != failed.RunID || ids.String() != "20000100000" || seen.Load() >= 350_000 {
		t.Errorf("the runs %s and %s saw %d rows, and their ids add up to %v", failed.RunID, result.RunID, seen.Load(), ids)
	}
}
