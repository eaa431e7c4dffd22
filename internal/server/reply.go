package server

import (
	"encoding/json"
	"io"
	"iter"
	"net/http"

	"github.com/waybill-sync/waybill/internal/data/humanize"
)

// Reply sends a value as JSON.
func Reply[T any](w http.ResponseWriter, status int, body T) {
	w.Header().Set("Content-Type", "application/json; charset=UTF-8")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // the client may have gone
}

// ReplyList sends items as a JSON array, without holding them all.
func ReplyList[T any](w http.ResponseWriter, items iter.Seq2[T, error]) {
	w.Header().Set("Content-Type", "application/json; charset=UTF-8")
	AbortOn(humanize.JSONArray(w, items, false))
}

// AbortOn breaks off a reply that has failed midway, so that a part does not pass for the whole.
func AbortOn(err error) {
	if err != nil {
		panic(http.ErrAbortHandler)
	}
}

// Refuse replies with an error, in the shape that Flink's have.
func Refuse(w http.ResponseWriter, status int, message string) {
	Reply(w, status, struct {
		Errors []string `json:"errors"`
	}{[]string{message}})
}

// Download has a reply saved as a CSV file. The name must not be a user's text.
func Download(w http.ResponseWriter, name string) {
	w.Header().Set("Content-Type", "text/csv; charset=utf-8")
	w.Header().Set("Content-Disposition", `attachment; filename="`+name+`"`)
}

// DownloadForSpreadsheet is [Download] for people, and starts the body so that Excel reads it as UTF-8.
func DownloadForSpreadsheet(w http.ResponseWriter, name string) {
	Download(w, name)
	_, _ = io.WriteString(w, humanize.ByteOrderMark) // the client may have gone
}
