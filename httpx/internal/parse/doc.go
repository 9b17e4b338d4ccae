// Package parse turns the bytes of an HTTP/1.x request into a [Request], as
// RFC 9112 says. It does no I/O and keeps no input.
//
// The caller owns the buffer. It shows what has arrived to a [Scanner] until
// that finds a whole head, hands the head to [Request.Parse], and gives what
// follows to a [Body]. Every result is a view into the caller's buffer, and no
// result depends on how the input was split.
//
// An HTTP/2 request comes as decoded fields, from which a [FieldList] makes the same [Request].
//
// The package is strict about framing, where two readers that disagree let a
// request be smuggled, and tolerant of spelling. So a bare LF ends a line of
// the head, as it does for someone typing into netcat (RFC 9112 section 2.2),
// but never a line of chunk framing.
//
// A refusal is the status to answer with, after which the connection must
// close. What a path, a range or a condition means is left to others.
package parse
