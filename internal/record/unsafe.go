package record

import "unsafe"

// unsafeString views b as a string, for a call that keeps no reference to it.
func unsafeString(b []byte) string { return unsafe.String(unsafe.SliceData(b), len(b)) }
