package chat

import (
	"cmp"
	"encoding/json"
	"strconv"
	"time"
)

// Feishu, and Lark, take 100 messages a minute and 5 a second, in bodies of up to 20 KB.
var feishu = &Service{
	Kind:      "feishu",
	Name:      "Feishu",
	Signs:     true,
	Interval:  time.Minute / 100,
	hosts:     []string{"open.feishu.cn", "open.larksuite.com"},
	mostBytes: readableBytes,
	encode:    encodeFeishu,
	decode:    decodeFeishu,
	rateCodes: []int{11232},
	ratePause: time.Minute,
}

type feishuBody struct {
	Timestamp string `json:"timestamp,omitempty"`
	Sign      string `json:"sign,omitempty"`
	Type      string `json:"msg_type"`
	Content   struct {
		Text string `json:"text"`
	} `json:"content"`
}

// encodeFeishu signs an empty text, with the time in seconds and the secret as the key. That goes in the body.
func encodeFeishu(m message) (string, []byte, error) {
	text := feishuBody{Type: "text"}
	text.Content.Text = m.text
	if m.key != "" {
		text.Timestamp = strconv.FormatInt(m.at.Unix(), 10)
		text.Sign = sign(text.Timestamp+"\n"+string(m.key), "")
	}
	body, err := marshal(text)
	return m.address, body, err
}

func decodeFeishu(body []byte) (reply, bool) {
	var answer struct {
		Code *int `json:"code"`
		// OldCode is what Feishu keeps for older clients.
		OldCode *int   `json:"StatusCode"`
		Message string `json:"msg"`
	}
	err := json.Unmarshal(body, &answer)
	code := cmp.Or(answer.Code, answer.OldCode)
	if err != nil || code == nil {
		return reply{}, false
	}
	return reply{accepted: *code == 0, code: *code, text: answer.Message}, true
}
