package disk

import "time"

const (
	minDepth   = 2 // One read for the device to work on, and one queued behind it.
	firstDepth = 4
	maxDepth   = 32

	// The queue of small requests may grow deep, since a fast device needs many such reads to be busy.
	minExpressDepth = 4
	maxExpressDepth = 128

	// slack is how much queueing delay a device may add to a read. It also bounds the delay of small
	// requests, which the scheduler cannot move ahead of reads in flight.
	slack = 10 * time.Millisecond
)

// depth is how many reads a device has in flight. It grows until more reads make each one slower. That
// point comes early on a hard disk, and late on an SSD, an array or a remote server.
type depth struct {
	current, least, most float64
	fastest              time.Duration // The latency of a read that did not queue in the device.
}

func (s *Scheduler) newDepth(id queueID) depth {
	if id.express {
		most := float64(min(max(s.config.Pool/2/expressSpan, minExpressDepth), maxExpressDepth))
		return depth{current: minExpressDepth, least: minExpressDepth, most: most}
	}
	if fixed := float64(s.config.Depth); fixed > 0 {
		return depth{current: fixed, least: fixed, most: fixed}
	}
	// A device that hangs never returns its buffers, so one device gets at most half the pool.
	most := float64(min(max(s.config.Pool/2/int64(s.largestRead()), minDepth), maxDepth))
	return depth{current: min(firstDepth, most), least: minDepth, most: most}
}

func (d *depth) limit() int { return int(d.current) }

// observe adjusts the depth to the latency of a read, by about one for each round of reads.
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
		// The depth is at its minimum, so queueing is not the cause: the device has become slower, or
		// the fastest read came from the page cache. Raising the baseline at a greater depth would let
		// depth and latency push each other up.
		d.fastest += (took - d.fastest) / 16
	}
}
