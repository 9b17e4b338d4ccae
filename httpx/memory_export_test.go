package httpx

import "github.com/ringserve/ringserve/internal/private"

// SetListingMemory replaces the limit on the memory for folders. It must be called before the first request.
func (s *Server) SetListingMemory(limit int64) {
	s.service.FolderMemory.Limit = limit
	private.Get(s).Counters() // This runs on each loop, which orders the write before their reads.
}
