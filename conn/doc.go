// Package conn is a socket server: a loop on each core that accepts connections,
// moves their bytes through an engine, and closes them safely. It knows no
// protocol. A protocol is a [Handler]: bytes in; bytes and spans of files out.
//
// # Who owns what
//
// Each connection lives in one slot of one loop, and only that loop's thread
// touches it. A Handler runs on that thread, so it needs no locks and must never
// block or panic. Slow work belongs on another goroutine, which calls
// [Waker.Wake] when it has something to send.
//
// # Back-pressure
//
// Serve is called only when the socket has taken everything written so far, and
// the loop stops reading once [Config.MaxInput] bytes lie unconsumed. So a peer
// that does not read is soon not read from either, and costs bounded memory.
// A handler that must read while it writes calls [Conn.SetDuplex].
//
// # Files
//
// [Conn.Open] finds a file beneath a [Root], and [Conn.SendFile] sends part of
// it. Neither ever makes the loop wait for a disk. Small files are copied into
// the output; large ones go from the page cache without a copy, or else through
// a bounded pool of buffers.
package conn
