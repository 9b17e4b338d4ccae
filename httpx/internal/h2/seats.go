package h2

import (
	"net/netip"

	"github.com/ringserve/ringserve/internal/loop"
)

// seating makes each stream count as one of its client's connections. One stream at a time uses the
// connection's own seat. Each of the others needs a further seat, and waits for it or for the connection's.
type seating struct {
	seatHolder  *stream
	seatPassed  bool // A stream has been given the connection's seat, and has not run since.
	seatPending bool // The connection itself waits for a seat.
}

// SetClient gives the stream a seat of the client that a trusted proxy has named.
func (st *stream) SetClient(address netip.Addr) {
	st.seat = &st.ownSeat
	st.ownSeat.Take(address.Unmap())
}

func (st *stream) Admit() error {
	err := st.takeSeat()
	if st.awaitsSeat {
		st.lastProgress = st.session.loop.Now
	}
	st.awaitsSeat = err == loop.ErrPending //nolint:errorlint // It is never wrapped.
	return err
}

func (st *stream) takeSeat() error {
	s := st.session
	if st.seat == &st.ownSeat {
		return st.ownSeat.AdmitInTurn()
	}
	switch err := s.api.Admit(); {
	case err == loop.ErrPending: //nolint:errorlint // It is never wrapped.
		s.seatPending = true
		return err
	case err != nil:
		s.announceShutdown() // A client that is refused keeps no connection.
		return err
	case s.seatHolder == nil || s.seatHolder == st:
		s.seatHolder = st
		return nil
	case s.driver.responder.Transfers().Limiter.Limits.ClientConns == 0:
		return nil
	}
	st.SetClient(st.seat.Address())
	return st.ownSeat.AdmitInTurn()
}

// retrySeats makes the streams ask again while the connection waits for its seat, which wakes only the connection.
func (s *session) retrySeats() {
	if !s.seatPending {
		return
	}
	s.seatPending = false
	for st := range s.streams.All {
		st.ready = st.ready || st.awaitsSeat
	}
}

// leaveSeat frees the stream's seat. The connection's goes to the stream that has waited longest.
func (st *stream) leaveSeat() {
	s := st.session
	st.ownSeat.Leave()
	st.awaitsSeat = false
	if s.seatHolder != st {
		return
	}
	s.seatHolder = nil
	if s.driver.responder.Transfers().Limiter.Limits.ClientConns == 0 {
		return
	}
	for next := range s.streams.All {
		if next.awaitsSeat {
			next.ownSeat.Leave()
			next.seat, next.ready = st.seat, true
			s.seatHolder, s.seatPassed = next, true
			return
		}
	}
}
