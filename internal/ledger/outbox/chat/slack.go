package chat

import (
	"bytes"
	"encoding/json"
	"strings"
	"time"
)

// Slack takes one message a second, advises at most 4,000 characters, and asks for a pause with Retry-After.
var slack = &Service{
	Kind:     "slack",
	Name:     "Slack",
	Interval: time.Second,
	hosts:    []string{"hooks.slack.com", "hooks.slack-gov.com"},
	// The other paths start workflows, which read the fields of a plain alert.
	pathPrefix: "/services/",
	mostBytes:  readableBytes,
	escapes:    strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;"),
	encode:     encodeSlack,
	decode:     decodeSlack,
}

// In a slackBody, markup and previews of links are turned off.
type slackBody struct {
	Text        string `json:"text"`
	Markup      bool   `json:"mrkdwn"`
	UnfurlLinks bool   `json:"unfurl_links"`
}

func encodeSlack(m message) (string, []byte, error) {
	body, err := marshal(slackBody{Text: m.text})
	return m.address, body, err
}

// decodeSlack reads the bare "ok" of an incoming webhook, and the JSON of Slack's other endpoints.
func decodeSlack(body []byte) (reply, bool) {
	if string(bytes.TrimSpace(body)) == "ok" {
		return reply{accepted: true}, true
	}
	var answer struct {
		OK    *bool  `json:"ok"`
		Error string `json:"error"`
	}
	err := json.Unmarshal(body, &answer)
	if err != nil || answer.OK == nil {
		return reply{}, false
	}
	return reply{accepted: *answer.OK, text: answer.Error}, true
}
