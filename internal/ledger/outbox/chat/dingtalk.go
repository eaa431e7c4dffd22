package chat

import (
	"encoding/json"
	"net/url"
	"strconv"
	"time"
)

// DingTalk takes 20 messages a minute, in bodies of up to 20,000 bytes. It blocks a faster robot for ten minutes.
var dingTalk = &Service{
	Kind:      "dingtalk",
	Name:      "DingTalk",
	Signs:     true,
	Interval:  time.Minute / 20,
	hosts:     []string{"oapi.dingtalk.com"},
	mostBytes: readableBytes,
	encode:    encodeDingTalk,
	decode:    decodeErrcode,
	rateCodes: []int{130101, 410100},
	ratePause: 10 * time.Minute,
	// These are an unsafe link, unsuitable text, unsuitable content, and a body that is too long.
	textCodes: []int{430101, 430102, 430104, 460101},
}

// encodeDingTalk signs the time in milliseconds and the secret, with the secret as the key. That goes in the URL.
func encodeDingTalk(m message) (string, []byte, error) {
	address, body, err := encodeText(m)
	if err != nil || m.key == "" {
		return address, body, err
	}
	u, err := url.Parse(address)
	if err != nil {
		return "", nil, err
	}
	key := string(m.key)
	timestamp := strconv.FormatInt(m.at.UnixMilli(), 10)
	query := u.Query()
	query.Set("timestamp", timestamp)
	query.Set("sign", sign(key, timestamp+"\n"+key))
	u.RawQuery = query.Encode()
	return u.String(), body, nil
}

// A textBody is a message without markup, for DingTalk or WeCom.
type textBody struct {
	Type string `json:"msgtype"`
	Text struct {
		Content string `json:"content"`
	} `json:"text"`
}

func encodeText(m message) (string, []byte, error) {
	text := textBody{Type: "text"}
	text.Text.Content = m.text
	body, err := marshal(text)
	return m.address, body, err
}

// decodeErrcode reads an answer of DingTalk or WeCom.
func decodeErrcode(body []byte) (reply, bool) {
	var answer struct {
		// A Number also takes a code in quotes.
		Code    json.Number `json:"errcode"`
		Message string      `json:"errmsg"`
	}
	if err := json.Unmarshal(body, &answer); err != nil {
		return reply{}, false
	}
	code, err := strconv.Atoi(answer.Code.String())
	if err != nil {
		return reply{}, false
	}
	return reply{accepted: code == 0, code: code, text: answer.Message}, true
}
