// Package httpx is an HTTP/1.1 file server on package conn, which a program can
// embed and add routes to.
//
// Files are served on the loops, with no goroutine and no allocation for a
// request. Parsing, resolving a path and planning a response are pure functions in
// the internal packages; the driver here runs their plans. Whatever is slow or
// dynamic, listings and the program's own routes, is an ordinary [http.Handler]
// on a bounded set of goroutines, whose bodies stream through the loop.
//
// Handlers can flush, and can read the request while they write. They cannot
// hijack the connection or send trailers.
package httpx
