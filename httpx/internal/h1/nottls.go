package h1

import (
	"fmt"
	"net/http"
	"time"
)

// NotTLS is the whole response to plain HTTP on a TLS port. It is for conn.Config.NotTLS.
func NotTLS(now time.Time) []byte {
	const page = "400 Bad Request: this port speaks HTTPS, so the address must begin with https://\n"
	return fmt.Appendf(nil, "HTTP/1.1 400 Bad Request\r\nDate: %s\r\nContent-Type: text/plain; charset=utf-8\r\n"+
		"Content-Length: %d\r\nConnection: close\r\n\r\n%s", now.UTC().Format(http.TimeFormat), len(page), page)
}
