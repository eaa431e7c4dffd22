package launcher

import (
	"errors"
	"fmt"
	"strings"
)

const jobTemplate = `{
  "job": {
    "setting": {"speed": {"channel": 1}, "errorLimit": {"record": 0}},
    "content": [{
      "reader": {
        "name": %q,
        "parameter": {
          %s
        }
      },
      "writer": {
        "name": %q,
        "parameter": {
          %s
        }
      }
    }]
  }
}
`

func databaseKeys(url string, more ...string) []string {
	return append([]string{
		`"username": ""`, `"password": ""`, `"column": ["*"]`, `"connection": [{"jdbcUrl": ` + url + `, "table": ["name"]}]`,
	}, more...)
}

func pluginTemplates() map[string][]string {
	templates := map[string][]string{
		"streamreader": {`"sliceRecordCount": 10`, `"column": [{"type": "long", "random": "1,100"}]`},
		"streamwriter": {`"print": true`},
		"txtfilereader": {
			`"path": ["in/*.csv"]`, `"column": ["*"]`, `"fieldDelimiter": ","`, `"skipHeader": false`,
			`"encoding": "UTF-8"`,
		},
		"txtfilewriter": {
			`"path": "out"`, `"fileName": "name"`, `"writeMode": "nonConflict"`, `"fileFormat": "csv"`,
			`"nullFormat": ""`,
		},
	}
	const hdfs, ftp = `"defaultFS": "hdfs://host:8020"`, `"protocol": "sftp", "host": "host", "username": "", "password": ""`
	templates["hdfsreader"] = []string{hdfs, `"path": "/warehouse/table"`, `"fileType": "parquet"`, `"column": ["*"]`}
	templates["hdfswriter"] = []string{
		hdfs, `"path": "/warehouse/table"`, `"fileName": "name"`, `"writeMode": "nonConflict"`,
		`"fileType": "parquet"`,
	}
	templates["ftpreader"], templates["ftpwriter"] = append([]string{ftp}, templates["txtfilereader"]...), append([]string{ftp},
		templates["txtfilewriter"]...)
	for system, url := range map[string]string{
		"mysql":      `"jdbc:mysql://host:3306/database"`,
		"postgresql": `"jdbc:postgresql://host:5432/database"`,
		"sqlite":     `"jdbc:sqlite:file.db"`,
	} {
		templates[system+"reader"] = databaseKeys("["+url+"]", `"where": ""`, `"splitPk": ""`)
		templates[system+"writer"] = databaseKeys(url, `"preSql": []`, `"postSql": []`, `"writeMode": "insert"`)
	}
	return templates
}

// template returns the outline of a job, for -r and -w.
func template(reader, writer string) (string, error) {
	reader, writer = strings.ToLower(reader), strings.ToLower(writer)
	templates := pluginTemplates()
	if templates[reader] == nil || templates[writer] == nil || !strings.HasSuffix(reader, "reader") ||
		!strings.HasSuffix(writer, "writer") {
		return "", errors.New("-r and -w take a reader and a writer of mysql, postgresql, sqlite, txtfile, hdfs, " +
			"ftp or stream, as in -r mysqlreader -w txtfilewriter")
	}
	const indent = ",\n          "
	return fmt.Sprintf(jobTemplate, reader, strings.Join(templates[reader], indent), writer,
		strings.Join(templates[writer], indent)), nil
}
