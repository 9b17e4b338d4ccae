// Package transfer takes a body from the disk to a sink. It knows no socket and no protocol.
//
// A [Transfer] yields its body piece by piece, and a [Sink] takes the pieces at its own
// pace. For each piece the transfer decides whether the bytes are in the page cache, and if
// not, has the disk scheduler read them. It owns the buffers that this needs, and the
// body's quota, slot, rate and meter. Each loop has a [Manager], which gives its transfers
// turns, so that a small request never waits long for many downloads.
//
// A [Receiver] takes a body the other way, from a source to a file.
//
// Everything here belongs to one loop. What a download uses is pooled.
package transfer
