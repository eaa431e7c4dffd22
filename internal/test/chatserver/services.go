package chatserver

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"
)

func (r *Room) slack(body []byte) (string, Answer) {
	var message struct{ Text string }
	err := json.Unmarshal(body, &message)
	switch {
	case r.exceeds(1, time.Second):
		return "", Answer{Status: http.StatusTooManyRequests, Body: "rate_limited", RetryAfter: "1"}
	case err != nil, utf8.RuneCountInString(message.Text) > 4000: // Slack itself only advises against more
		return "", Answer{Status: http.StatusBadRequest, Body: "invalid_payload"}
	case message.Text == "":
		return "", Answer{Status: http.StatusBadRequest, Body: "no_text"}
	}
	return message.Text, Answer{Status: http.StatusOK, Body: "ok"}
}

func (r *Room) dingTalk(query url.Values, body []byte) (string, Answer) {
	text := contentOf(body)
	timestamp := query.Get("timestamp")
	milliseconds, _ := strconv.ParseInt(timestamp, 10, 64) // 0 is too long ago
	switch {
	case query.Get("access_token") == "":
		return "", Errcode(400101, "access_token does not exist")
	case r.Secret != "" && !recent(time.UnixMilli(milliseconds)):
		return "", Errcode(310000, "invalid timestamp")
	case r.Secret != "" && !matches(query.Get("sign"), r.Secret, timestamp+"\n"+r.Secret):
		return "", Errcode(310000, "sign not match")
	case r.exceeds(20, time.Minute):
		return "", Errcode(410100, "send too fast")
	case len(body) > 20000:
		return "", Errcode(460101, "message too long")
	case text == "":
		return "", Errcode(400105, "unsupported type of message")
	case r.Forbidden != "" && strings.Contains(text, r.Forbidden):
		return "", Errcode(430102, "unsuitable text")
	}
	return text, Errcode(0, "ok")
}

func (r *Room) feishu(body []byte) (string, Answer) {
	var message struct {
		Timestamp, Sign string
		Type            string `json:"msg_type"`
		Content         struct{ Text string }
	}
	err := json.Unmarshal(body, &message)
	seconds, _ := strconv.ParseInt(message.Timestamp, 10, 64) // 0 is too long ago
	signed := recent(time.Unix(seconds, 0)) && matches(message.Sign, message.Timestamp+"\n"+r.Secret, "")
	switch {
	case err != nil, len(body) > 20000, message.Type != "text", message.Content.Text == "":
		return "", Code(9499, "Bad Request")
	case r.Secret != "" && !signed:
		return "", Code(19021, "sign match fail")
	case r.exceeds(100, time.Minute), r.exceeds(5, time.Second):
		return "", Code(11232, "frequency limited")
	}
	return message.Content.Text, Code(0, "success")
}

func (r *Room) weCom(body []byte) (string, Answer) {
	text := contentOf(body)
	switch {
	case r.exceeds(20, time.Minute):
		return "", Errcode(45009, "api freq out of limit")
	case text == "":
		return "", Errcode(40008, "invalid message type")
	case len(text) > 2048:
		return "", Errcode(40058, "text.content exceed max length 2048")
	}
	return text, Errcode(0, "ok")
}

// Errcode is an answer of DingTalk or WeCom.
func Errcode(code int, message string) Answer {
	return Answer{Status: http.StatusOK, Body: fmt.Sprintf(`{"errcode":%d,"errmsg":%q}`, code, message)}
}

// Code is an answer of Feishu.
func Code(code int, message string) Answer {
	return Answer{Status: http.StatusOK, Body: fmt.Sprintf(`{"code":%d,"msg":%q,"data":{}}`, code, message)}
}

// contentOf returns the text of a message to DingTalk or WeCom, or nothing if it is no such message.
func contentOf(body []byte) string {
	var message struct {
		Type string `json:"msgtype"`
		Text struct{ Content string }
	}
	err := json.Unmarshal(body, &message)
	if err != nil || message.Type != "text" {
		return ""
	}
	return message.Text.Content
}

func recent(t time.Time) bool { return time.Since(t).Abs() <= time.Hour }

func matches(signature, key, text string) bool {
	given, err := base64.StdEncoding.DecodeString(signature)
	mac := hmac.New(sha256.New, []byte(key))
	mac.Write([]byte(text))
	return err == nil && hmac.Equal(given, mac.Sum(nil))
}
