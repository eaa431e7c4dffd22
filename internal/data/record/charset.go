package record

import (
	"fmt"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/ianaindex"
	"golang.org/x/text/encoding/unicode"
)

// A Charset is a text encoding. The zero value is UTF-8.
type Charset struct {
	Name string
	// Encoding is nil for UTF-8.
	Encoding encoding.Encoding
}

func (c Charset) String() string {
	if c.Encoding == nil {
		return "UTF-8"
	}
	return c.Name
}

// LookUpCharset finds an encoding by any of its usual names.
func LookUpCharset(name string) (Charset, error) {
	if name == "" {
		return Charset{}, nil
	}
	found, err := ianaindex.IANA.Encoding(name)
	if err != nil || found == nil {
		found, err = htmlindex.Get(name)
	}
	if err != nil || found == encoding.Replacement {
		return Charset{}, fmt.Errorf("unknown encoding %q; use a name such as UTF-8, GBK or windows-1252", name)
	}
	if found == unicode.UTF8 {
		return Charset{}, nil
	}
	return Charset{name, found}, nil
}
