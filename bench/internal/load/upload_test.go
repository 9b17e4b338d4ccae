package load

import (
	"bytes"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"testing"

	"github.com/ringserve/ringserve/bench/internal/content"
)

func upload(t *testing.T, size int, handler http.HandlerFunc) *Result {
	server := httptest.NewServer(handler)
	defer server.Close()
	return once(t, netip.MustParseAddrPort(server.Listener.Addr().String()), Group{Clients: 1, Upload: true}, size)
}

func TestAnUploadCanBeChecked(t *testing.T) {
	const size = 17 << 20 // The pattern repeats within it.
	var stored []byte
	r := upload(t, size, func(w http.ResponseWriter, r *http.Request) {
		stored, _ = io.ReadAll(r.Body)
		w.WriteHeader(http.StatusCreated)
	})
	if err := content.Of("/f").CheckUpload(bytes.NewReader(stored), size); err != nil || r.Bytes != size || r.Failures() > 0 {
		t.Fatalf("%v, with %d bytes and errors %v", err, r.Bytes, r.Errors)
	}
	changed := bytes.Clone(stored)
	changed[size-1]++
	for name, wrong := range map[string][]byte{"short": stored[:size-1], "long": append(stored, 0), "changed": changed} {
		if content.Of("/f").CheckUpload(bytes.NewReader(wrong), size) == nil {
			t.Errorf("a %s file passes", name)
		}
	}
	if content.Of("/g").CheckUpload(bytes.NewReader(stored), size) == nil {
		t.Error("another upload's file passes")
	}
}

func TestARefusedUploadCountsNoBytes(t *testing.T) {
	r := upload(t, 1000, func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusInsufficientStorage) })
	if r.Bytes != 0 || !maps.Equal(r.Errors, map[string]int64{wrongStatus + ` "507"`: 1}) {
		t.Errorf("%d bytes and errors %v", r.Bytes, r.Errors)
	}
}
