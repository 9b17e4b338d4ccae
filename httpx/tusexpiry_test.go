package httpx_test

import (
	"testing"

	"github.com/ringserve/ringserve/httpx"
)

func TestARefusedPatchTellsWhenItsUploadExpires(t *testing.T) {
	serveUploads(t, httpx.Config{}, onlyPlain, func(f *fixture) {
		created := f.post("/up/", "a", 2, asWriter, "If-None-Match: *").status(201)
		url, expires := created.Header.Get("Location"), created.Header.Get("Upload-Expires")
		f.patch(url, 1, "a", asWriter).status(409).has("Upload-Expires", expires)
		f.patch(url, 0, "abc", asWriter).status(413).has("Upload-Expires", expires)
		f.tus("PATCH", url, "a", asWriter, "Upload-Offset: 0").status(415).has("Upload-Expires", expires)

		f.write("up/a", ten) // The last part now fails its condition, which ends the upload.
		f.patch(url, 0, "ab", asWriter).status(412).has("Upload-Expires", "")
	})
}
