package bridge

import "time"

// A deadline is a time after which a Call's reads, or its writes, fail. The Call's mu guards it.
type deadline struct {
	at    time.Time // Zero for none.
	timer *time.Timer
}

func (d *deadline) passed() bool { return !d.at.IsZero() && !time.Now().Before(d.at) }

func (d *deadline) stop() {
	if d.timer != nil {
		d.timer.Stop()
	}
}

// SetReadDeadline implements the method of http.ResponseController. The connection is not closed as
// idle before the deadline.
func (w *response) SetReadDeadline(at time.Time) error {
	w.call.setDeadline(&w.call.readDeadline, at)
	if body := w.call.job.Body; body != nil {
		return body.SetReadDeadline(at)
	}
	return nil
}

// SetWriteDeadline implements the method of http.ResponseController. The connection is not closed as
// idle before the deadline.
func (w *response) SetWriteDeadline(at time.Time) error {
	w.call.setDeadline(&w.call.writeDeadline, at)
	return nil
}

func (c *Call) setDeadline(d *deadline, at time.Time) {
	c.change(func() {
		d.stop()
		d.at = at
		if !at.IsZero() && c.ctx.Err() == nil {
			// The empty change wakes a read or a write that is waiting.
			d.timer = time.AfterFunc(time.Until(at), func() { c.change(func() {}) })
		}
	})
	c.job.Wake()
}

// lastDeadline returns the later of the two deadlines. The caller holds mu.
func (c *Call) lastDeadline() time.Time {
	if c.readDeadline.at.After(c.writeDeadline.at) {
		return c.readDeadline.at
	}
	return c.writeDeadline.at
}
