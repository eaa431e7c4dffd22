package hive

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/waybill-sync/waybill/internal/connector/files"
	"github.com/waybill-sync/waybill/internal/connector/format"
	"github.com/waybill-sync/waybill/internal/data/record"
)

var _ database = (*server)(nil)

func quoteName(name string) string { return "`" + strings.ReplaceAll(name, "`", "``") + "`" }

// quoteText spells in octal all that could end the text, or start a variable.
func quoteText(text string) string {
	quoted := []byte{'\''}
	for _, c := range []byte(text) {
		if c < ' ' || strings.IndexByte(`'\$;`, c) >= 0 {
			quoted = fmt.Appendf(quoted, `\%03o`, c)
		} else {
			quoted = append(quoted, c)
		}
	}
	return string(append(quoted, '\''))
}

// subject returns the words that name a table or, unless its name is "", one of its partitions.
func (s *server) subject(t *table, partition string) string {
	name := quoteName(s.name) + "." + quoteName(t.name)
	if partition == "" {
		return name
	}
	var pairs []string
	for i, value := range valuesIn(partition) {
		pairs = append(pairs, quoteName(t.keys[i].name)+"="+quoteText(value))
	}
	return name + " PARTITION (" + strings.Join(pairs, ", ") + ")"
}

func (s *server) folder(ctx context.Context) (string, error) {
	const location = 2
	rows, err := s.texts(ctx, "", "DESCRIBE DATABASE "+quoteName(s.name))
	if err != nil {
		return "", err
	}
	if len(rows) == 0 || len(rows[0]) <= location {
		return "", errMalformedRows
	}
	return rows[0][location], nil
}

func (s *server) describe(ctx context.Context, name string) (*table, error) {
	return s.describePartition(ctx, &table{name: name}, "")
}

func (s *server) describePartition(ctx context.Context, t *table, partition string) (*table, error) {
	rows, err := s.texts(ctx, t.name, "DESCRIBE FORMATTED "+s.subject(t, partition))
	if err != nil {
		return nil, err
	}
	return parseDescription(t.name, rows)
}

// parseDescription reads what DESCRIBE FORMATTED prints: lists of columns, then settings, of which some head lists of parameters.
func parseDescription(name string, rows [][]string) (*table, error) {
	t := &table{name: name, parameters: map[string]string{}, storage: storage{serdeParameters: map[string]string{}}}
	columns, parameters, settings := &t.columns, map[string]string{}, map[string]string{}
	for _, row := range rows {
		if len(row) < 3 {
			return nil, errMalformedRows
		}
		switch first, second := strings.TrimSpace(row[0]), strings.TrimSpace(row[1]); {
		case first == "# col_name", first == "" && second == "":
		case first == "# Partition Information":
			columns = &t.keys
		case strings.HasPrefix(first, "# "):
			columns = nil
		case columns != nil:
			if first != "" && second != "" { // or it is the rest of a comment
				*columns = append(*columns, column{first, strings.ToLower(second)})
			}
		case first == "":
			parameters[second] = unescapeJava(second, row[2])
		case first == "Storage Desc Params:":
			parameters = t.serdeParameters
		case strings.HasSuffix(first, " Parameters:"):
			parameters = t.parameters
		default:
			settings[first] = second
		}
	}
	t.kind, t.location = settings["Table Type:"], settings["Location:"]
	t.classes = classes{settings["SerDe Library:"], settings["InputFormat:"], settings["OutputFormat:"]}
	buckets, _ := strconv.Atoi(settings["Num Buckets:"])
	t.bucketed = buckets > 0 || settings["Stored As SubDirectories:"] == "Yes"
	if len(t.columns) == 0 || len(settings) == 0 {
		return nil, errors.New("the server's description of the table is not in Hive's form")
	}
	return t, nil
}

// unescapeJava reads a parameter, which is filled with spaces.
func unescapeJava(name, padded string) string {
	value := strings.TrimRight(padded, " ")
	if value == "" && name == "field.delim" {
		return " "
	}
	if plain, err := strconv.Unquote(`"` + value + `"`); err == nil {
		return plain
	}
	return value
}

