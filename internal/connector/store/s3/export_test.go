package s3

// CopyInPartsAbove lets a test take the way of a large object with a small one.
func CopyInPartsAbove(size int64) { mostCopied = size }
