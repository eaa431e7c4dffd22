package intake

import (
	"encoding/json"

	"github.com/waybill-sync/waybill/internal/data/report"
)

// An identityPart is text, or a number as schedulers often write one. The digits are kept as they are.
type identityPart string

func (p *identityPart) UnmarshalJSON(data []byte) error {
	isNumber := data[0] == '-' || '0' <= data[0] && data[0] <= '9'
	if isNumber {
		*p = identityPart(data)
		return nil
	}
	return json.Unmarshal(data, (*string)(p))
}

// decodeReport reads a run document whose identity may have numbers.
func decodeReport(body []byte) (*report.Document, error) {
	var posted struct {
		report.Document
		// These hide the document's fields of the same names.
		TaskID       identityPart `json:"taskId"`
		ScheduleTime identityPart `json:"scheduleTime"`
		Sync         identityPart `json:"sync"`
		AppID        identityPart `json:"appId"`
	}
	if err := json.Unmarshal(body, &posted); err != nil {
		return nil, err
	}
	posted.Identity = report.Identity{
		TaskID:       string(posted.TaskID),
		ScheduleTime: string(posted.ScheduleTime),
		Sync:         string(posted.Sync),
		AppID:        string(posted.AppID),
	}
	return &posted.Document, nil
}
