// Package heap fits Go's collector to --mem-limit. That is a choice for a whole
// process, so the programs make it and package node does not. It is not API.
package heap

import (
	"os"
	"runtime/debug"
)

// Limit keeps Go's heap near the part of memLimit that is not the kernel's,
// unless GOMEMLIMIT is set. By default the collector lets garbage double the heap.
func Limit(memLimit int64) {
	const percent, least = 46, 192 << 20
	if os.Getenv("GOMEMLIMIT") == "" {
		debug.SetMemoryLimit(max(memLimit/100*percent, least))
	}
}
