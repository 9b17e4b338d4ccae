package httpx_test

import (
	"context"
	"fmt"
	"log"
	"net/http"
	"os"
	"os/signal"

	"github.com/ringserve/ringserve/httpx"
)

// A file server with one route of its own, which drains on Ctrl-C.
func ExampleListenAndServe() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	hello := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintln(w, "hello,", r.RemoteAddr)
	})
	config := httpx.Config{Root: "/srv/files", Routes: map[string]http.Handler{"/hello": hello}}
	if err := httpx.ListenAndServe(ctx, "127.0.0.1:8080", config); err != nil {
		log.Print(err)
	}
}
