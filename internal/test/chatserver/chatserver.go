// Package chatserver has stand-ins for the webhooks of Slack, DingTalk, Feishu and WeCom.
//
// Each checks the body, the signature, the size and the pace as its service documents them, and answers as the
// service does. They share no code with the package that they test.
package chatserver

import (
	"io"
	"mime"
	"net/http"
	"slices"
	"sync"
	"time"
)

// Kinds lists the services.
var Kinds = []string{"slack", "dingtalk", "feishu", "wecom"}

// A Room is the webhook of one chat room. It is safe for concurrent use.
type Room struct {
	// Kind is one of [Kinds].
	Kind string
	// Secret, if set, is what DingTalk or Feishu expects messages to be signed with.
	Secret string
	// Forbidden, if set, is a word that DingTalk's filter refuses.
	Forbidden string

	mu       sync.Mutex
	texts    []string
	requests []time.Time
	refusals int
	planned  []Answer
}

// An Answer is what a room says to a request.
type Answer struct {
	Status     int
	Body       string
	RetryAfter string
}

// Plan has the room refuse its next requests with these answers.
func (r *Room) Plan(answers ...Answer) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.planned = append(r.planned, answers...)
}

// Texts returns the messages that the room has accepted.
func (r *Room) Texts() []string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.texts)
}

// Refusals counts the requests that the room has refused, as planned or not.
func (r *Room) Refusals() int {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.refusals
}

func (r *Room) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	body, err := io.ReadAll(request.Body)
	mediaType, _, _ := mime.ParseMediaType(request.Header.Get("Content-Type"))
	if err != nil || request.Method != http.MethodPost || mediaType != "application/json" {
		http.Error(w, "post JSON", http.StatusBadRequest)
		return
	}
	answer := r.receive(request, body)
	if answer.RetryAfter != "" {
		w.Header().Set("Retry-After", answer.RetryAfter)
	}
	w.WriteHeader(answer.Status)
	_, _ = io.WriteString(w, answer.Body) // the client may have gone
}

func (r *Room) receive(request *http.Request, body []byte) Answer {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.requests = append(r.requests, time.Now())
	text, answer := r.judge(request, body)
	if text == "" {
		r.refusals++
	} else {
		r.texts = append(r.texts, text)
	}
	return answer
}

// judge returns no text if the message is refused.
func (r *Room) judge(request *http.Request, body []byte) (text string, answer Answer) {
	if len(r.planned) > 0 {
		answer, r.planned = r.planned[0], r.planned[1:]
		return "", answer
	}
	switch r.Kind {
	case "slack":
		return r.slack(body)
	case "dingtalk":
		return r.dingTalk(request.URL.Query(), body)
	case "feishu":
		return r.feishu(body)
	case "wecom":
		return r.weCom(body)
	}
	return "", Answer{Status: http.StatusNotFound}
}

// exceeds reports whether the last period has had more than so many requests, counting the present one.
func (r *Room) exceeds(most int, period time.Duration) bool {
	n := len(r.requests)
	return n > most && time.Since(r.requests[n-1-most]) < period
}
