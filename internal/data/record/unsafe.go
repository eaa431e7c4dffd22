package record

import "unsafe"

// UnsafeString views b as a string, for a call that keeps no reference to it.
func UnsafeString(b []byte) string { return unsafe.String(unsafe.SliceData(b), len(b)) }
