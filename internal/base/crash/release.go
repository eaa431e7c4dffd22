//go:build !crashpoints

// Package crash names the instants at which tests kill or freeze a run. They exist
// only in a binary built with the tag crashpoints.
package crash

// At does nothing in a release.
func At(string) {}
