package job

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/waybill-sync/waybill/internal/job/loosejson"
)

const builtPlugins = "mysql, postgresql, sqlite, rdbms, txtfile, hdfs, s3, ftp and stream"

// engines maps a plugin's system to its database. With rdbms, the URL decides.
var engines = map[string]Engine{
	"mysql": MySQL, "mariadb": MySQL, "tidb": MySQL,
	"postgresql": PostgreSQL, "adbpostgresql": PostgreSQL,
	"sqlite": SQLite, "rdbms": "",
}

var pluginSuffix = regexp.MustCompile(`(reader|source|writer|sink|-x)$`)

func systemOf(lowerName string) string { return pluginSuffix.ReplaceAllString(lowerName, "") }

func (p *parser) job(root node) *Job {
	job := new(Job)
	if !root.is(loosejson.Object) {
		root.fail("expected an object with the key \"job\"")
		return job
	}
	body := root.get("job")
	contents := body.get("content").items()
	switch {
	case !body.present():
		body.fail("is required")
		return job
	case len(contents) == 0:
		body.get("content").fail("is required")
		return job
	case len(contents) > 1:
		contents[1].fail("a job has one reader and one writer; the peers silently skip this entry, " +
			"so move it to a file of its own")
	}
	job.Name = body.get("name", "jobName").text()
	for _, hook := range []string{"preHandler", "postHandler"} {
		body.get(hook).refuse("%s is not supported", hook)
	}

	readers := p.settings(job, root)
	content := contents[0]
	job.Reader = p.reader(job, content.get("reader", "source"), readers)
	job.Writer = p.writer(job, content.get("writer", "sink"))
	job.Transformers = transformers(content.get("transformer"))
	for _, key := range []string{"nameMapping", "restoration"} {
		content.get(key).refuse("%s is not supported", key)
	}
	if writer, ok := job.Writer.(*DatabaseWriter); ok {
		writer.OrderChosen = job.ListsColumns()
	}
	if len(p.faults) == 0 {
		if err := cmp.Or(checkPairing(job), checkTotals(job)); err != nil {
			p.faults = append(p.faults, err)
		}
	}
	return job
}

var selectsAll = regexp.MustCompile(`(?i)(select|distinct|,|\.)\s*\*`)

// ListsColumns reports whether the reader names its columns, rather than take them as the source has them.
func (j *Job) ListsColumns() bool {
	r, ok := j.Reader.(*DatabaseReader)
	if !ok || len(r.Columns) > 0 {
		return j.ReaderWidth() > 0
	}
	return !slices.ContainsFunc(r.Connections, func(c Connection) bool {
		takesAll := func(sql Phrase) bool { return selectsAll.MatchString(sql.Text) }
		return len(c.Tables) > 0 && (r.Subquery.Text == "" || takesAll(r.Subquery)) || slices.ContainsFunc(c.Queries, takesAll)
	})
}

// plugin returns the system that a reader or writer names, and its parameters.
// The system is empty if it is not built.
func plugin(n node, wrongEnds ...string) (system string, parameter node) {
	if !n.required().set() {
		return "", n
	}
	n.allow("table") // names a view for ChunJun's transformSql
	nameNode := n.get("name").required()
	name := nameNode.word()
	system = systemOf(name)
	_, isDatabase := engines[system]
	switch {
	case name == "":
	case !isDatabase && !slices.Contains(filePlugins, system) && system != "stream":
		nameNode.fail("the plugin %q is not supported; waybill has %s", nameNode.text(), builtPlugins)
	case name == system+wrongEnds[0] || name == system+wrongEnds[1]:
		nameNode.fail("%q is a plugin for the other end of a job", nameNode.text())
	default:
		return system, n.get("parameter")
	}
	return "", n
}

func (p *parser) reader(job *Job, n node, channels int) Reader {
	switch system, parameter := plugin(n, "writer", "sink"); system {
	case "":
		return nil
	case "stream":
		return p.streamReader(job, parameter, channels)
	case "txtfile", "hdfs", "s3", "ftp":
		return p.filePluginReader(job, system, parameter)
	default:
		return p.databaseReader(job, engines[system], parameter)
	}
}

func (p *parser) writer(job *Job, n node) Writer {
	switch system, parameter := plugin(n, "reader", "source"); system {
	case "":
		return nil
	case "stream":
		return p.streamWriter(parameter)
	case "txtfile", "hdfs", "s3", "ftp":
		return p.filePluginWriter(system, parameter)
	default:
		job.Casts.KeepEmpty = !parameter.get("emptyAsNull").boolean(true)
		return p.databaseWriter(engines[system], parameter)
	}
}

// checkPairing refuses ends whose shapes the file alone shows not to match.
func checkPairing(job *Job) error {
	inputs, width := 1, job.ReaderWidth()+job.addedColumns()
	if files, ok := job.Writer.(*FileWriter); ok && job.ReaderWidth() > 0 && files.Width() > 0 && width != files.Width() {
		return WidthError(files.FieldsPlace, width, files.Width())
	}
	writer, ok := job.Writer.(*DatabaseWriter)
	if !ok {
		return nil
	}
	if reader, ok := job.Reader.(*DatabaseReader); ok {
		inputs = countInputs(reader.Connections)
	}
	if tables := countInputs(writer.Connections); tables > 1 && tables != inputs {
		return writer.Connections[0].Tables[0].Place.Errorf(
			"%d target tables need as many source tables or queries, and the reader has %d", tables, inputs)
	}
	if job.ReaderWidth() > 0 && len(writer.Columns) > 0 && width != len(writer.Columns) {
		return WidthError(writer.ColumnsPlace, width, len(writer.Columns))
	}
	return nil
}

// WidthError says that the two ends have different numbers of columns.
func WidthError(place Place, read, written int) error {
	return place.Errorf("the reader gives %d columns and the writer takes %d; they pair by position", read, written)
}

func countInputs(connections []Connection) (n int) {
	for _, connection := range connections {
		n += len(connection.Tables) + len(connection.Queries)
	}
	return n
}

// knownWidth returns 0 if only the database can count the columns.
func (r *DatabaseReader) knownWidth() int {
	for _, column := range r.Columns {
		if column.Constant == nil && strings.ContainsAny(column.Text, ",*") {
			return 0
		}
	}
	return len(r.Columns)
}
