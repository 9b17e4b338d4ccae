package disk

import "time"

const (
	minDepth     = 2 // One for the device to do, and one for it to go on to.
	firstDepth   = 4
	maxDepth     = 32
	expressDepth = 4

	// slack is the queueing that a device may add to any read, and so to a small
	// request that is not ours to reorder.
	slack = 10 * time.Millisecond
)

// depth is how many reads a device has in flight. It grows for as long as more
// do not make each slower, which is soon on a spindle and late on an SSD, an array
// or a distant server.
type depth struct {
	current, least, most float64
	fastest              time.Duration // A read's time when it did not queue.
}

func (s *Scheduler) newDepth(id queueID) depth {
	fixed := float64(s.config.Depth)
	if id.express {
		fixed = expressDepth
	}
	if fixed > 0 {
		return depth{current: fixed, least: fixed, most: fixed}
	}
	// A device that hangs keeps what it has, so it never gets more than half the pool.
	most := float64(min(max(s.config.Pool/2/int64(s.largestRead()), minDepth), maxDepth))
	return depth{current: min(firstDepth, most), least: minDepth, most: most}
}

func (d *depth) limit() int { return int(d.current) }

// observe moves the depth by about one for each round of reads.
func (d *depth) observe(took time.Duration, backlog bool) {
	if d.fastest == 0 || took < d.fastest {
		d.fastest = took
	}
	switch {
	case took <= 2*d.fastest+slack:
		if backlog {
			d.current = min(d.current+1/d.current, d.most)
		}
	case d.current > d.least:
		d.current = max(d.current-1/d.current, d.least)
	default:
		// Our queue is not the cause: the device has become slower, or the page cache
		// answered the fastest read. Forgetting at any other time would feed on itself.
		d.fastest += (took - d.fastest) / 16
	}
}
