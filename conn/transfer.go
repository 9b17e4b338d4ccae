package conn

import (
	"bytes"
	"io"
	"net"
	"time"

	"github.com/ringserve/ringserve/internal/fifo"
	"github.com/ringserve/ringserve/internal/files"
	"github.com/ringserve/ringserve/internal/transfer"
)

// A Transfer yields the bytes of a file for the handler to frame and write itself. A
// connection can have any number at once. Each has its own look-up, its own place in the
// disk's queue, and its own quota, slot and rate. Serve is called when any may have more.
//
// The handler calls File until the answer is known, then Start, then Next and Advance,
// and in the end Close. When the connection ends, its transfers are closed after Closed.
type Transfer struct {
	conn    *Conn // Nil once it is closed.
	link    fifo.Link[*Transfer]
	root    *files.Root
	name    []byte
	opening files.Opening
	file    *files.File
	err     error // The look-up's error.
	body    *transfer.Transfer
}

// OpenTransfer begins to find name beneath root, as Open does.
func (c *Conn) OpenTransfer(root *Root, name []byte) *Transfer {
	t := &Transfer{root: (*files.Root)(root), name: bytes.Clone(name)}
	if c.phase == active {
		t.conn = c
		t.opening.Init(c.loop.files, &c.task)
		t.opening.AskedIn = c.opening.AskedIn
		c.transfers.Push(&t.link, t)
		_, _ = t.File() // This starts the look-up.
	}
	return t
}

// File returns what the look-up found, or ErrPending. The transfer owns the file, which is valid until
// Start or Close.
func (t *Transfer) File() (*File, error) {
	switch {
	case t.conn == nil || t.body != nil:
		return nil, net.ErrClosed
	case t.file == nil && (t.err == nil || t.err == ErrPending): //nolint:errorlint // It is never wrapped.
		t.file, t.err = t.opening.Open(t.root, t.name)
		t.opening.Forget()
	}
	return (*File)(t.file), t.err
}

// Start chooses length bytes from offset, which must lie within the file's Size. It
// returns what File or AdmitFile would.
func (t *Transfer) Start(offset, length int64) error {
	if _, err := t.File(); err != nil {
		return err
	}
	c := t.conn
	if c.phase != active {
		return net.ErrClosed
	}
	if err := c.seat.Confirm(); err != nil {
		return exportRefusal(err)
	}
	body := c.loop.transfers.New(&c.seat, length)
	body.SetSpan(t.file, offset, length)
	if err := body.Admit(t.file, length < t.file.Size()); err != nil {
		body.Close()
		return exportRefusal(err)
	}
	body.Start((*transferSink)(t))
	t.file.Close()
	t.file, t.body = nil, body
	return nil
}

// Next returns up to limit of the next bytes, which are valid until Advance. The handler must call
// Advance before it returns from Serve. The error is ErrPending if there are no bytes yet, and io.EOF
// after the last. Any other error means that the file shrank or failed, or that the client was banned.
func (t *Transfer) Next(limit int) ([]byte, error) {
	switch {
	case t.body == nil || t.conn.phase != active:
		return nil, net.ErrClosed
	case limit <= 0:
		return nil, io.ErrShortBuffer
	}
	piece, err := t.body.Next(limit)
	if err == nil && piece.Length == 0 {
		err = ErrPending
	}
	return piece.Bytes, err
}

// Advance says that the handler has written the first n of those bytes to the connection. A handler
// that will not want more for a while calls Advance(0), which frees what can be read again.
func (t *Transfer) Advance(n int) {
	if t.body != nil {
		t.body.Advance(n)
		t.conn.out.prepaid += int64(n)
	}
}

// Close releases the transfer. What it has not yielded is given back to the quota.
func (t *Transfer) Close() {
	if t.conn == nil {
		return
	}
	t.link.Leave()
	t.opening.Cancel()
	if t.file != nil {
		t.file.Close()
	}
	if t.body != nil {
		t.body.Close()
	}
	t.conn, t.file, t.body = nil, nil, nil
}

// cancel stops the transfer from calling its connection, which is ending.
func (t *Transfer) cancel() {
	t.opening.Cancel()
	if t.err == ErrPending { //nolint:errorlint // It is never wrapped.
		t.err = net.ErrClosed
	}
	if t.body != nil {
		t.body.Cancel()
	}
}

func (t *Transfer) waitedUntil() time.Duration {
	if t.body != nil {
		return t.body.WaitedUntil()
	}
	return t.opening.WaitedUntil()
}

// transferSink is a Transfer as a transfer.Sink.
type transferSink Transfer

func (s *transferSink) Ready(*transfer.Transfer) { s.conn.notify() }

func (*transferSink) TakesFiles() bool { return false }

// Room keeps one transfer from filling more than a batch of output at once.
func (*transferSink) Room() int { return batchSize }
