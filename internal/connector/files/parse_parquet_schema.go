package files

import (
	"regexp"
	"slices"
	"strings"

	"github.com/waybill-sync/waybill/internal/connector/config"
	"github.com/waybill-sync/waybill/internal/connector/format"
	"github.com/waybill-sync/waybill/internal/connector/format/columnar"
)

// A schemaField is one of a Parquet message type, such as "optional binary name (UTF8);".
type schemaField struct {
	repetition, physical, name, annotation string
	children                               []schemaField
}

var (
	schemaStart = regexp.MustCompile(`^(?i)\s*message\s+\S+?\s*\{`)
	schemaEntry = regexp.MustCompile(`^(?i)\s*(required|optional|repeated)\s+(\w+)(?:\s*\(\s*\d+\s*\))?\s+([^\s;({=]+)` +
		`\s*(?:\(([^;{]*)\))?\s*(?:=\s*\d+\s*)?([;{])`)
)

// parquetFields reads the key parquetSchema. A field has no type if waybill cannot write it.
func parquetFields(n config.Node) (fields []format.Field) {
	text := n.Filled()
	start := schemaStart.FindString(text)
	parsed, rest, ok := cutSchemaFields(text[len(start):], 0)
	if start == "" || !ok || strings.TrimSpace(rest) != "" || parsed == nil {
		n.Fail("expected a Parquet message type such as message m { optional int64 id; }, but cannot read it from %.40q", rest)
		return nil
	}
	for i, field := range parsed {
		t, _ := HiveType(field.hiveType()) // which is nil for any that is unknown
		fields = append(fields, format.Field{Name: field.name, Type: t, From: i})
	}
	return fields
}

// cutSchemaFields also passes the brace that ends them.
func cutSchemaFields(text string, depth int) (fields []schemaField, rest string, ok bool) {
	for {
		if rest, ended := strings.CutPrefix(strings.TrimSpace(text), "}"); ended {
			return fields, strings.TrimPrefix(strings.TrimSpace(rest), ";"), true
		}
		m := schemaEntry.FindStringSubmatch(text)
		if m == nil || depth > columnar.MaxDepth {
			return nil, strings.TrimSpace(text), false
		}
		lower := func(s string) string { return strings.ToLower(strings.ReplaceAll(s, " ", "")) }
		field := schemaField{repetition: lower(m[1]), physical: lower(m[2]), name: m[3], annotation: lower(m[4])}
		text = text[len(m[0]):]
		if m[5] == "{" {
			field.children, text, ok = cutSchemaFields(text, depth+1)
			if !ok {
				return nil, text, false
			}
		}
		fields = append(fields, field)
	}
}

var (
	annotatedTypes = map[string]string{
		"utf8": "string", "string": "string", "enum": "string", "json": "string", "date": "date",
		"int_8": "tinyint", "int_16": "smallint", "int_32": "int", "int_64": "bigint",
	}
	physicalTypes = map[string]string{
		"boolean": "boolean", "int32": "int", "int64": "bigint", "int96": "timestamp", "float": "float", "double": "double", "binary": "binary",
	}
)

// hiveType returns the name that Hive has for the field's type, or "".
func (f schemaField) hiveType() string {
	switch {
	case f.repetition == "repeated":
		return ""
	case f.annotation == "list" && len(f.children) == 1:
		element := slices.Concat(f.children[0].children, f.children)[0]
		element.repetition = ""
		if len(f.children[0].children) > 1 {
			return ""
		}
		return "array<" + element.hiveType() + ">"
	case strings.HasPrefix(f.annotation, "decimal("):
		return f.annotation
	case f.annotation != "":
		return annotatedTypes[f.annotation]
	}
	return physicalTypes[f.physical]
}
