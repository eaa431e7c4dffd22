package cli

import (
	"os"
	"runtime/debug"
	"runtime/metrics"
	"time"
)

// TuneMemory has the collector keep the heap nearer to what is in use, unless GOGC or GOMEMLIMIT says otherwise.
// That costs little, as rows are in large slices without pointers.
func TuneMemory() {
	const smallJob = 100 * time.Millisecond // which would only pay for more collections
	if os.Getenv("GOGC") != "" {
		return
	}
	time.AfterFunc(smallJob, func() {
		debug.SetGCPercent(50)
		if os.Getenv("GOMEMLIMIT") == "" {
			limitMemory()
		}
	})
}

// limitMemory keeps a soft limit a little above what is needed, so that a burst of garbage does not set the peak.
// A fixed one would have the collector run without pause in a job that needs more.
func limitMemory() {
	const least = 72 << 20
	samples := []metrics.Sample{
		{Name: "/gc/heap/live:bytes"},
		{Name: "/memory/classes/total:bytes"},
		{Name: "/memory/classes/heap/objects:bytes"},
		{Name: "/memory/classes/heap/free:bytes"},
		{Name: "/memory/classes/heap/released:bytes"},
	}
	bytes := func(i int) int64 { return int64(samples[i].Value.Uint64()) }
	for range time.Tick(100 * time.Millisecond) {
		metrics.Read(samples)
		live := bytes(0)
		overhead := bytes(1) - bytes(2) - bytes(3) - bytes(4)
		debug.SetMemoryLimit(max(least, overhead+live+live/4))
	}
}
