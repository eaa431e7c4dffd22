package job

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/waybill-sync/waybill/internal/base/secret"
	"github.com/waybill-sync/waybill/internal/job/loosejson"
)

// MaxTables is the most tables that one table pattern may stand for.
const MaxTables = 10_000

// A Connection is one database and what a job uses in it.
type Connection struct {
	// Servers are alternatives; the first that can be reached is used.
	Servers []Server
	// Schema, if set, qualifies the tables that do not name theirs.
	Schema string
	Tables []Phrase
	// Queries are run as they are. Only readers have them.
	Queries []Phrase
}

// connections reads the keys that database readers and writers share.
func (p *parser) connections(engine Engine, parameter node, entry func(node, *Connection)) []Connection {
	parameter.allow("driverName", "jdbcDriver", "driver", "sourceIds", "dtCenterSourceId", "dtCenterSourceIds")
	session := statements(parameter.get("session"))
	properties := map[string]string{}
	for _, property := range parameter.get("properties").members() {
		properties[property.json.Key] = property.text()
	}
	var connections []Connection
	for _, n := range parameter.get("connection").required().items() {
		connection := Connection{Schema: firstText(n.get("schema"), parameter.get("schema"))}
		user := firstText(n.get("username"), parameter.get("username"))
		password := firstText(n.get("password"), parameter.get("password"))
		for _, address := range n.get("jdbcUrl").required().items() {
			server := p.server(address, engine, properties)
			if user != "" {
				server.User = user
			}
			if password != "" {
				server.Password = secret.Password(password)
			}
			server.Session = append(server.Session, session...)
			connection.Servers = append(connection.Servers, server)
		}
		for _, pattern := range n.get("table").phrases() {
			names, err := expandTables(pattern.Text)
			if err != nil {
				p.faults = append(p.faults, pattern.Place.Errorf("%w", err))
			}
			for _, name := range names {
				connection.Tables = append(connection.Tables, Phrase{name, pattern.Place})
			}
		}
		entry(n, &connection)
		connections = append(connections, connection)
	}
	return connections
}

func (p *parser) server(address node, engine Engine, properties map[string]string) Server {
	server, warnings, err := ParseServer(address.text(), properties, p.secrets)
	switch {
	case err != nil:
		address.fail("%v", err)
	case engine != "" && server.Engine != engine:
		address.fail("is a %s URL, but the plugin is for %s", server.Engine, engine)
	default:
		for _, variable := range unsetVariable.FindAllString(strings.Join(server.Hosts, "")+server.Database, 1) {
			address.fail("the variable %s is not set; give it with -p", variable)
		}
	}
	for _, warning := range warnings {
		address.warn("%s", warning)
	}
	return server
}

func firstText(nodes ...node) string {
	for _, n := range nodes {
		if text := n.text(); text != "" {
			return text
		}
	}
	return ""
}

// statements returns a list of SQL, each without its closing semicolon.
func statements(n node) []Phrase {
	var sql []Phrase
	for _, phrase := range n.phrases() {
		phrase.Text = TrimSQL(phrase.Text)
		if phrase.Text != "" {
			sql = append(sql, phrase)
		}
	}
	return sql
}

var closingComment = regexp.MustCompile(`;\s*--[^'"\n]*$`)

// TrimSQL drops the spaces around SQL, and the semicolons that end it.
func TrimSQL(sql string) string {
	return strings.TrimRight(closingComment.ReplaceAllString(strings.TrimSpace(sql), ""), "; \t\r\n；")
}

var tableRange = regexp.MustCompile(`^(.*)\[(\d{1,9})-(\d{1,9})\](.*)$`)

// expandTables reads "a,b" and "t_[00-15]" as lists of tables.
func expandTables(pattern string) ([]string, error) {
	var tables []string
	for _, name := range SplitOutside(pattern, ',') {
		name = strings.TrimSpace(name)
		match := tableRange.FindStringSubmatch(name)
		if match == nil || strings.ContainsAny(name, "`\"") {
			if name != "" {
				tables = append(tables, name)
			}
			continue
		}
		first, _ := strconv.Atoi(match[2])
		last, _ := strconv.Atoi(match[3])
		width := len(match[2])
		if first > last {
			first, last, width = last, first, len(match[3])
		}
		if len(tables)+last-first >= MaxTables {
			return nil, fmt.Errorf("stands for more than the limit of %d tables", MaxTables)
		}
		for i := first; i <= last; i++ {
			tables = append(tables, fmt.Sprintf("%s%0*d%s", match[1], width, i, match[4]))
		}
	}
	return tables, nil
}

// SplitOutside splits SQL at each separator that is outside quotes and parentheses.
func SplitOutside(sql string, separator byte) []string {
	var parts []string
	var quote byte
	depth, start := 0, 0
	for i := range len(sql) {
		switch c := sql[i]; {
		case quote != 0:
			if c == quote {
				quote = 0
			}
		case c == '\'' || c == '"' || c == '`':
			quote = c
		case c == '(':
			depth++
		case c == ')':
			depth--
		case c == separator && depth == 0:
			parts, start = append(parts, sql[start:i]), i+1
		}
	}
	return append(parts, sql[start:])
}

// allColumns reports whether a column list is ["*"].
func allColumns(columns []node) bool {
	if len(columns) != 1 {
		return false
	}
	if columns[0].is(loosejson.Object) {
		name := columns[0].json.Member("name")
		return name != nil && name.Text == "*"
	}
	return strings.TrimSpace(columns[0].text()) == "*"
}
