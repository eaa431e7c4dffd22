package chat

import "time"

// WeCom takes 20 messages a minute, each with up to 2,048 bytes of text. It has no signature.
var weCom = &Service{
	Kind:      "wecom",
	Name:      "WeCom",
	Interval:  time.Minute / 20,
	hosts:     []string{"qyapi.weixin.qq.com"},
	mostBytes: 2048,
	encode:    encodeText,
	decode:    decodeErrcode,
	rateCodes: []int{45009},
	ratePause: time.Minute,
	// This is an invalid parameter, such as a text that is too long.
	textCodes: []int{40058},
}
