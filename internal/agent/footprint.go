//go:build linux

package agent

import (
	"runtime/debug"
	"runtime/metrics"
)

// footprint keeps an idle agent small. Left alone, Go keeps as much garbage as it has live data.
type footprint struct {
	// allocated is the total when memory was last given back.
	allocated uint64
}

// shrink gives back what the work since the last time has left, if that is worth a collection.
func (f *footprint) shrink() {
	samples := []metrics.Sample{{Name: "/gc/heap/allocs:bytes"}, {Name: "/gc/heap/live:bytes"}}
	metrics.Read(samples)
	if allocated, live := samples[0].Value.Uint64(), samples[1].Value.Uint64(); allocated-f.allocated > live/2 {
		f.allocated = allocated
		debug.FreeOSMemory()
	}
}
