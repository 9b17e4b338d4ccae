package httpx_test

import (
	"context"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"time"

	"github.com/ringserve/ringserve/httpx"
)

// A route decides who may have a file, and leaves the sending to the server.
func ExampleServeFile() {
	root, err := os.MkdirTemp("", "example")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(root)
	if err := os.WriteFile(filepath.Join(root, "8f3a"), []byte("the report"), 0o644); err != nil {
		log.Fatal(err)
	}

	download := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Disposition", "attachment; filename=report.txt")
		httpx.ServeFile(w, r, "/store/8f3a")
	})
	server, err := httpx.Start(httpx.Config{
		Root:   root,
		Mounts: map[string]string{"/store": root},
		Rules:  []httpx.Rule{{Prefix: "/store", Internal: true}},
		Routes: map[string]http.Handler{"/report": download},
	})
	if err != nil {
		log.Fatal(err)
	}
	defer func() { _ = server.Shutdown(context.Background()) }()

	report, direct := httptest.NewRecorder(), httptest.NewRecorder()
	server.ServeHTTP(report, httptest.NewRequest(http.MethodGet, "/report", nil))
	server.ServeHTTP(direct, httptest.NewRequest(http.MethodGet, "/store/8f3a", nil))
	fmt.Println(report.Code, report.Body, "-", report.Header().Get("Content-Disposition"))
	fmt.Println(direct.Code)
	// Output:
	// 200 the report - attachment; filename=report.txt
	// 404
}

// A link that gives one file until it expires. A server accepts it with
// Config{Protect: []string{"/private"}, Authorize: signer.Authorize}.
func ExampleSigner() {
	signer, err := httpx.NewSigner([]byte("use 32 or more random bytes here"))
	if err != nil {
		log.Fatal(err)
	}
	link, err := signer.Sign(httpx.Link{Path: "/private/8f3a", Name: "report.pdf", Expires: time.Now().Add(time.Hour)})
	if err != nil {
		log.Fatal(err)
	}
	for _, target := range []string{link, "/private/8f3a"} {
		_, refusal := signer.Authorize(httptest.NewRequest(http.MethodGet, target, nil))
		fmt.Println("admitted:", refusal == nil)
	}
	// Output:
	// admitted: true
	// admitted: false
}
