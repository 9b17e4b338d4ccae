// Package respond turns a request into a status, fields and a body. It holds all that HTTP
// means, and nothing of how a version of HTTP frames it, so it never imports conn.
//
// A protocol gives each request to an [Exchange], together with a [Peer] that stands for
// the connection, and calls [Exchange.Step] until the response is complete. The exchange asks
// package site who may have what, opens files through package files, and plans the answer
// with package plan. A body from files is a transfer.Transfer. Listings, sign-in, a
// program's routes and the requests that write run off the loop, through package bridge.
//
// A [Service] is shared by all loops. Each loop has a [Responder].
package respond
