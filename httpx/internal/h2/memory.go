package h2

// Streams are charged for the memory that they may hold while their client stalls. While a loop's
// streams hold more than loopMemory, a connection that holds more than sessionMemory gets no more.
const (
	loopMemory    = 64 << 20
	sessionMemory = 128 << 10

	streamMemory = 2 << 10 // The stream itself.
)

func (s *session) holdsTooMuch() bool { return s.driver.held > loopMemory && s.held > sessionMemory }

// updateCharge is called when the stream's head, request body or response body has changed. Until a
// stream sends a large file, it is charged for a small one, which would be in memory.
func (st *stream) updateCharge() {
	charge := streamMemory + cap(st.head) + cap(st.upload.buffered)
	switch {
	case st.body == nil:
		charge += smallBody
	case !st.body.Metered():
		charge += int(st.body.Remaining())
	}
	st.setCharge(charge)
}

func (st *stream) setCharge(charge int) {
	s := st.session
	s.held += charge - st.charge
	s.driver.held += charge - st.charge
	st.charge = charge
}
