package humanize

import (
	"bufio"
	"bytes"
	"encoding/json"
	"io"
	"iter"
)

// JSONArray writes items as they come, exactly as a [json.Encoder] would write a slice of them.
// An indented array is for a terminal, and leaves HTML's characters as they are.
func JSONArray[T any](to io.Writer, items iter.Seq2[T, error], indented bool) error {
	var encoded bytes.Buffer
	encoder := json.NewEncoder(&encoded)
	var beforeItem, afterItems string
	if indented {
		encoder.SetIndent("  ", "  ")
		encoder.SetEscapeHTML(false)
		beforeItem = "\n  "
		afterItems = "\n"
	}

	out := bufio.NewWriter(to) // which keeps the first error
	opening := "["
	for item, err := range items {
		if err != nil {
			return err
		}
		encoded.Reset()
		if err := encoder.Encode(item); err != nil {
			return err
		}
		_, _ = out.WriteString(opening + beforeItem)
		if _, err := out.Write(bytes.TrimSuffix(encoded.Bytes(), []byte("\n"))); err != nil {
			return err
		}
		opening = ","
	}
	if opening == "[" {
		_, _ = out.WriteString("[]\n")
	} else {
		_, _ = out.WriteString(afterItems + "]\n")
	}
	return out.Flush()
}
