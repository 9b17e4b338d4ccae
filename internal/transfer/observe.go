package transfer

import "github.com/ringserve/ringserve/internal/files"

// An Observer sees the bytes of a span, as a checksum must.
type Observer interface {
	// Observe is given bytes of the file from an offset, on the loop. There are no gaps, but bytes
	// that the sink did not take come again. It must not keep or change them.
	Observe(offset int64, bytes []byte)
}

// SetObservedSpan is SetSpan for bytes that an observer must see. They are read, even if the sink takes files.
func (t *Transfer) SetObservedSpan(f *files.File, offset, length int64, observer Observer) {
	t.SetSpan(f, offset, length)
	if t.span.length > 0 {
		t.span.observer = observer
	} else {
		observer.Observe(offset, t.content)
	}
}

// SetUnsentSpan is SetObservedSpan for bytes that are no part of the body. They wait for the transfer's
// slot and for the disk as any others do, but not for its rate. The current part must have no text.
func (t *Transfer) SetUnsentSpan(f *files.File, offset, length int64, observer Observer) {
	t.SetObservedSpan(f, offset, length, observer)
	t.span.unsent = t.span.length > 0
	t.releaseSmall()
}

// sendsFiles reports whether the span's pieces may be spans of the file, instead of bytes.
func (t *Transfer) sendsFiles() bool { return t.span.observer == nil && t.sink.TakesFiles() }

// observe shows a piece to the span's observer. That cannot wait for Advance, since the sink may overwrite the piece.
func (t *Transfer) observe(piece Piece) {
	if s := &t.span; s.observer != nil && piece.Length > 0 {
		s.observer.Observe(s.offset, piece.Bytes)
	}
}

// readUnsent gives the observer what has been read of an unsent span. It reports whether the span has ended.
// The client is not idle while it waits for this.
func (t *Transfer) readUnsent() (ended bool) {
	m := t.manager
	if t.ticket.Queued() {
		t.waitedUntil = m.Loop.Now // The ticket runs the task once a second.
		return false
	}
	for t.span.length > 0 {
		piece := t.nextOfSpan(m.config.ChunkSize)
		if piece.Length == 0 {
			return false
		}
		t.observe(piece)
		t.waitedUntil = m.Loop.Now
		t.advanceSpan(piece.Way, piece.Length, false)
	}
	return true
}