func definitions(columns []column) string {
	var each []string
	for _, c := range columns {
		each = append(each, quoteName(c.name)+" "+c.hiveType)
	}
	return " (" + strings.Join(each, ", ") + ")"
}

func (s *server) create(ctx context.Context, t *table) error {
	l, err := t.layoutOf(&t.storage)
	if err != nil {
		return err
	}
	statement := "CREATE EXTERNAL TABLE IF NOT EXISTS " + s.subject(t, "") + definitions(t.columns)
	if len(t.keys) > 0 {
		statement += " PARTITIONED BY" + definitions(t.keys)
	}
	if l.format == format.Delimited {
		statement += " ROW FORMAT DELIMITED FIELDS TERMINATED BY " + quoteText(t.serdeParameters["field.delim"])
	}
	statement += " STORED AS " + formatNames[l.format] + " LOCATION " + quoteText(t.location)
	if charset := t.serdeParameters["serialization.encoding"]; charset != "" {
		statement += " TBLPROPERTIES ('serialization.encoding'=" + quoteText(charset) + ")"
	}
	return s.run(ctx, t.name, statement, nil)
}

func (s *server) partitionNames(ctx context.Context, t *table) (names []string, _ error) {
	rows, err := s.texts(ctx, t.name, "SHOW PARTITIONS "+s.subject(t, ""))
	for _, row := range rows {
		names = append(names, row[0])
	}
	return names, err
}

// describeEach gives use those of some partitions that exist.
func (s *server) describeEach(ctx context.Context, t *table, names []string, use func(name string, described *table) error) error {
	all, err := []string{""}, error(nil)
	if len(t.keys) > 0 {
		all, err = s.partitionNames(ctx, t)
		slices.Sort(all)
	}
	for i := 0; i < len(names) && err == nil; i++ {
		if _, exists := slices.BinarySearch(all, names[i]); !exists {
			continue
		}
		var described *table
		described, err = s.describePartition(ctx, t, names[i])
		if err == nil {
			err = use(names[i], described)
		}
	}
	return err
}

func (s *server) partitions(ctx context.Context, t *table, names []string) (map[string]storage, error) {
	storages := map[string]storage{}
	err := s.describeEach(ctx, t, names, func(name string, described *table) error {
		storages[name] = described.storage
		return nil
	})
	return storages, err
}

// addPartitions names each one's folder. Otherwise Hive would record that it has no rows, and answer queries by that.
func (s *server) addPartitions(ctx context.Context, t *table, partitions []files.Partition) (err error) {
	for i := 0; i < len(partitions) && err == nil; i++ {
		name := partitions[i].Name
		spec := strings.Replace(s.subject(t, name), " PARTITION (", " ADD IF NOT EXISTS PARTITION (", 1)
		err = s.run(ctx, t.name, "ALTER TABLE "+spec+" LOCATION "+quoteText(strings.TrimSuffix(t.location, "/")+"/"+name), nil)
	}
	return err
}

func (s *server) setCounts(ctx context.Context, t *table, partitions []files.Partition) error {
	const syntaxError = 40000
	for _, p := range partitions {
		err := s.describeEach(ctx, t, []string{p.Name}, func(string, *table) error {
			return s.run(ctx, t.name, fmt.Sprintf("ALTER TABLE %s UPDATE STATISTICS SET ('numRows'='%d', 'rawDataSize'='-1')", s.subject(t, p.Name), p.Rows), nil)
		})
		// Hive 1 has no such statement, and by default answers no query by its counts.
		if refused, ok := errors.AsType[*statementError](err); err != nil && (!ok || refused.code != syntaxError || !strings.Contains(refused.message, "ParseException")) {
			return err
		}
	}
	return nil
}

// zone returns the one in which the server runs or, if it does not tell, another.
func (s *server) zone(ctx context.Context, otherwise *time.Location) (*time.Location, error) {
	rows, err := s.texts(ctx, "", "SET system:user.timezone")
	if _, refused := errors.AsType[*statementError](err); err != nil && !refused {
		return nil, err
	}
	for _, row := range rows {
		_, name, _ := strings.Cut(row[0], "=")
		if zone, err := record.ParseZone(name); err == nil && name != "" {
			return zone, nil
		}
	}
	return otherwise, nil
}
