package disk

import "time"

const (
	// Alignment suits the offsets and lengths of direct reads on nearly every device.
	Alignment = 4 << 10

	// expressSpan is the longest span that counts as a small request.
	expressSpan = 256 << 10

	// minFragmented is the size of the smallest file whose short ranges are fragments.
	minFragmented = 4 << 20

	// A device is prompt if its last read took less than promptTime, and ended less than promptTime ago.
	promptTime = 20 * time.Millisecond

	// A client's first read goes through the cache, so that little is wasted if it
	// proves slow, but only while every reader could have at least half of firstWindow.
	firstWindow = 1 << 20

	// A file with crowd readers is cached in huge pages. Those are cheaper to send, but waste memory
	// and reads when the cache is short.
	crowd = 8

	// ownMemory is roughly what the server needs besides the pool.
	ownMemory = 32 << 20
)

// IsFragment reports whether a span is a short range of a much larger file.
func IsFragment(length, fileSize int64) bool {
	return length <= expressSpan && fileSize >= minFragmented
}

// A Pace is how quickly a client received its last read.
type Pace uint8

const (
	Untried Pace = iota
	Fast         // The client received it before the buffer's lease ran out.
	Slow
)

// A Plan says how to do a read.
type Plan struct {
	Size   int  // A multiple of Alignment.
	Direct bool // Bypass the page cache, if the file allows it.
	Keep   bool // If the read goes through the page cache, do not evict it afterwards.
	Huge   bool // Put it in the page cache as one huge page.
	Prompt bool // It is a small direct read, and its device is keeping up.
}

// SetMemory says how much memory the process may use, the page cache included. Of what the server
// itself does not need, half is for the readers' windows of the page cache, and half is left for
// popular files.
func (s *Scheduler) SetMemory(limit int64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.cache = max(limit-s.config.Pool-ownMemory, 0) / 2
}

// largestRead is small enough that even the smallest pool holds several reads.
func (s *Scheduler) largestRead() int { return int(min(s.config.Pool/8, MaxRead)) }

// plan decides how to do a read. It is called when the request is granted, since the conditions may
// change while it waits.
func (s *Scheduler) plan(r *Request, now time.Duration) Plan {
	p := Plan{Size: min(r.Length, s.largestRead())}
	window := int(min(max(s.cache/int64(s.files.readers), Unit), MaxRead))
	switch {
	case r.Reader.Bypass && s.files.fragmented > s.cache:
		p.Direct, p.Prompt = true, max(r.queue.lastTook, now-r.queue.lastDone) < promptTime
	case r.queue.express:
		p.Keep = true
	case r.Reader.file.popular:
		p.Keep = true
		if p.Size == MaxRead && r.Reader.file.readers.Len() >= crowd {
			p.Size -= int(r.Offset % MaxRead) // The reads after this one are then aligned.
			p.Huge = p.Size == MaxRead
		}
	case r.Pace == Slow:
		p.Size = min(p.Size, window&^(Alignment-1))
	case r.Pace == Untried && window >= firstWindow/2:
		p.Size = min(p.Size, window&^(Alignment-1), firstWindow)
	default:
		p.Direct = true
	}
	p.Size = (p.Size + Alignment - 1) &^ (Alignment - 1)
	return p
}
