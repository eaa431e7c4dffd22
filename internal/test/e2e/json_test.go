package e2e

import (
	"testing"

	"github.com/waybill-sync/waybill/internal/data/report"
	"github.com/waybill-sync/waybill/internal/test/testserver"
)

func TestJSONLines(t *testing.T) {
	u, db := parallelUser(t), testserver.PostgreSQL(t)
	const lines = `{"id": 1, "zip": "01234", "price": 1.50, "day": "2024-03-01", "ok": true}` + "\r\n\n" +
		` { "price":9007199254740993 , "id":2, "zip":"\u5f20\ud83d\ude00\n\/", "late": null }`
	u.copy(u.write("t.jsonl", "\ufeff"+lines), db.Login()).verified(2).
		exits(0, `"id" bigint, "zip" text, "price" numeric(18,2), "day" date, "ok" boolean, "late" text`)
	u.copy(db.Login(), "out.ndjson", "--table", "t").verified(2)
	equal(t, "the file", u.read("out.ndjson"), `{"id":1,"zip":"01234","price":1.50,"day":"2024-03-01","ok":true,"late":null}`+"\n"+
		`{"id":2,"zip":"张😀\n/","price":9007199254740993.00,"day":null,"ok":null,"late":null}`+"\n")

	for content, want := range map[string]string{
		"[\n{\"a\": 1}\n]":       "one JSON document",
		"{\"a\": 1}\n{\"a\": 12": "cut short: line 2",
		"":                       "the file is empty",
		"a,b\n1,2\n":             "line 1: the line is not a JSON object",
	} {
		u.waybill("copy", u.write("bad.json", content), "bad.db").exits(2, "bad.json", want)
	}
	u.copy(u.write("nested.jsonl", `{"a": {"b": [1, "]"]}}`), "nested.csv", "--text", "a").verified(1)
	equal(t, "the nested value", u.read("nested.csv"), "a\n\"{\"\"b\"\": [1, \"\"]\"\"]}\"\n")

	in := u.write("dirty.jsonl", "{\"a\": 1, \"b\": []}\n{\"a\": 1,}\n{\"a\": 1, \"a\": 2}\n{\"a\": \"x\"}\n{\"a\": \"\\ud800\"}\n{}\n")
	u.run(u.job(fromFile(in, "", `fileFormat: "jsonl", column: [{name: "a", type: "long"}]`), nowhere)).
		is(report.Balanced, 6, 2, 4).because("not a JSON object", "given twice", `"x"`, "surrogate")
}
