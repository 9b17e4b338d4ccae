// Package h2 is HTTP/2's framing (RFC 9113), on package conn. It is the counterpart of package h1:
// each stream is a respond.Exchange, and the transfer.Sink of its body. So a stream meets the
// same rules, limits and disk scheduler as a request on a connection of its own.
//
// A session is one connection. Whenever conn calls it, it handles every whole frame in the
// input, and only then runs the streams that can go on. Frames are made only when the output
// has room, so that urgency and resets take effect at once.
//
// There is no server push, and the priority tree of RFC 7540 is ignored in favour of RFC 9218.
package h2
