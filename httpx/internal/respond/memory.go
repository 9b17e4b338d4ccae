package respond

import (
	"cmp"
	"context"

	"github.com/ringserve/ringserve/httpx/internal/folder"
	"github.com/ringserve/ringserve/httpx/internal/share"
	"github.com/ringserve/ringserve/internal/files"
)

// readMembers is folder.Read for an archive. It also charges for the members that the entries become, and
// for the slice, a quarter larger, that they are copied to.
func (f *folderRequest) readMembers(ctx context.Context, root *files.Root, name string) (*folder.Contents, error) {
	contents, err := folder.Read(ctx, root, name)
	if err != nil {
		return nil, err
	}
	return contents, share.Charge(ctx, int64(len(contents.Entries))*f.format.MemberSize()*9/4)
}

// awaitMemory throttles work that makes garbage quickly and keeps nothing. It waits while the heap is
// at its limit and is being collected, and fails once ctx has ended.
func awaitMemory(ctx context.Context) error {
	return cmp.Or(ctx.Err(), share.Charge(ctx, 0))
}
