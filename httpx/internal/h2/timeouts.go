package h2

import (
	"time"

	"github.com/ringserve/ringserve/internal/loop"
)

const (
	// lingerTime is how long the rest of a request is discarded after its response.
	lingerTime = time.Second

	// surplusTimeout is how long a full server waits for the request that it will refuse.
	surplusTimeout = time.Second

	never = loop.LongestWait
)

var errSlowHead = &connectionError{protocolError, "a preface or a field block did not arrive in time"}

// clock holds a session's timeouts. Its one timer is only ever moved earlier, and checks every
// stream when it expires, so a request costs no timer work. A client that takes nothing
// from its socket is left to conn, which resets the whole connection.
type clock struct {
	timer     loop.Timer
	headBegun bool          // Part of a field block has come, and not its end.
	headDue   time.Duration // It holds while the preface or a field block is incomplete.
	idleUntil time.Duration // It holds while there is no stream.
}

func (s *session) startClock() {
	s.timer.Value = s
	s.conn.SetDeadline(never)
	s.awaitHead()
}

func (s *session) wakeBy(due time.Duration) {
	if at, set := s.timer.When(); !set || due < at {
		s.loop.Timers.Set(&s.timer, due)
	}
}

// waitFor returns when a timeout that starts now ends, and sets the timer for that.
func (s *session) waitFor(timeout time.Duration) (due time.Duration) {
	if s.conn.Surplus() {
		timeout = surplusTimeout
	}
	due = s.loop.Now + min(timeout, never)
	s.wakeBy(due)
	return due
}

func (s *session) awaitHead() { s.headDue = s.waitFor(s.driver.config.HeadTimeout) }

// timeIncompleteHead starts the head's timeout if the input ends within a field block, even within its first frame.
func (s *session) timeIncompleteHead() {
	if s.stage == running && !s.headBegun && (s.decoder.start.stream != 0 || beginsHeaders(s.conn.Input())) {
		s.headBegun = true
		s.awaitHead()
	}
}

// becomeIdle starts the wait for a request. The first one has as long as it has in HTTP/1.1.
func (s *session) becomeIdle() {
	if s.lastID == 0 {
		s.idleUntil = s.headDue
	} else {
		s.idleUntil = s.waitFor(s.driver.config.KeepAliveTimeout)
	}
}

// passed reports whether due has come. If not, the timer is set for it.
func (s *session) passed(due time.Duration) bool {
	if due > s.loop.Now {
		s.wakeBy(due)
	}
	return due <= s.loop.Now
}

func (s *session) Expire() {
	switch {
	case s.shutdown.step == failed:
		if s.passed(s.shutdown.due) {
			s.conn.Abort()
		}
	case s.stage == closed:
	case (s.stage != running || s.headBegun) && s.passed(s.headDue):
		s.fail(errSlowHead)
	default:
		for st := range s.streams.All {
			st.checkTimeouts()
		}
		if s.shutdown.step == announced && s.passed(s.shutdown.due) {
			s.stopAccepting()
		}
		if s.stage == running && s.streams.Len() == 0 && s.shutdown.step == accepting && s.passed(s.idleUntil) {
			s.announceShutdown()
		}
	}
	s.output.Resume()
}

// checkStreamsSoon sets the timer for an eighth of the idle timeout, since waitedUntil sees only a wait that still lasts.
func (s *session) checkStreamsSoon() { s.wakeBy(s.loop.Now + s.driver.config.IdleTimeout/8) }

func (st *stream) checkTimeouts() {
	s := st.session
	if st.reserved > 0 && s.passed(st.reservedAt+slowCopy) {
		st.reserve(0)
	}
	idle := s.driver.config.IdleTimeout
	switch st.phase {
	case lingering:
		if s.passed(st.lastProgress + lingerTime) {
			st.reset(noError)
		}
	case abandoned:
		if s.passed(st.lastProgress + idle) {
			st.release()
		}
	case responding:
		st.lastProgress = max(st.lastProgress, st.waitedUntil())
		due := st.lastProgress + idle
		if deadline, _ := st.response.HandlerDeadline(); st.body == nil && !deadline.IsZero() {
			due = max(due, s.loop.Now+min(deadline.Sub(s.loop.Wall), never)+time.Millisecond)
		}
		if s.passed(due) {
			st.reset(cancel)
		} else {
			s.checkStreamsSoon()
		}
	case unused:
	}
}

// waitedUntil returns the latest time at which the stream was held back by something other than its
// own client, handler or disk: a queue, a limit, the other streams or the socket. An upload's disk counts as a queue.
func (st *stream) waitedUntil() time.Duration {
	s, until := st.session, st.opening.WaitedUntil()
	switch {
	case st.awaitsSeat, st.response.AwaitsDisk(), st.ready && (st.body == nil || s.window > 0):
		return s.loop.Now
	case st.body == nil:
		return until
	case st.window <= 0 && st.outputEnd > s.output.Acknowledged(), st.window > 0 && s.window <= 0 && s.dataEnd > s.output.Acknowledged():
		return s.loop.Now // The client cannot open the window before it has the frames.
	case st.window <= 0:
		return until
	case s.window <= 0:
		return s.lastData
	}
	return max(until, st.body.WaitedUntil())
}
