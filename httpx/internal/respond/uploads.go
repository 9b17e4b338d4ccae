package respond

import (
	"context"
	"strings"
	"time"

	"github.com/ringserve/ringserve/httpx/internal/bridge"
	"github.com/ringserve/ringserve/httpx/internal/message"
	"github.com/ringserve/ringserve/httpx/internal/site"
	"github.com/ringserve/ringserve/internal/upload"
)

const (
	// sweepInterval is the time between sweeps. One at the start would miss the files of an old process that is killed later.
	sweepInterval = 6 * time.Hour

	// expiryInterval is shorter, since finding the uploads that have expired needs no walk.
	expiryInterval = 15 * time.Minute

	// writerDescriptors is set aside for each request that writes. While it waits for its client, a PUT
	// holds two and a PATCH six. The others are for the folders that it opens for a moment.
	writerDescriptors = 8
)

// Uploads is what the requests that write share.
type Uploads struct {
	maxSize  int64
	space    upload.Space
	writers  int
	handlers *bridge.Pool

	stopSweeping context.CancelFunc
}

// NewUploads takes the fields of httpx.Config. maxSize is positive. The requests that
// write get at most a quarter of the limit on open files.
func NewUploads(maxSize, minFree int64, descriptorLimit int) *Uploads {
	writers := min(max(descriptorLimit/4/writerDescriptors, 1), maxCalls)
	return &Uploads{
		maxSize: maxSize, space: upload.Space{MinFree: minFree},
		writers: writers, handlers: bridge.NewFairPool(writers), stopSweeping: func() {},
	}
}

// Descriptors returns how many must be left for the routes, and for the requests that write.
func (r *Responder) Descriptors() int {
	if r.service.Uploads == nil {
		return r.service.RouteDescriptors
	}
	return r.service.RouteDescriptors + r.service.Uploads.writers*writerDescriptors
}

// StartSweeping removes expired uploads and the staged files of dead processes in the background, now and from time to time.
func (u *Uploads) StartSweeping(sites *site.Set) {
	ctx, cancel := context.WithCancel(context.Background())
	u.stopSweeping = cancel
	go func() {
		for elapsed := time.Duration(0); ctx.Err() == nil; elapsed += expiryInterval {
			for _, dir := range sites.UploadFolders {
				tree := upload.NewTree(upload.Host(dir), &u.space)
				tree.Expire(ctx, time.Now())
				if elapsed%sweepInterval == 0 {
					tree.Sweep(ctx, tree.IsOrphan)
				}
				tree.Close()
			}
			select {
			case <-ctx.Done():
			case <-time.After(expiryInterval):
			}
		}
	}()
}

// Close does not wait for a sweep, since its file system may hang.
func (u *Uploads) Close() { u.stopSweeping() }

// isUploaded reports whether what was last opened lies in an upload folder.
func (x *Exchange) isUploaded() bool { return x.view.Site.IsUploaded(&x.responder.target) }

// addSandbox gives an uploaded file an origin of its own, without scripts or forms. A rule's fields never replace
// the response's own. Browsers' viewers of PDF, sound and video fail in a sandbox, and run nothing in the site's origin.
func addSandbox(fields *message.Fields, mediaType string) {
	isPlayed := strings.HasPrefix(mediaType, "audio/") || strings.HasPrefix(mediaType, "video/")
	if mediaType != "application/pdf" && (!isPlayed || strings.Contains(mediaType, "xml")) {
		fields.Add("Content-Security-Policy", "sandbox")
	}
}
