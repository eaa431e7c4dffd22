package connector

import "context"

// A Pool is a source or a target that shares its connections to a server with the job's other tables.
// Different tables of one may be checked, opened and planned at the same time.
type Pool interface {
	// Far reports whether a small request spends most of its time on the way.
	Far(ctx context.Context) bool
	// Reserve opens all the connections that a run on so many channels may need, and reports whether the server allowed that.
	Reserve(ctx context.Context, channels int) bool
	// Unreserve closes those that are idle, but for one.
	Unreserve()
}

// FarChannels returns how many channels so many tables on a far server get, from the fewest to the most that the job allows.
func FarChannels(tables, fewest, most int) int {
	const toFillALink, tablesInAChannel = 4, 4
	return max(min(max(tables/tablesInAChannel, toFillALink), most), fewest)
}
