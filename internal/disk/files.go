package disk

import (
	"net/netip"
	"time"

	"github.com/ringserve/ringserve/internal/fifo"
)

const (
	// A file that nobody is reading is remembered for this long, among this many.
	memorySpan = 30 * time.Minute
	remembered = 4096

	// regions is how many parts of a file are told apart in remembering what was read.
	regions = 256

	// compared bounds the search among a file's readers.
	compared = 32
)

// A FileID tells files apart across loops.
type FileID struct{ Device, Inode uint64 }

// A Reader is one span of one file on its way to one client.
type Reader struct {
	Client     netip.Addr // If it is not valid, the reader is a client to itself.
	File       FileID
	FileSize   int64
	Start, End int64
	Waker      Waker

	file    *file
	link    fifo.Link[*Reader]
	reached int // The regions before this one are not news to it.
	repeats int // Those that it found read already.
}

// A client is an address, or else one reader.
type client struct {
	address netip.Addr
	reader  *Reader
}

func (r *Reader) client() client {
	if r.Client.IsValid() {
		return client{address: r.Client}
	}
	return client{reader: r}
}

func (r *Reader) express() bool { return r.End-r.Start <= expressSpan }

type files struct {
	byID    map[FileID]*file
	idle    fifo.Queue[*file]
	readers int
}

// A file is popular once the same bytes are wanted twice. The segments of one
// download, and its resumption, are not that.
type file struct {
	id      FileID
	size    int64
	readers fifo.Queue[*Reader]
	read    [regions]bool
	popular bool

	link fifo.Link[*file]
	left time.Duration
}

// Join introduces a reader, before its first request.
func (s *Scheduler) Join(r *Reader, now time.Duration) {
	s.mu.Lock()
	defer s.mu.Unlock()
	fs := &s.files
	for fs.idle.Len() > remembered || fs.idle.Len() > 0 && now-fs.idle.First().left > memorySpan {
		delete(fs.byID, fs.idle.Pop().id)
	}
	f := fs.byID[r.File]
	if f == nil {
		f = &file{id: r.File}
		fs.byID[r.File] = f
	}
	if f.link.Leave(); f.size != r.FileSize { // Another file by now.
		f.size, f.read, f.popular = r.FileSize, [regions]bool{}, false
	}
	f.popular = f.popular || f.hasRival(r)
	f.readers.Push(&r.link, r)
	r.file, r.reached, r.repeats = f, 0, 0
	fs.readers++
}

// hasRival discounts one client's overlapping spans, unless they start together:
// a segmented download asks for the whole rest of the file on every connection.
func (f *file) hasRival(r *Reader) bool {
	seen := 0
	for other := range f.readers.All {
		if other.Start == r.Start || other.client() != r.client() && other.Start < r.End && r.Start < other.End {
			return true
		}
		if seen++; seen == compared {
			break
		}
	}
	return false
}

// note records a read. A region or two read again is only where segments meet.
func (r *Reader) note(offset int64, length int) {
	f := r.file
	width := f.size/regions + 1
	end := int(min((offset+int64(length)-1)/width+1, regions))
	for region := max(int(offset/width), r.reached); region < end; region++ {
		if f.read[region] {
			r.repeats++
		}
		f.read[region] = true
	}
	r.reached = max(r.reached, end)
	f.popular = f.popular || r.repeats > 2
}

// Popular reports whether what r has brought into the page cache should stay.
func (s *Scheduler) Popular(r *Reader) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return r.file.popular
}

// Leave ends a reader, none of whose requests may still be waiting.
func (s *Scheduler) Leave(r *Reader, now time.Duration) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.files.readers--
	if r.link.Leave(); r.file.readers.Len() == 0 {
		r.file.left = now
		s.files.idle.Push(&r.file.link, r.file)
	}
}
