package respond

import (
	"cmp"
	"context"

	"github.com/ringserve/ringserve/httpx/internal/folder"
	"github.com/ringserve/ringserve/httpx/internal/share"
	"github.com/ringserve/ringserve/internal/files"
)

// memberCost is the memory of an archive's member while the archive is laid out: 72 bytes,
// and 90 more in the larger slice that they are copied to.
const memberCost = 162

// readMembers is folder.Read for an archive. It also charges for the members that the entries become.
func readMembers(ctx context.Context, root *files.Root, name string) (*folder.Contents, error) {
	contents, err := folder.Read(ctx, root, name)
	if err != nil {
		return nil, err
	}
	return contents, share.Charge(ctx, int64(len(contents.Entries))*memberCost)
}

// awaitMemory throttles work that makes garbage quickly and keeps nothing. It waits while the heap is
// at its limit and is being collected, and fails once ctx has ended.
func awaitMemory(ctx context.Context) error {
	return cmp.Or(ctx.Err(), share.Charge(ctx, 0))
}
