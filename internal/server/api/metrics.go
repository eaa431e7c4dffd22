package api

import (
	"cmp"
	"net/http"
	"strconv"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/waybill-sync/waybill/internal/ledger/board"
	"github.com/waybill-sync/waybill/internal/ledger/outbox"
)

// metrics take the values of their labels from fixed lists, and never from a request or a run.
type metrics struct {
	api      *API
	handler  http.Handler
	reports  *prometheus.CounterVec
	requests *prometheus.CounterVec
	seconds  *prometheus.HistogramVec
	slots    *prometheus.GaugeVec
	open     *prometheus.GaugeVec
	rows     *prometheus.GaugeVec
	waiting  *prometheus.GaugeVec

	followers     *prometheus.GaugeVec
	lag, retained prometheus.Gauge
}

func newMetrics(a *API) *metrics {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	in := promauto.With(registry)
	m := &metrics{
		api: a, handler: promhttp.HandlerFor(registry, promhttp.HandlerOpts{}),
		reports: in.NewCounterVec(prometheus.CounterOpts{Name: "waybill_reports_total", Help: "Reports posted to this server."},
			[]string{"outcome"}),
		requests: in.NewCounterVec(prometheus.CounterOpts{Name: "waybill_http_requests_total", Help: "Requests answered."},
			[]string{"route", "code"}),
		seconds: in.NewHistogramVec(prometheus.HistogramOpts{
			Name: "waybill_http_request_duration_seconds",
			Help: "Time to answer.",
		}, []string{"route"}),
		slots: in.NewGaugeVec(prometheus.GaugeOpts{Name: "waybill_slots", Help: "Lines on a day's board."},
			[]string{"day", "status"}),
		open: in.NewGaugeVec(prometheus.GaugeOpts{
			Name: "waybill_open_problems",
			Help: "Problems of any day that are neither fixed nor acknowledged.",
		}, []string{"status"}),
		rows: in.NewGaugeVec(prometheus.GaugeOpts{Name: "waybill_rows", Help: "Rows of the runs on a day's board."},
			[]string{"day", "fate"}),
		waiting: in.NewGaugeVec(prometheus.GaugeOpts{Name: "waybill_outbox_waiting", Help: "Letters not yet delivered."},
			[]string{"kind"}),
		followers: in.NewGaugeVec(prometheus.GaugeOpts{Name: "waybill_followers", Help: "Followers that are running."}, []string{"state"}),
		lag:       in.NewGauge(prometheus.GaugeOpts{Name: "waybill_follower_lag_seconds", Help: "The greatest lag of a running follower."}),
		retained: in.NewGauge(prometheus.GaugeOpts{
			Name: "waybill_follower_retained_bytes",
			Help: "The most log that a source keeps for one running follower.",
		}),
	}
	for _, outcome := range []string{"stored", "repeated", "live", "refused", "failed"} {
		m.reports.WithLabelValues(outcome)
	}
	return m
}

// serve fails the scrape if the ledger cannot be read, since old values would pass for good news.
func (m *metrics) serve(w http.ResponseWriter, r *http.Request) error {
	var lines []*board.Line
	for _, day := range []string{"today", "yesterday"} {
		date, _ := m.api.ParseDate(day) // it is one of the words
		b, err := m.api.Show(r.Context(), date)
		if err != nil {
			return err
		}
		m.measure(b, day)
		lines = append(lines, b.Lines...)
	}
	m.measureFollowers(lines)
	reports, reportsErr := m.api.Ledger.Waiting(r.Context())
	alerts, err := m.api.Ledger.WaitingAlerts(r.Context())
	err = cmp.Or(reportsErr, err)
	if err != nil {
		return err
	}
	m.waiting.WithLabelValues("report").Set(float64(len(reports)))
	m.waiting.WithLabelValues("alert").Set(float64(len(alerts)))
	m.handler.ServeHTTP(w, r)
	return nil
}

func (m *metrics) measure(b *board.Board, day string) {
	for _, status := range board.Statuses {
		m.slots.WithLabelValues(day, string(status)).Set(float64(b.Count(status)))
	}
	if day == "today" {
		m.countOpen(b.Problems())
	}
	var read, written, dirty float64
	for _, line := range b.Lines {
		read += float64(line.NumReads)
		written += float64(line.NumWrites)
		dirty += float64(line.NumErrors)
	}
	for fate, rows := range map[string]float64{"read": read, "written": written, "dirty": dirty} {
		m.rows.WithLabelValues(day, fate).Set(rows)
	}
}

func (m *metrics) measureFollowers(lines []*board.Line) {
	var current, behind, lag, retained float64
	for _, line := range lines {
		f := line.Following
		switch {
		case f == nil:
			continue
		case f.Behind == "":
			current++
		default:
			behind++
		}
		lag, retained = max(lag, f.LagSeconds), max(retained, float64(f.RetainedBytes))
	}
	m.followers.WithLabelValues("current").Set(current)
	m.followers.WithLabelValues("behind").Set(behind)
	m.lag.Set(lag)
	m.retained.Set(retained)
}

func (m *metrics) countOpen(problems []*board.Line) {
	counts := map[board.Status]float64{}
	for _, line := range problems {
		counts[line.Status]++
	}
	for _, status := range board.Statuses {
		if status.Problem() {
			m.open.WithLabelValues(string(status)).Set(counts[status])
		}
	}
}

// Observe counts each request under the pattern that a mux has for it, and marks each reply as a waybill server's.
func (a *API) Observe(mux *http.ServeMux) func(http.Handler) http.Handler {
	return func(next http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			_, pattern := mux.Handler(r)
			began, recorder := time.Now(), &statusRecorder{w, http.StatusOK}
			w.Header().Set(outbox.ServerHeader, "1")
			next.ServeHTTP(recorder, r)
			if recorder.status/100 == 3 || pattern == "" { // a redirect's pattern may be the request's own path
				pattern = "/"
			}
			a.metrics.requests.WithLabelValues(pattern, strconv.Itoa(recorder.status)).Inc()
			a.metrics.seconds.WithLabelValues(pattern).Observe(time.Since(began).Seconds())
		})
	}
}

type statusRecorder struct {
	http.ResponseWriter
	status int
}

func (r *statusRecorder) WriteHeader(status int) {
	r.status = status
	r.ResponseWriter.WriteHeader(status)
}

func (r *statusRecorder) Unwrap() http.ResponseWriter { return r.ResponseWriter }
