package respond

import (
	"context"

	"github.com/ringserve/ringserve/httpx/internal/archive"
	"github.com/ringserve/ringserve/httpx/internal/bridge"
	"github.com/ringserve/ringserve/httpx/internal/folder"
	"github.com/ringserve/ringserve/httpx/internal/share"
	"github.com/ringserve/ringserve/internal/files"
)

// These limits are for each file system, so that one that hangs delays only its own requests.
const (
	maxListings = 1024 // Each costs a goroutine, and a quarter of a MiB if its client stalls.
	maxReadings = 8
	maxLayouts  = 2
	maxSearches = 2
)

// maxFolderMemory is the memory of all the folders and archives that are being read or sent.
const maxFolderMemory = 256 << 20

// A filesystem holds the pools for one file system's work off the loops.
type filesystem struct {
	handlers *bridge.Pool
	readings *share.Group[readingKey, *folder.Contents]
	layouts  *share.Group[layoutKey, *archive.Archive]

	searches       chan struct{} // It has an element for each that is running.
	searchReadings *share.Group[readingKey, *folder.Contents]
}

type readingKey struct {
	root *files.Root
	name string
}

// noDevice stands for a file system that is not known.
const noDevice = 0

func (s *Service) filesystem(device uint64) *filesystem {
	known, ok := s.filesystems.Load(device)
	if !ok {
		known, _ = s.filesystems.LoadOrStore(device, &filesystem{
			handlers:       bridge.NewFairPool(maxListings),
			readings:       share.NewGroup[readingKey, *folder.Contents](maxReadings, &s.FolderMemory),
			layouts:        share.NewGroup[layoutKey, *archive.Archive](maxLayouts, &s.FolderMemory),
			searches:       make(chan struct{}, maxSearches),
			searchReadings: share.NewGroup[readingKey, *folder.Contents](maxSearches, &s.FolderMemory),
		})
	}
	return known.(*filesystem)
}

func (f *filesystem) read(ctx context.Context, root *files.Root, name string) (*folder.Contents, error) {
	return readShared(ctx, f.readings, root, name)
}

func readShared(ctx context.Context, readings *share.Group[readingKey, *folder.Contents], root *files.Root, name string) (*folder.Contents, error) {
	return readings.Get(ctx, readingKey{root, name}, func(ctx context.Context) (*folder.Contents, error) { return folder.Read(ctx, root, name) })
}

// readForSearch returns when ctx ends, even if the disk hangs. It does not use the listings' turns, since
// a search may cross into a file system that hangs.
func (f *filesystem) readForSearch(ctx context.Context, root *files.Root, name string) (*folder.Contents, error) {
	return readShared(ctx, f.searchReadings, root, name)
}
