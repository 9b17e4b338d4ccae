// Package httpx is an HTTP/1.1 and HTTP/2 file server on package conn, which a program can
// embed and add routes to. A [Server] is also an [http.Handler], for a program that
// has its own net/http server.
//
// A TLS listener speaks HTTP/2 if its tls.Config has "h2" in NextProtos, and a plain one if
// [Config.H2C] is set.
//
// Files are served on the loops, with no goroutine for a request, and over plain HTTP/1.1 no allocation.
// Whatever is slow or dynamic, such as listings and the program's own routes, is an
// ordinary [http.Handler] on a bounded set of goroutines, whose bodies stream through the loop.
//
// Handlers can flush, set deadlines, and read the request while they write. They cannot
// hijack the connection or send trailers.
//
// This package holds only the exported API and the wiring. Its internal packages h1 and h2 are the
// framing, respond makes the responses, and site checks access.
package httpx
