package orc

import (
	"bytes"
	"slices"
	"testing"
)

func TestAFileAsPrestoWritesItIsOpened(t *testing.T) {
	parent := func(kind typeKind, child uint64, name string) message {
		return message{}.number(typeKindField, uint64(kind)).number(typeChildren, child).bytes(typeNames, []byte(name))
	}
	footer := message{}.
		bytes(fileTypes, parent(kindStruct, 1, "numbers")).
		bytes(fileTypes, parent(kindList, 2, "item")).
		bytes(fileTypes, message{}.number(typeKindField, uint64(kindInt)))
	withoutMagic := message{}.number(scriptFooterLength, uint64(len(footer))).bytes(scriptVersion, []byte{0, 12})
	for start, isORC := range map[string]bool{magic: true, "CSV": false} {
		file := slices.Concat([]byte(start), footer, withoutMagic, []byte{byte(len(withoutMagic))})
		table, err := open(bytes.NewReader(file), int64(len(file)))
		if (err == nil) != isORC || isORC && table.Fields()[0].Name != "numbers" {
			t.Errorf("a file that starts with %s gives %+v, %v", start, table, err)
		}
	}
}
