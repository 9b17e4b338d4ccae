package main

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"

	"github.com/ringserve/ringserve/internal/testenv"
)

// stallAfter is how much of a PATCH a stallingProxy passes on.
const stallAfter = 2 << 20

// A stallingProxy keeps uploads unfinished for as long as a test needs, and keeps the site's origin across a restart.
type stallingProxy struct {
	*httptest.Server

	mu      sync.Mutex
	backend string
	cut     chan struct{} // While it is not nil, each PATCH stalls. Closing it breaks their connections.
	offsets []int         // Of each PATCH.
}

func newStallingProxy(t *testing.T, backend string) *stallingProxy {
	s := &stallingProxy{backend: backend}
	s.Server = httptest.NewServer(&httputil.ReverseProxy{
		Rewrite:      s.rewrite,
		ErrorHandler: func(http.ResponseWriter, *http.Request, error) { panic(http.ErrAbortHandler) },
	})
	t.Cleanup(func() {
		s.breakStalled("")
		s.CloseClientConnections()
		s.Close()
	})
	return s
}

type stalledReader chan struct{}

func (cut stalledReader) Read([]byte) (int, error) {
	<-cut
	return 0, io.ErrClosedPipe
}

func (s *stallingProxy) rewrite(r *httputil.ProxyRequest) {
	s.mu.Lock()
	defer s.mu.Unlock()
	r.Out.URL.Scheme, r.Out.URL.Host = "http", s.backend
	if r.In.Method != http.MethodPatch {
		return
	}
	offset, _ := strconv.Atoi(r.In.Header.Get("Upload-Offset"))
	s.offsets = append(s.offsets, offset)
	if s.cut != nil {
		r.Out.Body = io.NopCloser(io.MultiReader(io.LimitReader(r.Out.Body, stallAfter), stalledReader(s.cut)))
	}
}

func (s *stallingProxy) stall() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.cut, s.offsets = make(chan struct{}), nil
}

// breakStalled ends the stalled requests, and sends later ones whole to backend.
func (s *stallingProxy) breakStalled(backend string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.cut != nil {
		close(s.cut)
	}
	s.cut, s.backend = nil, backend
}

func (s *stallingProxy) patchOffsets() []int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.offsets)
}

// awaitStaged waits until the largest of the server's own files in a folder has at least size bytes. With 0, until there is none.
func (f *fixture) awaitStaged(folder string, size int64) {
	f.t.Helper()
	testenv.Eventually(f.t, fmt.Sprint("the unfinished upload has ", size, " bytes"), func() bool {
		paths, _ := filepath.Glob(f.path(folder + "/.ringserve-upload-kept-*"))
		return size == 0 && len(paths) == 0 || size > 0 && slices.ContainsFunc(paths, func(path string) bool {
			info, err := os.Stat(path)
			return err == nil && info.Size() >= size
		})
	})
}

func (b *browser) choose(selector string, paths ...string) {
	b.t.Helper()
	inBrowser(b, chromedp.SetUploadFiles(chromedp.CSS(selector), paths))
}

// drag sends the events of dragging files from the desktop.
func (b *browser) drag(events []input.DispatchDragEventType, paths ...string) {
	b.t.Helper()
	ctx, cancel := context.WithTimeout(b.tab, waitTimeout)
	defer cancel()
	for _, event := range events {
		_, err := chromedp.Call(ctx, input.DispatchDragEvent, input.DispatchDragEventParams{
			Type: event, X: 200, Y: 400, Data: &input.DragData{Items: []*input.DragDataItem{}, Files: paths, DragOperationsMask: 1},
		})
		b.must(err)
	}
}

func (b *browser) drop(paths ...string) {
	b.t.Helper()
	b.drag([]input.DispatchDragEventType{"dragEnter", "dragOver", "drop"}, paths...)
}

func (b *browser) awaitTrue(expression string) {
	b.t.Helper()
	testenv.Eventually(b.t, expression, func() bool {
		holds, _ := chromedp.Run(b.tab, chromedp.Evaluate[bool]("Boolean("+expression+")"))
		return holds
	})
}

// awaitFocus waits until the focus is on the control with this label or text.
func (b *browser) awaitFocus(label string) {
	b.t.Helper()
	b.awaitTrue(fmt.Sprintf("(document.activeElement.ariaLabel ?? document.activeElement.textContent) === %q", label))
}

// clickLabelled waits for the button with this label, and clicks it.
func (b *browser) clickLabelled(label string) {
	b.t.Helper()
	b.click(`button[aria-label="` + strings.ReplaceAll(label, `"`, `\"`) + `"]`)
}

func (b *browser) warnsOnLeaving() bool {
	b.t.Helper()
	return b.eval(`!dispatchEvent(new Event("beforeunload", {cancelable: true}))`) == "true"
}
