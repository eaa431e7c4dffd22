package histories

import (
	"encoding/json"
	"strings"

	"github.com/waybill-sync/waybill/internal/test/testserver"
)

// An object is one of a job file's.
type object map[string]any

// jobFile spells the job for a night, as a scheduler that fills in a template would.
func (h *history) jobFile(night int) []byte {
	j := &h.job
	setting := object{"speed": object{"channel": j.channels}}
	if j.errorLimit != noLimit {
		setting["errorLimit"] = object{"record": j.errorLimit}
	}
	content := object{
		"reader": object{"name": j.from + "reader", "parameter": h.reader(night)},
		"writer": object{"name": j.to + "writer", "parameter": h.writer(night)},
	}
	text, err := json.Marshal(object{
		"common": object{"column": object{"datetimeFormat": j.format.pattern, "extraFormats": []string{dashes.pattern}}},
		"job":    object{"setting": setting, "content": []object{content}},
	})
	if err != nil {
		h.t.Fatal(err)
	}
	return text
}

func connection(db *database, names []string) object {
	return object{
		"username":   testserver.User,
		"password":   testserver.Password,
		"column":     strings.Split(columns, ", "),
		"connection": []object{{"jdbcUrl": db.url, "table": names}},
	}
}

func (h *history) reader(night int) object {
	j := &h.job
	source, isDatabase := h.source.(*tables)
	if !isDatabase {
		var fields []object
		for i, kind := range []string{"string", "long", "long", "long", "long", "date"} {
			fields = append(fields, object{"index": i, "type": kind})
		}
		return object{"path": []string{"in"}, "column": fields, "nullFormat": null}
	}
	reader := connection(source.db, h.readNames)
	reader["where"] = j.where(night)
	reader["splitPk"] = j.splitPk
	reader["splitFactor"] = 1
	if j.incremental {
		reader["increColumn"] = "seq"
	}
	return reader
}

func (h *history) writer(night int) object {
	j := &h.job
	target, isDatabase := h.target.(*tables)
	if !isDatabase {
		writer := object{"path": "out", "fileName": "part", "nullFormat": null, "writeMode": "append"}
		if j.cleanup == overwrites {
			writer["writeMode"] = "truncate"
		}
		return writer
	}
	writer := connection(target.db, target.names)
	writer["preSql"] = j.preSQL(night)
	if j.postSQL {
		writer["postSql"] = "INSERT INTO " + h.logName + " VALUES (1)"
	}
	if j.upserts {
		writer["writeMode"] = "update"
	}
	return writer
}
