package api

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/waybill-sync/waybill/internal/data/record"
	"github.com/waybill-sync/waybill/internal/data/report"
	"github.com/waybill-sync/waybill/internal/ledger"
	"github.com/waybill-sync/waybill/internal/ledger/board"
	"github.com/waybill-sync/waybill/internal/server"
)

const usualPage, largestPage = 100, 1000

var errNoRun = refusal{http.StatusNotFound, ledger.ErrNoRun}

func pageSize(r *http.Request) (int, error) {
	limit, err := strconv.Atoi(cmp.Or(r.URL.Query().Get("limit"), strconv.Itoa(usualPage)))
	if err != nil || limit < 1 || limit > largestPage {
		return 0, badRequest(fmt.Errorf("limit must be from 1 to %d", largestPage))
	}
	return limit, nil
}

func (a *API) listRuns(w http.ResponseWriter, r *http.Request) error {
	query := r.URL.Query()
	limit, err := pageSize(r)
	if err != nil {
		return err
	}
	filter := ledger.Filter{
		TaskID:  query.Get("taskId"),
		AppID:   query.Get("appId"),
		Verdict: report.Verdict(strings.ToUpper(query.Get("verdict"))),
		Before:  query.Get("before"),
		Limit:   limit + 1,
	}
	if filter.Verdict != "" && !slices.Contains(report.Verdicts, filter.Verdict) {
		return badRequest(fmt.Errorf("verdict must be one of %v", report.Verdicts))
	}
	ids, err := a.Ledger.IDs(r.Context(), filter)
	if err != nil {
		return err
	}
	if len(ids) > limit {
		ids = ids[:limit]
		query.Set("before", ids[limit-1])
		w.Header().Set("Link", fmt.Sprintf(`<%s?%s>; rel="next"`, r.URL.Path, query.Encode()))
	}
	server.ReplyList(w, func(yield func(*report.Document, error) bool) {
		for run, err := range a.Ledger.Documents(r.Context(), ids) {
			pruned := run == nil && err == nil
			if !pruned && !yield(run, err) {
				return
			}
		}
	})
	return nil
}

func (a *API) findRun(r *http.Request) (*report.Document, error) {
	run, err := a.Ledger.Run(r.Context(), r.PathValue("id"))
	if errors.Is(err, ledger.ErrNoRun) {
		return nil, errNoRun
	}
	return run, err
}

func (a *API) showRun(w http.ResponseWriter, r *http.Request) error {
	run, err := a.findRun(r)
	if err == nil {
		server.Reply(w, http.StatusOK, run)
	}
	return err
}

func (a *API) reconcile(w http.ResponseWriter, r *http.Request) (err error) {
	query, calendar := r.URL.Query(), a.Calendar
	if zone := query.Get("tz"); zone != "" {
		calendar.Zone, err = record.ParseZone(zone)
		if err != nil {
			return badRequest(err)
		}
	}
	date, err := calendar.ParseDate(query.Get("date"))
	if err != nil {
		return badRequest(err)
	}
	b, err := calendar.Load(r.Context(), date)
	switch format := query.Get("format"); {
	case err != nil:
		return err
	case format == "" || format == "json":
		server.ReplyList(w, calendar.Slots(r.Context(), b.Lines))
	case format == "csv":
		server.Download(w, "waybill-"+b.Date+".csv")
		server.AbortOn(board.WriteCSV(w, calendar.Slots(r.Context(), b.Lines)))
	case format == "spreadsheet":
		server.DownloadForSpreadsheet(w, "waybill-"+b.Date+".csv")
		server.AbortOn(board.WriteCSV(w, calendar.Slots(r.Context(), b.Lines)))
	default:
		return badRequest(errors.New("format must be json, csv or spreadsheet"))
	}
	return nil
}

func (a *API) listExpectations(w http.ResponseWriter, r *http.Request) error {
	expectations, err := a.Ledger.Expectations(r.Context())
	if err == nil {
		server.Reply(w, http.StatusOK, expectations)
	}
	return err
}
