package disk

import (
	"net/netip"
	"time"

	"github.com/ringserve/ringserve/internal/fifo"
)

const (
	// A file without readers is remembered for idleFileTTL. At most maxIdleFiles are remembered.
	idleFileTTL  = 30 * time.Minute
	maxIdleFiles = 4096

	// regions is how many parts a file is divided into, to record which parts were read.
	regions = 256

	// maxCompared is how many of a file's readers a new reader is compared with.
	maxCompared = 32
)

// A FileID identifies a file across loops.
type FileID struct{ Device, Inode uint64 }

// A Reader is one span of one file that is being read for one client.
type Reader struct {
	Client     netip.Addr // If it is not valid, the reader counts as a separate client.
	Network    netip.Addr // Clients with the same value divide one turn. It need not be valid.
	File       FileID
	FileSize   int64
	Start, End int64
	Waker      Waker

	// Bypass is set for a fragment that has not tried the page cache, because its file's others have missed.
	// It is read directly if the files that are read in fragments do not fit in memory.
	Bypass bool

	file    *file
	link    fifo.Link[*Reader]
	reached int // The reader has already recorded the regions before this one.
	repeats int // How many of its regions had been read before.
}

// A client is identified by its address or, if it has none, by its one reader.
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
	byID       map[FileID]*file
	idle       fifo.Queue[*file]
	readers    int
	fragmented int64 // The total size of the files that are read in fragments.
}

// A file is the record of what has been read from one file. It is popular once the same bytes are
// requested twice. The segments of one download, and its resumption, do not count as that.
type file struct {
	id         FileID
	size       int64
	readers    fifo.Queue[*Reader]
	read       [regions]bool
	popular    bool
	fragmented bool

	link      fifo.Link[*file]
	idleSince time.Duration
}

// Join registers a reader, before its first request.
func (s *Scheduler) Join(r *Reader, now time.Duration) {
	s.mu.Lock()
	defer s.mu.Unlock()
	fs := &s.files
	for fs.idle.Len() > maxIdleFiles || fs.idle.Len() > 0 && now-fs.idle.First().idleSince > idleFileTTL {
		old := fs.idle.Pop()
		fs.setFragmented(old, false)
		delete(fs.byID, old.id)
	}
	f := fs.byID[r.File]
	if f == nil {
		f = &file{id: r.File}
		fs.byID[r.File] = f
	}
	f.link.Leave()
	if f.size != r.FileSize { // The file has been replaced or changed.
		fs.setFragmented(f, false)
		f.size, f.read, f.popular = r.FileSize, [regions]bool{}, false
	}
	if IsFragment(r.End-r.Start, r.FileSize) {
		fs.setFragmented(f, true)
	}
	f.popular = f.popular || f.hasOverlappingReader(r)
	f.readers.Push(&r.link, r)
	r.file, r.reached, r.repeats = f, 0, 0
	fs.readers++
}

func (fs *files) setFragmented(f *file, fragmented bool) {
	if f.fragmented {
		fs.fragmented -= f.size
	}
	f.fragmented = fragmented
	if fragmented {
		fs.fragmented += f.size
	}
}

// hasOverlappingReader reports whether another reader wants the same bytes as r. One client's spans
// count only if they start at the same offset, since a segmented download asks for the whole rest of
// the file on every connection.
func (f *file) hasOverlappingReader(r *Reader) bool {
	seen := 0
	for other := range f.readers.All {
		if other.Start == r.Start || other.client() != r.client() && other.Start < r.End && r.Start < other.End {
			return true
		}
		seen++
		if seen == maxCompared {
			break
		}
	}
	return false
}

// recordRead marks the regions of a read. One or two repeated regions do not make the file popular,
// since adjacent segments share a region.
func (r *Reader) recordRead(offset int64, length int) {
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

// Leave unregisters a reader. None of its requests may still be waiting.
func (s *Scheduler) Leave(r *Reader, now time.Duration) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.files.readers--
	r.link.Leave()
	if r.file.readers.Len() == 0 {
		r.file.idleSince = now
		s.files.idle.Push(&r.file.link, r.file)
	}
}
