// Package httpx is an HTTP/1.1 file server on package conn, which a program can
// embed and add routes to. A [Server] is also an [http.Handler], for a program that
// has its own net/http server.
//
// Files are served on the loops, with no goroutine and no allocation for a request.
// Whatever is slow or dynamic, such as listings and the program's own routes, is an
// ordinary [http.Handler] on a bounded set of goroutines, whose bodies stream through the loop.
//
// Handlers can flush, set deadlines, and read the request while they write. They cannot
// hijack the connection or send trailers.
//
// This package holds only the exported API and the wiring. Its internal package h1 is the
// framing, respond makes the answers, and site decides who may have what.
package httpx
