package jobfile

import (
	"github.com/waybill-sync/waybill/internal/connector"
	"github.com/waybill-sync/waybill/internal/connector/config"
	"github.com/waybill-sync/waybill/internal/job"
)

func parseJob(root config.Node, options job.Options) *job.Job {
	j := new(job.Job)
	if !root.IsObject() {
		root.Fail("expected an object with the key \"job\"")
		return j
	}
	body := root.Get("job")
	contents := body.Get("content").Items()
	switch {
	case !body.Present():
		body.Fail("is required")
		return j
	case len(contents) == 0:
		body.Get("content").Fail("is required")
		return j
	case len(contents) > 1:
		contents[1].Fail("a job has one reader and one writer; DataX, FlinkX and ChunJun silently skip this entry, " +
			"so move it to a file of its own")
	}
	j.Name = body.Get("name", "jobName").Text()
	for _, hook := range []string{"preHandler", "postHandler"} {
		body.Get(hook).Refuse("%s is not supported", hook)
	}

	readers := settings(j, root, options)
	content := contents[0]
	parseReader(j, content.Get("reader", "source"), readers)
	parseWriter(j, content.Get("writer", "sink"))
	j.Transformers = transformers(content.Get("transformer"))
	for _, key := range []string{"nameMapping", "restoration"} {
		content.Get(key).Refuse("%s is not supported", key)
	}
	return j
}

func parseReader(j *job.Job, n config.Node, channels int) {
	plugin := pluginAt(n, reading)
	if plugin == nil {
		return
	}
	parameter := n.Get("parameter").WithKeys(plugin.ReaderKeys)
	parameter.Allow()
	reader := plugin.ParseReader(parameter, connector.Settings{Channels: channels, Casts: j.Casts})
	if n.File.Err() != nil { // so the reader may be incomplete
		return
	}
	j.Reader = job.NewReader(reader)
	if rate := j.Reader.RowsPerSecond; rate > 0 {
		j.RowsPerSecond = jobRate(j.RowsPerSecond, rate, channels)
	}
}

func parseWriter(j *job.Job, n config.Node) {
	plugin := pluginAt(n, writing)
	if plugin == nil {
		return
	}
	parameter := n.Get("parameter").WithKeys(plugin.WriterKeys)
	parameter.Allow()
	writer := plugin.ParseWriter(parameter, j.Reader.ReaderInfo)
	if n.File.Err() != nil {
		return
	}
	j.Writer = job.NewWriter(writer)
	j.Casts.KeepEmpty = j.Writer.KeepsEmpty
}

// checkPairing refuses ends whose shapes the file alone shows not to match.
func checkPairing(j *job.Job) error {
	sources := max(j.Reader.Sources, 1)
	if tables := j.Writer.Tables; len(tables) > 1 && len(tables) != sources {
		return tables[0].Place.Errorf("%d target tables need as many source tables or queries, and the reader has %d",
			len(tables), sources)
	}
	width := j.Reader.Width + addedColumns(j)
	if j.Reader.Width > 0 && j.Writer.Width > 0 && width != j.Writer.Width {
		return config.WidthError(j.Writer.ColumnsPlace, width, j.Writer.Width)
	}
	return nil
}
