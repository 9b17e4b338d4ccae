package admin

import (
	_ "embed"
	"net/http"
)

//go:embed status.html
var statusPage []byte

func page(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	_, _ = w.Write(statusPage)
}
