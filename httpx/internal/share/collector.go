package share

import (
	"runtime/debug"
	"runtime/metrics"
	"sync"
	"time"
)

// checkInterval is how often a collector looks for garbage that was made outside any run.
const checkInterval = 50 * time.Millisecond

// A collector keeps the heap within a budget's limit while much of the budget is used.
// Go lets the heap grow to twice its live size before it collects, so a full budget
// would otherwise take twice its limit.
type collector struct {
	budget  *Budget
	stopped chan struct{}

	mu      sync.Mutex
	trigger int64 // The size of the heap at which to collect.
}

func startCollector(b *Budget) *collector {
	c := &collector{budget: b, stopped: make(chan struct{}), trigger: b.sixteenths(13)}
	go c.run()
	return c
}

func (c *collector) stop() { close(c.stopped) }

func (c *collector) run() {
	ticker := time.NewTicker(checkInterval)
	defer ticker.Stop()
	for {
		select {
		case <-ticker.C:
			c.makeRoom(0)
		case <-c.stopped:
			debug.FreeOSMemory() // Otherwise Go would base its next collection on the size of results that are gone.
			return
		}
	}
}

// makeRoom collects garbage and returns its memory to the kernel, if size more bytes
// would take the heap beyond the trigger.
func (c *collector) makeRoom(size int64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if residentHeap()+size <= c.trigger {
		return
	}
	b := c.budget
	used := b.inUse()
	debug.FreeOSMemory()
	// If the rest of the program is large, it may nearly double between collections, as Go
	// would let it. Otherwise a server with many connections would collect all the time.
	heap := residentHeap()
	rest := heap - max(used, b.inUse()) - b.sixteenths(2)
	c.trigger = max(b.sixteenths(13), heap+max(rest, b.sixteenths(1)))
}

// residentHeap returns the heap's size, including garbage and free pages that have not been returned
// to the kernel.
func residentHeap() (size int64) {
	samples := []metrics.Sample{
		{Name: "/memory/classes/heap/objects:bytes"},
		{Name: "/memory/classes/heap/unused:bytes"},
		{Name: "/memory/classes/heap/free:bytes"},
	}
	metrics.Read(samples)
	for _, sample := range samples {
		size += int64(sample.Value.Uint64())
	}
	return size
}
